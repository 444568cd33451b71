#include "parse.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "options.h"
#include "report.h"

static const cli_option *find_option(const cli_command *command, const char *name, size_t length)
{
    for (const cli_option_group *group = option_groups; group->title; group++) {
        if (!(group->id & command->option_groups))
            continue;
        for (const cli_option *option = group->options; option->name; option++)
            if (strlen(option->name) == length && memcmp(option->name, name, length) == 0)
                return option;
    }
    return NULL;
}

static bool is_long_option(const char *argument)
{
    return strncmp(argument, "--", 2) == 0;
}

/* Leaves *cursor at the last argument that it used. */
static hc_status take_option(const cli_command *command, char ***cursor, cli_settings *settings,
                             hc_error **error)
{
    const char *argument = strcmp(**cursor, "-h") == 0 ? "--help" : **cursor;
    size_t length = strcspn(argument, "=");
    const cli_option *option = find_option(command, argument, length);
    if (!option)
        return hc_fail(error, HC_ERR_INVALID, "unknown option %.*s; see 'hostcall %s --help'",
                       (int)length, argument, command->name);

    const char *value = argument[length] ? argument + length + 1 : NULL;
    if (value && !option->value_name)
        return hc_fail(error, HC_ERR_INVALID, "%s takes no value; give it alone", option->name);
    if (!value && option->value_name && (*cursor)[1] && !is_long_option((*cursor)[1]))
        value = *++*cursor;
    if (option->value_name && (!value || !*value))
        return hc_fail(error, HC_ERR_INVALID, "%s needs a value; write %s %s", option->name,
                       option->name, option->value_name);

    assert(!option->apply != !option->run_option);
    hc_status status = option->apply
                           ? option->apply(settings, value, option->detail, error)
                           : settings_set_run_option(settings, option->run_option, value, error);
    if (status == HC_OK)
        return HC_OK;
    char prefix[64];
    snprintf(prefix, sizeof prefix, "%s: ", option->name);
    return reword(error, prefix, "");
}

static hc_status take_operand(const cli_command *command, const char *argument,
                              cli_settings *settings, hc_error **error)
{
    if (!command->operand || settings->operand)
        return hc_fail(error, HC_ERR_INVALID, "unexpected argument '%s'; see 'hostcall %s --help'",
                       argument, command->name);
    settings->operand = argument;
    return HC_OK;
}

hc_status parse_arguments(const cli_command *command, char **arguments, cli_settings *settings,
                          hc_error **error)
{
    hc_status status = HC_OK;
    bool options_ended = false;
    for (char **cursor = arguments; *cursor && status == HC_OK && !settings->help; cursor++) {
        const char *argument = *cursor;
        if (options_ended || argument[0] != '-' || !argument[1])
            status = take_operand(command, argument, settings, error);
        else if (strcmp(argument, "--") == 0)
            options_ended = true;
        else
            status = take_option(command, &cursor, settings, error);
    }
    if (status == HC_OK && settings->allows_hosts && !settings->has_allowlist && !settings->help)
        return hc_fail(error, HC_ERR_INVALID, "--allow-host needs --egress allowlist");
    return status == HC_OK ? settings_apply_interpreter(settings, error) : status;
}

bool has_switch(char **arguments, const char *name)
{
    for (; *arguments && strcmp(*arguments, "--") != 0; arguments++)
        if (strcmp(*arguments, name) == 0)
            return true;
    return false;
}
