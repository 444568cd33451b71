#include "run/outputs/sink.h"

#include <stdlib.h>

#include "base/bound.h"
#include "base/error.h"

static hc_status deliver_each(const hc_landing *landing, hc_artifacts *artifacts, hc_error **error)
{
    const hc_sink *sink = landing->sink;
    for (size_t i = 0; i < artifacts->count; i++) {
        hc_artifact *artifact = &artifacts->items[i];
        if (!artifact->awaits_landing)
            continue;
        /* There is no telling what a callback would overwrite. */
        if (landing->program_failed) {
            hc_artifact_hold_back(artifact);
            continue;
        }
        hc_error *cause = NULL;
        hc_status status = hc_bound_check(landing->bound, &cause);
        if (status == HC_OK)
            status = sink->deliver(artifact, landing->bound, sink->user, &cause);
        if (status != HC_OK)
            hc_fail(error, status, "the output \"%s\" cannot land: %s", artifact->name,
                    cause ? hc_error_message(cause) : "the sink gave no reason");
        hc_error_free(cause);
        if (status != HC_OK)
            return status;
        hc_artifact_mark_landed(artifact);
    }
    return HC_OK;
}

hc_status hc_sink_new(hc_deliver_fn deliver, void *user, hc_sink **sink, hc_error **error)
{
    *sink = NULL;
    if (!deliver)
        return hc_fail(error, HC_ERR_INVALID, "a sink needs a deliver callback");
    *sink = malloc(sizeof **sink);
    if (!*sink)
        return hc_fail_memory(error);
    **sink = (hc_sink){.land = deliver_each, .deliver = deliver, .user = user};
    return HC_OK;
}

void hc_sink_free(hc_sink *sink)
{
    if (sink)
        free(sink->root);
    free(sink);
}
