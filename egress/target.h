/* Where a guest's request wants to go, and the head that is sent there. Nothing here does I/O. */
#ifndef HC_EGRESS_TARGET_H
#define HC_EGRESS_TARGET_H

#include "egress/message.h"
#include "egress/upstream.h"

typedef struct hc_target {
    hc_host host;
    uint16_t port;
    bool states_port;
    bool is_tunnel;
    bool wants_tls;   /* an https:// URL without CONNECT, which asks the proxy to speak TLS */
    const char *path; /* with the query, in the request's memory */
} hc_target;

/* Only the request line counts, never the Host header. Returns NULL, or what is wrong. */
const char *hc_target_parse(const hc_message *request, hc_target *target);
/* Appends the head for the origin server, or for `upstream` if that is not NULL. */
void hc_target_append_head(const hc_target *target, const hc_message *request,
                           const hc_upstream *upstream, hc_buffer *out);

#endif
