/* The gateway is the only way out of a sandbox with allowlist egress: its list of hosts, its proxy,
 * and the handing of the proxy's decisions to whoever watches.
 *
 * builtin.c makes one for each such sandbox and gives it to the backend in `request->gateway`. The
 * backend leaves the guest no network but loopback, brings the guest's connections to
 * 127.0.0.1:HC_PROXY_GUEST_PORT here, and sets hc_gateway_variables in every exec. It frees
 * nothing: the gateway lasts until the backend's `release` has returned, or its `open` has failed.
 */
#ifndef HC_SANDBOX_GATEWAY_H
#define HC_SANDBOX_GATEWAY_H

#include <hostcall/backend.h>
#include <sys/queue.h>

#include "sandbox/egress_log.h"

typedef struct hc_gateway hc_gateway;

/* ---- For backends. Any thread may call these. ---- */

/* Serves the connections that come to a listening socket. Takes it whatever the status. */
hc_status hc_gateway_listen(hc_gateway *gateway, int listener, hc_error **error);
/* Serves one connected stream socket. Takes it whatever the status. */
hc_status hc_gateway_serve(hc_gateway *gateway, int connection, hc_error **error);
/* The guest's proxy variables, each as NAME=VALUE, and then NULL. Only NULL for a NULL gateway. */
const char *const *hc_gateway_variables(const hc_gateway *gateway);

/* ---- For its owner ---- */

/* HC_ERR_INVALID for a bad host. */
hc_status hc_gateway_new(char *const *hosts, size_t count, hc_gateway **gateway, hc_error **error);
/* For unrestricted egress from a guest that has no network device. */
hc_status hc_gateway_new_unrestricted(hc_gateway **gateway, hc_error **error);
/* Closes every connection. */
void hc_gateway_free(hc_gateway *gateway);
/* The sandbox takes it. */
void hc_sandbox_set_gateway(hc_sandbox *sandbox, hc_gateway *gateway);
/* NULL unless the sandbox's way out is hostcall's own proxy. */
hc_gateway *hc_sandbox_gateway(const hc_sandbox *sandbox);

/* The list in words, as "a.example, b.example:8080". */
const char *hc_gateway_hosts(const hc_gateway *gateway);

/* ---- Watching ----
 * A connection does not say which process made it. So each decision goes to all who watch at that
 * time, and is `shared` unless that is exactly one. */

typedef struct hc_gateway_watcher {
    /* Calls never overlap. False says that it was not recorded, and refuses the request. */
    bool (*on_decision)(const hc_egress_entry *entry, void *user);
    void *user;
    bool takes_unseen;   /* first gets the decisions that were made while nobody watched */
    uint64_t missed;     /* of those, how many had found no room */
    hc_gateway *gateway; /* while it watches */
    LIST_ENTRY(hc_gateway_watcher) link;
} hc_gateway_watcher;

/* Does nothing for a NULL gateway. */
void hc_gateway_watch(hc_gateway *gateway, hc_gateway_watcher *watcher);
/* Once it returns, the watcher is not being called. It need not be watching. */
void hc_gateway_unwatch(hc_gateway_watcher *watcher);

#endif
