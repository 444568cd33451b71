/* One command of a tools file, and the policy keys that servers share with it. */
#ifndef HC_CONFIG_TOOL_ENTRY_H
#define HC_CONFIG_TOOL_ENTRY_H

#include <hostcall/registry.h>

#include "config/document.h"

#define HC_POLICY_KEYS "timeout", "source", "sink", "identity", "approve", "maxCalls"

/* These apply HC_POLICY_KEYS, and look at no other key. With a NULL tool they only check them. */
hc_status hc_config_read_policy(hc_config *config, const hc_value *entry, hc_tool *tool);
hc_status hc_tool_read_policy(const hc_value *entry, hc_tool *tool, hc_error **error);

/* The tool that member `index` of the file's "tools" describes. */
hc_status hc_tool_from_entry(hc_config *config, const hc_value *entries, size_t index,
                             hc_tool **tool);

#endif
