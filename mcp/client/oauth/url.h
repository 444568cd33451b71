/* The addresses of a sign-in. Most come from the server, so each is checked before it is used. */
#ifndef HC_MCP_CLIENT_OAUTH_URL_H
#define HC_MCP_CLIENT_OAUTH_URL_H

#include "base/buffer.h"

typedef struct hc_url {
    char *origin; /* in lower case, without a default port */
    char *path;   /* without a last slash, so it may be empty */
    long port;
    bool is_https;
    bool is_loopback;  /* localhost, 127.0.0.1 or [::1] */
    bool may_be_local; /* those, or another spelling of this machine */
} hc_url;

/* HC_ERR_INVALID unless it is an http or https address. Free `url` either way. */
hc_status hc_url_parse(const char *text, hc_url *url, hc_error **error);
void hc_url_free(hc_url *url);

/* Refuses an address that a sign-in to `server_url` must not use: one without TLS, or one on this
 * machine, unless both are on this machine. `what` names it in the message. */
hc_status hc_url_check_secure(const char *text, const char *server_url, const char *what,
                              hc_error **error);

void hc_url_append_escaped(hc_buffer *out, const char *text);
/* Appends NAME=VALUE to a query or a form. Does nothing for a NULL or empty value. */
void hc_url_append_field(hc_buffer *form, const char *name, const char *value);

#endif
