/* A server's resources, offered as three more of its tools. Being tools, they pass the same
 * restrictions, policy, approval, limits and journal as the rest. */
#ifndef HC_MCP_CLIENT_RESOURCES_H
#define HC_MCP_CLIENT_RESOURCES_H

#include "mcp/client/upstream.h"

/* Adds their descriptions to `listed`, the server's tools by name, if the user asked for them. */
hc_status hc_resource_tools_add(const hc_server_config *config, hc_value *listed, hc_error **error);
/* The method behind a description that the above added, as a static string; else NULL. */
const char *hc_resource_method(const hc_server_config *config, const hc_value *description);
/* Carries out a call to the tool for that method, and ends it. */
void hc_resources_call(hc_upstream *upstream, const char *method, hc_call *call);

#endif
