/* One configured server, kept connected: started in the background, and again after it ends. */
#ifndef HC_MCP_CLIENT_UPSTREAM_H
#define HC_MCP_CLIENT_UPSTREAM_H

#include "mcp/client/connection.h"

typedef struct hc_upstream hc_upstream;

/* Begins to start the server. On success it has taken what `config` held. */
hc_status hc_upstream_start(hc_server_config *config, hc_bound bound, hc_upstream **upstream,
                            hc_error **error);
/* The outcome of that first start. Call it once, before anything is asked. */
hc_status hc_upstream_await(hc_upstream *upstream, hc_cancel *cancel, hc_error **error);
/* Another owner, to be let go with hc_upstream_free. The last one stops the server. */
hc_upstream *hc_upstream_retain(hc_upstream *upstream);
void hc_upstream_free(hc_upstream *upstream);
const hc_server_config *hc_upstream_config(const hc_upstream *upstream);
/* A number that changes when the server says that its tools did, and when it is started again. */
uint64_t hc_upstream_list_version(hc_upstream *upstream);
/* Waits for the server to be up, has it announce changes from now on, and gives the list's version.
 * For one thread only. */
hc_status hc_upstream_follow(hc_upstream *upstream, hc_bound bound, uint64_t *version,
                             hc_error **error);
/* As hc_write_instructions, for those that the server gave when it last started. */
void hc_upstream_write_instructions(hc_upstream *upstream, hc_buffer *text);
/* Waits for the server to be up, and asks it at most once. */
hc_status hc_upstream_ask(hc_upstream *upstream, const hc_mcp_request *asked, hc_bound bound,
                          hc_rpc_message *response, hc_error **error);

#endif
