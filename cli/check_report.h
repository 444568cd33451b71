/* What `hostcall check` prints: a table as each suite ends, or one JSON object at the end. */
#ifndef HC_CLI_CHECK_REPORT_H
#define HC_CLI_CHECK_REPORT_H

#include <hostcall/conformance.h>

typedef struct check_report {
    bool json;
    hc_value *suites;
    size_t counts[HC_PROBE_FAILED + 1]; /* by outcome, without measurements */
    bool measured;
} check_report;

hc_status check_report_add(check_report *report, const char *name, const hc_report *suite,
                           bool measured, hc_error **error);
/* A suite that does not apply to the sandbox. */
hc_status check_report_omit(check_report *report, const char *name, const hc_error *reason,
                            hc_error **error);
/* Returns the exit status, and releases the report. *error is why the check ended early, or NULL.
 */
int check_report_finish(check_report *report, hc_error **error);

#endif
