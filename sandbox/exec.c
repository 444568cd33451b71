/* Exec, stat, read, write and streams: the backend's own where it has them, else derived. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

#include "base/process.h"
#include "sandbox/call.h"
#include "sandbox/files/exec_files.h"
#include "sandbox/files/tree.h"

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

void hc_exec_result_clear(hc_exec_result *result)
{
    hc_buffer_free(&result->out);
    hc_buffer_free(&result->err);
    result->exit_code = 0;
}

/* The callback ends the turn when it returns, which may be after its caller has given up. */
static hc_status run_code_in_turn(hc_sandbox *sandbox, const char *code, hc_bound bound,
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
                 : run_code_in_turn(sandbox, text, bound, made, error);
    if (status == HC_OK)
        *result = made;
    else
        hc_exec_result_free(made);
    return status;
}

hc_status hc_sandbox_exec(hc_sandbox *sandbox, const char *script, hc_bound bound,
                          hc_exec_result **result, hc_error **error)
{
    return run_for_caller(sandbox, HC_CAP_EXEC, script, bound, result, error);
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

hc_status hc_sandbox_stat_raw(hc_sandbox *sandbox, const char *path, hc_bound bound,
                              hc_file_info *info, hc_error **error)
{
    *info = (hc_file_info){HC_FILE_ABSENT, -1};
    if (!hc_sandbox_backend_ops(sandbox)->stat)
        return hc_stat_by_exec(sandbox, path, bound, info, error);
    hc_backend_call call = {.op = HC_OP_STAT, .text = path, .info = *info};
    hc_status status = hc_backend_invoke(sandbox, &call, bound, error);
    if (status == HC_OK)
        *info = call.info;
    return status;
}

hc_status hc_sandbox_read_raw(hc_sandbox *sandbox, const char *path, uint64_t offset, size_t size,
                              hc_bound bound, hc_buffer *bytes, hc_error **error)
{
    size_t start = bytes->size;
    const hc_sandbox_ops *ops = hc_sandbox_backend_ops(sandbox);
    hc_status status = HC_OK;
    bool by_exec = !ops->read;
    if (ops->read) {
        hc_backend_call call = {
            .op = HC_OP_READ, .text = path, .offset = offset, .out = {.limit = size}};
        status = hc_backend_invoke(sandbox, &call, bound, error);
        by_exec = status == HC_ERR_UNSUPPORTED && ops->exec;
        if (by_exec)
            hc_error_clear(error);
        else
            hc_buffer_append(bytes, hc_buffer_text(&call.out.bytes), call.out.bytes.size);
        hc_buffer_free(&call.out.bytes);
    }
    if (by_exec)
        status = hc_read_by_exec(sandbox, path, offset, size, bound, bytes, error);
    if (status == HC_OK && bytes->failed)
        status = hc_fail_memory(error);
    if (status != HC_OK)
        hc_buffer_truncate(bytes, start);
    return status;
}

hc_status hc_sandbox_write_raw(hc_sandbox *sandbox, const char *path, const void *bytes,
                               size_t size, hc_bound bound, hc_error **error)
{
    if (!hc_sandbox_backend_ops(sandbox)->write)
        return hc_write_by_exec(sandbox, path, size ? bytes : "", size, bound, error);
    hc_backend_call call = {.op = HC_OP_WRITE, .text = path, .input = bytes, .input_size = size};
    return hc_backend_invoke(sandbox, &call, bound, error);
}

hc_status hc_sandbox_remove_raw(hc_sandbox *sandbox, const char *path, bool recursive,
                                hc_bound bound, hc_error **error)
{
    if (!hc_sandbox_backend_ops(sandbox)->remove)
        return recursive ? hc_sandbox_remove_tree(sandbox, path, bound, error)
                         : hc_unlink_by_exec(sandbox, path, bound, error);
    hc_backend_call call = {.op = HC_OP_REMOVE, .text = path, .recursive = recursive};
    return hc_backend_invoke(sandbox, &call, bound, error);
}

static bool make_non_blocking(int fd)
{
    int flags = fcntl(fd, F_GETFL);
    return flags >= 0 && fcntl(fd, F_SETFL, flags | O_NONBLOCK) == 0 &&
           fcntl(fd, F_SETFD, FD_CLOEXEC) == 0;
}

hc_status hc_sandbox_open_stream(hc_sandbox *sandbox, const char *script, hc_bound bound,
                                 hc_stream *stream, hc_error **error)
{
    *stream = (hc_stream){.to_guest = -1, .from_guest = -1};
    if (!hc_sandbox_backend_ops(sandbox)->open_stream)
        return hc_fail(error, HC_ERR_UNSUPPORTED, "this sandbox has no streaming exec");
    hc_backend_call call = {.op = HC_OP_OPEN_STREAM, .text = script, .stream = *stream};
    hc_status status = hc_backend_invoke(sandbox, &call, bound, error);
    if (status != HC_OK)
        return status;
    *stream = call.stream;
    if (make_non_blocking(stream->to_guest) && make_non_blocking(stream->from_guest))
        return HC_OK;
    status = hc_fail_errno(error, errno, "cannot use the sandbox's stream");
    hc_stream_close(stream);
    return status;
}

void hc_sandbox_set_fifo_opener(hc_sandbox *sandbox, hc_fifo_opener opener)
{
    sandbox->root->open_fifo = opener;
}

int hc_sandbox_open_fifo(hc_sandbox *sandbox, const char *path, hc_bound bound)
{
    const hc_sandbox *root = sandbox->root;
    return root->open_fifo && !root->disposed ? root->open_fifo(root->self, path, bound) : -1;
}

void hc_stream_close(hc_stream *stream)
{
    /* One socket may serve both ways. */
    if (stream->from_guest == stream->to_guest)
        stream->from_guest = -1;
    hc_descriptor_close(&stream->to_guest);
    hc_descriptor_close(&stream->from_guest);
    if (stream->close)
        stream->close(stream->state);
    stream->close = NULL;
    stream->state = NULL;
}
