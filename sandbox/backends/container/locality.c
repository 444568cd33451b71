#include "sandbox/backends/container/locality.h"

#include <stdlib.h>
#include <string.h>

#include "sandbox/backends/container/container.h"
#include "sandbox/backends/provider_error.h"

/* Only the scheme is quoted, since the rest of an address may hold a password. */
static hc_status check_address(const hc_engine *engine, const char *address, const char *origin,
                               hc_error **error)
{
    const char *end = address ? strstr(address, "://") : NULL;
    if (!end || strncmp(address, "unix://", strlen("unix://")) == 0)
        return HC_OK;
    return hc_fail_provider(error, HC_ERR_EGRESS,
                            "cannot enforce an allowlist: %s is reached over %.*s (see %s), and "
                            "only an engine on this machine can be connected to the proxy",
                            engine->program, (int)(end - address), address, origin);
}

/* The client answers from its own settings, without asking the daemon. */
static hc_status check_docker(const hc_engine *engine, hc_bound bound, hc_error **error)
{
    hc_buffer address = {0};
    hc_status status = hc_engine_ask(
        engine, HC_WORDS("context", "inspect", "--format", "{{.Endpoints.docker.Host}}"), bound,
        &address, error);
    if (status == HC_OK)
        status = check_address(engine, hc_buffer_text(&address),
                               "DOCKER_HOST and 'docker context ls'", error);
    hc_buffer_free(&address);
    return status;
}

hc_status hc_container_check_locality(const hc_backend_request *request, hc_bound bound,
                                      hc_error **error)
{
    const hc_engine *engine = hc_engine_of(request);
    hc_isolation isolation = HC_ISOLATION_CONTAINER;
    hc_status status =
        engine->is_podman ? check_address(engine, getenv("CONTAINER_HOST"), "CONTAINER_HOST", error)
                          : check_docker(engine, bound, error);
    if (status == HC_OK)
        status = hc_container_find_isolation(request, bound, &isolation, error);
    if (status != HC_OK || isolation != HC_ISOLATION_HARDENED_CONTAINER)
        return status;
    return hc_fail(error, HC_ERR_EGRESS,
                   "cannot enforce an allowlist: gVisor has a network stack of its own, which "
                   "cannot be connected to the proxy; use another runtime, or closed egress");
}
