/* Runs a suite: each probe in a fresh directory, which is removed however the probe ends. */
#include <stdlib.h>
#include <string.h>

#include "base/token.h"
#include "conformance/probe.h"
#include "conformance/report.h"
#include "sandbox/call.h"
#include "sandbox/files/tree.h"

enum { NAME_DIGITS = 16, CLEAN_UP_SECONDS = 60, MAX_QUOTED_BYTES = 80 };

typedef struct suite_run {
    const hc_subject *subject;
    const hc_suite *suite;
    hc_cancel *cancel;
    bool measuring;
    hc_report *report;
} suite_run;

static hc_status find_suite(const char *name, const hc_suite **suite, hc_error **error)
{
    for (size_t i = 0; name && hc_suite_at(i); i++) {
        if (strcmp(hc_conformance_suite(i), name) == 0) {
            *suite = hc_suite_at(i);
            return HC_OK;
        }
    }
    hc_buffer message = {0};
    hc_buffer_puts(&message, "there is no suite '");
    hc_buffer_append_printable(&message, name ? name : "", name ? strlen(name) : 0,
                               MAX_QUOTED_BYTES);
    for (size_t i = 0; hc_suite_at(i); i++)
        hc_buffer_printf(&message, "%s%s", i ? ", " : "'; choose from ", hc_conformance_suite(i));
    hc_status status =
        message.failed ? hc_fail_memory(error) : hc_fail(error, HC_ERR_INVALID, "%s", message.data);
    hc_buffer_free(&message);
    return status;
}

static hc_status admit(suite_run *run, const char *name, hc_error **error)
{
    const hc_subject *subject = run->subject;
    if (!subject || subject->out_of_memory)
        return hc_fail_memory(error);
    if (!subject->sandbox)
        return hc_fail(error, HC_ERR_INVALID, "a subject needs a sandbox");
    if (!(subject->timeout > 0))
        return hc_fail(error, HC_ERR_INVALID, "a probe's timeout must be above zero");
    hc_status status = find_suite(name, &run->suite, error);
    if (run->suite && run->suite->admit)
        status = run->suite->admit(subject, error);
    return status;
}

static char *fresh_directory_name(const hc_sandbox *sandbox)
{
    char hex[NAME_DIGITS + 1];
    hc_token_make(hex, sizeof hex);
    const char *root = hc_sandbox_work_root(sandbox);
    return hc_format("%s/check-%s", strcmp(root, "/") == 0 ? "" : root, hex);
}

static void run_in_directory(hc_probe *probe, const hc_probe_entry *entry)
{
    const char *dir = probe->dir;
    probe->dir = "/";
    bool made = hc_probe_require(probe, "mkdir -p -- \"$1\"", HC_WORDS(dir),
                                 "cannot make a directory under the work root");
    probe->dir = dir;
    if (made)
        entry->run(probe);

    hc_error *error = NULL;
    hc_status status =
        hc_sandbox_remove_tree(probe->sandbox, dir, hc_within(CLEAN_UP_SECONDS, NULL), &error);
    /* A backend may end the sandbox to keep a deadline, and then nothing is left either. */
    hc_probe_ok(probe, status == HC_ERR_SANDBOX_GONE ? HC_OK : status, &error, "cannot clean up");
}

static hc_status run_probe(suite_run *run, const hc_probe_entry *entry, const char *variant,
                           const char *name, hc_error **error)
{
    char *dir = fresh_directory_name(run->subject->sandbox);
    hc_probe probe = {.subject = run->subject,
                      .sandbox = run->subject->sandbox,
                      .dir = dir,
                      .variant = variant,
                      .bound = hc_within(run->subject->timeout, run->cancel)};
    if (hc_probe_allocated(&probe, dir))
        run_in_directory(&probe, entry);

    hc_status status = HC_OK;
    const char *detail = probe.detail.size ? probe.detail.data : entry->promise;
    if (hc_cancel_requested(run->cancel))
        status = hc_fail(error, HC_ERR_CANCELLED, "the check was cancelled");
    else if (probe.out_of_memory || !hc_report_add(run->report, name, probe.outcome, detail))
        status = hc_fail_memory(error);
    hc_buffer_free(&probe.detail);
    hc_buffer_free(&probe.path);
    free(dir);
    return status;
}

static hc_status run_variant(suite_run *run, const char *variant, hc_error **error)
{
    const char *only = run->subject->only_probe;
    hc_status status = HC_OK;
    for (size_t i = 0; status == HC_OK && i < run->suite->probe_count; i++) {
        const hc_probe_entry *entry = &run->suite->probes[i];
        char *name = variant ? hc_format("%s/%s", variant, entry->name) : strdup(entry->name);
        if (!name)
            status = hc_fail_memory(error);
        else if (!only || strcmp(only, name) == 0)
            status = run_probe(run, entry, variant, name, error);
        free(name);
    }
    return status;
}

static hc_status run_variants(suite_run *run, hc_error **error)
{
    const hc_suite *suite = run->suite;
    hc_status status = suite->variant ? HC_OK : run_variant(run, NULL, error);
    for (size_t i = 0; status == HC_OK && suite->variant && suite->variant(i); i++)
        status = run_variant(run, suite->variant(i), error);
    if (status == HC_OK && !hc_report_probe(run->report, 0))
        status = hc_fail(error, HC_ERR_NOT_FOUND, "the %s suite has no probe '%s'", suite->name,
                         run->subject->only_probe);
    return status;
}

static hc_status run_suite(suite_run *run, const char *name, hc_report **report, hc_error **error)
{
    *report = NULL;
    hc_status status = admit(run, name, error);
    if (status != HC_OK || !run->suite)
        return status;
    run->report = hc_report_new(run->suite->name, run->measuring);
    status = run->report ? run_variants(run, error) : hc_fail_memory(error);
    if (status == HC_OK)
        *report = run->report;
    else
        hc_report_free(run->report);
    return status;
}

hc_status hc_conformance_admit(const hc_subject *subject, const char *suite, hc_error **error)
{
    return admit(&(suite_run){.subject = subject}, suite, error);
}

hc_status hc_conformance_run(const hc_subject *subject, const char *suite, hc_cancel *cancel,
                             hc_report **report, hc_error **error)
{
    return run_suite(&(suite_run){.subject = subject, .cancel = cancel}, suite, report, error);
}

hc_status hc_conformance_measure_files_delete(const hc_subject *subject, hc_cancel *cancel,
                                              hc_report **report, hc_error **error)
{
    *report = NULL;
    if (!subject || !subject->sandbox)
        return hc_conformance_admit(subject, NULL, error);
    /* The claim is made on a handle of our own, so that the caller's stays as it was declared. */
    hc_subject claiming = *subject;
    claiming.sandbox = hc_sandbox_meter(subject->sandbox);
    if (!claiming.sandbox)
        return hc_fail_memory(error);
    claiming.sandbox->claims.capabilities |= HC_CAP_FILES_DELETE;
    suite_run run = {.subject = &claiming, .cancel = cancel, .measuring = true};
    hc_status status = run_suite(&run, "files-delete", report, error);
    hc_sandbox_free(claiming.sandbox);
    return status;
}
