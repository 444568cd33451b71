/* Exec for backends that run a command as a child process of the host. */
#include <unistd.h>

#include "sandbox/backends/host.h"
#include "sandbox/call.h"
#include "sandbox/files/tree.h"

enum { REMOVAL_SECONDS = 60, REMOVAL_OUTPUT_BYTES = 300 };

hc_capture hc_host_capture_for(const hc_exec *exec)
{
    return (hc_capture){.input = exec->input,
                        .input_size = exec->input_size,
                        .max_out = exec->out->limit,
                        .max_err = exec->err->limit};
}

void hc_host_hand_back(const hc_capture *capture, hc_exec *exec)
{
    exec->out->bytes = capture->out;
    exec->err->bytes = capture->err;
    exec->exit_code = capture->exit_code;
}

hc_status hc_host_exec(const hc_command *command, hc_exec *exec, hc_bound bound, hc_error **error)
{
    hc_capture capture = hc_host_capture_for(exec);
    hc_status status = hc_process_capture(command, &capture, bound, error);
    hc_host_hand_back(&capture, exec);
    return status;
}

static void close_stream(void *process)
{
    hc_process_free(process);
}

hc_status hc_host_open_stream(const hc_command *command, hc_stream *stream, hc_error **error)
{
    int input[2] = {-1, -1};
    int output[2] = {-1, -1};
    hc_process *process = NULL;
    hc_status status = hc_pipe_open(input, error);
    if (status == HC_OK)
        status = hc_pipe_open(output, error);
    if (status == HC_OK)
        status = hc_process_start(command, (int[]){input[0], output[1]}, 2, &process, error);
    hc_descriptor_close(&input[0]);
    hc_descriptor_close(&output[1]);
    *stream = (hc_stream){input[1], output[0], close_stream, process};
    if (status != HC_OK)
        hc_stream_close(stream);
    return status;
}

void hc_host_remove_tree(const char *path)
{
    if (rmdir(path) == 0)
        return;
    hc_buffer script = {0};
    hc_append_removal_script(&script, path);
    hc_command command = {.argv = (const char *[]){"/bin/sh", "-c", script.data, NULL}};
    hc_capture capture = {.max_out = REMOVAL_OUTPUT_BYTES, .max_err = REMOVAL_OUTPUT_BYTES};
    hc_error *error = NULL;
    hc_status status = script.failed ? hc_fail_memory(&error)
                                     : hc_process_capture(&command, &capture,
                                                          hc_within(REMOVAL_SECONDS, NULL), &error);
    if (status != HC_OK || capture.exit_code != 0)
        hc_log(HC_LOG_WARNING, "cannot remove %s: %s%s", path, hc_error_message(error),
               hc_buffer_text(&capture.err));
    hc_error_free(error);
    hc_buffer_free(&capture.out);
    hc_buffer_free(&capture.err);
    hc_buffer_free(&script);
}
