/* Hosts and IP addresses in one normal form, so that two spellings of a host compare equal.
 * Nothing here does I/O. */
#ifndef HC_EGRESS_HOST_H
#define HC_EGRESS_HOST_H

#include <sys/socket.h>

#include "base/buffer.h"

/* The longest DNS name, and a NUL. */
enum { HC_HOST_SIZE = 254 };
enum { HC_HTTP_PORT = 80, HC_HTTPS_PORT = 443 };

/* IPv6, with IPv4 as ::ffff:a.b.c.d. */
typedef struct hc_address {
    uint8_t bytes[16];
} hc_address;

typedef struct hc_host {
    /* A name in lower case without a trailing dot, or an address as inet_ntop writes it. */
    char text[HC_HOST_SIZE];
    bool is_address;
    hc_address address;
} hc_host;

/* Reads a name, an IPv4 address in any form that a resolver takes (127.1, 0x7f000001), or an IPv6
 * address with or without brackets. Returns NULL, or what is wrong: "it has a space". */
const char *hc_host_parse(const char *text, size_t size, hc_host *host);
/* The same for HOST[:PORT]. *port is 0 if there is none. */
const char *hc_authority_parse(const char *text, size_t size, hc_host *host, uint16_t *port);
/* Appends HOST:PORT, with brackets around IPv6, or only the host if `port` is 0. */
void hc_authority_append(hc_buffer *out, const hc_host *host, uint16_t port);
hc_host hc_host_of_address(const hc_address *address);
/* Whether `host` is a name like a.DOMAIN or a.b.DOMAIN. */
bool hc_host_is_below(const hc_host *host, const hc_host *domain);

/* NULL for a public address. Otherwise its kind, such as "loopback", "private" or "link-local". An
 * IPv6 address that leads to an IPv4 one (NAT64, 6to4) has the kind of that one. */
const char *hc_address_special_kind(const hc_address *address);
bool hc_address_is_ipv4(const hc_address *address);
/* `bits` is as in 10.0.0.0/8 or fc00::/7. False if the network's family has fewer. */
bool hc_address_is_in(const hc_address *address, const hc_address *network, uint64_t bits);
/* False if it is neither IPv4 nor IPv6. */
bool hc_address_from_socket(const struct sockaddr *socket_address, hc_address *address);
socklen_t hc_address_to_socket(const hc_address *address, uint16_t port,
                               struct sockaddr_storage *socket_address);

#endif
