#include "settings.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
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
    free(settings->absolute_interpreter);
}

hc_status settings_set_run_option(const cli_settings *settings, const char *name, const char *text,
                                  hc_error **error)
{
    hc_value *value = hc_value_new_string(text);
    hc_status status = hc_run_options_set(settings->run, name, value, error);
    hc_value_free(value);
    return status;
}

hc_status settings_allow_host(cli_settings *settings, const char *host, hc_error **error)
{
    hc_sandbox_options_allow_host(settings->sandbox, host);
    settings->allows_hosts = true;
    /* A backend checks its options, and starts nothing. */
    hc_backend *backend = NULL;
    hc_sandbox_options *only_host = hc_sandbox_options_new();
    hc_sandbox_options_allow_host(only_host, host);
    hc_status status = hc_backend_open("bwrap", only_host, &backend, error);
    hc_backend_free(backend);
    hc_sandbox_options_free(only_host);
    return status;
}

static const char *sandbox_name(const cli_settings *settings)
{
    return settings->sandbox_name ? settings->sandbox_name : "bwrap";
}

/* The last part stays as it is: in a venv it is a link that leads out of the environment. */
static hc_status make_interpreter_absolute(cli_settings *settings, hc_error **error)
{
    const char *name = strrchr(settings->interpreter, '/');
    char *given = strndup(settings->interpreter, (size_t)(name - settings->interpreter));
    char *folder = given ? realpath(given, NULL) : NULL;
    hc_status status = HC_OK;
    if (!folder) {
        status = hc_fail(error, HC_ERR_INVALID, "--interpreter: cannot find %s: %s",
                         settings->interpreter, strerror(errno));
    } else if (asprintf(&settings->absolute_interpreter, "%s%s", folder, name) < 0) {
        settings->absolute_interpreter = NULL;
        status = fail_memory(error);
    } else {
        settings->interpreter = settings->absolute_interpreter;
    }
    free(folder);
    free(given);
    return status;
}

hc_status settings_apply_interpreter(cli_settings *settings, hc_error **error)
{
    if (!settings->interpreter)
        return HC_OK;
    bool in_bwrap =
        strcmp(sandbox_name(settings), "bwrap") == 0 || strcmp(sandbox_name(settings), "qemu") == 0;
    bool on_host = in_bwrap || strcmp(sandbox_name(settings), "local") == 0;
    if (on_host && settings->interpreter[0] != '/' && strchr(settings->interpreter, '/')) {
        hc_status status = make_interpreter_absolute(settings, error);
        if (status != HC_OK)
            return status;
    }
    if (in_bwrap)
        hc_sandbox_options_set(settings->sandbox, "interpreter", settings->interpreter);
    if (settings_set_run_option(settings, "interpreter", settings->interpreter, error) != HC_OK)
        return reword(error, "--interpreter: ", "");
    return HC_OK;
}

static hc_status load_tools(const cli_settings *settings, bool to_serve, hc_cancel *cancel,
                            hc_registry **registry, hc_error **error)
{
    hc_registry *loaded = hc_registry_new();
    hc_status status = loaded ? HC_OK : fail_memory(error);
    if (status == HC_OK && settings->require_declared)
        status = hc_registry_require_declared(loaded, error);
    hc_bound bound = hc_within(SETUP_SECONDS, cancel);
    if (status == HC_OK)
        status = (to_serve ? hc_registry_load_to_serve : hc_registry_load_files)(
            loaded, settings->tools_files, settings->tools_file_count, bound, error);
    if (status == HC_OK)
        *registry = loaded;
    else
        hc_registry_free(loaded);
    return status;
}

hc_status settings_load_tools(const cli_settings *settings, hc_cancel *cancel,
                              hc_registry **registry, hc_error **error)
{
    return load_tools(settings, false, cancel, registry, error);
}

hc_status settings_load_tools_to_serve(const cli_settings *settings, hc_cancel *cancel,
                                       hc_registry **registry, hc_error **error)
{
    return load_tools(settings, true, cancel, registry, error);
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
                      "(for k8s, ssh, exec and attached sandboxes) state what hostcall cannot "
                      "verify with --declare-isolation and --declare-egress");
    return reword(error, "",
                  "; choose another --sandbox, or opt down with --min-isolation and --egress "
                  "(--sandbox local needs --min-isolation os_process --egress unrestricted)");
}
