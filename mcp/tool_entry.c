#include "mcp/tool_entry.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"

enum { QUOTED_KEY_BYTES = 80 };

/* The index of the `size` bytes at `text` among `words`, or -1. */
static int find_word(const char *const *words, const char *text, size_t size)
{
    for (int i = 0; words[i]; i++)
        if (strlen(words[i]) == size && memcmp(words[i], text, size) == 0)
            return i;
    return -1;
}

static hc_status refuse_unknown_key(const char *key, size_t size, const char *const *known,
                                    hc_error **error)
{
    hc_buffer text = {0};
    hc_buffer_append_printable(&text, key, size, QUOTED_KEY_BYTES);
    hc_buffer_puts(&text, "\"; remove it, or use one of: ");
    for (size_t i = 0; known[i]; i++)
        hc_buffer_printf(&text, "%s%s", i ? ", " : "", known[i]);
    hc_status status = text.failed ? hc_fail_memory(error)
                                   : hc_fail(error, HC_ERR_INVALID, "unknown key \"%s", text.data);
    hc_buffer_free(&text);
    return status;
}

hc_status hc_check_keys(const hc_value *object, const char *const *known,
                        const char *const *unenforced, hc_error **error)
{
    for (size_t i = 0; i < hc_value_count(object); i++) {
        size_t size = 0;
        const char *key = hc_value_key_at(object, i, &size);
        if (find_word(unenforced, key, size) >= 0)
            return hc_fail(error, HC_ERR_UNSUPPORTED,
                           "this version does not support \"%s\", and will not ignore it; remove "
                           "the key to run without it",
                           key);
        if (find_word(known, key, size) < 0)
            return refuse_unknown_key(key, size, known, error);
    }
    return HC_OK;
}

/* NULL unless `value` is a string without NUL. */
static const char *plain_string(const hc_value *value)
{
    size_t size = 0;
    const char *text = hc_value_string(value, &size);
    return text && strlen(text) == size ? text : NULL;
}

static hc_status check_command(const hc_value *command, hc_error **error)
{
    if (hc_value_type(command) != HC_ARRAY || hc_value_count(command) == 0)
        return hc_fail(error, HC_ERR_INVALID,
                       "\"command\" must be a list of a program and its arguments, such as "
                       "[\"./orders\", \"get\"]; for a shell, write [\"sh\", \"-c\", \"...\"]");
    for (size_t i = 0; i < hc_value_count(command); i++)
        if (!plain_string(hc_value_at(command, i)))
            return hc_fail(error, HC_ERR_INVALID,
                           "item %zu of \"command\" must be a string without NUL", i + 1);
    return HC_OK;
}

/* NULL means no memory. */
static hc_tool *new_command_tool(const char *name, const hc_value *command, const char *folder)
{
    size_t count = hc_value_count(command);
    const char **argv = calloc(count + 1, sizeof(char *));
    if (!argv)
        return NULL;
    for (size_t i = 0; i < count; i++)
        argv[i] = plain_string(hc_value_at(command, i));
    char *resolved = NULL;
    if (argv[0] && argv[0][0] != '/' && strchr(argv[0], '/')) {
        resolved = hc_format("%s/%s", folder, argv[0]);
        argv[0] = resolved;
    }
    hc_tool *tool = argv[0] ? hc_tool_new_command(name, argv, folder) : NULL;
    free(resolved);
    free((void *)argv);
    return tool;
}

static hc_status read_description(const hc_value *entry, hc_tool *tool, hc_error **error)
{
    const hc_value *description = hc_value_get(entry, "description");
    if (description && !plain_string(description))
        return hc_fail(error, HC_ERR_INVALID, "\"description\" must be a string without NUL");
    hc_tool_set_description(tool, plain_string(description));
    return HC_OK;
}

static hc_status read_schema(const hc_value *entry, const char *key, hc_tool *tool,
                             void (*set)(hc_tool *, const hc_value *), hc_error **error)
{
    const hc_value *schema = hc_value_get(entry, key);
    if (schema && hc_value_type(schema) != HC_OBJECT && hc_value_type(schema) != HC_BOOL)
        return hc_fail(error, HC_ERR_INVALID,
                       "\"%s\" must be a JSON Schema, such as {\"type\": \"object\"}", key);
    set(tool, schema);
    return HC_OK;
}

static hc_status read_timeout(const hc_value *entry, hc_tool *tool, hc_error **error)
{
    const hc_value *timeout = hc_value_get(entry, "timeout");
    if (!timeout)
        return HC_OK;
    double seconds = hc_value_float(timeout);
    if (!isfinite(seconds) || seconds <= 0)
        return hc_fail(error, HC_ERR_INVALID,
                       "\"timeout\" must be a number of seconds above zero, such as 30");
    hc_tool_set_timeout(tool, seconds);
    return HC_OK;
}

