/* One command of a tools file, and the policy keys that servers share with it. */
#ifndef HC_CONFIG_TOOL_ENTRY_H
#define HC_CONFIG_TOOL_ENTRY_H

#include <hostcall/registry.h>

#include "config/document.h"
#include "registry/tool_policy.h"

#define HC_POLICY_KEYS "timeout", "source", "sink", "identity", "approve", "maxCalls"

/* Reads HC_POLICY_KEYS but "approve", which has more forms for a server. `policy` starts as {0}. */
hc_status hc_config_read_policy(hc_config *config, const hc_value *entry, hc_tool_policy *policy);

/* The tool that member `index` of the file's "tools" describes. */
hc_status hc_tool_from_entry(hc_config *config, const hc_value *entries, size_t index,
                             hc_tool **tool);

#endif
