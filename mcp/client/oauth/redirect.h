/* The loopback port to which the authorization server sends the browser back (RFC 8252). */
#ifndef HC_MCP_CLIENT_OAUTH_REDIRECT_H
#define HC_MCP_CLIENT_OAUTH_REDIRECT_H

#include <hostcall/value.h>

typedef struct hc_redirect hc_redirect;

/* Listens for `uri`, or on a free port if that is NULL. `state` outlives the listener. */
hc_status hc_redirect_open(const char *uri, const char *state, hc_redirect **redirect,
                           hc_error **error);
const char *hc_redirect_uri(const hc_redirect *redirect);
/* Waits for a request with the state, and turns others away. *query is an object of its "code",
 * "iss", "error" and "error_description", and is borrowed from the listener. */
hc_status hc_redirect_await(hc_redirect *redirect, hc_bound bound, const hc_value **query,
                            hc_error **error);
void hc_redirect_free(hc_redirect *redirect);

#endif
