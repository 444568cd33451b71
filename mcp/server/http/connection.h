/* The server's TCP connections. libmicrohttpd reads and writes them, and this adds what it lacks: a
 * deadline that a trickle of bytes does not put off, notice of a hang-up while a response waits,
 * and a close that does not cost the client the response. All of it runs on the loop's thread. */
#ifndef HC_MCP_SERVER_HTTP_CONNECTION_H
#define HC_MCP_SERVER_HTTP_CONNECTION_H

#include <sys/queue.h>

#include "base/loop.h"

enum { HC_MAX_CONNECTIONS = 1024 };

typedef struct hc_connections {
    uv_loop_t *loop;
    TAILQ_HEAD(, hc_tcp_connection) list; /* the oldest first */
    size_t count;
} hc_connections;

typedef struct hc_tcp_connection {
    uv_poll_t watch; /* its `data` is for the connection's user */
    hc_connections *set;
    int fd;
    int64_t deadline_ms;
    bool in_use;     /* by a token's holder, so it does not make way for a new one */
    bool has_unread; /* it was answered before its body had been read */
    bool lingers;    /* libmicrohttpd has closed it, and `fd` is a copy of our own */
    TAILQ_ENTRY(hc_tcp_connection) in_set;
} hc_tcp_connection;

/* When the set is full, the oldest that is not in use is dropped. After NULL, so is this one. */
hc_tcp_connection *hc_http_connections_add(hc_connections *set, int fd);
/* Just before libmicrohttpd closes the descriptor. Accepts NULL. */
void hc_connections_remove(hc_tcp_connection *connection);
/* Drops those whose deadline is not after `now_ms`. */
void hc_connections_expire(hc_connections *set, int64_t now_ms);

#endif
