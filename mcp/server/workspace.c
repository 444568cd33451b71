#include "mcp/server/workspace.h"

#include <stdlib.h>

#include "base/token.h"
#include "launcher/script.h"
#include "mcp/server/messages.h"

extern const char hc_embedded_workspace_sh[];

enum { MAX_WORKSPACES = 32, STEP_SECONDS = 60 };

static void remove_workspace(hc_workspace *workspace)
{
    if (!workspace)
        return;
    hc_error *cause = NULL;
    hc_status status = workspace->layout ? hc_reclaim_run(workspace->sandbox, workspace->layout,
                                                          hc_within(STEP_SECONDS, NULL), &cause)
                                         : HC_OK;
    if (status != HC_OK && status != HC_ERR_SANDBOX_GONE)
        hc_log(HC_LOG_WARNING, "a workspace may be left in the sandbox: %s",
               hc_error_message(cause));
    hc_error_free(cause);
    hc_layout_free(workspace->layout);
    hc_sandbox_free(workspace->sandbox);
    free(workspace);
}

static hc_status prepare(const hc_workspace *workspace, hc_cancel *cancel, hc_error **error)
{
    hc_buffer script = {0};
    hc_exec_result *result = NULL;
    hc_script_assign(&script, "workspace", hc_layout_run_dir(workspace->layout));
    hc_buffer_puts(&script, hc_embedded_workspace_sh);
    hc_status status = script.failed
                           ? hc_fail_memory(error)
                           : hc_sandbox_exec(workspace->sandbox, script.data,
                                             hc_within(STEP_SECONDS, cancel), &result, error);
    if (status == HC_OK && hc_exec_result_exit_code(result) != 0)
        status = hc_fail(error, HC_ERR_GUEST, "its directory cannot be made or entered");
    hc_exec_result_free(result);
    hc_buffer_free(&script);
    return hc_error_context(error, status,
                            "the workspace cannot be used; pass \"new\" for an empty one");
}

/* Under the lock. Fewer executions run at once than there may be workspaces, so one is idle. */
static hc_workspace *displace_one(hc_server *server)
{
    size_t count = 0;
    hc_workspace *idle = NULL;
    for (hc_workspace *at = LIST_FIRST(&server->workspaces); at; at = LIST_NEXT(at, in_server)) {
        count++;
        idle = at->users ? idle : at;
    }
    if (count <= MAX_WORKSPACES || !idle)
        return NULL;
    LIST_REMOVE(idle, in_server);
    return idle;
}

static hc_status create(hc_job *job, hc_workspace **workspace, hc_error **error)
{
    hc_workspace *made = calloc(1, sizeof *made);
    if (!made)
        return hc_fail_memory(error);
    hc_status status = hc_supplies_take_sandbox(job, &made->sandbox, error);
    if (status == HC_OK)
        status = hc_guest_run_layout(hc_sandbox_work_root(made->sandbox), HC_SH, NULL,
                                     &made->layout, error);
    if (status == HC_OK)
        status = prepare(made, job->cancel, error);
    if (status != HC_OK) {
        remove_workspace(made);
        return status;
    }
    hc_token_make(made->handle, sizeof made->handle);
    made->users = 1;
    hc_server_lock(job->server);
    LIST_INSERT_HEAD(&job->server->workspaces, made, in_server);
    hc_workspace *displaced = displace_one(job->server);
    hc_server_unlock(job->server);
    remove_workspace(displaced);
    *workspace = made;
    return HC_OK;
}

static hc_workspace *claim(hc_server *server, const hc_value *handle)
{
    hc_server_lock(server);
    hc_workspace *found = LIST_FIRST(&server->workspaces);
    while (found && !hc_rpc_is_text(handle, found->handle))
        found = LIST_NEXT(found, in_server);
    if (found) {
        found->users++;
        LIST_REMOVE(found, in_server);
        LIST_INSERT_HEAD(&server->workspaces, found, in_server);
    }
    hc_server_unlock(server);
    return found;
}

hc_status hc_workspace_enter(hc_job *job, const hc_value *handle, hc_workspace **workspace,
                             hc_error **error)
{
    if (hc_rpc_is_text(handle, "new"))
        return create(job, workspace, error);
    hc_workspace *found = claim(job->server, handle);
    if (!found)
        return hc_fail(error, HC_ERR_NOT_FOUND,
                       "unknown workspace; pass a handle that this server returned, or \"new\". "
                       "Only the %d most recently used are kept, and none outlasts the server",
                       MAX_WORKSPACES);
    hc_status status = prepare(found, job->cancel, error);
    if (status == HC_OK)
        *workspace = found;
    else
        hc_workspace_leave(job->server, found);
    return status;
}

void hc_workspace_leave(hc_server *server, hc_workspace *workspace)
{
    if (!workspace)
        return;
    hc_server_lock(server);
    workspace->users--;
    hc_server_unlock(server);
}

void hc_workspaces_remove_all(hc_server *server)
{
    for (hc_workspace *next, *at = LIST_FIRST(&server->workspaces); at; at = next) {
        next = LIST_NEXT(at, in_server);
        remove_workspace(at);
    }
    LIST_INIT(&server->workspaces);
}
