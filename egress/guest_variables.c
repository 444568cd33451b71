#include "egress/proxy.h"

const char *const hc_proxy_guest_variables[] = {
    "http_proxy=" HC_PROXY_GUEST_URL,
    "https_proxy=" HC_PROXY_GUEST_URL,
    "HTTP_PROXY=" HC_PROXY_GUEST_URL,
    "HTTPS_PROXY=" HC_PROXY_GUEST_URL,
    /* Empty, so that a listed 127.0.0.1:PORT means the host's, whatever an image has set. */
    "no_proxy=",
    "NO_PROXY=",
    /* Node's fetch and http ignore the others without it. */
    "NODE_USE_ENV_PROXY=1",
    NULL,
};
