/* Takes declared outputs out of one guest directory. The guest chooses their types, sizes and
 * bytes, so every file is checked against the limits before any is read, and all are read before
 * any goes to the sink. A refused file therefore leaves nothing on the host. */
#ifndef HC_RUN_OUTPUTS_COLLECT_H
#define HC_RUN_OUTPUTS_COLLECT_H

#include "run/outputs/sink.h"

typedef struct hc_collection {
    hc_sandbox *sandbox;
    const char *directory;
    const hc_outputs *outputs;
    const hc_sink *sink;
    hc_bound bound;
    hc_protected_files protected_files;
    bool program_failed;
    /* If set, a required output that is absent is told to it, and fails nothing. */
    void (*on_missing)(const char *path, void *user);
    /* If set, is told the first link or special file that each pattern passes over. */
    void (*on_skipped)(const char *pattern, const char *path, void *user);
    /* If set, decides whether to look at the sandbox again after a failure, and then clears it. */
    bool (*try_again)(hc_status status, hc_bound bound, void *user, hc_error **error);
    void *user;
} hc_collection;

static inline bool hc_collection_try_again(const hc_collection *job, hc_status status,
                                           hc_error **error)
{
    return job->try_again && job->try_again(status, job->bound, job->user, error);
}

/* All that can be settled without touching the sandbox. */
hc_status hc_outputs_check(const hc_sandbox *sandbox, const hc_outputs *outputs,
                           const hc_sink *sink, hc_protected_files protected_files,
                           hc_error **error);
/* As hc_collect_outputs. */
hc_status hc_collection_run(const hc_collection *collection, hc_artifacts **artifacts,
                            hc_error **error);

#endif
