/* The gateway is the only way out of a sandbox with allowlist egress: its list of hosts, its proxy,
 * and the handing of the proxy's decisions to whoever watches.
 *
 * builtin.c makes one for each such sandbox and gives it to the backend in `request->gateway`. The
 * backend leaves the guest no network but loopback, brings the guest's connections to
 * 127.0.0.1:HC_GATEWAY_PORT here, and sets hc_gateway_variables in every exec. It frees nothing:
 * the gateway lasts until the backend's `release` has returned, or its `open` has failed. */
#ifndef HC_SANDBOX_GATEWAY_H
#define HC_SANDBOX_GATEWAY_H

#include <hostcall/backend.h>

typedef struct hc_gateway hc_gateway;

/* Below the ports that the kernel hands out, and not one that a program's own server would take. */
enum { HC_GATEWAY_PORT = 31280 };

/* ---- For backends. Any thread may call these. ---- */

/* Serves the connections that come to a listening socket. Takes it whatever the status. */
hc_status hc_gateway_listen(hc_gateway *gateway, int listener, hc_error **error);
/* Serves one connected stream socket. Takes it whatever the status. */
hc_status hc_gateway_serve(hc_gateway *gateway, int connection, hc_error **error);
/* The guest's proxy variables, each as NAME=VALUE, and then NULL. Only NULL for a NULL gateway. */
const char *const *hc_gateway_variables(const hc_gateway *gateway);

/* ---- For its owner ---- */

/* HC_ERR_INVALID unless it is a good HOST[:PORT]. */
hc_status hc_gateway_check_host(const char *host, hc_error **error);
hc_status hc_gateway_new(char *const *hosts, size_t count, hc_gateway **gateway, hc_error **error);
/* Closes every connection. */
void hc_gateway_free(hc_gateway *gateway);
/* The sandbox takes it. */
void hc_sandbox_set_gateway(hc_sandbox *sandbox, hc_gateway *gateway);
/* NULL unless hostcall itself enforces this sandbox's allowlist. */
hc_gateway *hc_sandbox_gateway(const hc_sandbox *sandbox);

#endif
