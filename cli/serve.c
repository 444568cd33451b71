/* hostcall serve */
#include <unistd.h>

#include "commands.h"
#include "options.h"
#include "report.h"
#include "signals.h"

static hc_status load_tools(hc_cancel *cancel, void *settings, hc_registry **registry,
                            hc_error **error)
{
    return settings_load_tools(settings, cancel, registry, error);
}

static hc_status open_sandbox(hc_cancel *cancel, void *settings, hc_sandbox **sandbox,
                              hc_error **error)
{
    return settings_open_sandbox(settings, cancel, sandbox, error);
}

static int execute(const cli_settings *settings)
{
    hc_cancel *cancel = NULL;
    hc_journal *journal = NULL;
    hc_error *error = NULL;
    bool served = cancel_on_signals(&cancel, &error) == HC_OK &&
                  settings_open_journal(settings, &journal, &error) == HC_OK &&
                  hc_mcp_serve(STDIN_FILENO, STDOUT_FILENO, load_tools, open_sandbox,
                               (void *)settings, settings->run, cancel, &error) == HC_OK;
    int status = served ? 0 : report_error(error, false);
    hc_error_free(error);
    hc_journal_free(journal);
    return status;
}

const cli_command serve_command = {
    .name = "serve",
    .summary = "Be an MCP server on stdio that runs such programs",
    .details = "The server offers execute_code and search_tools. In an MCP client's settings:\n"
               "  {\"mcpServers\": {\"hostcall\": {\"command\": \"hostcall\",\n"
               "    \"args\": [\"serve\", \"--tools\", \"/path/to/tools.json\"]}}}\n"
               "\n"
               "Exit status: 0 when stdin ends or on a signal, 125 when hostcall cannot serve.\n",
    .option_groups = OPTIONS_TOOLS | OPTIONS_PROGRAM | OPTIONS_JOURNAL | OPTIONS_SANDBOX |
                     OPTIONS_LIMITS | OPTIONS_GENERAL,
    .execute = execute,
};
