/* execute_code */
#include <string.h>

#include "mcp/server/content.h"
#include "mcp/server/messages.h"

enum {
    MAX_RUNNING = 16,
    STREAM_BYTES = 16 << 10,
    MAX_FILES = 16,
    FILE_BYTES = 4 << 20,
    /* With base64 this stays under the 10 MiB at which some clients drop a message. */
    ALL_FILES_BYTES = 6 << 20
};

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

static hc_status choose_options(hc_execution *execution, hc_language language, hc_error **error)
{
    hc_run_options *options = &execution->options;
    *options = *execution->job->server->options;
    if (language != options->language)
        options->interpreter = NULL;
    options->language = language;
    options->on_output = NULL;
    options->outputs = (hc_outputs){0};
    options->sink = NULL;
    options->watcher = hc_execution_watch_call;
    options->watcher_user = execution;
    options->approver = hc_job_approve;
    options->approver_user = execution->job;
    options->approver_data = NULL;
    if (options->limits[HC_LIMIT_OUTPUT_KEPT] > STREAM_BYTES)
        options->limits[HC_LIMIT_OUTPUT_KEPT] = STREAM_BYTES;
    return declare_outputs(options, hc_value_get(execution->job->arguments, "outputs"), error);
}

static hc_status run(hc_execution *execution, hc_error **error)
{
    hc_job *job = execution->job;
    const hc_value *handle = hc_value_get(job->arguments, "workspace");
    hc_sandbox *own = NULL;
    hc_status status = hc_value_type(handle) == HC_NULL || hc_rpc_is_text(handle, "")
                           ? hc_supplies_take_sandbox(job, &own, error)
                           : hc_workspace_enter(job, handle, &execution->workspace, error);
    if (status != HC_OK)
        return status;
    const hc_workspace *workspace = execution->workspace;
    if (workspace)
        execution->options.work_dir = hc_layout_work_dir(workspace->layout);
    size_t size = 0;
    const char *code = hc_value_string(hc_value_get(job->arguments, "code"), &size);
    status = hc_run_code(workspace ? workspace->sandbox : own, job->server->registry, code, size,
                         &execution->options, job->cancel, &execution->result, error);
    hc_sandbox_free(own);
    return status;
}

static hc_status run_in_turn(hc_execution *execution, hc_error **error)
{
    hc_job *job = execution->job;
    hc_server *server = job->server;
    hc_server_lock(server);
    while (server->running_count >= MAX_RUNNING && hc_job_wait(job, INT64_MAX))
        continue;
    server->running_count++;
    hc_job_report_progress(job);
    hc_server_unlock(server);
    hc_status status = hc_cancel_requested(job->cancel)
                           ? hc_fail(error, HC_ERR_CANCELLED, "cancelled before it started")
                           : run(execution, error);
    hc_server_lock(server);
    server->running_count--;
    hc_server_unlock(server);
    return status;
}

hc_value *hc_job_execute_code(hc_job *job)
{
    hc_execution execution = {.job = job};
    hc_error *cause = NULL;
    hc_language language;
    bool ran = hc_job_check_arguments(job, "execute_code", &language, &cause) == HC_OK &&
               choose_options(&execution, language, &cause) == HC_OK &&
               hc_supplies_await_tools(job, INT64_MAX, &cause) == HC_OK &&
               run_in_turn(&execution, &cause) == HC_OK;
    hc_value *report = ran ? hc_execution_report(&execution) : hc_tool_failure(cause);
    hc_workspace_leave(job->server, execution.workspace);
    hc_result_free(execution.result);
    hc_outputs_clear(&execution.options.outputs);
    hc_buffer_free(&execution.failures);
    return report;
}
