/* Signing in to an HTTP server with OAuth 2.1, as MCP's authorization specification describes it.
 *
 *   login.c      the steps that need a person: register, authorize in a browser, store the tokens
 *   bearer.c     gives each request its token, and renews the token
 *   discovery.c  finds the authorization server, starting from the challenge that challenge.c read
 *   grant.c      asks that server for tokens
 *   redirect.c   receives the browser on a loopback port
 *   store.c      the user's files of tokens
 *   request.c    one HTTP request of any of these steps; url.c checks where it may go
 *
 * They pass around a "record": a JSON object with the issuer, its endpoints, the client and the
 * tokens, under the names that OAuth gives them. The store keeps it as it is. */
#ifndef HC_MCP_CLIENT_OAUTH_OAUTH_H
#define HC_MCP_CLIENT_OAUTH_OAUTH_H

#include <hostcall/tools_file.h>

#include "mcp/client/server_config.h"

/* `scope` may be NULL. With client credentials it only checks that they yield a token. */
hc_status hc_oauth_login(const hc_server_config *server, const char *scope, hc_login_fn visit,
                         void *user, hc_bound bound, hc_error **error);
/* Deletes the record, and asks the authorization server to revoke its tokens. */
hc_status hc_oauth_logout(const hc_server_config *server, hc_bound bound, hc_error **error);

#endif
