/* A wire whose protocol revision is settled, and requests in the form of that revision. */
#ifndef HC_MCP_CLIENT_CONNECTION_H
#define HC_MCP_CLIENT_CONNECTION_H

#include "mcp/client/wire.h"

typedef struct hc_connection hc_connection;

/* A request without its id and `_meta`, which the connection adds. All of it is borrowed. */
typedef struct hc_mcp_request {
    const char *method;
    const hc_value *params;
    const hc_value *input_schema; /* as in hc_wire_request */
    hc_call *call;                /* the program's call that it serves, or NULL */
} hc_mcp_request;

/* Starts or reaches the server and finds its era. `was_legacy` skips the probe. */
hc_status hc_connection_open(const hc_server_config *config, bool was_legacy, hc_bound bound,
                             hc_connection **connection, hc_error **error);
/* Another owner, to be let go with hc_connection_free. */
hc_connection *hc_connection_retain(hc_connection *connection);
void hc_connection_free(hc_connection *connection);
bool hc_connection_is_legacy(const hc_connection *connection);
bool hc_connection_has_ended(const hc_connection *connection);
/* What the server told a model about itself in the handshake, or NULL. */
const char *hc_connection_instructions(const hc_connection *connection);
/* If the server announces changes to its tools or may send requests, keeps a stream open for that
 * on a thread of its own. It does nothing the second time. For one thread only. */
hc_status hc_connection_subscribe(hc_connection *connection, hc_error **error);
/* How often the server's tools may have changed. */
uint32_t hc_connection_tool_changes(const hc_connection *connection);
/* Fails as a wire does, and tells the server of a request that is given up. */
hc_status hc_connection_ask(hc_connection *connection, const hc_mcp_request *asked, hc_bound bound,
                            hc_rpc_message *response, hc_error **error);
/* Fails with the error that a server sent for `method`. */
hc_status hc_fail_refused(hc_error **error, const char *method, const hc_rpc_message *response);

#endif
