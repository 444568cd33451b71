/* Garbage collection. A host that is killed cannot remove its containers, pods or run directories,
 * so each of those carries a token that names its owner. Backends and the launcher list what they
 * find, and offer it here. Whether a thing may go is decided in this one place. */
#ifndef HC_SANDBOX_GC_H
#define HC_SANDBOX_GC_H

#include <hostcall/value.h>

#include "sandbox/backends/builtin.h"

/* One call of hc_gc: what was found, and what became of it. */
typedef struct hc_gc_state {
    const char *sandbox; /* the name of the one being searched */
    bool dry_run;
    hc_bound bound;
    hc_value *report;
} hc_gc_state;

/* One thing that a host made. */
typedef struct hc_leftover {
    const char *type; /* "container", "pod", "directory" or "run" */
    const char *name;
    const char *owner; /* a token of base/owner.h */
    /* Called before hc_gc_offer returns, or not at all. What is already gone is a success. */
    hc_status (*remove)(void *state, const char *name, hc_bound bound, hc_error **error);
    void *state;
    bool has_ended; /* nothing runs in it, so it may go even if its owner cannot be judged */
} hc_leftover;

/* Removes the thing if its owner is provably dead and this is no dry run, and records the outcome.
 * A failed removal is an outcome; only a lack of memory, or reaching the bound, fails the call. */
hc_status hc_gc_offer(hc_gc_state *gc, const hc_leftover *leftover, hc_error **error);

hc_status hc_gc_record(hc_gc_state *gc, const char *type, const char *name, const char *outcome,
                       const char *detail, hc_error **error);

/* Calls the hook of the backend that `gc` names. Sets `has_hook` to whether there is one. */
hc_status hc_builtin_gc(const hc_sandbox_options *options, hc_gc_state *gc, bool *has_hook,
                        hc_error **error);

#endif
