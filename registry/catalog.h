/* What other layers may know of a sealed registry. */
#ifndef HC_REGISTRY_CATALOG_H
#define HC_REGISTRY_CATALOG_H

#include <hostcall/registry.h>

/* In order of registration. */
size_t hc_registry_count(const hc_registry *registry);
const hc_tool *hc_registry_at(const hc_registry *registry, size_t index);
const char *hc_tool_name(const hc_tool *tool);
/* Empty if it has none. */
const char *hc_tool_description(const hc_tool *tool);

#endif
