/* Claude Code's "allowedMcpServers" and "deniedMcpServers", whose items name a server by its name,
 * its command or its address. */
#ifndef HC_CONFIG_SERVER_LISTS_H
#define HC_CONFIG_SERVER_LISTS_H

#include "config/document.h"
#include "mcp/client/server_config.h"

hc_status hc_server_lists_check(hc_config *config);
/* Whether the name alone rules a server out, so that its entry need not be read. */
bool hc_server_lists_refuse_name(const hc_config *config, const char *name);
/* The lists of all the files, for use even after those are closed. NULL for want of memory. */
hc_value *hc_server_lists_copy(const hc_config *config);
/* Whether such a copy rules out a server whose command or address is known. */
hc_status hc_server_lists_refuse(const hc_value *lists, const hc_value *entry,
                                 const hc_server_config *server, bool *refused, hc_error **error);

#endif
