#include "mcp/server/tenant.h"

enum { ALL_EXECUTIONS = 16, LEAST_EXECUTIONS = 4, WORKSPACES_PER_EXECUTION = 2 };

size_t hc_share_of(size_t whole, size_t tenant_count, size_t least)
{
    return whole / tenant_count > least ? whole / tenant_count : least;
}

hc_run_options hc_tenant_options(const hc_tenant *tenant, hc_language language)
{
    hc_run_options options = hc_server_options(tenant->server, language);
    options.tenant = tenant->name;
    return options;
}

void hc_tenant_init(hc_tenant *tenant, hc_server *server, const char *name, size_t tenant_count)
{
    size_t executions = hc_share_of(ALL_EXECUTIONS, tenant_count, LEAST_EXECUTIONS);
    *tenant = (hc_tenant){.server = server, .name = name, .max_executions = executions};
    tenant->session_options = hc_tenant_options(tenant, server->host.options->language);
    tenant->template_options = hc_tenant_options(tenant, HC_PYTHON);
    hc_workspaces_init(&tenant->workspaces, server, tenant, WORKSPACES_PER_EXECUTION * executions);
}

void hc_tenant_close(hc_tenant *tenant)
{
    hc_workspaces_destroy(&tenant->workspaces);
}

hc_status hc_tenant_begin_execution(hc_tenant *tenant, hc_cancel *cancel, hc_error **error)
{
    hc_server_lock(tenant->server);
    while (tenant->execution_count == tenant->max_executions &&
           hc_server_wait(tenant->server, (hc_bound){INT64_MAX, cancel}))
        continue;
    bool cancelled = hc_cancel_requested(cancel);
    tenant->execution_count += !cancelled;
    assert(tenant->execution_count <= tenant->max_executions);
    hc_server_unlock(tenant->server);
    return cancelled ? hc_fail(error, HC_ERR_CANCELLED, "cancelled before it started") : HC_OK;
}

void hc_tenant_end_execution(hc_tenant *tenant)
{
    hc_server_lock(tenant->server);
    assert(tenant->execution_count > 0);
    tenant->execution_count--;
    hc_server_unlock(tenant->server);
}
