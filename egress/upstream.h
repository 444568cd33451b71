/* The host's own proxy settings: http_proxy, https_proxy, all_proxy and no_proxy. */
#ifndef HC_EGRESS_UPSTREAM_H
#define HC_EGRESS_UPSTREAM_H

#include "egress/host.h"

typedef struct hc_upstream {
    hc_host host;
    uint16_t port;     /* 0: there is none */
    char *credentials; /* USER:PASSWORD in base64, or NULL */
} hc_upstream;

typedef struct hc_upstreams {
    hc_upstream http;
    hc_upstream https;
    char *exceptions; /* no_proxy, or NULL */
} hc_upstreams;

/* Free `upstreams` whatever the status. An error never quotes a value, which may hold a password.
 */
hc_status hc_upstreams_read(const char *const *environment, hc_upstreams *upstreams,
                            hc_error **error);
void hc_upstreams_free(hc_upstreams *upstreams);
/* NULL for a direct connection. */
const hc_upstream *hc_upstreams_choose(const hc_upstreams *upstreams, const hc_host *host,
                                       uint16_t port, bool is_tunnel);

#endif
