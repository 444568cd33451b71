#include "tests/support/ticking_sandbox.h"

#include <poll.h>
#include <string.h>

#include "sandbox/sandbox.h"

enum { AMPLE_OUTPUT = 64 << 20 };

static bool count_trip(ticking *self, const char *path)
{
    bool of_a_call = strstr(path, "/host_tool_calls/") != NULL;
    self->trips += of_a_call;
    return of_a_call;
}

static hc_status pass_exec(void *state, hc_exec *exec, hc_bound bound, hc_error **error)
{
    ticking *self = state;
    hc_exec_result result = {0};
    hc_status status = hc_sandbox_run(self->inner, exec->script, exec->input, exec->input_size,
                                      AMPLE_OUTPUT, bound, &result, error);
    exec->exit_code = result.exit_code;
    if (status == HC_OK)
        status = hc_reply_append(exec->out, hc_buffer_text(&result.out), result.out.size);
    if (status == HC_OK)
        status = hc_reply_append(exec->err, hc_buffer_text(&result.err), result.err.size);
    hc_exec_result_clear(&result);
    return status;
}

static hc_status pass_stat(void *state, const char *path, hc_bound bound, hc_file_info *info,
                           hc_error **error)
{
    ticking *self = state;
    if (atomic_exchange(&self->answered, false) && self->tick_ms)
        (void)poll(NULL, 0, (int)(self->tick_ms - hc_now_ms() % self->tick_ms));
    hc_status status = hc_sandbox_stat_raw(self->inner, path, bound, info, error);
    if (status != HC_OK || info->type != HC_FILE_ABSENT)
        count_trip(self, path);
    return status;
}

static hc_status pass_read(void *state, const char *path, uint64_t offset, size_t size,
                           hc_bound bound, hc_reply *reply, hc_error **error)
{
    ticking *self = state;
    hc_buffer bytes = {0};
    count_trip(self, path);
    hc_status status = hc_sandbox_read_raw(self->inner, path, offset, size, bound, &bytes, error);
    if (status == HC_OK)
        status = hc_reply_append(reply, hc_buffer_text(&bytes), bytes.size);
    hc_buffer_free(&bytes);
    return status;
}

static hc_status pass_write(void *state, const char *path, const void *bytes, size_t size,
                            hc_bound bound, hc_error **error)
{
    ticking *self = state;
    self->answered = count_trip(self, path);
    return hc_sandbox_write_raw(self->inner, path, bytes, size, bound, error);
}

hc_status ticking_sandbox_new(ticking *state, hc_sandbox **sandbox, hc_error **error)
{
    const hc_sandbox_ops ops = {
        .size = sizeof ops,
        .flags = hc_sandbox_backend_ops(state->inner)->flags,
        .exec = pass_exec,
        .stat = pass_stat,
        .read = pass_read,
        .write = pass_write,
    };
    return hc_sandbox_new(&ops, state, hc_sandbox_work_root(state->inner), sandbox, error);
}
