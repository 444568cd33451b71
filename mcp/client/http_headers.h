/* The headers that Streamable HTTP derives from a message. */
#ifndef HC_MCP_CLIENT_HTTP_HEADERS_H
#define HC_MCP_CLIENT_HTTP_HEADERS_H

#include "mcp/client/wire.h"

/* Whether `name` can be the name of a header. Accepts NULL. */
bool hc_http_is_token(const char *name);
bool hc_http_is_modern(const char *version);
/* Adds "Name: value" lines: the revision and, in the modern era, the method, the tool's name and
 * the arguments that its schema marks with x-mcp-header. */
void hc_http_mirror(const hc_wire_request *request, hc_argv *headers);

#endif
