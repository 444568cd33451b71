/* Keeping a server's credentials out of messages that quote it. */
#ifndef HC_MCP_CLIENT_SECRETS_H
#define HC_MCP_CLIENT_SECRETS_H

#include "mcp/client/server_config.h"

/* Overwrites the values of its `env` and `headers` with asterisks. Short values and absolute paths
 * stay, since they are seldom secret and often explain a failure. */
void hc_mask_secrets(const hc_server_config *config, char *text, size_t size);

#endif
