#include "mcp/server/http/connection.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum { FIRST_HEADERS_MS = 10000, LINGER_MS = 5000, HUNG_UP_MS = 1000, DISCARD_BYTES = 64 << 10 };

/* `watch` is the connection's first member. */
static void free_connection(uv_handle_t *watch)
{
    free(watch);
}

static void forget(hc_tcp_connection *self)
{
    TAILQ_REMOVE(&self->set->list, self, in_set);
    self->set->count--;
    uv_close((uv_handle_t *)&self->watch, free_connection);
    if (self->lingers)
        close(self->fd);
}

/* libmicrohttpd takes a shutdown for the client's hang-up, and cleans up as it always does. */
static void drop(hc_tcp_connection *self)
{
    self->deadline_ms = 0;
    if (self->lingers)
        forget(self);
    else
        shutdown(self->fd, SHUT_RDWR);
}

static hc_tcp_connection *keep(hc_connections *set, int fd, int64_t patience_ms)
{
    hc_tcp_connection *self = malloc(sizeof *self);
    if (!self)
        return NULL;
    *self = (hc_tcp_connection){.set = set, .fd = fd, .deadline_ms = hc_now_ms() + patience_ms};
    if (uv_poll_init(set->loop, &self->watch, fd) != 0) {
        free(self);
        return NULL;
    }
    TAILQ_INSERT_TAIL(&set->list, self, in_set);
    set->count++;
    return self;
}

static void make_way(hc_connections *set)
{
    hc_tcp_connection *at = TAILQ_FIRST(&set->list);
    while (at && (at->in_use || at->deadline_ms == 0))
        at = TAILQ_NEXT(at, in_set);
    if (at)
        drop(at);
}

hc_tcp_connection *hc_http_connections_add(hc_connections *set, int fd)
{
    if (set->count >= HC_MAX_CONNECTIONS)
        make_way(set);
    hc_tcp_connection *self = keep(set, fd, FIRST_HEADERS_MS);
    if (!self)
        shutdown(fd, SHUT_RDWR);
    return self;
}

static void discard_input(uv_poll_t *watch, int status, int events)
{
    (void)events;
    hc_tcp_connection *self = (hc_tcp_connection *)watch;
    char bytes[DISCARD_BYTES];
    ssize_t size = read(self->fd, bytes, sizeof bytes);
    if (status < 0 || size == 0 || (size < 0 && errno != EAGAIN))
        forget(self);
}

/* Closing a socket with unread bytes resets it, and a client that is still sending would see that
 * in place of our refusal. */
static void linger(hc_connections *set, int fd)
{
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return;
    hc_tcp_connection *self = keep(set, copy, LINGER_MS);
    if (!self) {
        close(copy);
        return;
    }
    self->lingers = true;
    uv_poll_start(&self->watch, UV_READABLE, discard_input);
}

void hc_connections_remove(hc_tcp_connection *connection)
{
    if (!connection)
        return;
    if (connection->has_unread)
        linger(connection->set, connection->fd);
    forget(connection);
}

/* libmicrohttpd misses the end of a stream that arrives together with the last bytes, and would
 * keep a request that was cut short until its deadline. */
static bool has_hung_up(const hc_tcp_connection *self)
{
    char byte;
    return recv(self->fd, &byte, 1, MSG_PEEK | MSG_DONTWAIT) == 0;
}

void hc_connections_expire(hc_connections *set, int64_t now_ms)
{
    for (hc_tcp_connection *next, *at = TAILQ_FIRST(&set->list); at; at = next) {
        next = TAILQ_NEXT(at, in_set);
        if (at->deadline_ms <= now_ms)
            drop(at);
        else if (at->deadline_ms - now_ms > HUNG_UP_MS && has_hung_up(at))
            at->deadline_ms = now_ms + HUNG_UP_MS;
    }
}
