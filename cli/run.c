/* hostcall run */
#include <stdlib.h>

#include "approval.h"
#include "commands.h"
#include "console.h"
#include "options.h"
#include "program.h"
#include "report.h"
#include "signals.h"
#include "status.h"

static void show_output(hc_output_stream stream, const char *bytes, size_t size, void *user)
{
    (void)user;
    console_write(stream, bytes, size);
}

static hc_status run_program(const cli_settings *settings, const cli_program *program,
                             hc_result **result, hc_error **error)
{
    hc_cancel *cancel = NULL;
    hc_registry *registry = NULL;
    hc_sandbox *sandbox = NULL;
    hc_sink *sink = NULL;
    hc_journal *journal = NULL;
    if (!settings->json)
        hc_run_options_set_on_output(settings->run, show_output, NULL);
    approval_ask_on_terminal(settings->run);

    hc_status status = HC_OK;
    if (!settings->language_given && settings->operand)
        status = settings_set_run_option(settings, "language_of_file", settings->operand, error);
    if (status == HC_OK)
        status = cancel_on_signals(&cancel, error);
    if (status == HC_OK)
        status = console_start(cancel, error);
    if (status == HC_OK)
        status = settings_load_tools(settings, cancel, &registry, error);
    if (status == HC_OK)
        status = settings_open_journal(settings, &journal, error);
    if (status == HC_OK)
        status = status_watch(registry, error);
    if (status == HC_OK && settings->out_dir)
        status = hc_sink_new_directory(settings->out_dir, &sink, error);
    hc_run_options_set_sink(settings->run, sink);
    if (status == HC_OK)
        status = settings_open_sandbox(settings, cancel, &sandbox, error);
    if (status == HC_OK)
        status = hc_run_code(sandbox, registry, program->code, program->size, settings->run, cancel,
                             result, error);
    hc_sandbox_free(sandbox);
    hc_sink_free(sink);
    hc_journal_free(journal);
    hc_registry_free(registry);
    return status;
}

static int execute(const cli_settings *settings)
{
    cli_program program = {0};
    hc_result *result = NULL;
    hc_error *error = NULL;
    bool ran = program_read(settings->operand, &program, &error) == HC_OK &&
               run_program(settings, &program, &result, &error) == HC_OK;
    int status = ran ? report_result(result, settings->json) : report_error(error, settings->json);
    hc_error_free(error);
    hc_result_free(result);
    free(program.code);
    return status;
}

const cli_command run_command = {
    .name = "run",
    .operand = "[PROGRAM | -]",
    .summary = "Run a program that calls host tools",
    .details = "Example:\n"
               "  echo '{\"tools\": {\"echo\": {\"command\": [\"cat\"]}}}' > tools.json\n"
               "  echo 'import host_tools; print(host_tools.echo(n=7))' |\n"
               "    hostcall run - --tools tools.json\n"
               "\n"
               "A tool is a command that reads its arguments as JSON on stdin and prints its\n"
               "value as JSON.\n"
               "\n"
               "Exit status: the program's own (128+N for signal N), 124 for a timeout, 130 when\n"
               "cancelled, 125 at a limit or when hostcall refuses or fails.\n",
    .option_groups = OPTIONS_TOOLS | OPTIONS_PROGRAM | OPTIONS_FILES | OPTIONS_JOURNAL |
                     OPTIONS_SANDBOX | OPTIONS_LIMITS | OPTIONS_RESULT | OPTIONS_GENERAL,
    .execute = execute,
};
