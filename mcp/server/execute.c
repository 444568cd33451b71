/* execute_code: one execution, in a clean interpreter or a workspace, on behalf of a job. */
#include <stdlib.h>
#include <string.h>

#include "mcp/server/approval.h"
#include "mcp/server/content.h"
#include "mcp/server/messages.h"
#include "mcp/server/schemas.h"
#include "mcp/server/tools.h"
#include "run/for_model.h"
#include "run/result.h"
#include "session/session.h"
#include "shim/language.h"

enum { MAX_FILES = 16 };

typedef struct code_job {
    hc_job *job;
    hc_run_options options; /* borrows all but its outputs from the server's */
    hc_registry *registry;  /* the tools as they were when it began */
    hc_workspace *workspace;
    bool disk_was_full;
    hc_result *result;
} code_job;

static void count_call(const hc_call *call, void *user)
{
    (void)call;
    code_job *self = user;
    self->job->calls_answered++;
}

static hc_status declare_outputs(hc_run_options *options, const hc_value *names, hc_error **error)
{
    if (hc_value_count(names) > MAX_FILES)
        return hc_fail(error, HC_ERR_LIMIT, "name at most %d outputs", MAX_FILES);
    options->outputs.limits.of[HC_TRANSFER_FILE_BYTES] = HC_CONTENT_FILE_BYTES;
    options->outputs.limits.of[HC_TRANSFER_TOTAL_BYTES] = HC_CONTENT_ALL_FILES_BYTES;
    hc_status status = HC_OK;
    for (size_t i = 0; status == HC_OK && i < hc_value_count(names); i++) {
        size_t size = 0;
        const char *name = hc_value_string(hc_value_at(names, i), &size);
        status = strlen(name) < size
                     ? hc_fail(error, HC_ERR_INVALID, "an output's name holds a NUL character")
                     : hc_run_options_add_output(options, name, NULL, NULL,
                                                 HC_OUTPUT_OPTIONAL | HC_OUTPUT_CONSUME, error);
    }
    return status;
}

static hc_status choose_options(code_job *self, hc_language language, hc_error **error)
{
    hc_run_options *options = &self->options;
    *options = hc_tenant_options(self->job->client->tenant, language);
    options->watcher = count_call;
    options->watcher_user = self;
    options->approver = hc_job_approve;
    options->approver_user = self->job;
    options->elicitor = hc_job_elicitor(self->job);
    if (options->limits[HC_LIMIT_OUTPUT_KEPT] > HC_MODEL_STREAM_BYTES)
        options->limits[HC_LIMIT_OUTPUT_KEPT] = HC_MODEL_STREAM_BYTES;
    return declare_outputs(options, hc_value_get(self->job->arguments, "outputs"), error);
}

static const char *code_of(const code_job *self, size_t *size)
{
    return hc_value_string(hc_value_get(self->job->arguments, "code"), size);
}

static hc_status run_plainly(code_job *self, const hc_pooled *pooled, hc_error **error)
{
    size_t size = 0;
    const char *code = code_of(self, &size);
    return hc_run_code(pooled->sandbox, self->registry, code, size, &self->options,
                       self->job->cancel, &self->result, error);
}

static hc_status run_in_session(code_job *self, hc_session *session, bool final, hc_error **error)
{
    size_t size = 0;
    const char *code = code_of(self, &size);
    hc_run_options options = self->options;
    options.inputs = (hc_inputs){0}; /* the session has had them since it opened */
    return hc_session_execute(session, code, size, &options, self->registry, final,
                              self->job->cancel, &self->result, error);
}

/* If so, trying again repeats nothing. The guest's word alone is not taken for that. */
static bool never_started(const code_job *self, hc_status status)
{
    return status == HC_OK && self->result->never_started && self->job->calls_answered == 0 &&
           hc_result_calls(self->result, HC_CALLS_TOTAL) == 0 &&
           !hc_cancel_requested(self->job->cancel);
}

static void forget_result(code_job *self)
{
    hc_result_free(self->result);
    self->result = NULL;
}

static hc_status run_in_fork(code_job *self, hc_pooled *pooled, hc_error **error)
{
    hc_cancel *cancel = self->job->cancel;
    hc_template *template = &pooled->template;
    /* The processes that a program starts read the tools from the template's files. */
    if (hc_template_is_ready(template) &&
        hc_session_registry(template->session) == self->registry) {
        hc_status status = run_in_session(self, template->fork, true, error);
        if (!never_started(self, status))
            return status;
        forget_result(self);
    }
    hc_status status = template->session ? hc_pooled_reset(pooled, cancel, error) : HC_OK;
    if (status != HC_OK)
        return status;
    status = hc_pooled_open_template(pooled, cancel, error);
    if (status != HC_OK && hc_sandbox_is_known_gone(pooled->sandbox)) {
        /* The spare died after it was last seen to work. */
        hc_error_clear(error);
        status = hc_pooled_reset(pooled, cancel, error);
        if (status != HC_OK)
            return status;
        status = hc_pooled_open_template(pooled, cancel, error);
    }
    if (status == HC_OK)
        return run_in_session(self, template->fork, true, error);
    if (hc_cancel_requested(cancel))
        return status;
    if (self->options.setup) {
        hc_server_explain(pooled->server, status, HC_SETUP_FAILED, error);
        return status;
    }
    /* A sandbox may have room for one process of Python, and not for three. */
    hc_error_clear(error);
    return run_plainly(self, pooled, error);
}

