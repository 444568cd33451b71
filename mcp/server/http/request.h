/* One HTTP request, from its headers to the end of its response, as libmicrohttpd reports it. */
#ifndef HC_MCP_SERVER_HTTP_REQUEST_H
#define HC_MCP_SERVER_HTTP_REQUEST_H

#include "mcp/libmicrohttpd.h"
#include "mcp/server/http/access.h"
#include "mcp/server/http/session.h"

typedef struct hc_http_tenant {
    hc_tenant tenant;
    hc_http_sessions sessions;
    size_t request_count;
    size_t body_bytes; /* of those requests */
} hc_http_tenant;

/* What the requests share. It is used on the loop's thread. */
typedef struct hc_http_site {
    const hc_libmicrohttpd *mhd;
    const hc_tokens *tokens;
    hc_server_names names;
    hc_http_tenant *tenants; /* in the order of the tokens' */
    uv_async_t wake;         /* its callback resumes the requests, and runs libmicrohttpd */
    LIST_HEAD(, hc_http_request) requests;
    bool closing;
} hc_http_site;

/* libmicrohttpd's callbacks. The socket's context is its hc_tcp_connection. */
enum MHD_Result hc_http_request_step(void *site, struct MHD_Connection *connection,
                                     const char *path, const char *method, const char *version,
                                     const char *bytes, size_t *size, void **request);
void hc_http_request_end(void *site, struct MHD_Connection *connection, void **request,
                         enum MHD_RequestTerminationCode cause);

/* Resumes the streams that have something to send. */
void hc_http_requests_resume(hc_http_site *site);
/* Resumes every stream, to be broken off. libmicrohttpd cannot stop while one is suspended. */
void hc_http_requests_abandon(hc_http_site *site);

#endif
