/* The router stands between a host's policy, a workload's needs (its spec) and a backend's
 * claims. It compares the three before any sandbox is made, and refuses a mismatch: it never
 * falls back to a weaker sandbox. policy.c compares, backend.c gets the sandbox through the
 * keeper, and scoped.c cleans up after a host's function. */
#ifndef HC_SANDBOX_ROUTER_ROUTER_H
#define HC_SANDBOX_ROUTER_ROUTER_H

#include "sandbox/declarations.h"
#include "sandbox/router/backend.h"
#include "sandbox/router/spec.h"

struct hc_router {
    hc_isolation floor;
    unsigned denied_capabilities;
    unsigned denied_identities;
    double idle_seconds;
    size_t max_sandboxes;
    hc_backend *backends; /* the first serves */
    hc_caller_fn caller;
    void *caller_user;
    hc_reclaim_failure_fn on_reclaim_failure;
    void *reclaim_user;
    hc_error *fault; /* the first failure of a setter */
};

/* Reports a NULL router or a setter's failure. */
hc_status hc_router_check(const hc_router *router, hc_error **error);
hc_status hc_check_floor(const hc_backend_ops *backend, hc_isolation floor, hc_error **error);
hc_status hc_check_scope(const char *scope, const char *thread, hc_error **error);

#endif
