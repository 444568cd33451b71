/* A tenant is a person or team whose programs trust each other. It has its own sandboxes,
 * workspaces and share of the limits, so that it can neither reach nor hold up another. Its clients
 * share these. A server on stdio has one tenant, without a name. */
#ifndef HC_MCP_SERVER_TENANT_H
#define HC_MCP_SERVER_TENANT_H

#include "mcp/server/workspace.h"

struct hc_tenant {
    hc_server *server;
    const char *name; /* for the journal; may be NULL */
    size_t max_executions;
    /* These borrow from the host's. */
    hc_run_options session_options;
    hc_run_options template_options;
    hc_workspaces workspaces;

    /* Under the server's lock. */
    size_t execution_count;
    size_t job_count;
};

/* A tenant's part of a limit: `whole` divided equally, but no less than `least`. */
size_t hc_share_of(size_t whole, size_t tenant_count, size_t least);

/* `tenant` and `name` must outlast the server, whose sandboxes borrow them until they close. */
void hc_tenant_init(hc_tenant *tenant, hc_server *server, const char *name, size_t tenant_count);
/* Removes its workspaces. Its clients have been freed. Accepts one that is all zeros. */
void hc_tenant_close(hc_tenant *tenant);

/* As hc_server_options, for a run that the journal ascribes to the tenant. */
hc_run_options hc_tenant_options(const hc_tenant *tenant, hc_language language);

/* Waits until fewer than its share of executions run. Success must be paired with the other. */
hc_status hc_tenant_begin_execution(hc_tenant *tenant, hc_cancel *cancel, hc_error **error);
void hc_tenant_end_execution(hc_tenant *tenant);

#endif
