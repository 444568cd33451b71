/* What hc_gc asks of a backend whose sandboxes can outlive their host. */
#ifndef HC_SANDBOX_BACKENDS_SWEEP_H
#define HC_SANDBOX_BACKENDS_SWEEP_H

#include "sandbox/backends/builtin.h"

typedef struct hc_sweep hc_sweep;

/* One thing that a host made. */
typedef struct hc_leftover {
    const char *type; /* "container", "pod", "directory" or "run" */
    const char *name;
    const char *owner; /* a token of base/owner.h */
    /* Called before hc_sweep_offer returns, or not at all. What is already gone is a success. */
    hc_status (*remove)(void *state, const char *name, hc_bound bound, hc_error **error);
    void *state;
    bool has_ended; /* nothing runs in it, so it may go even if its owner cannot be judged */
} hc_leftover;

/* Removes the thing if its owner is provably dead and this is no dry run, and records the outcome.
 * A failed removal is an outcome; only a lack of memory, or the sweep's bound, fails the call. */
hc_status hc_sweep_offer(hc_sweep *sweep, const hc_leftover *leftover, hc_error **error);

#endif
