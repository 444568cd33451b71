/* A server's lists of tools to allow, disable and approve. Users copy a name from wherever they saw
 * it, so an entry may be a tool's exact name or its wrapper's in any language, with or without
 * "SERVER.".
 */
#ifndef HC_MCP_CLIENT_RESTRICTIONS_H
#define HC_MCP_CLIENT_RESTRICTIONS_H

#include "mcp/client/server_config.h"

/* An array of those keys of `listed` that are to be offered, or NULL for want of memory. Warns of
 * each entry that matches no tool. */
hc_value *hc_restrictions_apply(const hc_server_config *config, const hc_value *listed);
/* An object whose keys are those of the array `offered` that the lists and hints let run without
 * approval, or NULL for want of memory. */
hc_value *hc_restrictions_unasked(const hc_server_config *config, const hc_value *listed,
                                  const hc_value *offered);

#endif
