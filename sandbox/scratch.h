/* A sandbox's scratch places are /tmp, /dev/shm and its work root. Emptying them lets one sandbox
 * serve unrelated programs in turn, where opening another could take seconds. */
#ifndef HC_SANDBOX_SCRATCH_H
#define HC_SANDBOX_SCRATCH_H

#include <hostcall/backend.h>

/* Whether hostcall made the sandbox with a file system of its own, and `sandbox` is the only handle
 * on it, so that none of its files can be anyone else's. Ask as soon as it has opened. */
bool hc_scratch_is_private(const hc_sandbox *sandbox);

/* Only for a sandbox of which the above was true, and in which nothing runs. False means that
 * something may be left, and that the sandbox should be replaced. */
bool hc_scratch_clear(hc_sandbox *sandbox, hc_bound bound);

#endif
