/* Working directories that outlast an execution, so that a model can work on files in steps. Each
 * has a sandbox of its own, and is named like a run, so hc_gc finds those of a server that was
 * killed. */
#ifndef HC_MCP_SERVER_WORKSPACE_H
#define HC_MCP_SERVER_WORKSPACE_H

#include <hostcall/kind.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "mcp/server/pool.h"

typedef struct hc_workspace {
    char handle[HC_HANDLE_SIZE];
    hc_lease *lease; /* its sandbox is never replaced, as the files would be gone */
    hc_layout *layout;
    atomic_bool is_full; /* when it was last entered */

    /* Under the server's lock. */
    size_t users; /* executions that have entered it; only at zero may it be evicted */
    LIST_ENTRY(hc_workspace) in_set;
} hc_workspace;

/* A handle is good only in the set that made it. */
typedef struct hc_workspaces {
    hc_server *server;
    LIST_HEAD(, hc_workspace) list; /* under the server's lock; the most recently used first */
} hc_workspaces;

void hc_workspaces_init(hc_workspaces *set, hc_server *server);
/* Removes each, with its sandbox. None may be in use. */
void hc_workspaces_destroy(hc_workspaces *set);

/* `handle` is a string: "new", or a workspace's. A new one may evict the longest unused. */
hc_status hc_workspace_enter(hc_workspaces *set, const hc_value *handle, hc_cancel *cancel,
                             hc_workspace **workspace, hc_error **error);
/* Accepts a NULL workspace. */
void hc_workspace_leave(hc_workspaces *set, hc_workspace *workspace);

#endif
