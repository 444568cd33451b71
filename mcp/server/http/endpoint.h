/* The rules of Streamable HTTP at /mcp: which era and session a message belongs to, whether its
 * headers agree with it, and which status answers it. It does no I/O. */
#ifndef HC_MCP_SERVER_HTTP_ENDPOINT_H
#define HC_MCP_SERVER_HTTP_ENDPOINT_H

#include "mcp/server/http/session.h"

/* NULL where a header is absent. */
typedef struct hc_mcp_headers {
    const char *version;
    const char *method;
    const char *name;
    const char *session;
} hc_mcp_headers;

typedef struct hc_http_answer {
    unsigned status;
    bool is_stream;      /* of the post's events */
    hc_buffer json;      /* otherwise the body, which may be empty */
    const char *session; /* the name of one that has just opened */
} hc_http_answer;

/* Its body is a JSON-RPC error without an id. */
hc_http_answer hc_http_refusal(unsigned status, const char *reason);

/* The caller closes `post`, whatever the answer. */
hc_http_answer hc_endpoint_post(hc_http_sessions *sessions, hc_mcp_headers headers,
                                const hc_buffer *body, hc_post *post);
hc_http_answer hc_endpoint_delete(hc_http_sessions *sessions, hc_mcp_headers headers);

#endif
