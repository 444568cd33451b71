#include "tests/support/provider.h"

#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "base/bound.h"

static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;

void await_event(hc_cancel *event)
{
    (void)hc_bound_wait(PATIENT, hc_cancel_fd(event), POLLIN, NULL);
}

static hc_status acquire(void *state, const hc_key *key, const hc_spec *spec, hc_bound bound,
                         hc_sandbox **sandbox, hc_error **error)
{
    provider *self = state;
    if (self->failure != HC_OK)
        return hc_fail(error, self->failure, "the provider is down");
    if (self->proceed && strcmp(hc_spec_kind(spec), "slow") == 0) {
        hc_cancel_request(self->entered);
        await_event(self->proceed);
    }
    pthread_mutex_lock(&list_lock);
    (void)snprintf(self->listed[self->made++ % PROVIDER_CAPACITY], sizeof self->listed[0],
                   "%s/%s/%s/%s", key->scope, key->thread, key->agent_dir, hc_spec_kind(spec));
    pthread_mutex_unlock(&list_lock);
    hc_sandbox_options *options = hc_sandbox_options_new();
    hc_sandbox_options_set_min_isolation(options, HC_ISOLATION_NONE);
    hc_sandbox_options_set_egress(options, HC_EGRESS_UNRESTRICTED);
    hc_status status = hc_sandbox_open("local", options, bound, sandbox, error);
    hc_sandbox_options_free(options);
    return status;
}

static hc_status dispose(void *state, const hc_key *key, hc_bound bound, size_t *count,
                         hc_error **error)
{
    (void)bound;
    provider *self = state;
    if (self->failure != HC_OK)
        return hc_fail(error, self->failure, "the provider is down");
    char prefix[sizeof self->listed[0]];
    (void)snprintf(prefix, sizeof prefix, "%s/%s/%s%s", key->scope, key->thread,
                   key->agent_dir ? key->agent_dir : "", key->agent_dir ? "/" : "");
    pthread_mutex_lock(&list_lock);
    for (size_t i = 0; i < PROVIDER_CAPACITY; i++) {
        if (strncmp(self->listed[i], prefix, strlen(prefix)) == 0) {
            self->listed[i][0] = '\0';
            ++*count;
        }
    }
    pthread_mutex_unlock(&list_lock);
    return HC_OK;
}

static hc_status dispose_scope(void *self, const char *scope, const char *thread, hc_bound bound,
                               size_t *count, hc_error **error)
{
    return dispose(self, &(hc_key){scope, thread, NULL}, bound, count, error);
}

static void release(void *self)
{
    ((provider *)self)->released++;
}

hc_backend_ops provider_ops(void)
{
    return (hc_backend_ops){.size = sizeof(hc_backend_ops),
                            .name = "cloud",
                            .isolation = HC_ISOLATION_MICROVM,
                            .egress_modes = HC_EGRESS_CLOSED,
                            .acquire = acquire,
                            .dispose = dispose,
                            .dispose_scope = dispose_scope,
                            .release = release};
}

hc_router *provider_router(hc_router *router, hc_backend_ops ops, provider *self)
{
    hc_backend *backend = NULL;
    router = router ? router : hc_router_new();
    assert_ok(hc_backend_new(&ops, self, &backend, &test_error));
    assert_ok(hc_router_add(router, backend, &test_error));
    return router;
}

hc_sandbox *acquire_kind(hc_router *router, hc_key key, const char *kind)
{
    hc_sandbox *sandbox = NULL;
    hc_spec *spec = hc_spec_new(kind);
    assert_ok(hc_router_acquire(router, &key, spec, PATIENT, &sandbox, &test_error));
    hc_spec_free(spec);
    return sandbox;
}
