#include "mcp/server/template.h"

#include "mcp/server/tenant.h"
#include "session/session.h"

enum { FORK_SECONDS = 60 };

void hc_server_close_session(hc_session **session)
{
    hc_error *cause = NULL;
    hc_status status = hc_session_close(*session, &cause);
    if (status != HC_OK && status != HC_ERR_SANDBOX_GONE)
        hc_log(HC_LOG_WARNING, "a session may be left in the sandbox: %s", hc_error_message(cause));
    hc_error_free(cause);
    *session = NULL;
}

bool hc_template_is_ready(const hc_template *self)
{
    return self->fork && !hc_session_has_expired(self->fork) &&
           !hc_session_has_expired(self->session);
}

hc_status hc_template_fork(hc_template *self, hc_cancel *cancel, hc_error **error)
{
    assert(self->session && !self->fork);
    return hc_session_fork(self->session, hc_within(FORK_SECONDS, cancel), &self->fork, error);
}

hc_status hc_template_open(hc_template *self, hc_tenant *tenant, hc_sandbox *sandbox,
                           hc_cancel *cancel, hc_error **error)
{
    assert(!self->session && !self->fork);
    hc_server *server = tenant->server;
    const hc_run_options *options = &tenant->template_options;
    hc_registry *registry = NULL;
    hc_status status = hc_server_tools_to_run(server, options->setup, cancel, &registry, error);
    if (status == HC_OK)
        status = hc_session_open(sandbox, registry, options->setup, options->setup_size, options,
                                 cancel, &self->session, error);
    hc_registry_free(registry);
    return status;
}

void hc_template_close(hc_template *self)
{
    hc_server_close_session(&self->fork);
    hc_server_close_session(&self->session);
}
