/* Requests to the authorization server in the client's name. Those that obtain tokens put them in
 * the record, with "renew_at" in seconds since 1970. */
#ifndef HC_MCP_CLIENT_OAUTH_GRANT_H
#define HC_MCP_CLIENT_OAUTH_GRANT_H

#include "mcp/client/oauth/challenge.h"
#include "mcp/client/server_config.h"

hc_status hc_grant_code(const hc_server_config *server, hc_value *record, const char *code,
                        const char *verifier, const char *redirect_uri, hc_bound bound,
                        hc_error **error);
/* If the refresh token is refused for good, the record loses its tokens, and that is HC_OK. */
hc_status hc_grant_refresh(const hc_server_config *server, hc_value *record, hc_bound bound,
                           hc_error **error);
/* Discovers the authorization server too, and gives a new record. `more_scope` may be NULL. */
hc_status hc_grant_client_credentials(const hc_server_config *server, const hc_challenge *challenge,
                                      const char *more_scope, hc_bound bound, hc_value **record,
                                      hc_error **error);
/* Does nothing if the authorization server offers no revocation. */
hc_status hc_grant_revoke(const hc_server_config *server, const hc_value *record, hc_bound bound,
                          hc_error **error);

#endif
