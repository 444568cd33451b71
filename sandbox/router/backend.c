/* The life of a backend. */
#include "sandbox/router/backend.h"

#include <stdlib.h>
#include <string.h>

#include "sandbox/declarations.h"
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
                       "the %s backend declares isolation %d, which is no rung from none to vm",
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
    hc_backend *made = name ? malloc(sizeof *made) : NULL;
    if (!made) {
        free(name);
        if (table.release)
            table.release(self);
        return status == HC_OK ? hc_fail_memory(error) : status;
    }
    table.name = name;
    if (!table.capabilities)
        table.capabilities = HC_DEFAULT_CAPABILITIES;
    *made =
        (hc_backend){.ops = table, .name = name, .self = self, .lock = PTHREAD_MUTEX_INITIALIZER};
    *backend = made;
    return HC_OK;
}

void hc_backend_free(hc_backend *backend)
{
    if (!backend)
        return;
    hc_backend_forget_all(backend);
    if (backend->ops.release)
        backend->ops.release(backend->self);
    pthread_mutex_destroy(&backend->lock);
    free(backend->name);
    free(backend);
}
