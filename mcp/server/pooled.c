#include "mcp/server/pooled.h"

#include <stdlib.h>
#include <string.h>

#include "base/bound.h"
#include "mcp/server/tenant.h"
#include "sandbox/sandbox.h"
#include "sandbox/scratch.h"
#include "session/session.h"

enum {
    /* Openings wait at either of these, so that a slow engine is not flooded. */
    MAX_OPENING = 4,
    MAX_CLOSING = 16,
    PROBE_SECONDS = 60,
    CLEAN_SECONDS = 10
};

/* ---- The sandbox ---- */

static hc_status begin_opening(hc_server *server, hc_bound bound, hc_error **error)
{
    hc_pool *pool = &server->pool;
    hc_server_lock(server);
    while ((pool->opening == MAX_OPENING || pool->closing >= MAX_CLOSING) &&
           hc_server_wait(server, bound))
        continue;
    hc_status status = hc_bound_check(bound, error);
    pool->opening += status == HC_OK;
    hc_server_unlock(server);
    return status;
}

/* The sandbox serves later requests too, so cancelling the one that opens it does not stop this. */
static hc_status open_sandbox(hc_pooled *pooled, hc_cancel *cancel, hc_error **error)
{
    hc_server *server = pooled->server;
    hc_status status = begin_opening(server, (hc_bound){INT64_MAX, cancel}, error);
    if (status != HC_OK)
        return status;
    hc_error *cause = NULL;
    hc_sandbox *sandbox = NULL;
    status = server->host.open_sandbox(server->stopping, server->host.user, &sandbox, &cause);
    hc_server_lock(server);
    server->pool.opening--;
    hc_server_unlock(server);
    if (status != HC_OK) {
        hc_server_explain(server, status, "the sandbox did not open", &cause);
        return hc_error_pass(error, cause);
    }
    if (!sandbox)
        return hc_fail_memory(error);
    pooled->sandbox = sandbox;
    pooled->is_private = hc_scratch_is_private(sandbox);
    return HC_OK;
}

static void close_sandbox(hc_pooled *pooled)
{
    hc_template_close(&pooled->template);
    hc_server_close_session(&pooled->workspace);
    if (pooled->sandbox && hc_sandbox_is_known_gone(pooled->sandbox))
        hc_sandbox_dispose(pooled->sandbox);
    hc_sandbox_free(pooled->sandbox);
    pooled->sandbox = NULL;
}

/* It may have broken in ways that its backend cannot see. */
static bool runs_a_command(hc_sandbox *sandbox, hc_cancel *cancel)
{
    hc_exec_result *result = NULL;
    hc_status status =
        hc_sandbox_exec(sandbox, ":", hc_within(PROBE_SECONDS, cancel), &result, NULL);
    bool works =
        status == HC_OK ? hc_exec_result_exit_code(result) == 0 : status == HC_ERR_CANCELLED;
    hc_exec_result_free(result);
    if (!works)
        hc_log(HC_LOG_NOTICE, "the sandbox no longer works, and is replaced");
    return works;
}

hc_status hc_pooled_open(hc_pooled *pooled, bool probes, hc_cancel *cancel, hc_error **error)
{
    if (pooled->sandbox && ((probes && !runs_a_command(pooled->sandbox, cancel)) ||
                            hc_sandbox_is_known_gone(pooled->sandbox)))
        close_sandbox(pooled);
    return pooled->sandbox ? HC_OK : open_sandbox(pooled, cancel, error);
}

/* Spares the template, unless a program has changed its files, which the next would see. A private
 * sandbox that cannot be cleaned is closed. */
static void clean(hc_pooled *pooled)
{
    if (!pooled->sandbox || !pooled->is_private)
        return;
    const hc_session *template = pooled->template.session;
    hc_buffer files = {0};
    bool cleared = hc_scratch_clear(pooled->sandbox, template ? hc_session_home(template) : NULL,
                                    hc_within(CLEAN_SECONDS, pooled->server->stopping), &files);
    bool changed =
        template && strcmp(hc_buffer_text(&files), hc_buffer_text(&pooled->template_files)) != 0;
    hc_buffer_free(&files);
    if (!cleared)
        close_sandbox(pooled);
    else if (changed)
        hc_template_close(&pooled->template);
}

