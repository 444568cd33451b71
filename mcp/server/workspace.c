#include "mcp/server/workspace.h"

#include <stdlib.h>

#include "base/token.h"
#include "launcher/script.h"
#include "mcp/jsonrpc.h"
#include "session/session.h"

extern const char hc_embedded_workspace_sh[];

enum { STEP_SECONDS = 60, EXIT_FULL = 28 /* of workspace.sh */ };

static void remove_workspace(hc_workspace *workspace)
{
    if (!workspace)
        return;
    assert(workspace->users == 0);
    hc_pool_discard(workspace->pooled);
    free(workspace);
}

hc_status hc_workspace_make_room(hc_workspace *workspace, hc_cancel *cancel, bool *was_full,
                                 hc_error **error)
{
    hc_buffer script = {0};
    hc_exec_result result = {0};
    hc_script_assign(&script, "work_root", hc_sandbox_work_root(workspace->pooled->sandbox));
    hc_script_assign(&script, "keeps_reserve", workspace->pooled->is_private ? "yes" : "");
    hc_buffer_puts(&script, hc_embedded_workspace_sh);
    hc_status status =
        script.failed
            ? hc_fail_memory(error)
            : hc_sandbox_run(workspace->pooled->sandbox, script.data, NULL, 0, HC_MAX_SCRIPT_BYTES,
                             hc_within(STEP_SECONDS, cancel), &result, error);
    *was_full = status == HC_OK && result.exit_code == EXIT_FULL;
    hc_exec_result_clear(&result);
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
    if (count <= set->most || !idle)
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
    made->working_language = HC_NO_LANGUAGE;
    hc_status status = hc_pool_take(set->tenant, false, cancel, &made->pooled, error);
    if (status == HC_OK)
        status = hc_pooled_open_workspace(made->pooled, cancel, error);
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
    hc_pool_warm(set->tenant);
    *workspace = made;
    return HC_OK;
}

static bool has_expired(const hc_workspace *workspace)
{
    return !workspace->pooled || hc_session_has_expired(workspace->pooled->workspace);
}

static hc_pooled *take_expired(hc_workspaces *set)
{
    hc_pooled *pooled = NULL;
    hc_server_lock(set->server);
    for (hc_workspace *at = LIST_FIRST(&set->list); at && !pooled; at = LIST_NEXT(at, in_set)) {
        if (at->users == 0 && has_expired(at)) {
            pooled = at->pooled;
            at->pooled = NULL;
        }
    }
    hc_server_unlock(set->server);
    return pooled;
}

void hc_workspaces_expire(hc_workspaces *set)
{
    for (hc_pooled *pooled; (pooled = take_expired(set));)
        hc_pool_discard(pooled);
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
                       "Only the %zu most recently used are kept, and none outlasts the server",
                       set->most);
    if (has_expired(found)) {
        hc_workspace_leave(set, found);
        return hc_fail(error, HC_ERR_NOT_FOUND,
                       "the workspace was idle for too long and has been ended, with its variables "
                       "and files; pass \"new\" for an empty one");
    }
    *workspace = found;
    return HC_OK;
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

void hc_workspaces_init(hc_workspaces *set, hc_server *server, hc_tenant *tenant, size_t most)
{
    *set = (hc_workspaces){.server = server, .tenant = tenant, .most = most};
    LIST_INIT(&set->list);
}

void hc_workspaces_destroy(hc_workspaces *set)
{
    for (hc_workspace *next, *at = LIST_FIRST(&set->list); at; at = next) {
        next = LIST_NEXT(at, in_set);
        remove_workspace(at);
    }
}
