/* The egress proxy in a network namespace that leads nowhere. A test plays both the guest and the
 * server, on sockets whose reads and writes give up after some seconds. */
#ifndef HC_TESTS_PROXY_FIXTURE_H
#define HC_TESTS_PROXY_FIXTURE_H

#include "egress/proxy.h"

/* The namespace's own addresses, beside 127.0.0.1. */
#define PUBLIC_ADDRESS "192.0.2.1"
#define OTHER_PUBLIC_ADDRESS "192.0.2.2"
#define PRIVATE_ADDRESS "10.0.0.1"
#define LINK_LOCAL_ADDRESS "169.254.0.1"

/* A cmocka group set-up. */
int enter_proxy_network(void **state);

/* The helpers below own the sockets that they return, until hang_up or close_sockets. */
int listen_at(const char *address, uint16_t port);
int connect_to(const char *address, uint16_t port);
int accept_from(int listener);
/* A guest on one end of a socket pair. -1 if the proxy does not take the other end. */
int paired_guest(hc_proxy *proxy);
void hang_up(int fd);
void close_sockets(void);
/* Gives the proxy a listener at the guests' port. */
void listen_for_guests(hc_proxy *proxy);

void say(int fd, const char *text);
/* Requires that exactly these bytes come next. */
void hear(int fd, const char *text);
/* All up to the end of the stream, which must be a clean one. It lasts until the next call. */
const char *hear_rest(int fd);
/* Reads until the stream ends, which must be by a reset. Returns how many bytes came first. */
size_t hear_reset(int fd);
bool becomes_readable(int fd, int within_ms);

#endif
