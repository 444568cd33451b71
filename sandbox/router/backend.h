/* A provider, with the warm sandboxes that this process holds from it. */
#ifndef HC_SANDBOX_ROUTER_BACKEND_H
#define HC_SANDBOX_ROUTER_BACKEND_H

#include <hostcall/backend.h>

#include "sandbox/keeper.h"

struct hc_backend {
    hc_backend_ops ops;
    char *name;
    void *self;
    hc_backend *next; /* in its router */
    hc_keeper *keeper;
    unsigned fork_generation; /* of the process that made it */
};

/* Gets or creates, and gives a new handle. `key` has all three parts. */
hc_status hc_backend_acquire(hc_backend *backend, const hc_key *key, const hc_spec *spec,
                             hc_bound bound, hc_sandbox **sandbox, hc_error **error);
/* A NULL `agent_dir` stands for all of them. Returns how many sandboxes were ended. */
size_t hc_backend_dispose(hc_backend *backend, const hc_key *key, hc_bound bound);

#endif
