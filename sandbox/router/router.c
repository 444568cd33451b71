/* A router's settings, and acquiring and disposing by key. */
#include "sandbox/router/router.h"

#include <stdlib.h>

#include "sandbox/call.h"

enum { PURGE_SECONDS = 60, DEFAULT_IDLE_SECONDS = 1800, DEFAULT_MAX_SANDBOXES = 128 };

hc_router *hc_router_new(void)
{
    hc_router *router = malloc(sizeof *router);
    if (router)
        *router = (hc_router){.floor = HC_ISOLATION_MICROVM,
                              .idle_seconds = DEFAULT_IDLE_SECONDS,
                              .max_sandboxes = DEFAULT_MAX_SANDBOXES};
    return router;
}

void hc_router_free(hc_router *router)
{
    if (!router)
        return;
    while (router->backends) {
        hc_backend *backend = router->backends;
        router->backends = backend->next;
        hc_backend_free(backend);
    }
    hc_error_free(router->fault);
    free(router);
}

void hc_router_set_min_isolation(hc_router *router, hc_isolation floor)
{
    if (router && hc_isolation_check(floor, &router->fault) == HC_OK)
        router->floor = floor;
}

void hc_router_deny_capabilities(hc_router *router, unsigned capabilities)
{
    if (router && hc_capabilities_check(capabilities, &router->fault) == HC_OK)
        router->denied_capabilities |= capabilities;
}

void hc_router_deny_identity(hc_router *router, hc_identity identity)
{
    if (router)
        hc_identities_add(&router->denied_identities, identity, &router->fault);
}

/* Only the first backend has warm sandboxes. One that can dispose by key shares its sandboxes with
 * other processes, whose use of them cannot be seen from here. */
static void apply_warm_limits(const hc_router *router)
{
    const hc_backend *backend = router->backends;
    if (backend)
        hc_keeper_set_limits(backend->keeper,
                             (hc_keeper_limits){.idle_seconds = router->idle_seconds,
                                                .max_sandboxes = router->max_sandboxes,
                                                .only_releases = backend->ops.dispose != NULL});
}

void hc_router_set_warm_limits(hc_router *router, double idle_seconds, size_t max_sandboxes)
{
    if (!router)
        return;
    if (!(idle_seconds > 0) || max_sandboxes == 0) {
        hc_fail(&router->fault, HC_ERR_INVALID,
                "a router's idle time and its cap on sandboxes must be above zero");
        return;
    }
    router->idle_seconds = idle_seconds;
    router->max_sandboxes = max_sandboxes;
    apply_warm_limits(router);
}

void hc_router_set_caller(hc_router *router, hc_caller_fn caller, void *user)
{
    if (!router)
        return;
    router->caller = caller;
    router->caller_user = user;
}

void hc_router_set_on_reclaim_failure(hc_router *router, hc_reclaim_failure_fn notify, void *user)
{
    if (!router)
        return;
    router->on_reclaim_failure = notify;
    router->reclaim_user = user;
}

hc_status hc_router_check(const hc_router *router, hc_error **error)
{
    if (!router)
        return hc_fail_memory(error);
    if (router->fault)
        return hc_fail(error, hc_error_status(router->fault), "%s",
                       hc_error_message(router->fault));
    return HC_OK;
}

hc_status hc_router_add(hc_router *router, hc_backend *backend, hc_error **error)
{
    if (!backend)
        return hc_fail(error, HC_ERR_INVALID, "there is no backend to add");
    hc_status status = hc_router_check(router, error);
    if (status == HC_OK)
        status = hc_check_floor(&backend->ops, router->floor, error);
    if (status != HC_OK) {
        hc_backend_free(backend);
        return status;
    }
    hc_backend **last = &router->backends;
    while (*last)
        last = &(*last)->next;
    *last = backend;
    apply_warm_limits(router);
    return HC_OK;
}

/* Callers whose context was empty would otherwise share one sandbox. */
hc_status hc_check_scope(const char *scope, const char *thread, hc_error **error)
{
    if (!scope || !*scope || !thread || !*thread)
        return hc_fail(error, HC_ERR_INVALID, "a sandbox's key needs a scope and a thread");
    return HC_OK;
}

static hc_key whole_key(const hc_key *key)
{
    hc_key whole = key ? *key : (hc_key){0};
    whole.agent_dir = whole.agent_dir ? whole.agent_dir : "";
    return whole;
}

hc_status hc_router_acquire(hc_router *router, const hc_key *key, const hc_spec *spec,
                            hc_bound bound, hc_sandbox **sandbox, hc_error **error)
{
    *sandbox = NULL;
    hc_key whole = whole_key(key);
    hc_status status = hc_router_ensure_can_serve(router, spec, error);
    if (status == HC_OK)
        status = hc_check_scope(whole.scope, whole.thread, error);
    if (status == HC_OK)
        status = hc_backend_acquire(router->backends, &whole, spec, bound, sandbox, error);
    if (status != HC_OK)
        return status;
    const hc_backend_ops *declared = &router->backends->ops;
    (*sandbox)->claims = (hc_claims){
        .capabilities = declared->capabilities & ~router->denied_capabilities,
        .isolation = declared->isolation,
        .egress = spec->egress,
        .denied_capabilities = router->denied_capabilities,
        .denied_identities = router->denied_identities,
    };
    return HC_OK;
}

static size_t dispose_everywhere(hc_router *router, hc_key key, hc_bound bound)
{
    if (hc_check_scope(key.scope, key.thread, NULL) != HC_OK) {
        hc_log(HC_LOG_WARNING, "nothing was disposed of: give a scope and a thread");
        return 0;
    }
    size_t count = 0;
    for (hc_backend *backend = router ? router->backends : NULL; backend; backend = backend->next)
        count += hc_backend_dispose(backend, &key, bound);
    return count;
}

size_t hc_router_dispose(hc_router *router, const hc_key *key, hc_bound bound)
{
    return dispose_everywhere(router, whole_key(key), bound);
}

size_t hc_router_dispose_scope(hc_router *router, const char *scope, const char *thread,
                               hc_bound bound)
{
    return dispose_everywhere(router, (hc_key){scope, thread, NULL}, bound);
}

size_t hc_router_purge(void *router, const char *scope, const char *thread)
{
    return hc_router_dispose_scope(router, scope, thread, hc_within(PURGE_SECONDS, NULL));
}
