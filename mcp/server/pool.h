/* The server's sandboxes. Each execution or workspace has one to itself, so that a program which
 * fills a disk harms no other. They open on demand, and a few spare ones are kept warm. A
 * sandbox serves one tenant for all its life.
 *
 * These functions take the server's lock. */
#ifndef HC_MCP_SERVER_POOL_H
#define HC_MCP_SERVER_POOL_H

#include "mcp/server/pooled.h"

/* Starts to open a spare sandbox if there is none. A failure is logged, and a taker tries again. */
void hc_pool_warm(hc_tenant *tenant);
/* The sandbox has just been opened or seen to work, unless it is taken `for_fork` and its template
 * has one. Return or discard it afterwards. */
hc_status hc_pool_take(hc_tenant *tenant, bool for_fork, hc_cancel *cancel, hc_pooled **pooled,
                       hc_error **error);
/* As hc_pool_take, but it opens none, and the spare may lack a working sandbox. NULL if no spare is
 * ready within the bound. */
hc_pooled *hc_pool_take_spare(hc_tenant *tenant, hc_bound bound);
/* A worker prepares it for its next user. */
void hc_pool_return(hc_pooled *pooled);
/* A worker frees it. Accepts NULL. */
void hc_pool_discard(hc_pooled *pooled);
/* Stops the server and discards the spares. None is still taken. Accepts NULL. */
void hc_pool_drain(hc_server *server);

#endif
