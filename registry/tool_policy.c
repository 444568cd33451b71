#include "registry/tool_policy.h"

#include <stdlib.h>

#include "registry/tool.h"

void hc_tool_policy_apply(const hc_tool_policy *policy, hc_tool *tool)
{
    if (policy->timeout_seconds > 0)
        hc_tool_set_timeout(tool, policy->timeout_seconds);
    hc_tool_set_max_calls(tool, policy->max_calls);
    hc_tool_set_needs_approval(tool, policy->needs_approval);
    tool->confined = policy->confined;
    if (policy->declared)
        hc_tool_declare(tool, policy->source, policy->sink, policy->identity);
}

void hc_tool_policy_clear(hc_tool_policy *policy)
{
    free(policy->sink);
    *policy = (hc_tool_policy){0};
}
