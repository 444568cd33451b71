/* A server's "oauth", in the spellings of Claude Code, Gemini CLI and others. */
#ifndef HC_CONFIG_OAUTH_ENTRY_H
#define HC_CONFIG_OAUTH_ENTRY_H

#include "config/document.h"
#include "mcp/client/server_config.h"

/* Fills in server->oauth, also for an entry without the key. `variables` may be NULL. */
hc_status hc_config_read_oauth(hc_config *config, const hc_value *entry, const hc_value *variables,
                               hc_server_config *server);

#endif
