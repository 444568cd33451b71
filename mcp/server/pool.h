/* The server's sandboxes. Each execution or workspace has one to itself, so that a program which
 * fills a disk harms no other. They open on demand, and a few spare ones are kept warm.
 *
 * These functions take the server's lock. */
#ifndef HC_MCP_SERVER_POOL_H
#define HC_MCP_SERVER_POOL_H

#include "mcp/server/server.h"

/* The exclusive use of one of the keeper's sandboxes. */
typedef struct hc_lease {
    hc_sandbox *sandbox; /* set while the lease is taken */
    bool is_private;     /* see hc_scratch_is_private */

    /* The pool's own. */
    hc_server *server;
    char name[24]; /* the scope of its key in the keeper */
    /* Under the server's lock, while it is a spare. */
    bool preparing; /* a worker is opening or cleaning its sandbox */
    bool awaited;   /* a caller will take it once it is prepared */
    struct hc_lease *next;
} hc_lease;

/* Starts to open a spare sandbox if there is none. A failure is logged, and a taker tries again. */
void hc_pool_warm(hc_server *server);
/* The sandbox has just been opened or seen to work. Return or discard the lease afterwards. */
hc_status hc_pool_take(hc_server *server, hc_cancel *cancel, hc_lease **lease, hc_error **error);
/* A worker cleans a private sandbox for its next user, or replaces it. */
void hc_pool_return(hc_lease *lease);
/* A worker closes the sandbox. Accepts NULL. */
void hc_pool_discard(hc_lease *lease);
/* Stops the server and discards the spares. No lease is still taken. Accepts NULL. */
void hc_pool_drain(hc_server *server);

#endif
