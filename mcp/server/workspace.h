/* A workspace is a session that a model names by a handle, so that it can work in steps. Each has a
 * sandbox of its own. */
#ifndef HC_MCP_SERVER_WORKSPACE_H
#define HC_MCP_SERVER_WORKSPACE_H

#include <stdatomic.h>
#include <sys/queue.h>

#include "mcp/server/pool.h"

enum { HC_NO_LANGUAGE = -1 };

typedef struct hc_workspace {
    char handle[HC_HANDLE_SIZE];
    /* Its sandbox is never replaced, as the files would be gone. NULL once it has expired: the rest
     * stays, so that its handle gets the reason. */
    hc_pooled *pooled;
    atomic_int
        working_language; /* of its last program, if that left an interpreter and went well */

    /* Under the server's lock. */
    size_t users; /* executions that have entered it; only at zero may it be ended */
    LIST_ENTRY(hc_workspace) in_set;
} hc_workspace;

/* A handle is good only in the set that made it. */
typedef struct hc_workspaces {
    hc_server *server;
    hc_tenant *tenant;
    size_t most;
    LIST_HEAD(, hc_workspace) list; /* under the server's lock; the most recently used first */
} hc_workspaces;

void hc_workspaces_init(hc_workspaces *set, hc_server *server, hc_tenant *tenant, size_t most);
/* Removes each, with its sandbox. None may be in use. */
void hc_workspaces_destroy(hc_workspaces *set);
/* Closes the sandboxes of those that have been idle too long. It does not wait for that. */
void hc_workspaces_expire(hc_workspaces *set);

/* `handle` is a string: "new", or a workspace's. A new one may evict the longest unused. */
hc_status hc_workspace_enter(hc_workspaces *set, const hc_value *handle, hc_cancel *cancel,
                             hc_workspace **workspace, hc_error **error);
/* Checks that its sandbox works. If its disk is full, gives up the reserve so that a program can
 * still start. */
hc_status hc_workspace_make_room(hc_workspace *workspace, hc_cancel *cancel, bool *was_full,
                                 hc_error **error);
/* Accepts a NULL workspace. */
void hc_workspace_leave(hc_workspaces *set, hc_workspace *workspace);

#endif
