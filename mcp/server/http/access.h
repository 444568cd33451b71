/* Who may use the HTTP server: the bearer tokens, and the names by which it may be reached. */
#ifndef HC_MCP_SERVER_HTTP_ACCESS_H
#define HC_MCP_SERVER_HTTP_ACCESS_H

#include <sodium.h>

#include "base/error.h"

/* Only a token's digest is kept. Digests have one length, so comparing them reveals nothing. */
typedef struct hc_credential {
    unsigned char digest[crypto_generichash_BYTES];
    size_t tenant; /* an index of `tenants` */
} hc_credential;

/* Start from {0}. */
typedef struct hc_tokens {
    hc_credential *credentials;
    size_t count;
    char **tenants;
    size_t tenant_count;
} hc_tokens;

/* Tokens with the same `tenant` share it. False means no memory. */
bool hc_tokens_add(hc_tokens *tokens, const char *token, const char *tenant);
/* NULL if it is none of them. The time taken does not depend on the tokens that are held. */
const hc_credential *hc_tokens_find(const hc_tokens *tokens, const char *token, size_t size);
/* The same, for the value of an Authorization header, which may be NULL. */
const hc_credential *hc_tokens_authorize(const hc_tokens *tokens, const char *header);
void hc_tokens_free(hc_tokens *tokens);

typedef struct hc_server_names {
    const char *listening;    /* HOST:PORT */
    const char *const *given; /* ends with NULL; may be NULL */
} hc_server_names;

hc_status hc_server_names_check(hc_server_names names, hc_error **error);
/* A web page can have its own DNS name point at this server, so a Host header must hold a name that
 * is known to be ours, or an IP address. Ports are not compared, as proxies change them. */
bool hc_host_is_allowed(hc_server_names names, const char *host);
/* A page must come from the server's own host, one of its names, or the browser's own machine. */
bool hc_origin_is_allowed(hc_server_names names, const char *origin, const char *host);

#endif
