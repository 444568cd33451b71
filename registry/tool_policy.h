/* What an operator says about a tool: its time, its cap, its need of approval and its declaration.
 * It is a plain value so that it can be read once and given to tools that do not exist yet, as a
 * server's do not until it lists them. */
#ifndef HC_REGISTRY_TOOL_POLICY_H
#define HC_REGISTRY_TOOL_POLICY_H

#include <hostcall/registry.h>

/* {0} restricts and declares nothing. */
typedef struct hc_tool_policy {
    double timeout_seconds; /* 0 leaves the tool's own */
    uint64_t max_calls;     /* 0 for no cap */
    bool needs_approval;
    bool confined; /* its server runs in a sandbox */
    bool declared; /* whether the next three were given */
    hc_source source;
    char *sink; /* owned; may be NULL */
    hc_identity identity;
} hc_tool_policy;

void hc_tool_policy_apply(const hc_tool_policy *policy, hc_tool *tool);
/* Leaves it as {0}. */
void hc_tool_policy_clear(hc_tool_policy *policy);

#endif
