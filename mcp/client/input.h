/* What a server may ask of its client: the configured roots, and an answer from the user
 * (elicitation). A modern server asks in the result of a call, which is then repeated with the
 * answers. A legacy one sends requests, which callers.h takes. */
#ifndef HC_MCP_CLIENT_INPUT_H
#define HC_MCP_CLIENT_INPUT_H

#include "mcp/client/upstream.h"

/* These three return NULL for want of memory. */

/* `modes` are the kinds of elicitation to declare. */
hc_value *hc_input_capabilities(const hc_server_config *config, unsigned modes);
/* The result of roots/list. */
hc_value *hc_input_roots(const hc_server_config *config);
/* The result of elicitation/create: the answer of the person behind `call`, or a refusal in their
 * place. `call` and `withdrawn` may be NULL. */
hc_value *hc_input_elicit(const hc_server_config *config, hc_call *call, const hc_value *params,
                          hc_cancel *withdrawn);

/* As hc_upstream_ask, but repeats the request while the server asks for input that can be given. */
hc_status hc_ask_until_done(hc_upstream *upstream, hc_mcp_request asked, hc_bound bound,
                            hc_rpc_message *response, hc_error **error);

#endif
