/* The access token of each request to a server. A user's token is read from the store every time,
 * so a sign-in, a renewal or a sign-out in another process counts at once. A token from client
 * credentials stays in memory, since another can always be had. Any thread may call these. */
#ifndef HC_MCP_CLIENT_OAUTH_BEARER_H
#define HC_MCP_CLIENT_OAUTH_BEARER_H

#include <pthread.h>

#include "mcp/client/server_config.h"

/* Start from the first member and PTHREAD_MUTEX_INITIALIZER. */
typedef struct hc_bearer {
    const hc_server_config *server;
    pthread_mutex_t lock;
    hc_value *record; /* of client credentials; under the lock */
} hc_bearer;

/* False if OAuth is turned off, or the user has written an Authorization header. */
bool hc_bearer_applies(const hc_server_config *server);

/* Puts the token in `token`, or leaves that empty if there is none. */
hc_status hc_bearer_get(hc_bearer *bearer, bool may_renew, hc_bound bound, hc_buffer *token,
                        hc_error **error);

/* After a request with `token` got status `code` and this WWW-Authenticate. If it sets *again,
 * `token` is the newest one, and the request is worth sending once more. Fails with
 * HC_ERR_UNSUPPORTED if the user must sign in. With neither, OAuth has nothing to say. */
hc_status hc_bearer_review(hc_bearer *bearer, long code, const char *header, bool may_renew,
                           hc_bound bound, hc_buffer *token, bool *again, hc_error **error);

void hc_bearer_clear(hc_bearer *bearer);

#endif
