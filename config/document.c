#include "config/document.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/json.h"
#include "base/nearest.h"
#include "config/text.h"

enum { QUOTED_KEY_BYTES = 80, NOTICE_BYTES = 2000, MAX_NESTED_FILES = 8 };

/* Absolute, so that commands do not follow the host to another directory. A pipe has no folder of
 * its own, and takes the current one. */
static hc_status find_folder(const char *path, char **folder, hc_error **error)
{
    struct stat info;
    char *copy = strdup(stat(path, &info) == 0 && S_ISREG(info.st_mode) ? path : ".");
    if (!copy)
        return hc_fail_memory(error);
    *folder = realpath(dirname(copy), NULL);
    hc_status status = *folder ? HC_OK : hc_fail_errno(error, errno, "cannot find its folder");
    free(copy);
    return status;
}

/* A file is known by its inode, however its path is spelled. The limit on depth ends a circle that
 * makes a new copy of the file each time round. */
static hc_status extend_lineage(hc_config *config)
{
    const char *parents = getenv(HC_LINEAGE_VARIABLE);
    parents = parents ? parents : "";
    struct stat info;
    if (stat(config->path, &info) != 0)
        return hc_fail_errno(config->error, errno, "cannot identify it");
    hc_buffer *lineage = &config->lineage;
    hc_buffer_printf(lineage, "%s,%ju:%ju,", parents, (uintmax_t)info.st_dev,
                     (uintmax_t)info.st_ino);
    if (lineage->failed)
        return hc_fail_memory(config->error);
    if (strstr(parents, lineage->data + strlen(parents)))
        return hc_fail(config->error, HC_ERR_INVALID,
                       "one of its servers leads back to hostcall on this same tools file, which "
                       "would start itself without end; remove that server or disable it");
    size_t depth = 0;
    for (const char *at = parents; *at; at++)
        depth += *at == ':';
    if (depth >= MAX_NESTED_FILES)
        return hc_fail(config->error, HC_ERR_LIMIT,
                       "tools files are nested more than %d deep; remove the server that starts "
                       "hostcall again",
                       MAX_NESTED_FILES);
    return HC_OK;
}

hc_status hc_config_open(hc_config *config)
{
    hc_error **error = config->error;
    hc_status status = hc_config_read_text(config->path, config->bound, &config->text, error);
    if (status == HC_OK)
        status = extend_lineage(config);
    if (status != HC_OK)
        return status;
    hc_config_make_strict(&config->text);
    const char *json = hc_buffer_text(&config->text);
    if (json[strspn(json, " \t\n")] == '\0')
        return hc_fail(error, HC_ERR_INVALID, "it is empty; write " HC_CONFIG_FORM);
    /* ~/.claude.json keeps prompts that JavaScript cut short, even inside a surrogate pair. */
    status = hc_json_read_lossy(json, config->text.size, HC_DEFAULT_NESTING, &config->root, error);
    if (status == HC_ERR_INVALID && hc_config_is_toml(json))
        return hc_error_context(error, status,
                                "it is TOML, as Codex writes, but a tools file is JSON; write each "
                                "[mcp_servers.NAME] as {\"mcpServers\": {\"NAME\": {\"command\": "
                                "\"PROGRAM\", \"args\": []}}}. Read as JSON");
    if (status == HC_ERR_INVALID)
        return hc_error_context(error, status, "it must be JSON");
    return status == HC_OK ? find_folder(config->path, &config->folder, error) : status;
}

static bool count_up_to(const hc_value *value, const hc_value *target, size_t *ordinal)
{
    if (value == target)
        return true;
    for (size_t i = 0; i < hc_value_count(value); i++) {
        ++*ordinal;
        if (count_up_to(hc_value_at(value, i), target, ordinal))
            return true;
    }
    return false;
}

static hc_position position_of(const hc_config *config, const hc_value *value)
{
    size_t ordinal = 0;
    count_up_to(config->root, value, &ordinal);
    return hc_config_locate(hc_buffer_text(&config->text), ordinal);
}

