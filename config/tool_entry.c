#include "config/tool_entry.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "config/variables.h"
#include "registry/catalog.h"

enum { LONGEST_LIKELY_TIMEOUT_SECONDS = 3600 };

static hc_status check_command(const hc_value *command, hc_config *config)
{
    if (hc_value_type(command) != HC_ARRAY || hc_value_count(command) == 0)
        return hc_config_refuse(
            config, command,
            "\"command\" must be a list of a program and its arguments, such as "
            "[\"./orders\", \"get\"]; for a shell, write [\"sh\", \"-c\", \"...\"]");
    for (size_t i = 0; i < hc_value_count(command); i++)
        if (!hc_config_string(hc_value_at(command, i)))
            return hc_config_refuse(config, hc_value_at(command, i),
                                    "item %zu of \"command\" must be a string without NUL", i + 1);
    if (!*hc_config_string(hc_value_at(command, 0)))
        return hc_config_refuse(config, command,
                                "its command is empty; name a program in \"command\"");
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
        argv[i] = hc_config_string(hc_value_at(command, i));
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

static hc_status read_description(const hc_value *entry, hc_tool *tool, hc_config *config)
{
    const hc_value *description = hc_value_get(entry, "description");
    if (hc_value_type(description) != HC_NULL && !hc_config_string(description))
        return hc_config_refuse(config, description,
                                "\"description\" must be a string without NUL");
    hc_tool_set_description(tool, hc_config_string(description));
    return HC_OK;
}

static hc_status read_schema(const hc_value *entry, const char *key, hc_tool *tool,
                             void (*set)(hc_tool *, const hc_value *), hc_config *config)
{
    const hc_value *schema = hc_value_get(entry, key);
    if (schema && hc_value_type(schema) != HC_OBJECT && hc_value_type(schema) != HC_BOOL)
        return hc_config_refuse(
            config, schema, "\"%s\" must be a JSON Schema, such as {\"type\": \"object\"}", key);
    set(tool, schema);
    return HC_OK;
}

static hc_status read_timeout(const hc_value *entry, hc_tool_policy *policy, hc_config *config)
{
    const hc_value *timeout = hc_value_get(entry, "timeout");
    if (hc_value_type(timeout) == HC_NULL)
        return HC_OK;
    double seconds = hc_value_float(timeout);
    if (!isfinite(seconds) || seconds <= 0)
        return hc_config_refuse(config, timeout,
                                "\"timeout\" must be a number of seconds above zero, such as 30");
    if (seconds > LONGEST_LIKELY_TIMEOUT_SECONDS)
        hc_config_warn(
            config, timeout,
            "\"timeout\" is read as %.15g seconds (%.1f hours), though some clients count "
            "milliseconds; if you meant %.15g milliseconds, write %.15g",
            seconds, seconds / 3600, seconds, seconds / 1000);
    policy->timeout_seconds = seconds;
    return HC_OK;
}

static hc_status read_cap(const hc_value *entry, hc_tool_policy *policy, hc_config *config)
{
    const hc_value *cap = hc_value_get(entry, "maxCalls");
    int64_t max_calls = 0;
    double number = hc_value_float(cap); /* some programs write 50 as 50.0 */
    if (!hc_value_int(cap, &max_calls) && number >= 1 && number <= INT32_MAX &&
        number == (double)(int64_t)number)
        max_calls = (int64_t)number;
    if (cap && max_calls < 1)
        return hc_config_refuse(config, cap,
                                "\"maxCalls\" must be a whole number above zero, such as 50");
    policy->max_calls = (uint64_t)max_calls;
    return HC_OK;
}

/* 0 for null, 1 or 2 for those words, as hc_source and hc_identity count; otherwise -1. */
static int read_choice(const hc_value *value, const char *first, const char *second)
{
    const char *word = hc_config_string(value);
    if (!word)
        return hc_value_type(value) == HC_NULL ? 0 : -1;
    if (strcmp(word, first) == 0)
        return 1;
    return strcmp(word, second) == 0 ? 2 : -1;
}

static hc_status read_declaration(const hc_value *entry, hc_tool_policy *policy, hc_config *config)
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
    /* Copilot records here where it found a server. */
    bool is_origin = hc_config_is_one_of(hc_config_string(hc_value_get(entry, "source")),
                                         HC_WORDS("user", "workspace", "plugin", "builtin"));
    if (given == 0 || (given == 1 && is_origin))
        return HC_OK;
    if (missing)
        return hc_config_refuse(
            config, entry,
            "\"%s\" is missing; give all of \"source\", \"sink\" and \"identity\" (null "
            "is an answer), or none of them",
            missing);
    int source = read_choice(hc_value_get(entry, "source"), "trusted", "untrusted");
    int identity = read_choice(hc_value_get(entry, "identity"), "app", "user");
    const hc_value *sink = hc_value_get(entry, "sink");
    if (source < 0)
        return hc_config_refuse(config, hc_value_get(entry, "source"),
                                "\"source\" must be \"trusted\", \"untrusted\" or null");
    if (identity < 0)
        return hc_config_refuse(config, hc_value_get(entry, "identity"),
                                "\"identity\" must be \"app\", \"user\" or null");
    if (hc_value_type(sink) != HC_NULL && !hc_config_string(sink))
        return hc_config_refuse(config, sink,
                                "\"sink\" must be a label, such as \"email\", or null");
    policy->declared = true;
    policy->source = (hc_source)source;
    policy->identity = (hc_identity)identity;
    const char *label = hc_config_string(sink);
    policy->sink = label ? strdup(label) : NULL;
    return label && !policy->sink ? hc_fail_memory(config->error) : HC_OK;
}

