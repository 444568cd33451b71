/* One connection from a guest: its requests in turn, or the tunnel that it asked for. */
#ifndef HC_EGRESS_CONNECTION_H
#define HC_EGRESS_CONNECTION_H

#include <sys/queue.h>

#include "egress/dial.h"
#include "egress/flow.h"

typedef struct hc_connection hc_connection;

/* The connections of one proxy and what they share, all on the loop's thread. */
typedef struct hc_connections {
    hc_loop *loop;
    hc_proxy_config config; /* with the defaults filled in */
    hc_upstreams upstreams;
    hc_resolver *resolver;
    hc_traffic traffic;
    LIST_HEAD(, hc_connection) open;
    unsigned count;
    hc_waker on_room; /* woken when one has ended */
} hc_connections;

/* Takes `fd`, and closes it if there is no memory to serve it. */
void hc_connections_add(hc_connections *all, int fd);
/* For the loop's alarm, which the connections set. */
void hc_connections_check_deadlines(hc_connections *all);
void hc_connections_close(hc_connections *all);

#endif
