/* Resolving names without blocking the loop. getaddrinfo cannot be interrupted, so a lookup runs on
 * a worker, and one that nobody wants any more is left to finish by itself. */
#ifndef HC_EGRESS_LOOKUP_H
#define HC_EGRESS_LOOKUP_H

#include "egress/proxy.h"
#include "egress/socket.h"

typedef struct hc_resolver hc_resolver;

typedef struct hc_lookup {
    hc_task task;
    hc_resolver *resolver;
    hc_waker waker; /* empty once it is abandoned */
    hc_host host;
    bool is_done; /* until then, the members below are the worker's */
    int failure;  /* an error of getaddrinfo, or 0 */
    size_t count;
    hc_address addresses[HC_MAX_RESOLVED];
} hc_lookup;

/* NULL for want of memory. `max_running` counts abandoned lookups too. */
hc_resolver *hc_resolver_new(hc_loop *loop, hc_resolve_fn resolve, unsigned max_running);
/* Call it before the loop is closed. Nothing is posted to the loop afterwards. */
void hc_resolver_free(hc_resolver *resolver);

/* An address is its own result, and is done at once. NULL if no more lookups can run. */
hc_lookup *hc_lookup_start(hc_resolver *resolver, const hc_host *host, hc_waker waker);
/* Abandons it if it is not done. */
void hc_lookup_free(hc_lookup *lookup);

#endif