hc_status hc_config_place_error(hc_config *config, hc_status status)
{
    if (status != HC_OK && config->blamed) {
        hc_position at = position_of(config, config->blamed);
        status =
            hc_error_context(config->error, status, "line %zu, column %zu", at.line, at.column);
    }
    if (status != HC_OK)
        status = hc_error_context(config->error, status, "tools file %s", config->path);
    config->blamed = NULL;
    return status;
}

hc_status hc_config_close(hc_config *config, hc_status status)
{
    status = hc_config_place_error(config, status);
    free(config->folder);
    hc_buffer_free(&config->lineage);
    hc_buffer_free(&config->text);
    hc_buffer_free(&config->ignored);
    hc_value_free(config->root);
    return status;
}

hc_status hc_config_refuse(hc_config *config, const hc_value *value, const char *format, ...)
{
    hc_buffer raw = {0};
    hc_buffer safe = {0};
    va_list arguments;
    va_start(arguments, format);
    hc_buffer_vprintf(&raw, format, arguments);
    va_end(arguments);
    hc_buffer_append_printable(&safe, raw.data, raw.size, NOTICE_BYTES);
    config->blamed = value;
    hc_status status = raw.failed || safe.failed
                           ? hc_fail_memory(config->error)
                           : hc_fail(config->error, HC_ERR_INVALID, "%s", safe.data);
    hc_buffer_free(&raw);
    hc_buffer_free(&safe);
    return status;
}

void hc_config_warn(const hc_config *config, const hc_value *value, const char *format, ...)
{
    hc_buffer raw = {0};
    hc_buffer safe = {0};
    va_list arguments;
    va_start(arguments, format);
    hc_buffer_vprintf(&raw, format, arguments);
    va_end(arguments);
    hc_buffer_append_printable(&safe, raw.data, raw.size, NOTICE_BYTES);
    if (config->text.size > 0)
        hc_log(HC_LOG_WARNING, "tools file %s: line %zu: %s", config->path,
               position_of(config, value).line, hc_buffer_text(&safe));
    else /* an entry that is read again after the file was closed */
        hc_log(HC_LOG_WARNING, "tools file %s: %s", config->path, hc_buffer_text(&safe));
    hc_buffer_free(&raw);
    hc_buffer_free(&safe);
}

hc_status hc_config_name_entry(hc_config *config, hc_status status, const char *kind,
                               const hc_value *entries, size_t index)
{
    if (status == HC_OK)
        return status;
    if (!config->blamed)
        config->blamed = hc_value_at(entries, index);
    size_t size = 0;
    const char *name = hc_value_key_at(entries, index, &size);
    hc_buffer quoted = {0};
    hc_buffer_append_printable(&quoted, name, size, QUOTED_KEY_BYTES);
    status = hc_error_context(config->error, status, "%s \"%s\"", kind, hc_buffer_text(&quoted));
    hc_buffer_free(&quoted);
    return status;
}

bool hc_config_is_one_of(const char *word, const char *const *words)
{
    for (; word && words && *words; words++)
        if (strcmp(*words, word) == 0)
            return true;
    return false;
}

static hc_nearest find_nearest(const hc_value *object, size_t index, const char *const *known)
{
    hc_nearest nearest = {0};
    nearest.given = hc_value_key_at(object, index, &nearest.given_size);
    for (size_t i = 0; known[i]; i++)
        hc_nearest_offer(&nearest, known[i], strlen(known[i]));
    return nearest;
}

static hc_status refuse_unknown_key(hc_config *config, const hc_value *object, size_t index,
                                    const char *const *known)
{
    hc_nearest nearest = find_nearest(object, index, known);
    hc_buffer text = {0};
    hc_buffer_append_printable(&text, nearest.given, nearest.given_size, QUOTED_KEY_BYTES);
    hc_buffer_putc(&text, '"');
    hc_nearest_suggest(&nearest, &text);
    hc_buffer_puts(&text, "; remove it, or use one of: ");
    for (size_t i = 0; known[i]; i++)
        hc_buffer_printf(&text, "%s%s", i ? ", " : "", known[i]);
    config->blamed = hc_value_at(object, index);
    hc_status status = text.failed
                           ? hc_fail_memory(config->error)
                           : hc_fail(config->error, HC_ERR_INVALID, "unknown key \"%s", text.data);
    hc_buffer_free(&text);
    return status;
}

