#include "config/server_lists.h"

#include <fnmatch.h>
#include <string.h>

#define ALLOWED "allowedMcpServers"
#define DENIED "deniedMcpServers"

static const hc_value *find_list(const hc_value *root, const char *key)
{
    const hc_value *list = hc_value_get(root, key);
    return hc_value_type(list) == HC_NULL ? NULL : list;
}

static hc_status check_list(hc_config *config, const char *key)
{
    const hc_value *list = find_list(config->root, key);
    const hc_value *wrong = list && hc_value_type(list) != HC_ARRAY ? list : NULL;
    for (size_t i = 0; !wrong && i < hc_value_count(list); i++) {
        const hc_value *item = hc_value_at(list, i);
        if (hc_value_count(item) != 1 ||
            !(hc_config_string(hc_value_get(item, "serverName")) ||
              hc_config_string(hc_value_get(item, "serverUrl")) ||
              hc_config_is_string_list(hc_value_get(item, "serverCommand"))))
            wrong = item;
    }
    if (wrong)
        return hc_config_refuse(config, wrong,
                                "\"%s\" must be a list of objects, each with one of "
                                "\"serverName\", \"serverCommand\" and \"serverUrl\"",
                                key);
    return HC_OK;
}

hc_status hc_server_lists_check(hc_config *config)
{
    hc_status status = check_list(config, ALLOWED);
    return status == HC_OK ? check_list(config, DENIED) : status;
}

static bool has_kind(const hc_value *list, const char *kind)
{
    for (size_t i = 0; i < hc_value_count(list); i++)
        if (hc_value_get(hc_value_at(list, i), kind))
            return true;
    return false;
}

static bool has_targets(const hc_value *list)
{
    return has_kind(list, "serverUrl") || has_kind(list, "serverCommand");
}

static bool has_name(const hc_value *list, const char *name)
{
    for (size_t i = 0; i < hc_value_count(list); i++)
        if (hc_config_is_one_of(hc_config_string(hc_value_get(hc_value_at(list, i), "serverName")),
                                HC_WORDS(name)))
            return true;
    return false;
}

bool hc_server_lists_refuse_name(const hc_config *config, const char *name)
{
    for (size_t i = 0; i < config->file_count; i++) {
        const hc_value *root = config->files[i].root;
        const hc_value *allowed = find_list(root, ALLOWED);
        if (has_name(find_list(root, DENIED), name) ||
            (allowed && !has_name(allowed, name) && !has_targets(allowed)))
            return true;
    }
    return false;
}

hc_value *hc_server_lists_copy(const hc_config *config)
{
    hc_value *all = hc_value_new_array();
    bool ok = all != NULL;
    for (size_t i = 0; ok && i < config->file_count; i++) {
        hc_value *lists = hc_value_new_object();
        for (const char *const *key = HC_WORDS(ALLOWED, DENIED); lists && *key; key++) {
            const hc_value *list = find_list(config->files[i].root, *key);
            ok &= !list || hc_value_set(lists, *key, hc_value_copy(list)) == HC_OK;
        }
        ok &= hc_value_append(all, lists) == HC_OK;
    }
    if (ok)
        return all;
    hc_value_free(all);
    return NULL;
}

/* Each word may be as the entry spells it, or as it is after expansion. */
static bool is_command(const hc_value *words, const hc_value *entry, const hc_argv *command)
{
    bool same = words && hc_value_count(words) == command->count;
    for (size_t i = 0; same && i < command->count; i++) {
        const hc_value *spelled = i == 0 ? hc_value_get(entry, "command")
                                         : hc_value_at(hc_value_get(entry, "args"), i - 1);
        same = hc_config_is_one_of(hc_config_string(hc_value_at(words, i)),
                                   HC_WORDS(command->words[i], hc_config_string(spelled)));
    }
    return same;
}

static bool has_path(const char *url)
{
    const char *host = strstr(url, "://");
    return strchr(host ? host + strlen("://") : url, '/') != NULL;
}

/* Only "*" is special. A pattern without a path covers every path. */
static bool is_address(const char *pattern, const char *url, bool *ok)
{
    if (!pattern)
        return false;
    hc_buffer glob = {0};
    hc_buffer address = {0};
    for (const char *at = pattern; *at; at++)
        hc_buffer_printf(&glob, "%s%c", strchr("?[\\", *at) ? "\\" : "", *at);
    hc_buffer_puts(&glob, has_path(pattern) ? "" : "/*");
    hc_buffer_printf(&address, "%s%s", url, has_path(url) ? "" : "/");
    *ok &= !glob.failed && !address.failed;
    bool same = fnmatch(hc_buffer_text(&glob), hc_buffer_text(&address), FNM_CASEFOLD) == 0;
    hc_buffer_free(&glob);
    hc_buffer_free(&address);
    return same;
}

static bool has_target(const hc_value *list, const hc_value *entry, const hc_server_config *server,
                       bool *ok)
{
    bool found = false;
    for (size_t i = 0; !found && i < hc_value_count(list); i++) {
        const hc_value *item = hc_value_at(list, i);
        found = server->url
                    ? is_address(hc_config_string(hc_value_get(item, "serverUrl")), server->url, ok)
                    : is_command(hc_value_get(item, "serverCommand"), entry, &server->command);
    }
    return found;
}

static bool refuses(const hc_value *lists, const hc_value *entry, const hc_server_config *server,
                    bool *ok)
{
    const hc_value *allowed = find_list(lists, ALLOWED);
    if (has_target(find_list(lists, DENIED), entry, server, ok))
        return true;
    /* Anyone can choose a name, so it counts only where the list has nothing stronger. */
    if (has_kind(allowed, server->url ? "serverUrl" : "serverCommand"))
        return !has_target(allowed, entry, server, ok);
    return allowed && !has_name(allowed, server->name);
}

hc_status hc_server_lists_refuse(const hc_value *lists, const hc_value *entry,
                                 const hc_server_config *server, bool *refused, hc_error **error)
{
    bool ok = true;
    *refused = false;
    for (size_t i = 0; i < hc_value_count(lists); i++)
        *refused |= refuses(hc_value_at(lists, i), entry, server, &ok);
    return ok ? HC_OK : hc_fail_memory(error);
}
