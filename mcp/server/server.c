#include "mcp/server/server.h"

#include <stdlib.h>
#include <time.h>

#include "base/bound.h"
#include "base/workers.h"
#include "mcp/server/schemas.h"
#include "shim/language.h"

/* How long a server's start or new list is waited for. Some clients give a listing only 10 s. */
enum { RUN_PATIENCE_MS = 2000, SHOW_PATIENCE_MS = 8000 };

/* ---- The lock and the workers ---- */

void hc_server_lock(hc_server *server)
{
    pthread_mutex_lock(&server->lock);
}

void hc_server_unlock(hc_server *server)
{
    HC_ASSERT_LOCKED(&server->lock);
    pthread_cond_broadcast(&server->changed);
    pthread_mutex_unlock(&server->lock);
}

bool hc_server_wait(hc_server *server, hc_bound bound)
{
    HC_ASSERT_LOCKED(&server->lock);
    if (hc_bound_check(bound, NULL) != HC_OK)
        return false;
    if (bound.deadline_ms == INT64_MAX) {
        pthread_cond_wait(&server->changed, &server->lock);
    } else {
        struct timespec deadline = {bound.deadline_ms / 1000, bound.deadline_ms % 1000 * 1000000};
        pthread_cond_timedwait(&server->changed, &server->lock, &deadline);
    }
    return true;
}

hc_status hc_server_spawn(hc_server *server, void (*body)(void *), void *argument, hc_error **error)
{
    HC_ASSERT_LOCKED(&server->lock);
    hc_status status = hc_workers_run(body, argument, error);
    server->worker_count += status == HC_OK;
    return status;
}

void hc_server_worker_done(hc_server *server)
{
    hc_server_lock(server);
    assert(server->worker_count > 0);
    server->worker_count--;
    hc_server_unlock(server);
}

/* ---- The tools ---- */

void hc_server_explain(hc_server *server, hc_status status, const char *what, hc_error **error)
{
    hc_fail(error, status, "%s", hc_status_name(status));
    hc_error_context(error, status, "%s", what);
    if (!hc_cancel_requested(server->stopping))
        hc_log(HC_LOG_WARNING, "%s", hc_error_message(*error));
}

static void load_tools(void *argument)
{
    hc_server *server = argument;
    hc_registry *registry = NULL;
    hc_error *cause = NULL;
    hc_status status =
        server->host.load_tools(server->stopping, server->host.user, &registry, &cause);
    if (status == HC_OK && !registry)
        status = hc_fail_memory(&cause);
    hc_roster *roster = NULL;
    if (status == HC_OK)
        status = hc_roster_open(registry, &roster, &cause);
    else
        hc_registry_free(registry);
    if (status != HC_OK)
        hc_server_explain(
            server, status,
            "the host's tools did not load; the user must mend this and restart hostcall", &cause);
    hc_server_lock(server);
    server->roster = roster;
    server->tools_error = cause;
    server->tools_settled = true;
    hc_server_unlock(server);
    hc_server_worker_done(server);
}

hc_status hc_server_await_tools(hc_server *server, hc_bound bound, hc_error **error)
{
    hc_server_lock(server);
    while (!server->tools_settled && hc_server_wait(server, bound))
        continue;
    bool settled = server->tools_settled;
    hc_server_unlock(server);
    if (!settled)
        return hc_fail(error, HC_ERR_TIMEOUT, "the host's tools are still loading");
    const hc_error *cause = server->tools_error;
    return cause ? hc_fail(error, hc_error_status(cause), "%s", hc_error_message(cause)) : HC_OK;
}

hc_status hc_server_tools_to_run(hc_server *server, const char *program, hc_cancel *cancel,
                                 hc_registry **registry, hc_error **error)
{
    hc_status status = hc_server_await_tools(server, (hc_bound){INT64_MAX, cancel}, error);
    if (status != HC_OK)
        return status;
    hc_roster_await(server->roster, RUN_PATIENCE_MS, program, cancel);
    return hc_roster_registry(server->roster, registry, error);
}

hc_status hc_server_tools_to_show(hc_server *server, hc_bound bound, hc_registry **registry,
                                  hc_error **error)
{
    hc_status status = hc_server_await_tools(server, bound, error);
    if (status != HC_OK)
        return status;
    hc_roster_await(server->roster, SHOW_PATIENCE_MS, NULL, bound.cancel);
    return hc_roster_registry(server->roster, registry, error);
}

/* ---- The server's life ---- */

hc_run_options hc_server_options(const hc_server *server, hc_language language)
{
    hc_run_options options = *server->host.options;
    if (!hc_languages_share_interpreter(language, options.language))
        options.interpreter = NULL;
    if (hc_language_base(language) != hc_language_base(options.language)) {
        options.setup = NULL;
        options.setup_size = 0;
    }
    options.language = language;
    options.given.language = true;
    options.on_output = NULL;
    options.outputs = (hc_outputs){0};
    options.sink = NULL;
    options.approver = NULL;
    options.approver_user = NULL;
    options.approver_data = NULL;
    return options;
}

/* NULL means no memory. */
static hc_server *new_server(hc_server_host host)
{
    hc_server *server = malloc(sizeof *server);
    if (!server)
        return NULL;
    *server = (hc_server){.host = host,
                          .schemas = hc_server_schemas_new(),
                          .stopping = hc_cancel_new(),
                          .lock = PTHREAD_MUTEX_INITIALIZER};
    /* The clock of a bound's deadline. */
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&server->changed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    if (server->schemas && server->stopping)
        return server;
    hc_server_free(server);
    return NULL;
}

hc_status hc_server_start(hc_server_host host, hc_server **server, hc_error **error)
{
    hc_status status = hc_run_options_resolve(&host.options, error);
    if (status != HC_OK)
        return status;
    if (!host.load_tools || !host.open_sandbox)
        return hc_fail(error, HC_ERR_INVALID, "a server needs both load_tools and open_sandbox");
    hc_server *made = new_server(host);
    if (!made)
        return hc_fail_exhausted(error);
    hc_server_lock(made);
    status = hc_server_spawn(made, load_tools, made, error);
    hc_server_unlock(made);
    if (status == HC_OK)
        *server = made;
    else
        hc_server_free(made);
    return status;
}

void hc_server_stop(hc_server *server)
{
    hc_cancel_request(server->stopping);
}

void hc_server_free(hc_server *server)
{
    if (!server)
        return;
    hc_server_stop(server);
    hc_server_lock(server);
    while (server->worker_count)
        hc_server_wait(server, (hc_bound){INT64_MAX, NULL});
    hc_server_unlock(server);
    hc_roster_free(server->roster);
    hc_error_free(server->tools_error);
    hc_value_free(server->schemas);
    free(server->packages);
    hc_cancel_free(server->stopping);
    pthread_cond_destroy(&server->changed);
    pthread_mutex_destroy(&server->lock);
    free(server);
}