static bool sounds_restrictive(const char *key)
{
    static const char *const parts[] = {
        "allow",  "approv", "block", "confirm", "deny",  "denied",   "disab",   "exclu",
        "forbid", "inclu",  "limit", "only",    "permi", "restrict", "sandbox", "tool"};
    for (size_t i = 0; i < HC_COUNT(parts); i++)
        if (strcasestr(key, parts[i]))
            return true;
    return false;
}

static bool can_ignore(const hc_value *object, size_t index, const hc_config_keys *keys)
{
    hc_nearest nearest = find_nearest(object, index, keys->known);
    if (hc_config_is_one_of(nearest.given, keys->ignored))
        return true;
    if (keys->others == HC_IGNORE_BUT_RESTRICTIONS)
        return !nearest.best && !sounds_restrictive(nearest.given);
    return keys->others == HC_IGNORE_BUT_TYPOS && !hc_nearest_is_typo(&nearest);
}

/* A long notice drops harmless keys first. */
void hc_config_note_ignored(hc_config *config, const char *key, const hc_value *value)
{
    hc_buffer *notice = &config->ignored;
    if (notice->size >= (sounds_restrictive(key) ? NOTICE_BYTES : NOTICE_BYTES / 4))
        return;
    hc_buffer_puts(notice, notice->size ? ", \"" : "\"");
    hc_buffer_append_printable(notice, key, strlen(key), QUOTED_KEY_BYTES);
    hc_buffer_printf(notice, "\" (line %zu)", position_of(config, value).line);
}

hc_status hc_config_sort_keys(hc_config *config, const hc_value *object, const hc_config_keys *keys)
{
    for (size_t i = 0; i < hc_value_count(object); i++) {
        size_t size = 0;
        const char *key = hc_value_key_at(object, i, &size);
        if (strlen(key) != size)
            return refuse_unknown_key(config, object, i, keys->known);
        if (hc_config_is_one_of(key, keys->known) || hc_config_is_one_of(key, keys->honoured))
            continue;
        if (!can_ignore(object, i, keys))
            return refuse_unknown_key(config, object, i, keys->known);
        hc_config_note_ignored(config, key, hc_value_at(object, i));
    }
    return config->ignored.failed ? hc_fail_memory(config->error) : HC_OK;
}

hc_status hc_config_check_keys(hc_config *config, const hc_value *object, const char *const *known,
                               const char *const *ignored)
{
    return hc_config_sort_keys(config, object,
                               &(hc_config_keys){.known = known, .ignored = ignored});
}

void hc_config_give_notice(const hc_config *config)
{
    if (config->ignored.size > 0)
        hc_log(HC_LOG_WARNING, "tools file %s: ignoring other clients' keys: %s%s", config->path,
               config->ignored.data,
               config->ignored.size < NOTICE_BYTES / 4 ? "" : ", and any others");
}

const char *hc_config_string(const hc_value *value)
{
    size_t size = 0;
    const char *text = hc_value_string(value, &size);
    return text && strlen(text) == size ? text : NULL;
}

bool hc_config_is_string_list(const hc_value *value)
{
    bool valid = hc_value_type(value) == HC_ARRAY;
    for (size_t i = 0; valid && i < hc_value_count(value); i++)
        valid = hc_config_string(hc_value_at(value, i)) != NULL;
    return valid;
}

hc_status hc_config_flag(hc_config *config, const hc_value *object, const char *key, bool *flag)
{
    const hc_value *value = hc_value_get(object, key);
    if (!value)
        return HC_OK;
    if (hc_value_type(value) != HC_BOOL)
        return hc_config_refuse(config, value, "\"%s\" must be true or false", key);
    *flag = hc_value_bool(value);
    return HC_OK;
}
