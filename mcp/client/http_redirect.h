/* Where a redirect may lead: never to another origin, which would get the user's headers. */
#ifndef HC_MCP_CLIENT_HTTP_REDIRECT_H
#define HC_MCP_CLIENT_HTTP_REDIRECT_H

#include "mcp/client/libcurl.h"

/* Resolves `location` against `url`. If it has the same scheme, host and port, sets `*next` to it,
 * to be freed with libcurl's `free`. Fails only for want of memory. */
hc_status hc_http_resolve_redirect(const hc_libcurl *curl, const char *url, const char *location,
                                   char **next, hc_error **error);

#endif
