/* Running a script or a program in a sandbox, and reading its result. */
#include <stdlib.h>

#include "sandbox/call.h"

enum { MAX_STDOUT_BYTES = 64 * 1024 * 1024, MAX_STDERR_BYTES = 1024 * 1024 };

hc_status hc_sandbox_run(hc_sandbox *sandbox, const char *script, const void *input,
                         size_t input_size, size_t max_out, hc_bound bound, hc_exec_result *result,
                         hc_error **error)
{
    *result = (hc_exec_result){0};
    if (!hc_sandbox_backend_ops(sandbox)->exec)
        return hc_fail(error, HC_ERR_UNSUPPORTED, "this sandbox has no exec");
    if (input_size && !(hc_sandbox_backend_ops(sandbox)->flags & HC_EXEC_STDIN))
        return hc_fail(error, HC_ERR_UNSUPPORTED, "this sandbox's exec has no stdin");
    hc_backend_call call = {.op = HC_OP_EXEC,
                            .text = script,
                            .input = input,
                            .input_size = input_size,
                            .out = {.limit = max_out},
                            .err = {.limit = MAX_STDERR_BYTES, .drops_excess = true}};
    hc_status status = hc_backend_invoke(sandbox, &call, bound, error);
    *result = (hc_exec_result){call.exit_code, call.out.bytes, call.err.bytes};
    return status;
}

hc_status hc_sandbox_run_tracked(hc_sandbox *sandbox, const char *id, const char *script,
                                 size_t max_out, hc_bound bound, hc_exec_result *result,
                                 hc_error **error)
{
    if (!hc_sandbox_tracks_processes(sandbox))
        return hc_sandbox_run(sandbox, script, NULL, 0, max_out, bound, result, error);
    hc_backend_call call = {.op = HC_OP_EXEC,
                            .text = script,
                            .tracking_id = id,
                            .out = {.limit = max_out},
                            .err = {.limit = MAX_STDERR_BYTES, .drops_excess = true}};
    hc_status status = hc_backend_invoke(sandbox, &call, bound, error);
    *result = (hc_exec_result){call.exit_code, call.out.bytes, call.err.bytes};
    return status;
}

void hc_exec_result_clear(hc_exec_result *result)
{
    hc_buffer_free(&result->out);
    hc_buffer_free(&result->err);
    result->exit_code = 0;
}

/* The lock is released when the callback returns, which may be after its caller has given up: until
 * then, the runtime is still busy. */
static hc_status run_code_when_free(hc_sandbox *sandbox, const char *code, hc_bound bound,
                                    hc_exec_result *result, hc_error **error)
{
    if (!hc_sandbox_backend_ops(sandbox)->run_code)
        return hc_fail(error, HC_ERR_UNSUPPORTED, "the backend declares run_code, but has none");
    hc_backend_call call = {.op = HC_OP_RUN_CODE,
                            .text = code,
                            .out = {.limit = MAX_STDOUT_BYTES},
                            .err = {.limit = MAX_STDERR_BYTES, .drops_excess = true}};
    hc_status status = hc_bounded_lock_acquire(&sandbox->root->run_code_lock, bound, error);
    if (status == HC_OK) {
        status = hc_backend_invoke(sandbox, &call, bound, error);
        if (!call.reached)
            hc_bounded_lock_release(&sandbox->root->run_code_lock);
    }
    *result = (hc_exec_result){call.exit_code, call.out.bytes, call.err.bytes};
    if (status != HC_ERR_TIMEOUT || call.reached)
        return status;
    hc_error_clear(error);
    return hc_fail(error, HC_ERR_QUEUED_TIMEOUT,
                   "the deadline passed before the program started; it may be sent again");
}

static hc_status run_for_caller(hc_sandbox *sandbox, hc_capability way, const char *text,
                                hc_bound bound, hc_exec_result **result, hc_error **error)
{
    *result = NULL;
    if (!text)
        return hc_fail(error, HC_ERR_INVALID, "%s needs a script", hc_capability_name(way));
    hc_status status = hc_sandbox_require(sandbox, way, "run a script", error);
    if (status != HC_OK)
        return status;
    hc_exec_result *made = calloc(1, sizeof *made);
    if (!made)
        return hc_fail_memory(error);
    status = way == HC_CAP_EXEC
                 ? hc_sandbox_run(sandbox, text, NULL, 0, MAX_STDOUT_BYTES, bound, made, error)
                 : run_code_when_free(sandbox, text, bound, made, error);
    if (status == HC_OK)
        *result = made;
    else
        hc_exec_result_free(made);
    return status;
}

static bool keep_decision(const hc_egress_entry *entry, void *log)
{
    hc_egress_log_add(log, entry);
    return true;
}

/* An exec's result has no place for the proxy's decisions, so they go to the log. */
hc_status hc_sandbox_exec(hc_sandbox *sandbox, const char *script, hc_bound bound,
                          hc_exec_result **result, hc_error **error)
{
    hc_egress_log log = {0};
    hc_gateway_watcher watcher = {.on_decision = keep_decision, .user = &log};
    hc_gateway_watch(hc_sandbox_gateway(sandbox), &watcher);
    hc_status status = run_for_caller(sandbox, HC_CAP_EXEC, script, bound, result, error);
    hc_gateway_unwatch(&watcher);
    for (size_t i = 0; i < log.count; i++) {
        const hc_proxy_decision *decision = &log.entries[i].decision;
        hc_log(HC_LOG_DEBUG, "egress to %s port %u was %s%s%s", decision->host, decision->port,
               decision->allowed ? "allowed" : "refused", decision->reason ? ": " : "",
               decision->reason ? decision->reason : "");
    }
    hc_egress_log_clear(&log);
    return status;
}

hc_status hc_sandbox_evaluate(hc_sandbox *sandbox, const char *code, hc_bound bound,
                              hc_exec_result **result, hc_error **error)
{
    return run_for_caller(sandbox, HC_CAP_RUN_CODE, code, bound, result, error);
}

int hc_exec_result_exit_code(const hc_exec_result *result)
{
    return result->exit_code;
}

const char *hc_exec_result_output(const hc_exec_result *result, hc_output_stream stream,
                                  size_t *size)
{
    const hc_buffer *output = stream == HC_STDOUT ? &result->out : &result->err;
    if (size)
        *size = output->size;
    return hc_buffer_text(output);
}

void hc_exec_result_free(hc_exec_result *result)
{
    if (result)
        hc_exec_result_clear(result);
    free(result);
}
