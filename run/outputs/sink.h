/* Where artifacts land: a host's callback, or a directory. */
#ifndef HC_RUN_OUTPUTS_SINK_H
#define HC_RUN_OUTPUTS_SINK_H

#include "run/outputs/artifact.h"

struct hc_sink {
    /* Refuses a name that is already known not to land. May be NULL. */
    hc_status (*check)(const hc_sink *sink, const char *name, hc_error **error);
    /* Lands the artifacts that await it, and marks each. */
    hc_status (*land)(const hc_sink *sink, hc_artifacts *artifacts, hc_bound bound,
                      hc_error **error);
    hc_deliver_fn deliver;
    void *user;
    char *root;
};

#endif