hc_status hc_pooled_reset(hc_pooled *pooled, hc_cancel *cancel, hc_error **error)
{
    hc_template_close(&pooled->template);
    clean(pooled);
    return hc_pooled_open(pooled, !pooled->is_private, cancel, error);
}

/* ---- Its sessions ---- */

hc_status hc_pooled_open_template(hc_pooled *pooled, hc_cancel *cancel, hc_error **error)
{
    hc_status status =
        hc_template_open(&pooled->template, pooled->tenant, pooled->sandbox, cancel, error);
    hc_buffer_free(&pooled->template_files);
    pooled->setup_left_files =
        status == HC_OK && pooled->is_private &&
        !hc_scratch_is_clear(pooled->sandbox, hc_session_home(pooled->template.session),
                             hc_within(CLEAN_SECONDS, cancel), &pooled->template_files);
    if (status == HC_OK)
        status = hc_template_fork(&pooled->template, cancel, error);
    if (status != HC_OK)
        hc_template_close(&pooled->template);
    pooled->wants_template = status == HC_OK || status == HC_ERR_CANCELLED;
    return status;
}

hc_status hc_pooled_open_workspace(hc_pooled *pooled, hc_cancel *cancel, hc_error **error)
{
    hc_server *server = pooled->server;
    const hc_run_options *options = &pooled->tenant->session_options;
    hc_template *template = &pooled->template;
    /* A template is just what a new workspace would be, and has already started. */
    if (options->language == HC_PYTHON && hc_template_is_ready(template)) {
        hc_server_close_session(&template->fork);
        pooled->workspace = template->session;
        template->session = NULL;
        return HC_OK;
    }
    hc_status status = template->session ? hc_pooled_reset(pooled, cancel, error) : HC_OK;
    if (status != HC_OK)
        return status;
    hc_registry *registry = NULL;
    status = hc_server_tools_to_run(server, options->setup, cancel, &registry, error);
    if (status == HC_OK)
        status =
            hc_session_open_lazily(pooled->sandbox, registry, options->setup, options->setup_size,
                                   options, cancel, &pooled->workspace, error);
    hc_registry_free(registry);
    return status;
}

void hc_pooled_prepare(hc_pooled *pooled)
{
    hc_server *server = pooled->server;
    hc_template *template = &pooled->template;
    hc_server_close_session(&template->fork);
    /* Cleaning removes the setup's files, so only a new template has them again. */
    if (pooled->setup_left_files)
        hc_template_close(template);
    clean(pooled);
    if (hc_cancel_requested(server->stopping) ||
        (template->session && hc_template_fork(template, server->stopping, NULL) == HC_OK))
        return;
    hc_status status = template->session ? hc_pooled_reset(pooled, server->stopping, NULL)
                                         : hc_pooled_open(pooled, false, server->stopping, NULL);
    if (status != HC_OK || !pooled->wants_template)
        return;
    hc_error *cause = NULL;
    status = hc_pooled_open_template(pooled, server->stopping, &cause);
    if (status != HC_OK && pooled->tenant->template_options.setup)
        hc_server_explain(server, status, HC_SETUP_FAILED, &cause);
    hc_error_free(cause);
    if (status != HC_OK)
        clean(pooled);
}

/* ---- Its life ---- */

hc_pooled *hc_pooled_new(hc_tenant *tenant)
{
    hc_pooled *pooled = malloc(sizeof *pooled);
    if (pooled)
        *pooled = (hc_pooled){.server = tenant->server,
                              .tenant = tenant,
                              .wants_template = tenant->session_options.language == HC_PYTHON};
    return pooled;
}

void hc_pooled_free(hc_pooled *pooled)
{
    close_sandbox(pooled);
    hc_buffer_free(&pooled->template_files);
    free(pooled);
}
