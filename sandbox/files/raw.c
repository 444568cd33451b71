/* Stat, read, write and remove, with no confinement: the backend's own callback where it has one,
 * and otherwise a script over exec. */
#include "sandbox/call.h"
#include "sandbox/files/exec_files.h"
#include "sandbox/files/tree.h"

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
        /* A backend's own read may decline one call, and leave it to exec. */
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
