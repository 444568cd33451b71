/* A host whose backend, like `docker cp`, writes files as root while it runs programs as the
 * container's user. $CONTAINER names a running Docker container, and ./data is the input. */
#include <hostcall/backend.h>
#include <hostcall/outputs.h>
#include <stdlib.h>

#include "base/process.h"
#include "tests/support/c_host.h"

enum { MAX_OUTPUT_BYTES = 16 * 1024 * 1024 };

static hc_status run_as_user(void *container, hc_exec *exec, hc_bound bound, hc_error **error)
{
    const char *argv[] = {"docker", "exec", container, "sh", "-c", exec->script, NULL};
    hc_capture capture = {.max_out = MAX_OUTPUT_BYTES, .max_err = MAX_OUTPUT_BYTES};
    hc_status status = hc_process_capture(&(hc_command){.argv = argv}, &capture, bound, error);
    if (status == HC_OK)
        status = hc_reply_append(exec->out, capture.out.data, capture.out.size);
    if (status == HC_OK)
        status = hc_reply_append(exec->err, capture.err.data, capture.err.size);
    exec->exit_code = capture.exit_code;
    hc_buffer_free(&capture.out);
    hc_buffer_free(&capture.err);
    return status;
}

static hc_status write_as_root(void *container, const char *path, const void *bytes, size_t size,
                               hc_bound bound, hc_error **error)
{
    const char *script = "mkdir -p \"${0%/*}\" && cat >\"$0\"";
    const char *argv[] = {"docker", "exec", "-i", "-u0", container, "sh", "-c", script, path, NULL};
    hc_capture capture = {.input = bytes,
                          .input_size = size,
                          .max_out = MAX_OUTPUT_BYTES,
                          .max_err = MAX_OUTPUT_BYTES};
    hc_status status = hc_process_capture(&(hc_command){.argv = argv}, &capture, bound, error);
    if (status == HC_OK && capture.exit_code != 0)
        status = hc_fail(error, HC_ERR_BACKEND, "%s", hc_buffer_text(&capture.err));
    hc_buffer_free(&capture.out);
    hc_buffer_free(&capture.err);
    return status;
}

static hc_status prepare(hc_run_options *options, hc_sandbox **sandbox, hc_error **error)
{
    static const hc_sandbox_ops ops = {.size = sizeof ops,
                                       .flags = HC_EXEC_BINARY | HC_KEEPS_BOUNDS,
                                       .exec = run_as_user,
                                       .write = write_as_root};
    char *container = getenv("CONTAINER");
    if (!container)
        return hc_fail(error, HC_ERR_NOT_FOUND, "CONTAINER is not set");
    hc_status status = hc_run_options_add_input_path(options, "data", NULL, error);
    return status == HC_OK ? hc_sandbox_new(&ops, container, "/tmp", sandbox, error) : status;
}

int main(int argc, char **argv)
{
    static const c_tool tools[] = {{"copy", c_tool_copy}, {0}};
    return c_host_main_with(argc, argv, tools, prepare);
}
