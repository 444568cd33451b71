/* From a listed host to a connected socket. The name is resolved once, and only addresses from that
 * answer are checked and dialled, so a second answer cannot change where the connection goes.
 *
 * An upstream proxy is given the name, and resolves it for itself. All that we can do then is to
 * refuse a name that has a forbidden address here; one that does not resolve here goes ahead. */
#ifndef HC_EGRESS_DIAL_H
#define HC_EGRESS_DIAL_H

#include "egress/lookup.h"
#include "egress/upstream.h"

enum { HC_REASON_SIZE = 200 };

typedef enum hc_dial_outcome {
    HC_DIAL_PENDING,
    HC_DIAL_CONNECTED,
    HC_DIAL_REFUSED,
    HC_DIAL_FAILED,
    HC_DIAL_TIMED_OUT,
} hc_dial_outcome;

/* The caller sets the first group of members, and zeroes the rest. */
typedef struct hc_dial {
    hc_loop *loop;
    hc_resolver *resolver;
    const hc_allowlist *allowlist;
    const hc_upstream *upstream; /* or NULL */
    const hc_host *host;
    uint16_t port;
    hc_waker waker;
    int64_t started_ms;
    int64_t allowed_ms;

    hc_socket *socket;           /* the caller takes it once it is connected */
    int64_t wake_ms;             /* when to advance, if nothing wakes the caller before */
    char reason[HC_REASON_SIZE]; /* the guest reads it, so it names no address and no upstream */
    hc_host address;             /* the last that was refused or dialled directly, or empty */

    enum { HC_DIAL_CHECKING, HC_DIAL_FINDING_UPSTREAM, HC_DIAL_CONNECTING } stage;
    hc_lookup *lookup; /* when connecting, it holds the addresses that are left to try */
    bool tried_ipv4;
} hc_dial;

/* Call it until the outcome is not pending. */
hc_dial_outcome hc_dial_advance(hc_dial *dial);
/* Zeroes it. */
void hc_dial_close(hc_dial *dial);

#endif
