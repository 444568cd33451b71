/* The proxy's port. The host accepts on it from outside, so the guest needs no route or relay. */
#ifndef HC_SANDBOX_AGENT_LOOPBACK_H
#define HC_SANDBOX_AGENT_LOOPBACK_H

#include <arpa/inet.h>

struct sockaddr_in loopback_address(const char *port);
/* A socket, or -1 with errno. */
int listen_on_loopback(const char *port);

#endif
