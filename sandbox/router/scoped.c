/* Running a host's function, and cleaning up after it however it ends. */
#include <stdlib.h>

#include "base/token.h"
#include "sandbox/files/confine.h"
#include "sandbox/router/router.h"

/* Apart from the call's own bound, which may be why the call ended. */
enum { RECLAIM_SECONDS = 30 };
enum { CALL_TOKEN_SIZE = 33 };

/* Enforces the rule, which a host's function may break, that an error is set exactly when the
 * status is not HC_OK. */
static hc_status settle(hc_status status, const char *what, hc_error **error)
{
    if (status != HC_OK)
        return hc_fail(error, status, "%s failed: %s", what, hc_status_name(status));
    hc_error_clear(error);
    return HC_OK;
}

static hc_status read_caller(const hc_router *router, hc_key *key, hc_error **error)
{
    hc_status status = hc_router_check(router, error);
    if (status != HC_OK)
        return status;
    if (!router->caller)
        return hc_fail(error, HC_ERR_INVALID,
                       "the router has no caller; call hc_router_set_caller");
    return settle(router->caller(router->caller_user, key, error), "reading the caller", error);
}

/* The sandbox stays warm for later calls, which must not find this call's files. If they cannot be
 * removed the sandbox goes, unless the host has asked to deal with that itself. */
static void reclaim(const hc_router *router, const hc_key *key, hc_sandbox *sandbox,
                    const char *path)
{
    const hc_sandbox_ops *ops = hc_sandbox_backend_ops(sandbox);
    if (!ops->exec && !ops->stat && !ops->write)
        return; /* a bare runtime has no files */
    hc_error *cause = NULL;
    if (hc_confined_remove(sandbox, ".", path, true, hc_within(RECLAIM_SECONDS, NULL), &cause) ==
        HC_OK)
        return;
    if (router->on_reclaim_failure) {
        router->on_reclaim_failure(key, path, cause, router->reclaim_user);
    } else {
        bool disposed = hc_sandbox_dispose(sandbox);
        hc_log(HC_LOG_WARNING, "%s was not reclaimed%s: %s", path,
               disposed ? ", so its sandbox was disposed of" : "", hc_error_message(cause));
    }
    hc_error_free(cause);
}

hc_status hc_router_call(hc_router *router, const hc_spec *spec, hc_bound bound,
                         hc_guest_call_fn body, void *user, hc_error **error)
{
    if (!body)
        return hc_fail(error, HC_ERR_INVALID, "a call needs a body");
    char name[CALL_TOKEN_SIZE];
    hc_token_make(name, sizeof name);
    hc_key key = {0};
    hc_sandbox *sandbox = NULL;
    hc_status status = read_caller(router, &key, error);
    if (status == HC_OK)
        status = hc_router_acquire(router, &key, spec, bound, &sandbox, error);
    if (status != HC_OK)
        return status;
    const char *root = hc_sandbox_work_root(sandbox);
    char *path = hc_format("%s/call-%s", root[1] ? root : "", name);
    if (path) {
        status = settle(body(sandbox, path, user, error), "the call", error);
        reclaim(router, &key, sandbox, path);
    } else {
        status = hc_fail_memory(error);
    }
    free(path);
    hc_sandbox_free(sandbox);
    return status;
}

hc_status hc_router_with_scope(hc_router *router, const char *scope, const char *thread,
                               hc_scope_fn body, void *user, size_t *disposed, hc_error **error)
{
    size_t ignored;
    disposed = disposed ? disposed : &ignored;
    *disposed = 0;
    if (!body)
        return hc_fail(error, HC_ERR_INVALID, "a scope needs a body");
    hc_status status = hc_check_scope(scope, thread, error);
    if (status != HC_OK)
        return status;
    status = settle(body(user, error), "the scope's body", error);
    *disposed = hc_router_purge(router, scope, thread);
    return status;
}
