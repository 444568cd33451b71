/* The HTTP wire. Each file uses only those below it:
 *
 *   listener.c    the loop that drives libmicrohttpd, and the server's start and stop
 *   request.c     one HTTP request: its headers, its body and its response
 *   endpoint.c    the rules of Streamable HTTP
 *   session.c     joins requests to a client, and its messages to their responses
 *   connection.c  deadlines, and the cap on connections
 *   access.c      tokens, Host and Origin
 *   address.c     the socket that listens */
#ifndef HC_MCP_SERVER_HTTP_LISTENER_H
#define HC_MCP_SERVER_HTTP_LISTENER_H

#include "mcp/server/http/access.h"
#include "mcp/server/server.h"

typedef struct hc_listening {
    hc_server_names names;
    const hc_tokens *tokens;
    hc_listening_fn on_listening; /* may be NULL */
    const char *made_token;       /* for that */
} hc_listening;

/* As hc_mcp_listen, once the tokens are known. */
hc_status hc_http_listen(hc_listening listening, hc_server_host host, hc_cancel *cancel,
                         hc_error **error);

#endif
