/* hostcall serve */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "console.h"
#include "options.h"
#include "program.h"
#include "report.h"
#include "signals.h"

typedef struct serving {
    const cli_settings *settings;
    hc_registry *preloaded; /* until the server takes it */
} serving;

static hc_status load_tools(hc_cancel *cancel, void *user, hc_registry **registry, hc_error **error)
{
    serving *self = user;
    if (!self->preloaded)
        return settings_load_tools_to_serve(self->settings, cancel, registry, error);
    *registry = self->preloaded;
    self->preloaded = NULL;
    return HC_OK;
}

static hc_status open_sandbox(hc_cancel *cancel, void *user, hc_sandbox **sandbox, hc_error **error)
{
    const serving *self = user;
    return settings_open_sandbox(self->settings, cancel, sandbox, error);
}

/* When another hostcall's tools file started this server, a failure to load must fail that load
 * too, or a circle of files would go unreported. Other clients cannot wait for the handshake. */
static hc_status preload_if_nested(serving *self, hc_cancel *cancel, hc_error **error)
{
    return getenv("HOSTCALL_PARENT_TOOLS_FILES")
               ? settings_load_tools(self->settings, cancel, &self->preloaded, error)
               : HC_OK;
}

static hc_status read_setup(const cli_settings *settings, hc_error **error)
{
    const char *path = settings->setup_file;
    if (!path)
        return HC_OK;
    if (strcmp(path, "-") == 0)
        return hc_fail(error, HC_ERR_INVALID, "--setup: stdin is the MCP client's; name a file");
    cli_program program = {0};
    hc_status status = program_read(path, &program, error);
    if (status == HC_OK && !settings->language_given)
        status = settings_set_run_option(settings, "language_of_file", path, error);
    if (status == HC_OK) {
        hc_value *code = hc_value_new_bytes(program.code, program.size);
        status = hc_run_options_set(settings->run, "setup", code, error);
        hc_value_free(code);
    }
    free(program.code);
    return status == HC_OK ? HC_OK : reword(error, "--setup: ", "");
}

static void announce(const char *url, const char *token, void *user)
{
    (void)user;
    console_note("listening at %s", url);
    if (token)
        console_note("until this server stops, its token is %s", token);
}

static hc_status serve(serving *self, hc_cancel *cancel, hc_error **error)
{
    const cli_settings *settings = self->settings;
    if (settings->listen)
        return hc_mcp_listen(settings->listen, settings->token_file, settings->server_names,
                             announce, load_tools, open_sandbox, self, settings->run, cancel,
                             error);
    if (settings->token_file || settings->server_name_count)
        return hc_fail(error, HC_ERR_INVALID, "%s is for HTTP; also give --listen HOST:PORT",
                       settings->token_file ? "--token-file" : "--server-name");
    return hc_mcp_serve(STDIN_FILENO, STDOUT_FILENO, load_tools, open_sandbox, self, settings->run,
                        cancel, error);
}

static int execute(const cli_settings *settings)
{
    hc_cancel *cancel = NULL;
    hc_journal *journal = NULL;
    hc_error *error = NULL;
    serving self = {.settings = settings};
    bool served =
        read_setup(settings, &error) == HC_OK && cancel_on_signals(&cancel, &error) == HC_OK &&
        settings_open_journal(settings, &journal, &error) == HC_OK &&
        preload_if_nested(&self, cancel, &error) == HC_OK && serve(&self, cancel, &error) == HC_OK;
    int status = served ? 0 : report_error(error, false);
    hc_error_free(error);
    hc_registry_free(self.preloaded);
    hc_journal_free(journal);
    return status;
}

const cli_command serve_command = {
    .name = "serve",
    .summary = "Be an MCP server that runs such programs",
    .details = "The server offers execute_code and search_tools. In an MCP client's settings:\n"
               "  {\"mcpServers\": {\"hostcall\": {\"command\": \"hostcall\",\n"
               "    \"args\": [\"serve\", \"--tools\", \"/path/to/tools.json\"]}}}\n"
               "\n"
               "Exit status: 0 when stdin ends or on a signal, 125 when hostcall cannot serve.\n",
    .option_groups = OPTIONS_TOOLS | OPTIONS_PROGRAM | OPTIONS_SESSIONS | OPTIONS_HTTP |
                     OPTIONS_JOURNAL | OPTIONS_SANDBOX | OPTIONS_LIMITS | OPTIONS_GENERAL,
    .execute = execute,
};
