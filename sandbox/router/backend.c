#include "sandbox/router/backend.h"

#include <stdlib.h>
#include <string.h>

#include "base/fork.h"
#include "sandbox/declarations.h"
#include "sandbox/router/spec.h"
#include "sandbox/sandbox.h"

static hc_status check_ops(const hc_backend_ops *ops, hc_error **error)
{
    if (!ops->name || !*ops->name || !ops->acquire)
        return hc_fail(error, HC_ERR_INVALID,
                       "a backend needs `name`, `acquire`, and `size` set to "
                       "sizeof(hc_backend_ops)");
    if (!ops->dispose != !ops->dispose_scope)
        return hc_fail(error, HC_ERR_INVALID,
                       "the %s backend needs both `dispose` and `dispose_scope`, or neither",
                       ops->name);
    if (hc_isolation_check(ops->isolation, NULL) != HC_OK)
        return hc_fail(error, HC_ERR_ISOLATION,
                       "the %s backend declares isolation %d, which is no level from none to vm",
                       ops->name, (int)ops->isolation);
    return HC_OK;
}

hc_status hc_backend_new(const hc_backend_ops *ops, void *self, hc_backend **backend,
                         hc_error **error)
{
    *backend = NULL;
    hc_backend_ops table;
    hc_copy_table(&table, sizeof table, ops);
    hc_status status = check_ops(&table, error);
    char *name = status == HC_OK ? strdup(table.name) : NULL;
    hc_keeper *keeper = name ? hc_keeper_new() : NULL;
    hc_backend *made = keeper ? malloc(sizeof *made) : NULL;
    if (!made) {
        hc_keeper_free(keeper);
        free(name);
        if (table.release)
            table.release(self);
        return status == HC_OK ? hc_fail_memory(error) : status;
    }
    table.name = name;
    if (!table.capabilities)
        table.capabilities = HC_DEFAULT_CAPABILITIES;
    *made = (hc_backend){.ops = table,
                         .name = name,
                         .self = self,
                         .keeper = keeper,
                         .fork_generation = hc_fork_generation()};
    *backend = made;
    return HC_OK;
}

void hc_backend_free(hc_backend *backend)
{
    if (!backend)
        return;
    hc_keeper_free(backend->keeper);
    /* A provider's `release` may end sandboxes that the parent of a fork still uses. */
    if (backend->ops.release && backend->fork_generation == hc_fork_generation())
        backend->ops.release(backend->self);
    free(backend->name);
    free(backend);
}

static void append_part(hc_buffer *parts, const char *text)
{
    text = text ? text : "";
    hc_buffer_append(parts, text, strlen(text) + 1);
}

/* What in a spec cannot change once the sandbox exists. */
static hc_buffer shape_of(const hc_spec *spec)
{
    hc_buffer shape = {0};
    append_part(&shape, spec->image);
    append_part(&shape, spec->work_dir);
    append_part(&shape, hc_egress_name(spec->egress));
    for (size_t i = 0; i < spec->host_count; i++)
        append_part(&shape, spec->hosts[i]);
    return shape;
}

typedef struct acquisition {
    const hc_backend *backend;
    const hc_key *key;
    const hc_spec *spec;
} acquisition;

static hc_status open_at_provider(void *user, hc_bound bound, hc_sandbox **sandbox,
                                  hc_error **error)
{
    const acquisition *wanted = user;
    const hc_backend *backend = wanted->backend;
    hc_error *cause = NULL;
    hc_status status =
        backend->ops.acquire(backend->self, wanted->key, wanted->spec, bound, sandbox, &cause);
    if (status == HC_OK && *sandbox) {
        hc_error_free(cause);
        return HC_OK;
    }
    if (cause)
        return hc_error_pass(error, cause);
    return hc_fail(error, status == HC_OK ? HC_ERR_BACKEND : status,
                   "the %s backend gave no sandbox, and no reason", backend->name);
}

/* A sandbox that died while idle says so only when it is asked something. */
static bool is_still_there(void *user, hc_sandbox *sandbox, hc_bound bound)
{
    (void)user;
    hc_file_info ignored;
    if (!hc_sandbox_is_known_gone(sandbox))
        (void)hc_sandbox_stat_raw(sandbox, hc_sandbox_work_root(sandbox), bound, &ignored, NULL);
    return !hc_sandbox_is_known_gone(sandbox);
}

hc_status hc_backend_acquire(hc_backend *backend, const hc_key *key, const hc_spec *spec,
                             hc_bound bound, hc_sandbox **sandbox, hc_error **error)
{
    hc_buffer shape = shape_of(spec);
    hc_keeper_request request = {.key = *key,
                                 .kind = spec->kind,
                                 .shape = &shape,
                                 .open = open_at_provider,
                                 .is_healthy = is_still_there,
                                 .user = &(acquisition){backend, key, spec}};
    hc_status status = shape.failed
                           ? hc_fail_memory(error)
                           : hc_keeper_acquire(backend->keeper, &request, bound, sandbox, error);
    hc_buffer_free(&shape);
    return status;
}

typedef struct disposal {
    const hc_backend *backend;
    const hc_key *key;
    hc_bound bound;
    size_t count;
} disposal;

static void dispose_at_provider(void *user)
{
    disposal *job = user;
    const hc_backend *backend = job->backend;
    const hc_key *key = job->key;
    hc_error *cause = NULL;
    hc_status status =
        key->agent_dir ? backend->ops.dispose(backend->self, key, job->bound, &job->count, &cause)
                       : backend->ops.dispose_scope(backend->self, key->scope, key->thread,
                                                    job->bound, &job->count, &cause);
    if (status != HC_OK)
        hc_log(HC_LOG_WARNING, "the %s backend may have left sandboxes of scope %s, thread %s: %s",
               backend->name, key->scope, key->thread,
               cause ? hc_error_message(cause) : hc_status_name(status));
    hc_error_free(cause);
}

size_t hc_backend_dispose(hc_backend *backend, const hc_key *key, hc_bound bound)
{
    if (!backend->ops.dispose)
        return hc_keeper_dispose(backend->keeper, key, NULL, NULL);
    /* The provider's count is the one to give: it includes the sandboxes of other processes. */
    disposal job = {backend, key, bound, 0};
    hc_keeper_dispose(backend->keeper, key, dispose_at_provider, &job);
    return job.count;
}
