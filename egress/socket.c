#include "egress/socket.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/fork.h"

hc_socket *hc_socket_open(hc_loop *loop, int fd, hc_waker waker)
{
    hc_socket *socket = calloc(1, sizeof *socket);
    int failure =
        !socket || hc_make_private(fd) != 0 ? ENOMEM : -uv_poll_init(&loop->uv, &socket->poll, fd);
    if (failure) {
        free(socket);
        close(fd);
        errno = failure;
        return NULL;
    }
    socket->poll.data = socket;
    socket->fd = fd;
    socket->waker = waker;
    /* The ends have already gathered their bytes into packets. A Unix socket has no such option. */
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return socket;
}

bool hc_socket_take(hc_socket *socket, int event)
{
    bool is_ready = socket->ready & event;
    socket->ready &= ~event;
    if (!is_ready)
        socket->wanted |= event;
    return is_ready;
}

void hc_socket_expect_all_sent(hc_socket *socket)
{
    setsockopt(socket->fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){1}, sizeof(int));
    socket->ready &= ~UV_WRITABLE;
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
    hc_socket *socket = poll->data;
    /* On an error libuv stops watching. The owner's next read or write finds out what it was. */
    if (status < 0) {
        events = socket->watched;
        socket->watched = 0;
    }
    socket->ready |= events;
    socket->waker.wake(socket->waker.owner);
}

void hc_socket_watch(hc_socket *socket)
{
    if (!socket)
        return;
    if (socket->wanted != socket->watched)
        uv_poll_start(&socket->poll, socket->wanted, on_ready);
    socket->watched = socket->wanted;
    socket->wanted = 0;
}

void hc_socket_mark_aborted(const hc_socket *socket)
{
    const struct linger at_once = {.l_onoff = 1};
    if (socket)
        setsockopt(socket->fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

static void on_closed(uv_handle_t *handle)
{
    free(handle->data);
}

void hc_socket_close(hc_socket *socket)
{
    if (!socket)
        return;
    uv_close((uv_handle_t *)&socket->poll, on_closed);
    close(socket->fd);
}
