/* The state of one hc_gc: what was found, and what became of it. */
#ifndef HC_SANDBOX_SWEEP_H
#define HC_SANDBOX_SWEEP_H

#include <hostcall/value.h>

#include "sandbox/backends/sweep.h"

struct hc_sweep {
    const char *sandbox; /* the name of the one being swept */
    bool dry_run;
    hc_bound bound;
    hc_value *report;
};

hc_status hc_sweep_record(hc_sweep *sweep, const char *type, const char *name, const char *outcome,
                          const char *detail, hc_error **error);

/* Calls the hook of the backend that `sweep` names. Sets `has_hook` to whether there is one. */
hc_status hc_builtin_sweep(const hc_sandbox_options *options, hc_sweep *sweep, bool *has_hook,
                           hc_error **error);

#endif
