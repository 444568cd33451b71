/* A server's list of tools, and the tools of a registry that are made from it. */
#ifndef HC_MCP_CLIENT_TOOLS_H
#define HC_MCP_CLIENT_TOOLS_H

#include "mcp/client/upstream.h"

/* Start from {0}. */
typedef struct hc_tool_list {
    hc_tool **tools;
    size_t count;
} hc_tool_list;

/* Frees its tools, and leaves it as {0}. */
void hc_tool_list_clear(hc_tool_list *list);

/* Sets a member of the object `listed` to each usable entry of tools/list, by name. */
hc_status hc_upstream_list(hc_upstream *upstream, hc_bound bound, hc_value *listed,
                           hc_error **error);
/* Appends a tool for each of `listed` that the user allows, with the user's policy. */
hc_status hc_upstream_offer(hc_upstream *upstream, const hc_value *listed, hc_tool_list *list,
                            hc_error **error);

#endif
