/* HTTP requests to one address, on any number of threads, over connections that are kept. No
 * message quotes the address or a header, since either may hold a secret. */
#ifndef HC_MCP_CLIENT_HTTP_CLIENT_H
#define HC_MCP_CLIENT_HTTP_CLIENT_H

#include "base/argv.h"

typedef struct hc_http_client hc_http_client;

typedef struct hc_http_transfer {
    const char *method;
    const hc_argv *headers; /* "Name: value" */
    const hc_buffer *body;  /* NULL for none */
    /* Gets each piece of the response's body, and may be NULL. A failure ends the transfer. */
    hc_status (*receive)(struct hc_http_transfer *, const char *bytes, size_t size);
    /* Called between waits, where other transfers may run. True once nothing more is wanted. */
    bool (*attend)(struct hc_http_transfer *);
    hc_buffer *challenge; /* gets the values of WWW-Authenticate, and may be NULL */

    /* From the response's head. The caller frees `session`. */
    long code;
    bool is_event_stream;
    hc_buffer session;
    int64_t retry_after_seconds; /* 0 if the response names no time to come */
} hc_http_transfer;

/* `url` outlives the client. */
hc_status hc_http_client_new(const char *url, hc_http_client **client, hc_error **error);
void hc_http_client_free(hc_http_client *client);

/* Sends a body once, and again only after a 307 or 308 to the same origin, the one kind of redirect
 * that it follows. Any status code is HC_OK. Fails at the bound, with what `receive` returned, or,
 * if the connection does:
 * - with HC_ERR_UNSUPPORTED if the server cannot have got the whole body;
 * - with HC_ERR_BACKEND otherwise. */
hc_status hc_http_perform(hc_http_client *client, hc_http_transfer *transfer, hc_bound bound,
                          hc_error **error);

#endif
