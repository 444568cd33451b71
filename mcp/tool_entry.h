/* One entry of a tools file, and the checks that all of the file's objects share. */
#ifndef HC_MCP_TOOL_ENTRY_H
#define HC_MCP_TOOL_ENTRY_H

#include <hostcall/registry.h>

/* Both lists end with NULL. `unenforced` keys are refused, since ignoring them would drop a
 * restriction that the user asked for. */
hc_status hc_check_keys(const hc_value *object, const char *const *known,
                        const char *const *unenforced, hc_error **error);

/* Applies "timeout", "approve", "maxCalls", "source", "sink" and "identity", and looks at no other
 * key. With a NULL tool it only checks them. */
hc_status hc_tool_read_policy(const hc_value *entry, hc_tool *tool, hc_error **error);

/* The tool that member `index` of the file's "tools" describes. `folder` is absolute. */
hc_status hc_tool_from_entry(const hc_value *entries, size_t index, const char *folder,
                             hc_tool **tool, hc_error **error);

#endif
