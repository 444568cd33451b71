/* Where artifacts land: a host's callback, or a directory. */
#ifndef HC_RUN_OUTPUTS_SINK_H
#define HC_RUN_OUTPUTS_SINK_H

#include <hostcall/journal.h>

#include "run/outputs/artifact.h"

/* The owners of the host's files that no output may replace. Either may be NULL. */
typedef struct hc_protected_files {
    const hc_journal *journal;
    hc_registry *registry;
} hc_protected_files;

/* The terms of one delivery. */
typedef struct hc_landing {
    const hc_sink *sink;
    hc_bound bound;
    hc_protected_files protected_files;
    /* Its outputs may be half written, so one that might replace a file is held back. */
    bool program_failed;
} hc_landing;

struct hc_sink {
    /* Refuses a name that is already known not to land. May be NULL. */
    hc_status (*check)(const hc_sink *sink, const char *name, hc_protected_files protected_files,
                       hc_error **error);
    /* Lands or holds back the artifacts that await it, and marks each. */
    hc_status (*land)(const hc_landing *landing, hc_artifacts *artifacts, hc_error **error);
    hc_deliver_fn deliver;
    void *user;
    char *root;
};

#endif
