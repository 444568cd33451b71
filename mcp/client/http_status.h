/* What an HTTP status other than success means to the user, and whether the call may have run. */
#ifndef HC_MCP_CLIENT_HTTP_STATUS_H
#define HC_MCP_CLIENT_HTTP_STATUS_H

#include "mcp/client/http_client.h"

/* Whether the code says that the request was turned away, whatever the response's body holds. */
bool hc_http_is_refusal(long code);
/* Fails with the cause and the remedy: as HC_ERR_UNSUPPORTED if the server did not act on the
 * request, and as HC_ERR_BACKEND if it may have. */
hc_status hc_http_explain_status(const hc_http_transfer *transfer, hc_error **error);

#endif