/* For a language that cannot fork, the setup runs before each program. */
static hc_status run_after_setup(code_job *self, const hc_pooled *pooled, hc_error **error)
{
    hc_server *server = pooled->server;
    const hc_run_options *options = &pooled->tenant->session_options;
    hc_session *session = NULL;
    hc_status status =
        hc_session_open(pooled->sandbox, self->registry, options->setup, options->setup_size,
                        options, self->job->cancel, &session, error);
    if (status == HC_OK)
        status = run_in_session(self, session, true, error);
    else if (!hc_cancel_requested(self->job->cancel))
        hc_server_explain(server, status, HC_SETUP_FAILED, error);
    hc_server_close_session(&session);
    return status;
}

static hc_status run_alone(code_job *self, hc_error **error)
{
    bool forks = self->options.language == HC_PYTHON;
    hc_pooled *pooled = NULL;
    hc_status status =
        hc_pool_take(self->job->client->tenant, forks, self->job->cancel, &pooled, error);
    if (status != HC_OK)
        return status;
    if (forks)
        status = run_in_fork(self, pooled, error);
    else if (self->options.setup)
        status = run_after_setup(self, pooled, error);
    else
        status = run_plainly(self, pooled, error);
    hc_pool_return(pooled);
    return status;
}

static hc_status run_in_workspace(code_job *self, const hc_value *handle, hc_error **error)
{
    hc_job *job = self->job;
    hc_status status = hc_workspace_enter(&job->client->tenant->workspaces, handle, job->cancel,
                                          &self->workspace, error);
    if (status != HC_OK)
        return status;
    hc_workspace *workspace = self->workspace;
    hc_language language = hc_language_base(self->options.language);
    /* Making room takes an exec, which an interpreter that is known to work is spared. */
    if (workspace->working_language != (int)language)
        status = hc_workspace_make_room(workspace, job->cancel, &self->disk_was_full, error);
    if (status == HC_OK)
        status = run_in_session(self, workspace->pooled->workspace, false, error);
    if (self->options.setup && never_started(self, status))
        hc_log(HC_LOG_WARNING, "a workspace ran no program: %s",
               hc_error_message(hc_result_error(self->result)));
    bool works = status == HC_OK && language != HC_SH && !self->disk_was_full &&
                 !hc_result_error(self->result) && hc_result_exit_code(self->result) == 0;
    workspace->working_language = works ? (int)language : HC_NO_LANGUAGE;
    return status;
}

static hc_status run(code_job *self, hc_error **error)
{
    const hc_value *handle = hc_value_get(self->job->arguments, "workspace");
    return hc_value_type(handle) == HC_NULL || hc_rpc_is_text(handle, "")
               ? run_alone(self, error)
               : run_in_workspace(self, handle, error);
}

static hc_status run_within_cap(code_job *self, hc_error **error)
{
    hc_job *job = self->job;
    hc_status status = hc_tenant_begin_execution(job->client->tenant, job->cancel, error);
    if (status != HC_OK)
        return status;
    hc_server_lock(job->server);
    hc_job_report_progress(job);
    hc_server_unlock(job->server);
    status = run(self, error);
    hc_tenant_end_execution(job->client->tenant);
    return status;
}

static hc_status take_tools(code_job *self, hc_error **error)
{
    hc_job *job = self->job;
    /* The setup may call servers on the program's behalf. */
    char *programs = hc_format("%.*s\n%s", (int)self->options.setup_size,
                               self->options.setup ? self->options.setup : "", code_of(self, NULL));
    hc_status status = programs ? hc_server_tools_to_run(job->server, programs, job->cancel,
                                                         &self->registry, error)
                                : hc_fail_memory(error);
    free(programs);
    return status;
}

static hc_value *report(const code_job *self)
{
    /* A program that went well hears only of the absent servers that it names. */
    bool failed = hc_result_error(self->result) || hc_result_exit_code(self->result) != 0;
    hc_buffer absences = {0};
    hc_roster_write_absences(self->job->server->roster, failed ? NULL : code_of(self, NULL),
                             &absences);
    hc_value *result = hc_content_new_result(&(hc_content_source){
        .result = self->result,
        .workspace = self->workspace ? self->workspace->handle : NULL,
        .workspace_was_full = self->disk_was_full,
        .absences = hc_buffer_text(&absences),
    });
    hc_buffer_free(&absences);
    return result;
}

/* The setup may have failed for want of a server. */
static hc_value *report_failure(const code_job *self, hc_error *cause)
{
    if (!self->registry || !self->options.setup)
        return hc_tool_failure(cause);
    hc_buffer absences = {0};
    hc_roster_write_absences(self->job->server->roster, NULL, &absences);
    hc_error *told = NULL;
    hc_fail(&told, hc_error_status(cause), "%s%s%s", hc_error_message(cause),
            absences.size ? "\n" : "", hc_buffer_text(&absences));
    hc_buffer_free(&absences);
    hc_error_free(cause);
    return hc_tool_failure(told);
}

hc_value *hc_job_execute_code(hc_job *job)
{
    code_job self = {.job = job};
    hc_error *cause = NULL;
    hc_server *server = job->server;
    const hc_value *schema = hc_value_get(server->schemas, "execute_code");
    hc_language language = server->host.options->language;
    bool ran = hc_server_check_arguments(schema, job->arguments, &language, &cause) == HC_OK &&
               hc_server_choose_language(server->host.options, job->arguments, &language, &cause) ==
                   HC_OK &&
               choose_options(&self, language, &cause) == HC_OK &&
               take_tools(&self, &cause) == HC_OK && run_within_cap(&self, &cause) == HC_OK;
    hc_value *result = ran ? report(&self) : report_failure(&self, cause);
    hc_workspace_leave(&job->client->tenant->workspaces, self.workspace);
    hc_result_free(self.result);
    hc_registry_free(self.registry);
    hc_outputs_clear(&self.options.outputs);
    return result;
}
