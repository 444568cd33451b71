/* Suites of probes that hold a real sandbox to the promises of its backend. They need no test
 * framework, and work in a directory of their own under the work root, which they remove. */
#ifndef HOSTCALL_CONFORMANCE_H
#define HOSTCALL_CONFORMANCE_H

#include <hostcall/sandbox.h>
#include <hostcall/value.h>

HC_BEGIN_DECLS

typedef struct hc_subject hc_subject;
typedef struct hc_report hc_report;

/* The suites, in the order in which they are best run; NULL past the last. */
HC_API const char *hc_conformance_suite(size_t index);

/* ---- What is examined ---- */

/* Borrows `sandbox`, which must outlive the subject. A fault is reported when a suite is run. */
HC_API hc_subject *hc_subject_new(hc_sandbox *sandbox);
/* Leaves its sandbox open. */
HC_API void hc_subject_free(hc_subject *subject);
/* For the egress suite: one http or https URL on the sandbox's allowlist and one off it. Both must
 * answer 2xx to whoever can reach them. The suite dials nothing else. */
HC_API void hc_subject_set_egress_urls(hc_subject *subject, const char *allowed,
                                       const char *denied);
/* The guest's Python; the default is python3. */
HC_API void hc_subject_set_interpreter(hc_subject *subject, const char *interpreter);
/* Of each probe. The default is 120 s. */
HC_API void hc_subject_set_timeout(hc_subject *subject, double seconds);
/* Runs only the probe of this name; NULL runs all. */
HC_API void hc_subject_set_probe(hc_subject *subject, const char *name);

/* ---- Running a suite ---- */

/* Fails, as with HC_ERR_CAPABILITY or HC_ERR_EGRESS, if the subject does not declare what the suite
 * proves, and with HC_ERR_INVALID for an unknown suite or a missing setting. Touches no sandbox. */
HC_API hc_status hc_conformance_admit(const hc_subject *subject, const char *suite,
                                      hc_error **error);
/* Runs every probe, whichever fail: a failed probe is HC_OK, and told by the report. Refuses as
 * hc_conformance_admit does. `cancel` may be NULL. */
HC_API hc_status hc_conformance_run(const hc_subject *subject, const char *suite, hc_cancel *cancel,
                                    hc_report **report, hc_error **error);
/* Runs the files-delete probes against a `remove` that is not declared yet, to learn whether it
 * may be. The report has findings and no verdict. */
HC_API hc_status hc_conformance_measure_files_delete(const hc_subject *subject, hc_cancel *cancel,
                                                     hc_report **report, hc_error **error);

/* ---- The report ---- */

typedef enum hc_probe_outcome {
    HC_PROBE_PASSED,
    HC_PROBE_WEAKER, /* passed, but the sandbox keeps less than the whole promise */
    HC_PROBE_SKIPPED,
    HC_PROBE_FAILED
} hc_probe_outcome;

/* "passed", "weaker", "skipped" or "failed". */
HC_API const char *hc_probe_outcome_name(hc_probe_outcome outcome);

/* Whether a probe passed and none failed. False for a measurement. */
HC_API bool hc_report_conforms(const hc_report *report);
/* How many probes had that outcome. */
HC_API size_t hc_report_count(const hc_report *report, hc_probe_outcome outcome);
/* The name of a probe; NULL past the last. */
HC_API const char *hc_report_probe(const hc_report *report, size_t index);
/* The outcome of the probe that hc_report_probe names at `index`. */
HC_API hc_probe_outcome hc_report_outcome(const hc_report *report, size_t index);
/* One printable line: what was seen, or why the probe was skipped. */
HC_API const char *hc_report_detail(const hc_report *report, size_t index);
/* A suite as `hostcall check --json` prints it. */
HC_API hc_status hc_report_to_value(const hc_report *report, hc_value **value, hc_error **error);
/* Frees a report and the text borrowed from it. */
HC_API void hc_report_free(hc_report *report);

HC_END_DECLS

#endif
