/* A socket that never blocks, and wakes its owner when it is ready. */
#ifndef HC_EGRESS_SOCKET_H
#define HC_EGRESS_SOCKET_H

#include "base/loop.h"

/* Whom to wake, on the loop's thread. */
typedef struct hc_waker {
    void (*wake)(void *owner);
    void *owner;
} hc_waker;

typedef struct hc_socket {
    uv_poll_t poll;
    int fd;
    int ready;   /* UV_READABLE and UV_WRITABLE, as last reported and not yet used */
    int wanted;  /* what the owner has waited for since hc_socket_watch */
    int watched; /* what libuv is watching for */
    hc_waker waker;
} hc_socket;

/* Takes `fd`. NULL and errno on failure. */
hc_socket *hc_socket_open(hc_loop *loop, int fd, hc_waker waker);
/* Whether `event` was reported. It is true once for each report, so that a busy socket cannot
 * starve the others. If not, the event is wanted. */
bool hc_socket_take(hc_socket *socket, int event);
/* From now on, it is writable only once the kernel has sent all that was written. */
void hc_socket_expect_all_sent(hc_socket *socket);

/* These three accept NULL. The first starts waiting for what is wanted, and for nothing else. */
void hc_socket_watch(hc_socket *socket);
/* Makes the close a reset, so that a TCP peer cannot take a part of a stream for the whole. */
void hc_socket_mark_aborted(const hc_socket *socket);
void hc_socket_close(hc_socket *socket);

#endif
