#include "check_report.h"

#include <stdio.h>

#include "console.h"
#include "listing.h"
#include "report.h"

enum { EXIT_PROBE_FAILED = 1 };

/* Takes `suite`. */
static hc_status keep(check_report *report, hc_value *suite, hc_error **error)
{
    if (!report->suites)
        report->suites = hc_value_new_array();
    return hc_value_append(report->suites, suite) == HC_OK ? HC_OK : fail_memory(error);
}

static void print_suite(const char *name, const hc_report *suite, bool measured)
{
    printf("%s%s\n", name, measured ? " (measured, with no verdict)" : "");
    for (size_t i = 0; hc_report_probe(suite, i); i++) {
        hc_probe_outcome outcome = hc_report_outcome(suite, i);
        printf("  %-7s  %-21s  %s\n",
               outcome == HC_PROBE_FAILED ? "FAILED" : hc_probe_outcome_name(outcome),
               hc_report_probe(suite, i), hc_report_detail(suite, i));
    }
    fflush(stdout);
}

hc_status check_report_add(check_report *report, const char *name, const hc_report *suite,
                           bool measured, hc_error **error)
{
    report->measured |= measured;
    for (size_t i = 0; !measured && hc_report_probe(suite, i); i++)
        report->counts[hc_report_outcome(suite, i)]++;
    if (!report->json) {
        print_suite(name, suite, measured);
        return HC_OK;
    }
    hc_value *value = NULL;
    hc_status status = hc_report_to_value(suite, &value, error);
    return status == HC_OK ? keep(report, value, error) : status;
}

hc_status check_report_omit(check_report *report, const char *name, const hc_error *reason,
                            hc_error **error)
{
    if (hc_error_status(reason) == HC_ERR_NO_MEMORY)
        return fail_memory(error);
    if (!report->json) {
        printf("%s\n  not run  %s\n", name, hc_error_message(reason));
        return HC_OK;
    }
    hc_value *value = hc_value_new_object();
    if (set_text(value, "name", name) && set_text(value, "status", "not_run") &&
        set_text(value, "reason", hc_error_message(reason)) &&
        hc_value_set(value, "probes", hc_value_new_array()) == HC_OK)
        return keep(report, value, error);
    hc_value_free(value);
    return fail_memory(error);
}

static int conclude(const check_report *report, const hc_error *error, const char **status)
{
    if (error)
        return error_ending(error, status);
    if (report->counts[HC_PROBE_FAILED]) {
        *status = "failed";
        return EXIT_PROBE_FAILED;
    }
    bool passed = report->counts[HC_PROBE_PASSED] || report->counts[HC_PROBE_WEAKER];
    *status = passed ? "passed" : "measured";
    return 0;
}

int check_report_finish(check_report *report, hc_error **error)
{
    const size_t *counts = report->counts;
    size_t judged = counts[HC_PROBE_PASSED] + counts[HC_PROBE_WEAKER] + counts[HC_PROBE_FAILED];
    if (!judged && !report->measured)
        hc_fail(error, HC_ERR_UNSUPPORTED, "every probe was skipped, so nothing is proven");
    const char *status;
    int exit_status = conclude(report, *error, &status);
    if (report->json)
        exit_status =
            print_listing(status, *error, "suites", report->suites) ? exit_status : EXIT_REFUSED;
    else if (*error)
        console_note("%s", hc_error_message(*error));
    else if (judged)
        printf("\n%zu passed, %zu weaker, %zu skipped, %zu failed\n", counts[HC_PROBE_PASSED],
               counts[HC_PROBE_WEAKER], counts[HC_PROBE_SKIPPED], counts[HC_PROBE_FAILED]);
    hc_value_free(report->suites);
    return exit_status;
}