hc_status hc_config_read_policy(hc_config *config, const hc_value *entry, hc_tool_policy *policy)
{
    hc_status status = read_timeout(entry, policy, config);
    if (status == HC_OK)
        status = read_cap(entry, policy, config);
    return status == HC_OK ? read_declaration(entry, policy, config) : status;
}

static hc_status apply_policy(const hc_value *entry, hc_tool *tool, hc_config *config)
{
    hc_tool_policy policy = {0};
    hc_status status = hc_config_read_policy(config, entry, &policy);
    /* A command has no readOnlyHint, so it counts as one that writes. */
    if (hc_config_is_one_of(hc_config_string(hc_value_get(entry, "approve")), HC_WORDS("writes")))
        policy.needs_approval = true;
    else if (status == HC_OK)
        status = hc_config_flag(config, entry, "approve", &policy.needs_approval);
    if (status == HC_OK)
        hc_tool_policy_apply(&policy, tool);
    hc_tool_policy_clear(&policy);
    return status;
}

static hc_status read_variables(const hc_value *entry, hc_tool *tool, hc_config *config)
{
    hc_value *variables = hc_value_new_object();
    hc_status status = variables ? hc_config_read_env(config, hc_value_get(entry, "env"), variables)
                                 : hc_fail_memory(config->error);
    for (size_t i = 0; status == HC_OK && i < hc_value_count(variables); i++)
        hc_tool_add_variable(tool, hc_value_key_at(variables, i, NULL),
                             hc_config_string(hc_value_at(variables, i)));
    hc_value_free(variables);
    return status;
}

static hc_status read_entry(const char *name, const hc_value *entry, hc_tool **tool,
                            hc_config *config)
{
    static const char *const known[] = {
        "command", "env", "description", "inputSchema", "outputSchema", HC_POLICY_KEYS, NULL};
    if (hc_value_type(entry) != HC_OBJECT)
        return hc_config_refuse(
            config, entry, "it must be an object, such as {\"command\": [\"./orders\", \"get\"]}");
    const hc_value *command = hc_value_get(entry, "command");
    hc_status status = hc_config_check_keys(config, entry, known, NULL);
    if (status == HC_OK)
        status = check_command(command, config);
    if (status != HC_OK)
        return status;
    *tool = new_command_tool(name, command, config->folder);
    status = *tool ? read_description(entry, *tool, config) : hc_fail_memory(config->error);
    if (status == HC_OK)
        status = read_variables(entry, *tool, config);
    if (status == HC_OK)
        status = read_schema(entry, "inputSchema", *tool, hc_tool_set_input_schema, config);
    if (status == HC_OK)
        status = read_schema(entry, "outputSchema", *tool, hc_tool_set_output_schema, config);
    return status == HC_OK ? apply_policy(entry, *tool, config) : status;
}

/* Here the place is known, and no server has started yet. */
static hc_status check_tool(hc_config *config, const hc_value *entry, hc_tool *tool)
{
    hc_status status = hc_tool_check(tool, config->error);
    if (status != HC_OK) {
        config->blamed = entry;
        return status;
    }
    status = hc_tool_compile_schema(tool, config->error);
    if (status != HC_OK)
        config->blamed = hc_value_get(entry, "inputSchema");
    return status;
}

hc_status hc_tool_from_entry(hc_config *config, const hc_value *entries, size_t index,
                             hc_tool **tool)
{
    *tool = NULL;
    size_t size = 0;
    const char *name = hc_value_key_at(entries, index, &size);
    hc_status status = strlen(name) == size
                           ? read_entry(name, hc_value_at(entries, index), tool, config)
                           : hc_config_refuse(config, NULL, "its name must not hold NUL");
    status = status == HC_OK ? check_tool(config, hc_value_at(entries, index), *tool)
                             : hc_config_name_entry(config, status, "tool", entries, index);
    if (status != HC_OK) {
        hc_tool_free(*tool);
        *tool = NULL;
    }
    return status;
}
