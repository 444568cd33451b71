/* A host that is root runs bwrap as another user, who cannot pass through a directory such as
 * /root. So what is to be shown from there is first mounted where that user can reach it, in a
 * mount namespace that only bwrap inherits. The modes of the files themselves still apply. */
#ifndef HC_SANDBOX_AGENT_STAGING_H
#define HC_SANDBOX_AGENT_STAGING_H

#include <stdbool.h>
#include <sys/types.h>

/* Replaces each source of an --ro-bind that `user` cannot reach. One that cannot be mounted stays
 * as it is, for bwrap to report. After false, the process is not fit to go on. */
bool stage_unreachable_sources(char **bwrap_argv, uid_t user);

/* A sandbox that stays root has no capabilities, but owns the devices that bwrap shows it, and so
 * could change their modes for the whole host. This mounts them read-only, which still lets it read
 * and write them. */
bool protect_devices(void);

#endif
