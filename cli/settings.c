#include "settings.h"

#include <string.h>

#include "report.h"

/* Setting up comes before the run, so --timeout does not cover it. */
enum { SETUP_SECONDS = 120 };

hc_status settings_init(cli_settings *settings, hc_error **error)
{
    *settings = (cli_settings){
        .sandbox = hc_sandbox_options_new(),
        .run = hc_run_options_new(),
    };
    return settings->sandbox && settings->run ? HC_OK : fail_memory(error);
}

void settings_release(cli_settings *settings)
{
    hc_sandbox_options_free(settings->sandbox);
    hc_run_options_free(settings->run);
}

hc_status settings_set_run_option(const cli_settings *settings, const char *name, const char *text,
                                  hc_error **error)
{
    hc_value *value = hc_value_new_string(text);
    hc_status status = hc_run_options_set(settings->run, name, value, error);
    hc_value_free(value);
    return status;
}

static const char *sandbox_name(const cli_settings *settings)
{
    return settings->sandbox_name ? settings->sandbox_name : "bwrap";
}

void settings_show_interpreter(const cli_settings *settings)
{
    if (settings->interpreter && strcmp(sandbox_name(settings), "bwrap") == 0)
        hc_sandbox_options_set(settings->sandbox, "interpreter", settings->interpreter);
}

hc_status settings_load_tools(const cli_settings *settings, hc_cancel *cancel,
                              hc_registry **registry, hc_error **error)
{
    hc_registry *loaded = hc_registry_new();
    hc_status status = loaded ? HC_OK : fail_memory(error);
    if (status == HC_OK && settings->require_declared)
        status = hc_registry_require_declared(loaded, error);
    hc_bound bound = hc_within(SETUP_SECONDS, cancel);
    for (size_t i = 0; status == HC_OK && i < settings->tools_file_count; i++)
        status = hc_registry_load(loaded, settings->tools_files[i], bound, error);
    if (status == HC_OK)
        *registry = loaded;
    else
        hc_registry_free(loaded);
    return status;
}

hc_status settings_open_journal(const cli_settings *settings, hc_journal **journal,
                                hc_error **error)
{
    unsigned flags = settings->journal_payloads ? HC_JOURNAL_PAYLOADS : 0;
    if (!settings->journal)
        return flags ? hc_fail(error, HC_ERR_INVALID, "--journal-payloads needs --journal FILE")
                     : HC_OK;
    hc_status status = hc_journal_open(settings->journal, flags, journal, error);
    hc_run_options_set_journal(settings->run, *journal);
    return status;
}

hc_status settings_open_sandbox(const cli_settings *settings, hc_cancel *cancel,
                                hc_sandbox **sandbox, hc_error **error)
{
    const char *name = sandbox_name(settings);
    hc_status status =
        hc_sandbox_open(name, settings->sandbox, hc_within(SETUP_SECONDS, cancel), sandbox, error);
    if (status != HC_ERR_ISOLATION && status != HC_ERR_EGRESS)
        return status;
    if (strncmp(name, "local", strlen("local")) != 0)
        return reword(error, "",
                      "; choose another --sandbox, opt down with --min-isolation and --egress, or "
                      "state what hostcall cannot verify with --declare-isolation and "
                      "--declare-egress");
    return reword(error, "",
                  "; choose another --sandbox, or opt down with --min-isolation and --egress "
                  "(--sandbox local needs --min-isolation os_process --egress unrestricted)");
}
