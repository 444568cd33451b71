/* HOST:PORT, as it is typed and as it stands in a header, and the socket that listens there. */
#ifndef HC_MCP_SERVER_HTTP_ADDRESS_H
#define HC_MCP_SERVER_HTTP_ADDRESS_H

#include "base/error.h"

typedef struct hc_authority {
    char host[256];   /* an IPv6 address has no brackets here */
    const char *port; /* borrowed digits; empty if there is none */
} hc_authority;

bool hc_http_authority_parse(const char *text, hc_authority *authority);

/* Opens a non-blocking socket. `url` is that of /mcp, with the port that the system chose if 0 was
 * asked for. The caller closes and frees both, whatever the status. */
hc_status hc_listen_at(const char *address, int *fd, char **url, hc_error **error);

#endif
