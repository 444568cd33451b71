/* How a container with no network reaches the host's proxy. A socket belongs to the network
 * namespace in which it was made, whoever holds it. So a program of ours (agent/listen.c) makes a
 * listening socket in the container and passes it to the host, and the proxy accepts on it.
 *
 * The program and the Unix socket that it uses are in a private folder of the host, mounted
 * read-only. The folder is removed before any guest code runs, so the guest sees an empty one. */
#ifndef HC_SANDBOX_BACKENDS_CONTAINER_HANDOVER_H
#define HC_SANDBOX_BACKENDS_CONTAINER_HANDOVER_H

#include "sandbox/backends/container/engine.h"
#include "sandbox/gc.h"

/* Under /dev, where it is in the way of no share, volume or work root. */
#define HC_HANDOVER_TARGET "/dev/.hostcall"

typedef struct hc_handover {
    char *folder; /* only its owner may enter */
    char *source; /* in `folder`; what to mount, open to whichever user the container has */
    int socket;
} hc_handover;

/* Makes the folder. Clear `handover` afterwards, whatever the status. */
hc_status hc_handover_prepare(const hc_engine *engine, hc_handover *handover, hc_error **error);
/* Takes the error of a container that did not start. It becomes HC_ERR_EGRESS if the engine could
 * not find the folder. */
hc_status hc_handover_explain(const hc_handover *handover, const hc_engine *engine, hc_error *cause,
                              hc_error **error);
/* Gets the listening socket from a container that has the mount. The caller owns `listener`.
 * HC_ERR_EGRESS if the container does not share this machine's kernel. */
hc_status hc_handover_receive(const hc_handover *handover, const hc_engine *engine,
                              const char *container, hc_bound bound, int *listener,
                              hc_error **error);
/* Removes the folder. */
void hc_handover_clear(hc_handover *handover);

/* Offers the folders of this user's hosts, which are left if one is killed as it opens a sandbox.
 */
hc_status hc_handover_gc(const hc_engine *engine, hc_gc_state *gc, hc_error **error);

#endif
