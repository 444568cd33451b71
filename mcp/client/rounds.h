/* A modern server may answer a request with "input required". The request is then sent again, with
 * the input and the server's state. */
#ifndef HC_MCP_CLIENT_ROUNDS_H
#define HC_MCP_CLIENT_ROUNDS_H

#include "mcp/client/upstream.h"

/* As hc_upstream_ask, but repeats the request while the server asks for input that can be given. */
hc_status hc_ask_until_done(hc_upstream *upstream, hc_mcp_request asked, hc_bound bound,
                            hc_rpc_message *response, hc_error **error);

#endif
