/* The runs that dead hosts left in a sandbox that outlives them, such as an ssh host. No engine
 * can list those, so gc finds them by their directories, whose names carry the owner and the
 * run's tags. */
#ifndef HC_LAUNCHER_LEFTOVERS_H
#define HC_LAUNCHER_LEFTOVERS_H

#include "sandbox/gc.h"

/* Offers each directory under the work root whose name has an owner. Removing a run first stops its
 * processes. */
hc_status hc_gc_runs(hc_sandbox *sandbox, hc_gc_state *gc, hc_error **error);

#endif
