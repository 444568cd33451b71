/* What the transport needs of the shims, beyond hc_host_tool_shim. */
#ifndef HC_SHIM_SHIM_H
#define HC_SHIM_SHIM_H

#include <hostcall/kind.h>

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

#endif
