/* hostcall tools */
#include <stdio.h>
#include <string.h>

#include "commands.h"
#include "listing.h"
#include "options.h"
#include "report.h"
#include "signals.h"

static const struct format {
    const char *name;
    hc_stub_format format;
    const char *language; /* NULL if --lang chooses */
} formats[] = {
    {"pyi", HC_STUB_DECLARATIONS, "python"},
    {"dts", HC_STUB_DECLARATIONS, "javascript"},
    {"prompt", HC_STUB_PROMPT, NULL},
    {"signatures", HC_STUB_SIGNATURES, NULL},
};

static hc_status render_prompt(const cli_settings *settings, hc_registry *registry,
                               hc_cancel *cancel, char **text, hc_error **error)
{
    /* A machine that lacks the default sandbox can still print a prompt. */
    hc_sandbox *sandbox = NULL;
    bool is_named = settings->sandbox_name || settings->has_allowlist;
    hc_status status = settings_open_sandbox(settings, cancel, &sandbox, is_named ? error : NULL);
    if (status == HC_OK || !is_named)
        status =
            hc_run_prompt(sandbox, registry, settings->operand, settings->run, cancel, text, error);
    hc_sandbox_free(sandbox);
    return status;
}

static hc_status render(const cli_settings *settings, hc_registry *registry, hc_cancel *cancel,
                        char **text, hc_error **error)
{
    for (const struct format *row = formats; row < formats + COUNT(formats); row++) {
        if (strcmp(row->name, settings->stub_format) != 0)
            continue;
        const char *name = row->language ? row->language : settings->stub_language;
        hc_language language;
        hc_status status = hc_language_parse(name ? name : "python", &language, error);
        if (status != HC_OK)
            return status;
        if (row->format == HC_STUB_PROMPT) {
            hc_run_options_set_language(settings->run, language);
            return render_prompt(settings, registry, cancel, text, error);
        }
        return hc_registry_stubs(registry, language, row->format, settings->operand, text, error);
    }
    return hc_fail(error, HC_ERR_INVALID,
                   "--format: there is no format '%s'; use pyi, dts, prompt or signatures",
                   settings->stub_format);
}

static hc_status print_value(const char *before, const hc_value *value, hc_error **error)
{
    char *json = NULL;
    hc_status status = hc_value_to_json(value, &json, NULL, error);
    if (status == HC_OK)
        printf("%s%s", before, json);
    hc_free(json);
    return status;
}

/* As key=value. Descriptions and schemas are left to the other formats. */
static hc_status print_policy(const char *title, const hc_value *object, hc_error **error)
{
    hc_status status = HC_OK;
    printf("%s:", title);
    for (size_t i = 0; status == HC_OK && i < hc_value_count(object); i++) {
        const char *key = hc_value_key_at(object, i, NULL);
        if (strstr("name description inputSchema outputSchema", key))
            continue;
        printf(" %s", key);
        status = print_value("=", hc_value_at(object, i), error);
    }
    putchar('\n');
    return status;
}

static hc_status print_list(const hc_value *description, hc_error **error)
{
    const hc_value *tools = hc_value_get(description, "tools");
    hc_status status = HC_OK;
    for (size_t i = 0; status == HC_OK && i < hc_value_count(tools); i++) {
        const hc_value *tool = hc_value_at(tools, i);
        status = print_policy(hc_value_string(hc_value_get(tool, "name"), NULL), tool, error);
    }
    puts(hc_value_count(tools) ? "" : "no tools; name a file of them with --tools\n");
    if (status != HC_OK)
        return status;
    return print_policy("aggregate", hc_value_get(description, "aggregate"), error);
}

static hc_status print_json(hc_value *description, const char *text, hc_error **error)
{
    if (!set_text(description, "status", "done") ||
        hc_value_set(description, "error", hc_value_new_null()) != HC_OK ||
        (text && !set_text(description, "text", text)))
        return fail_memory(error);
    hc_status status = print_value("", description, error);
    putchar('\n');
    return status;
}

static hc_status show(const cli_settings *settings, hc_registry *registry, hc_cancel *cancel,
                      hc_error **error)
{
    hc_value *description = NULL;
    char *text = NULL;
    hc_status status = hc_registry_describe(registry, settings->operand, &description, error);
    if (status == HC_OK && settings->stub_format)
        status = render(settings, registry, cancel, &text, error);
    if (status == HC_OK && settings->json)
        status = print_json(description, text, error);
    else if (status == HC_OK && text)
        printf("%s", text);
    else if (status == HC_OK)
        status = print_list(description, error);
    hc_free(text);
    hc_value_free(description);
    return status;
}

static int execute(const cli_settings *settings)
{
    hc_cancel *cancel = NULL;
    hc_registry *registry = NULL;
    hc_error *error = NULL;
    bool shown = cancel_on_signals(&cancel, &error) == HC_OK &&
                 settings_load_tools(settings, cancel, &registry, &error) == HC_OK &&
                 show(settings, registry, cancel, &error) == HC_OK;
    int exit_status = shown ? 0 : report_error(error, settings->json);
    hc_registry_free(registry);
    hc_error_free(error);
    return exit_status;
}

const cli_command tools_command = {
    .name = "tools",
    .operand = "[TOOL]",
    .summary = "List the tools, their policy and their stubs",
    .details = "Examples:\n"
               "  hostcall tools --tools tools.json\n"
               "  hostcall tools --tools tools.json --format pyi > host_tools.pyi\n"
               "  hostcall tools --tools tools.json --format prompt --lang javascript\n",
    .option_groups = OPTIONS_TOOLS | OPTIONS_STUBS | OPTIONS_SANDBOX | OPTIONS_LIMITS |
                     OPTIONS_RESULT | OPTIONS_GENERAL,
    .execute = execute,
};
