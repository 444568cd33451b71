/* A sandbox's scratch places are /tmp, /dev/shm and its work root. Emptying them lets one sandbox
 * serve unrelated programs in turn, where opening another could take seconds. */
#ifndef HC_SANDBOX_SCRATCH_H
#define HC_SANDBOX_SCRATCH_H

#include <hostcall/backend.h>

#include "base/buffer.h"

/* Whether hostcall made the sandbox with a file system of its own, and `sandbox` is the only handle
 * on it, so that none of its files can be anyone else's. Ask as soon as it has opened. */
bool hc_scratch_is_private(const hc_sandbox *sandbox);

/* Only for a sandbox of which the above was true, and in which no program runs. False means that
 * something may be left, and that the sandbox should be replaced.
 *
 * `spared`, a session's home or NULL, is left alone. An empty `listing` gets a text that differs
 * once a file has been added there, or one in its working directory has changed. */
bool hc_scratch_clear(hc_sandbox *sandbox, const char *spared, hc_bound bound, hc_buffer *listing);
/* The same, but it removes nothing, and is false if there is something to remove. */
bool hc_scratch_is_clear(hc_sandbox *sandbox, const char *spared, hc_bound bound,
                         hc_buffer *listing);

#endif