static hc_status read_restrictions(const hc_value *entry, hc_tool *tool, hc_error **error)
{
    const hc_value *approve = hc_value_get(entry, "approve");
    const hc_value *cap = hc_value_get(entry, "maxCalls");
    int64_t max_calls = 0;
    if (approve && hc_value_type(approve) != HC_BOOL)
        return hc_fail(error, HC_ERR_INVALID, "\"approve\" must be true or false");
    if (cap && (!hc_value_int(cap, &max_calls) || max_calls < 1))
        return hc_fail(error, HC_ERR_INVALID,
                       "\"maxCalls\" must be a whole number above zero, such as 50");
    hc_tool_set_needs_approval(tool, hc_value_bool(approve));
    hc_tool_set_max_calls(tool, (uint64_t)max_calls);
    return HC_OK;
}

/* 0 for null, 1 or 2 for those words, as hc_source and hc_identity count; otherwise -1. */
static int read_choice(const hc_value *value, const char *first, const char *second)
{
    const char *word = plain_string(value);
    if (!word)
        return hc_value_type(value) == HC_NULL ? 0 : -1;
    if (strcmp(word, first) == 0)
        return 1;
    return strcmp(word, second) == 0 ? 2 : -1;
}

static hc_status read_declaration(const hc_value *entry, hc_tool *tool, hc_error **error)
{
    static const char *const keys[] = {"source", "sink", "identity"};
    const char *missing = NULL;
    size_t given = 0;
    for (size_t i = 0; i < HC_COUNT(keys); i++) {
        if (hc_value_get(entry, keys[i]))
            given++;
        else
            missing = keys[i];
    }
    if (given == 0)
        return HC_OK;
    if (missing)
        return hc_fail(error, HC_ERR_INVALID,
                       "\"%s\" is missing; give all of \"source\", \"sink\" and \"identity\" (null "
                       "is an answer), or none of them",
                       missing);
    int source = read_choice(hc_value_get(entry, "source"), "trusted", "untrusted");
    int identity = read_choice(hc_value_get(entry, "identity"), "app", "user");
    const hc_value *sink = hc_value_get(entry, "sink");
    if (source < 0)
        return hc_fail(error, HC_ERR_INVALID,
                       "\"source\" must be \"trusted\", \"untrusted\" or null");
    if (identity < 0)
        return hc_fail(error, HC_ERR_INVALID, "\"identity\" must be \"app\", \"user\" or null");
    if (hc_value_type(sink) != HC_NULL && !plain_string(sink))
        return hc_fail(error, HC_ERR_INVALID,
                       "\"sink\" must be a label, such as \"email\", or null");
    hc_tool_declare(tool, (hc_source)source, plain_string(sink), (hc_identity)identity);
    return HC_OK;
}

hc_status hc_tool_read_policy(const hc_value *entry, hc_tool *tool, hc_error **error)
{
    hc_status status = read_timeout(entry, tool, error);
    if (status == HC_OK)
        status = read_restrictions(entry, tool, error);
    return status == HC_OK ? read_declaration(entry, tool, error) : status;
}

static hc_status read_entry(const char *name, const hc_value *entry, const char *folder,
                            hc_tool **tool, hc_error **error)
{
    static const char *const known[] = {"command", "description", "inputSchema", "outputSchema",
                                        "timeout", "source",      "sink",        "identity",
                                        "approve", "maxCalls",    NULL};
    static const char *const unenforced[] = {NULL};
    if (hc_value_type(entry) != HC_OBJECT)
        return hc_fail(error, HC_ERR_INVALID,
                       "it must be an object, such as {\"command\": [\"./orders\", \"get\"]}");
    const hc_value *command = hc_value_get(entry, "command");
    hc_status status = hc_check_keys(entry, known, unenforced, error);
    if (status == HC_OK)
        status = check_command(command, error);
    if (status != HC_OK)
        return status;
    *tool = new_command_tool(name, command, folder);
    status = *tool ? read_description(entry, *tool, error) : hc_fail_memory(error);
    if (status == HC_OK)
        status = read_schema(entry, "inputSchema", *tool, hc_tool_set_input_schema, error);
    if (status == HC_OK)
        status = read_schema(entry, "outputSchema", *tool, hc_tool_set_output_schema, error);
    if (status == HC_OK)
        status = hc_tool_read_policy(entry, *tool, error);
    return status;
}

hc_status hc_tool_from_entry(const hc_value *entries, size_t index, const char *folder,
                             hc_tool **tool, hc_error **error)
{
    *tool = NULL;
    size_t size = 0;
    const char *name = hc_value_key_at(entries, index, &size);
    hc_status status = strlen(name) == size
                           ? read_entry(name, hc_value_at(entries, index), folder, tool, error)
                           : hc_fail(error, HC_ERR_INVALID, "its name must not hold NUL");
    if (status == HC_OK)
        return HC_OK;
    hc_tool_free(*tool);
    *tool = NULL;
    hc_buffer quoted = {0};
    hc_buffer_append_printable(&quoted, name, size, QUOTED_KEY_BYTES);
    status = hc_error_context(error, status, "tool \"%s\"", hc_buffer_text(&quoted));
    hc_buffer_free(&quoted);
    return status;
}
