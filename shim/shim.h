/* What the transport needs of the shims, beyond hc_host_tool_shim. */
#ifndef HC_SHIM_SHIM_H
#define HC_SHIM_SHIM_H

#include <hostcall/kind.h>

#include "base/buffer.h"

/* A fixed file that lies beside a language's shim. */
typedef struct hc_shim_companion {
    const char *path; /* relative to the run's host_tools directory */
    const char *text;
} hc_shim_companion;

/* NULL past the last. */
const hc_shim_companion *hc_shim_companion_at(hc_language language, size_t index);
/* The monitor that is a session's program, and then the further files that it needs, up to a NULL
 * path. NULL for a language whose sessions keep only files. */
const hc_shim_companion *hc_shim_session_files(hc_language language);
/* Appends the JSON from which the language's shim makes the wrappers of a sealed registry. */
hc_status hc_shim_table(const hc_registry *registry, hc_language language, hc_buffer *json,
                        hc_error **error);

#endif
