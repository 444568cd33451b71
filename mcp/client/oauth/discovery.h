/* From a server's address to its authorization server: RFC 9728, then RFC 8414 or OpenID Connect
 * Discovery. A server of revision 2025-03-26 has no resource metadata, and is its own issuer. */
#ifndef HC_MCP_CLIENT_OAUTH_DISCOVERY_H
#define HC_MCP_CLIENT_OAUTH_DISCOVERY_H

#include "mcp/client/oauth/challenge.h"
#include "mcp/client/server_config.h"

/* Gives a new record: the authorization server's metadata, whose issuer and endpoints have been
 * checked, with "resource" and with the "scope" to ask for. */
hc_status hc_oauth_discover(const hc_server_config *server, const hc_challenge *challenge,
                            hc_bound bound, hc_value **record, hc_error **error);

#endif
