/* Working directories that outlast an execution. Each is named like a run, so hc_gc finds it. */
#ifndef HC_MCP_SERVER_WORKSPACE_H
#define HC_MCP_SERVER_WORKSPACE_H

#include <hostcall/kind.h>

#include "mcp/server/server.h"

struct hc_workspace {
    char handle[HC_HANDLE_SIZE];
    hc_sandbox *sandbox;
    hc_layout *layout;
    size_t users; /* under the lock */
    LIST_ENTRY(hc_workspace) in_server;
};

/* `handle` is a string: "new", or a workspace's. A new one may displace the longest unused. */
hc_status hc_workspace_enter(hc_job *job, const hc_value *handle, hc_workspace **workspace,
                             hc_error **error);
/* Accepts NULL. */
void hc_workspace_leave(hc_server *server, hc_workspace *workspace);
void hc_workspaces_remove_all(hc_server *server);

#endif
