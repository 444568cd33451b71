/* The files that a confined command sees, as options of bwrap. Each is mounted at its real path,
 * with the links that lead to it, so the command finds it by the same names as on the host. The
 * folders around them are empty and read-only: a write that would not last fails. */
#ifndef HC_SANDBOX_BACKENDS_BWRAP_MOUNTS_H
#define HC_SANDBOX_BACKENDS_BWRAP_MOUNTS_H

#include "sandbox/confinement.h"
#include "sandbox/needs.h"

/* The size of /tmp and of each cache. Memory is taken only as they fill. */
#define HC_BWRAP_SCRATCH_BYTES 4294967296

/* `directory` and `home` are made to exist. HC_ERR_INVALID, with the reason, for a path that is
 * missing or a restriction that cannot be enforced. */
hc_status hc_bwrap_mounts(const hc_confinement *confinement, const hc_needs *needs,
                          const char *directory, const char *home, hc_argv *options,
                          hc_error **error);

#endif
