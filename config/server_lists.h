/* Claude Code's "allowedMcpServers" and "deniedMcpServers", whose items name a server by its name,
 * its command or its address. */
#ifndef HC_CONFIG_SERVER_LISTS_H
#define HC_CONFIG_SERVER_LISTS_H

#include "config/document.h"
#include "mcp/client/server_config.h"

hc_status hc_server_lists_check(hc_config *config);
/* Whether the name alone rules a server out, in which case its entry need not be read. */
bool hc_server_lists_refuse_name(const hc_config *config, const char *name);
/* Whether they name any command or address. */
bool hc_server_lists_name_targets(const hc_config *config);
/* Whether they rule out `server`, which was read from `entry`. */
hc_status hc_server_lists_refuse(hc_config *config, const hc_value *entry,
                                 const hc_server_config *server, bool *refused);

#endif
