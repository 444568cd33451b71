/* The rules of Streamable HTTP for x-mcp-header, with which a tool's inputSchema asks for an
 * argument to be sent as a header too. A client must not offer a tool that breaks them. */
#ifndef HC_MCP_CLIENT_HEADER_ANNOTATIONS_H
#define HC_MCP_CLIENT_HEADER_ANNOTATIONS_H

#include "base/error.h"
#include <hostcall/value.h>

/* HC_ERR_INVALID names the rule that is broken. Accepts NULL. */
hc_status hc_header_annotations_check(const hc_value *input_schema, hc_error **error);

#endif
