/* The tools file: JSON that names commands and MCP servers to offer as tools, and their policy. */
#ifndef HOSTCALL_TOOLS_FILE_H
#define HOSTCALL_TOOLS_FILE_H

#include <hostcall/registry.h>

HC_BEGIN_DECLS

/* Adds all of the file's tools, or none of them. It starts the file's MCP servers to list their
 * tools, and each server runs until the registry has let go of those. */
HC_API hc_status hc_registry_load(hc_registry *registry, const char *path, hc_bound bound,
                                  hc_error **error);

HC_END_DECLS

#endif
