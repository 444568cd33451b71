/* The conformance suites. The router believes what a backend claims, so a backend's author needs
 * a way to find out whether it is true. A suite is a table of probes, and each probe tries one
 * promise on a real sandbox, in a directory of its own. What a probe runs in the guest is in
 * guest/.
 *
 * This header has what a suite is made of, and what its probes work with. */
#ifndef HC_CONFORMANCE_PROBE_H
#define HC_CONFORMANCE_PROBE_H

#include <hostcall/conformance.h>

#include "sandbox/sandbox.h"

struct hc_subject {
    hc_sandbox *sandbox;
    char *allowed_url;
    char *denied_url;
    char *interpreter;
    char *only_probe;
    double timeout;
    bool out_of_memory;
};

/* One probe being run. It starts as passed; the gravest outcome that it is given stands, with the
 * first detail of that outcome. */
typedef struct hc_probe {
    const hc_subject *subject;
    hc_sandbox *sandbox;
    const char *dir;     /* empty, under the work root, and removed afterwards */
    const char *variant; /* one of the suite's, or NULL */
    hc_bound bound;
    hc_buffer path; /* the room of hc_probe_path */

    hc_probe_outcome outcome;
    hc_buffer detail;
    bool out_of_memory; /* ends the whole run, which has then learnt nothing of the sandbox */
} hc_probe;

typedef struct hc_probe_entry {
    const char *name;    /* in-words-like-these */
    const char *promise; /* the detail of a pass that leaves no note */
    void (*run)(hc_probe *probe);
} hc_probe_entry;

typedef struct hc_suite {
    const char *name;
    const hc_probe_entry *probes;
    size_t probe_count;
    /* Optional. Refuses a subject of which the suite could prove nothing. */
    hc_status (*admit)(const hc_subject *subject, hc_error **error);
    /* Optional; NULL past the last. Every probe is run once for each, as "VARIANT/NAME". */
    const char *(*variant)(size_t index);
} hc_suite;

/* NULL past the last. The table is in suites.c. */
const hc_suite *hc_suite_at(size_t index);

/* A detail is made printable and cut to a line, so it may quote a guest. hc_probe_fail and
 * hc_probe_skip return false, for `return hc_probe_fail(...)`. */
bool hc_probe_fail(hc_probe *probe, const char *format, ...) HC_PRINTF(2);
bool hc_probe_skip(hc_probe *probe, const char *format, ...) HC_PRINTF(2);
void hc_probe_weaker(hc_probe *probe, const char *format, ...) HC_PRINTF(2);
void hc_probe_note(hc_probe *probe, const char *format, ...) HC_PRINTF(2);

/* Whether `status` is HC_OK; if not, fails the probe with "WHAT: the error". Clears *error. */
bool hc_probe_ok(hc_probe *probe, hc_status status, hc_error **error, const char *what);
/* Whether `status` is the refusal `wanted`; if not, fails the probe. Clears *error. */
bool hc_probe_refused(hc_probe *probe, hc_status status, hc_status wanted, hc_error **error,
                      const char *what);
/* Whether `pointer` is set; if not, records the lack of memory. */
bool hc_probe_allocated(hc_probe *probe, const void *pointer);

/* Runs `script` in the probe's directory, with the words of the NULL-terminated `arguments` (which
 * may be NULL) as $1 and on. False, having failed the probe, if the exec itself failed; any exit
 * code is a result. Clear `result` afterwards with hc_exec_result_clear. */
bool hc_probe_exec(hc_probe *probe, const char *script, const char *const *arguments,
                   hc_exec_result *result);
/* Likewise, and an exit code other than 0 fails the probe with "WHAT: the script's stderr". */
bool hc_probe_require(hc_probe *probe, const char *script, const char *const *arguments,
                      const char *what);
/* As hc_probe_exec, within `bound`, and leaves the probe's outcome alone. */
hc_status hc_probe_try(const hc_probe *probe, const char *script, const char *const *arguments,
                       hc_bound bound, hc_exec_result *result, hc_error **error);
/* Whether the guest has `command`; if not, skips the probe. */
bool hc_probe_needs_command(hc_probe *probe, const char *command);

#define HC_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

#endif
