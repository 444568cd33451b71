/* The runs that hosts left in a sandbox that outlives them. */
#ifndef HC_LAUNCHER_LEFTOVERS_H
#define HC_LAUNCHER_LEFTOVERS_H

#include "sandbox/gc.h"

/* Offers each directory under the work root whose name has an owner. Removing a run first stops its
 * processes. */
hc_status hc_gc_runs(hc_sandbox *sandbox, hc_gc_state *gc, hc_error **error);

#endif
