/* What a server may ask of its client: the configured roots, and an answer from the user
 * (elicitation). A modern server asks in the result of a call, which rounds.h reads. A legacy one
 * sends requests, which wire.h and callers.h take. */
#ifndef HC_MCP_CLIENT_INPUT_H
#define HC_MCP_CLIENT_INPUT_H

#include "mcp/client/server_config.h"
#include "mcp/jsonrpc.h"

/* These three return NULL for want of memory. */

/* `modes` are the kinds of elicitation to declare. */
hc_value *hc_input_capabilities(const hc_server_config *config, unsigned modes);
/* The result of roots/list. */
hc_value *hc_input_roots(const hc_server_config *config);
/* The result of elicitation/create: the answer of the person behind `call`, or a refusal in their
 * place. `call` and `withdrawn` may be NULL. */
hc_value *hc_input_elicit(const hc_server_config *config, hc_call *call, const hc_value *params,
                          hc_cancel *withdrawn);

/* Whether that person can be asked such a question. */
bool hc_input_can_answer(const hc_call *call, const hc_value *params);

#endif
