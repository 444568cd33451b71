/* One server of a tools file, as MCP clients spell it. */
#ifndef HC_CONFIG_SERVER_ENTRY_H
#define HC_CONFIG_SERVER_ENTRY_H

#include "config/document.h"
#include "mcp/client/server_config.h"

/* Reads member `index` of `entries`. `server` stays {0} if that is disabled or at fault. */
hc_status hc_server_from_entry(hc_config *config, const hc_value *entries, size_t index,
                               hc_server_config *server);

#endif
