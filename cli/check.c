/* hostcall check */
#include <string.h>

#include "check_report.h"
#include "commands.h"
#include "options.h"
#include "report.h"
#include "signals.h"

typedef struct check {
    const cli_settings *settings;
    hc_cancel *cancel;
    hc_subject *subject;
    check_report report;
} check;

static bool is_named(const cli_settings *settings, size_t suite)
{
    return (settings->check.suites >> suite) & 1;
}

static bool is_measured(const cli_settings *settings, size_t suite)
{
    return settings->check.measure && strcmp(hc_conformance_suite(suite), "files-delete") == 0;
}

static bool is_selected(const cli_settings *settings, size_t suite)
{
    if (settings->check.measure && !settings->check.suites)
        return is_measured(settings, suite);
    return !settings->check.suites || is_named(settings, suite) || is_measured(settings, suite);
}

/* Whether the user would be misled if the suite were passed over. */
static bool is_demanded(const cli_settings *settings, size_t suite)
{
    bool has_url = settings->check.allowed_url || settings->check.denied_url;
    return !is_measured(settings, suite) &&
           (is_named(settings, suite) ||
            (has_url && strcmp(hc_conformance_suite(suite), "egress") == 0));
}

static hc_status run_suite(check *run, size_t suite, hc_error **error)
{
    const char *name = hc_conformance_suite(suite);
    bool measured = is_measured(run->settings, suite);
    hc_error *refusal = NULL;
    hc_report *report = NULL;
    hc_status status = measured ? HC_OK : hc_conformance_admit(run->subject, name, &refusal);
    if (status != HC_OK)
        status = check_report_omit(&run->report, name, refusal, error);
    else if (measured)
        status = hc_conformance_measure_files_delete(run->subject, run->cancel, &report, error);
    else
        status = hc_conformance_run(run->subject, name, run->cancel, &report, error);
    if (report)
        status = check_report_add(&run->report, name, report, measured, error);
    hc_report_free(report);
    hc_error_free(refusal);
    return status;
}

static hc_status run_suites(check *run, hc_sandbox *sandbox, hc_error **error)
{
    const cli_check_settings *chosen = &run->settings->check;
    run->subject = hc_subject_new(sandbox);
    hc_subject_set_egress_urls(run->subject, chosen->allowed_url, chosen->denied_url);
    hc_subject_set_interpreter(run->subject, run->settings->interpreter);
    if (chosen->timeout > 0)
        hc_subject_set_timeout(run->subject, chosen->timeout);

    hc_status status = HC_OK;
    for (size_t i = 0; status == HC_OK && hc_conformance_suite(i); i++)
        if (is_demanded(run->settings, i))
            status = hc_conformance_admit(run->subject, hc_conformance_suite(i), error);
    for (size_t i = 0; status == HC_OK && hc_conformance_suite(i); i++)
        if (is_selected(run->settings, i))
            status = run_suite(run, i, error);
    hc_subject_free(run->subject);
    return status;
}

static int execute(const cli_settings *settings)
{
    check run = {.settings = settings, .report = {.json = settings->json}};
    hc_sandbox *sandbox = NULL;
    hc_error *error = NULL;
    if (cancel_on_signals(&run.cancel, &error) == HC_OK &&
        settings_open_sandbox(settings, run.cancel, &sandbox, &error) == HC_OK)
        run_suites(&run, sandbox, &error);
    hc_sandbox_free(sandbox);
    int status = check_report_finish(&run.report, &error);
    hc_error_free(error);
    return status;
}

const cli_command check_command = {
    .name = "check",
    .summary = "Run the conformance suites against a sandbox",
    .details = "Example:\n"
               "  hostcall check --sandbox bwrap --suite files-in,files-out\n"
               "\n"
               "Exit status: 0 if no probe failed, 1 if one did, 130 when cancelled, 125 when\n"
               "hostcall refuses or fails, or every probe was skipped.\n",
    .option_groups = OPTIONS_CHECK | OPTIONS_SANDBOX | OPTIONS_RESULT | OPTIONS_GENERAL,
    .execute = execute,
};
