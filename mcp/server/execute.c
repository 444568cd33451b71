/* execute_code: one execution, in a fresh directory or a workspace, on behalf of a job. */
#include <string.h>

#include "mcp/server/approval.h"
#include "mcp/server/content.h"
#include "mcp/server/messages.h"
#include "mcp/server/schemas.h"
#include "mcp/server/tools.h"

enum {
    STREAM_BYTES = 16 << 10,
    MAX_FILES = 16,
    FILE_BYTES = 4 << 20,
    /* With base64 this stays under the 10 MiB at which some clients drop a message. */
    ALL_FILES_BYTES = 6 << 20
};

typedef struct code_job {
    hc_job *job;
    hc_run_options options; /* borrows all but its outputs from the server's */
    hc_workspace *workspace;
    hc_result *result;
    hc_buffer failed_calls;
} code_job;

static void watch_call(const hc_call *call, hc_refusal refusal, const hc_buffer *response,
                       void *user)
{
    code_job *self = user;
    self->job->calls_answered++;
    if (refusal != HC_REFUSAL_NONE)
        hc_content_note_failure(&self->failed_calls, call, refusal, response);
}

static hc_status declare_outputs(hc_run_options *options, const hc_value *names, hc_error **error)
{
    if (hc_value_count(names) > MAX_FILES)
        return hc_fail(error, HC_ERR_LIMIT, "name at most %d outputs", MAX_FILES);
    options->outputs.limits.of[HC_TRANSFER_FILE_BYTES] = FILE_BYTES;
    options->outputs.limits.of[HC_TRANSFER_TOTAL_BYTES] = ALL_FILES_BYTES;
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
    *options = *self->job->server->host.options;
    if (language != options->language)
        options->interpreter = NULL;
    options->language = language;
    options->on_output = NULL;
    options->outputs = (hc_outputs){0};
    options->sink = NULL;
    options->watcher = watch_call;
    options->watcher_user = self;
    options->approver = hc_job_approve;
    options->approver_user = self->job;
    options->approver_data = NULL;
    if (options->limits[HC_LIMIT_OUTPUT_KEPT] > STREAM_BYTES)
        options->limits[HC_LIMIT_OUTPUT_KEPT] = STREAM_BYTES;
    return declare_outputs(options, hc_value_get(self->job->arguments, "outputs"), error);
}

static hc_status run_in(code_job *self, const hc_lease *lease, hc_error **error)
{
    hc_job *job = self->job;
    size_t size = 0;
    const char *code = hc_value_string(hc_value_get(job->arguments, "code"), &size);
    return hc_run_code(lease->sandbox, job->server->registry, code, size, &self->options,
                       job->cancel, &self->result, error);
}

static hc_status run_in_workspace(code_job *self, const hc_value *handle, hc_error **error)
{
    hc_job *job = self->job;
    hc_status status =
        hc_workspace_enter(&job->client->workspaces, handle, job->cancel, &self->workspace, error);
    if (status != HC_OK)
        return status;
    self->options.work_dir = hc_layout_work_dir(self->workspace->layout);
    return run_in(self, self->workspace->lease, error);
}

static hc_status run(code_job *self, hc_error **error)
{
    hc_job *job = self->job;
    const hc_value *handle = hc_value_get(job->arguments, "workspace");
    if (hc_value_type(handle) != HC_NULL && !hc_rpc_is_text(handle, ""))
        return run_in_workspace(self, handle, error);
    hc_lease *lease = NULL;
    hc_status status = hc_pool_take(job->server, job->cancel, &lease, error);
    if (status != HC_OK)
        return status;
    status = run_in(self, lease, error);
    hc_pool_return(lease);
    return status;
}

static hc_status run_within_cap(code_job *self, hc_error **error)
{
    hc_job *job = self->job;
    hc_status status = hc_server_begin_execution(job->server, job->cancel, error);
    if (status != HC_OK)
        return status;
    hc_server_lock(job->server);
    hc_job_report_progress(job);
    hc_server_unlock(job->server);
    status = run(self, error);
    hc_server_end_execution(job->server);
    return status;
}

static hc_value *report(const code_job *self)
{
    return hc_content_new_result(&(hc_content_source){
        .result = self->result,
        .outputs = &self->options.outputs,
        .failed_calls = hc_buffer_text(&self->failed_calls),
        .workspace = self->workspace ? self->workspace->handle : NULL,
        .workspace_was_full = self->workspace && self->workspace->is_full,
    });
}

hc_value *hc_job_execute_code(hc_job *job)
{
    code_job self = {.job = job};
    hc_error *cause = NULL;
    hc_server *server = job->server;
    const hc_value *schema = hc_value_get(server->schemas, "execute_code");
    hc_language language = server->host.options->language;
    bool ran = hc_server_check_arguments(schema, job->arguments, &language, &cause) == HC_OK &&
               choose_options(&self, language, &cause) == HC_OK &&
               hc_server_await_tools(server, (hc_bound){INT64_MAX, job->cancel}, &cause) == HC_OK &&
               run_within_cap(&self, &cause) == HC_OK;
    hc_value *result = ran ? report(&self) : hc_tool_failure(cause);
    hc_workspace_leave(&job->client->workspaces, self.workspace);
    hc_result_free(self.result);
    hc_outputs_clear(&self.options.outputs);
    hc_buffer_free(&self.failed_calls);
    return result;
}
