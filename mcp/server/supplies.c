/* The tools and the warm sandbox, which get ready while the client is already served. */
#include "base/bound.h"
#include "mcp/server/server.h"
#include "sandbox/sandbox.h"

enum { PROBE_SECONDS = 60 };

static void explain(hc_server *server, hc_status status, const char *what, hc_error **error)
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
    hc_status status = server->load_tools(server->stopping, server->user, &registry, &cause);
    if (status == HC_OK && !registry)
        status = hc_fail_memory(&cause);
    if (status == HC_OK)
        hc_registry_aggregate(registry);
    else
        explain(server, status,
                "the host's tools did not load; the user must mend this and restart hostcall",
                &cause);
    hc_server_lock(server);
    server->registry = registry;
    server->tools_error = cause;
    server->tools_settled = true;
    hc_server_unlock(server);
    hc_server_thread_done(server);
}

/* Opens a sandbox if there is none, or only that of `*generation`, which is known to be broken. */
static hc_status share_sandbox(hc_server *server, uint64_t *generation, hc_sandbox **sandbox,
                               hc_error **error)
{
    hc_status status = HC_OK;
    pthread_mutex_lock(&server->sandbox_lock);
    if (!server->sandbox || server->sandbox_generation == *generation) {
        hc_sandbox_free(server->sandbox);
        server->sandbox = NULL;
        server->sandbox_generation++;
        status = server->open_sandbox(server->stopping, server->user, &server->sandbox, error);
        if (status != HC_OK)
            explain(server, status, "the sandbox did not open", error);
    }
    *generation = server->sandbox_generation;
    *sandbox = status == HC_OK ? hc_sandbox_meter(server->sandbox) : NULL;
    pthread_mutex_unlock(&server->sandbox_lock);
    return status == HC_OK && !*sandbox ? hc_fail_memory(error) : status;
}

static void warm_sandbox(void *argument)
{
    uint64_t generation = 0;
    hc_sandbox *sandbox = NULL;
    hc_error *cause = NULL;
    share_sandbox(argument, &generation, &sandbox, &cause);
    hc_sandbox_free(sandbox);
    hc_error_free(cause);
    hc_server_thread_done(argument);
}

hc_status hc_supplies_start(hc_server *server, hc_error **error)
{
    hc_status status = hc_server_spawn(server, load_tools, server, error);
    return status == HC_OK ? hc_server_spawn(server, warm_sandbox, server, error) : status;
}

hc_status hc_supplies_await_tools(hc_job *job, int64_t deadline_ms, hc_error **error)
{
    hc_server *server = job->server;
    hc_server_lock(server);
    while (!server->tools_settled && hc_job_wait(job, deadline_ms))
        continue;
    bool settled = server->tools_settled;
    hc_server_unlock(server);
    if (!settled)
        return hc_fail(error, HC_ERR_TIMEOUT, "the host's tools are still loading");
    const hc_error *cause = server->tools_error;
    return cause ? hc_fail(error, hc_error_status(cause), "%s", hc_error_message(cause)) : HC_OK;
}

static bool is_broken(hc_sandbox *sandbox, hc_cancel *cancel)
{
    hc_exec_result *result = NULL;
    hc_status status =
        hc_sandbox_exec(sandbox, ":", hc_within(PROBE_SECONDS, cancel), &result, NULL);
    bool broken = status == HC_OK ? result->exit_code != 0 : status != HC_ERR_CANCELLED;
    hc_exec_result_free(result);
    return broken;
}

hc_status hc_supplies_take_sandbox(hc_job *job, hc_sandbox **sandbox, hc_error **error)
{
    uint64_t generation = 0;
    hc_status status = share_sandbox(job->server, &generation, sandbox, error);
    if (status != HC_OK || !is_broken(*sandbox, job->cancel))
        return status;
    hc_log(HC_LOG_NOTICE, "the sandbox no longer works, and is replaced");
    hc_sandbox_free(*sandbox);
    return share_sandbox(job->server, &generation, sandbox, error);
}
