#include "mcp/server/workspace.h"

#include <stdlib.h>

#include "base/token.h"
#include "launcher/script.h"
#include "mcp/jsonrpc.h"

extern const char hc_embedded_workspace_sh[];

enum { MAX_WORKSPACES = 32, STEP_SECONDS = 60, EXIT_FULL = 28 /* of workspace.sh */ };

static void remove_files(const hc_workspace *workspace)
{
    hc_error *cause = NULL;
    hc_status status = hc_reclaim_run(workspace->lease->sandbox, workspace->layout,
                                      hc_within(STEP_SECONDS, NULL), &cause);
    if (status != HC_OK && status != HC_ERR_SANDBOX_GONE)
        hc_log(HC_LOG_WARNING, "a workspace may be left in the sandbox: %s",
               hc_error_message(cause));
    hc_error_free(cause);
}

static void remove_workspace(hc_workspace *workspace)
{
    if (!workspace)
        return;
    assert(workspace->users == 0);
    /* A private sandbox takes its files with it. */
    if (workspace->layout && !workspace->lease->is_private)
        remove_files(workspace);
    hc_layout_free(workspace->layout);
    hc_pool_discard(workspace->lease);
    free(workspace);
}

static hc_status prepare(hc_workspace *workspace, hc_cancel *cancel, hc_error **error)
{
    hc_buffer script = {0};
    hc_exec_result *result = NULL;
    hc_script_assign(&script, "workspace", hc_layout_run_dir(workspace->layout));
    hc_script_assign(&script, "keeps_reserve", workspace->lease->is_private ? "yes" : "");
    hc_buffer_puts(&script, hc_embedded_workspace_sh);
    hc_status status = script.failed
                           ? hc_fail_memory(error)
                           : hc_sandbox_exec(workspace->lease->sandbox, script.data,
                                             hc_within(STEP_SECONDS, cancel), &result, error);
    workspace->is_full = status == HC_OK && hc_exec_result_exit_code(result) == EXIT_FULL;
    if (status == HC_OK && hc_exec_result_exit_code(result) != 0 && !workspace->is_full)
        status = hc_fail(error, HC_ERR_GUEST, "its directory cannot be made or entered");
    hc_exec_result_free(result);
    hc_buffer_free(&script);
    return hc_error_context(error, status,
                            "the workspace cannot be used; pass \"new\" for an empty one");
}

/* Fewer executions run at once than there may be workspaces, so one is idle. */
static hc_workspace *evict_one(hc_workspaces *set)
{
    HC_ASSERT_LOCKED(&set->server->lock);
    size_t count = 0;
    hc_workspace *idle = NULL;
    for (hc_workspace *at = LIST_FIRST(&set->list); at; at = LIST_NEXT(at, in_set)) {
        count++;
        idle = at->users ? idle : at;
    }
    if (count <= MAX_WORKSPACES || !idle)
        return NULL;
    LIST_REMOVE(idle, in_set);
    return idle;
}

static hc_status create(hc_workspaces *set, hc_cancel *cancel, hc_workspace **workspace,
                        hc_error **error)
{
    hc_workspace *made = calloc(1, sizeof *made);
    if (!made)
        return hc_fail_memory(error);
    hc_status status = hc_pool_take(set->server, cancel, &made->lease, error);
    if (status == HC_OK)
        status = hc_guest_run_layout(hc_sandbox_work_root(made->lease->sandbox), HC_SH, NULL,
                                     &made->layout, error);
    if (status == HC_OK)
        status = prepare(made, cancel, error);
    if (status != HC_OK) {
        remove_workspace(made);
        return status;
    }
    hc_token_make(made->handle, sizeof made->handle);
    made->users = 1;
    hc_server_lock(set->server);
    LIST_INSERT_HEAD(&set->list, made, in_set);
    hc_workspace *evicted = evict_one(set);
    hc_server_unlock(set->server);
    remove_workspace(evicted);
    hc_pool_warm(set->server);
    *workspace = made;
    return HC_OK;
}

static hc_workspace *claim(hc_workspaces *set, const hc_value *handle)
{
    hc_server_lock(set->server);
    hc_workspace *found = LIST_FIRST(&set->list);
    while (found && !hc_rpc_is_text(handle, found->handle))
        found = LIST_NEXT(found, in_set);
    if (found) {
        found->users++;
        LIST_REMOVE(found, in_set);
        LIST_INSERT_HEAD(&set->list, found, in_set);
    }
    hc_server_unlock(set->server);
    return found;
}

hc_status hc_workspace_enter(hc_workspaces *set, const hc_value *handle, hc_cancel *cancel,
                             hc_workspace **workspace, hc_error **error)
{
    if (hc_rpc_is_text(handle, "new"))
        return create(set, cancel, workspace, error);
    hc_workspace *found = claim(set, handle);
    if (!found)
        return hc_fail(error, HC_ERR_NOT_FOUND,
                       "unknown workspace; pass a handle that this server returned, or \"new\". "
                       "Only the %d most recently used are kept, and none outlasts the server",
                       MAX_WORKSPACES);
    hc_status status = prepare(found, cancel, error);
    if (status == HC_OK)
        *workspace = found;
    else
        hc_workspace_leave(set, found);
    return status;
}

void hc_workspace_leave(hc_workspaces *set, hc_workspace *workspace)
{
    if (!workspace)
        return;
    hc_server_lock(set->server);
    assert(workspace->users > 0);
    workspace->users--;
    hc_server_unlock(set->server);
}

void hc_workspaces_init(hc_workspaces *set, hc_server *server)
{
    set->server = server;
    LIST_INIT(&set->list);
}

void hc_workspaces_destroy(hc_workspaces *set)
{
    for (hc_workspace *next, *at = LIST_FIRST(&set->list); at; at = next) {
        next = LIST_NEXT(at, in_set);
        remove_workspace(at);
    }
}
