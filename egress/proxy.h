/* The HTTP and CONNECT proxy that is a guest's only way out of an empty network namespace. It runs
 * on a thread of its own, and dials from the host's network. */
#ifndef HC_EGRESS_PROXY_H
#define HC_EGRESS_PROXY_H

#include "egress/allowlist.h"

/* Where a guest finds the proxy, on its own 127.0.0.1. */
#define HC_PROXY_GUEST_PORT 3128
#define HC_PROXY_GUEST_URL "http://127.0.0.1:3128"

/* The variables that name the proxy in a guest, as NAME=VALUE, with NULL after the last. */
extern const char *const hc_proxy_guest_variables[];

typedef struct hc_proxy hc_proxy;

/* There is one for each CONNECT and each plain request that names a valid host. A second one
 * follows if the limit on bytes cuts it off. */
typedef struct hc_proxy_decision {
    const char *host; /* in normal form: printable ASCII, and IPv6 without brackets */
    uint16_t port;
    bool allowed;
    /* Why it was refused, as "not on the allowlist"; or why a host that is allowed was not reached,
     * as "cannot connect: Connection refused". NULL if it was allowed and reached. */
    const char *reason;
    /* What was dialled, or the address that was refused. NULL if there is none, as for a name that
     * is not listed or one that the upstream proxy resolves. */
    const char *address;
} hc_proxy_decision;

/* Called on the proxy's thread, before the guest gets its answer and before any of the guest's
 * bytes go out. The decision is borrowed. Return false if it could not be recorded, and the request
 * is refused. A guest can cause any number of decisions, so bound what you keep. */
typedef bool (*hc_proxy_decision_fn)(const hc_proxy_decision *decision, void *user);

enum { HC_MAX_RESOLVED = 16 };

/* Writes up to HC_MAX_RESOLVED addresses. Returns 0 or an error of getaddrinfo. It runs on a worker
 * and may block. It can outlast the proxy, which is why it gets no user data. */
typedef int (*hc_resolve_fn)(const char *name, hc_address *addresses, size_t *count);

/* 0 is the default, which follows each member. */
typedef struct hc_proxy_limits {
    unsigned connections; /* served at once, while others wait: 256, or `ulimit -n` / 8 if less */
    size_t header_bytes;  /* of a request or a response: 64 KiB */
    int64_t header_ms;    /* from the first byte of a request to the end of its headers: 30 s */
    int64_t connect_ms;   /* to resolve a name and connect: 30 s */
    int64_t idle_ms;      /* without a byte in either direction: 15 minutes */
    uint64_t total_bytes; /* in both directions, in the proxy's life: 64 GiB */
} hc_proxy_limits;

/* Only the allowlist is required. */
typedef struct hc_proxy_config {
    const hc_allowlist *allowlist; /* copied */
    hc_proxy_decision_fn on_decision;
    void *user;
    hc_resolve_fn resolve; /* NULL: getaddrinfo */
    /* Where http_proxy, https_proxy, all_proxy and no_proxy are read. NULL: the host's variables.
     */
    const char *const *environment;
    hc_proxy_limits limits;
} hc_proxy_config;

/* HC_ERR_INVALID if the host's own proxy settings cannot be followed. */
hc_status hc_proxy_new(const hc_proxy_config *config, hc_proxy **proxy, hc_error **error);

/* These two take the descriptor, even if they fail. Call them from any thread, any number of times.
 * The first accepts connections from a listening TCP or Unix socket. The second serves one stream
 * socket that is already connected; HC_ERR_LIMIT if too many wait for their turn. Leave the guest
 * no copy of the descriptor, with which it could make the socket block. */
hc_status hc_proxy_listen(hc_proxy *proxy, int listening_fd, hc_error **error);
hc_status hc_proxy_serve(hc_proxy *proxy, int connected_fd, hc_error **error);

/* Closes every socket, and waits for no lookup. It first reports the requests that are still being
 * dialled, so hold no lock that on_decision takes. In a fork it leaves the parent's proxy alone. */
void hc_proxy_free(hc_proxy *proxy);

#endif
