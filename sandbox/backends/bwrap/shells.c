/* Shells in the sandbox: execs and streams, and the end of what a tracked exec started. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "sandbox/backends/bwrap/backend.h"
#include "sandbox/backends/host.h"
#include "sandbox/sandbox.h"

/* The guest may be another user, and names like /dev/stderr open a pipe anew. */
static hc_status request_shell(const hc_bwrap *sandbox, const hc_bwrap_request *request,
                               hc_bound bound, int *answers, hc_error **error)
{
    for (size_t i = 0; i < request->stdio_count; i++)
        if (fchmod(request->stdio[i], 0666) != 0)
            return hc_fail_errno(error, errno, "cannot hand a pipe to the sandbox");
    return hc_bwrap_ask(sandbox->control, request, bound, answers, error);
}

static hc_status check_started(const hc_init_answer *answer, hc_error **error)
{
    if (!answer->error)
        return HC_OK;
    hc_fail_errno(error, answer->error, "cannot start a shell");
    return hc_error_context(error, HC_ERR_BACKEND, "the sandbox is out of resources");
}

static hc_status open_empty_input(int *fd, hc_error **error)
{
    int ends[2];
    hc_status status = hc_pipe_open(ends, error);
    *fd = ends[0];
    hc_descriptor_close(&ends[1]);
    return status;
}

hc_status hc_bwrap_capture(const hc_bwrap *sandbox, hc_bwrap_request request, hc_capture *capture,
                           hc_bound bound, hc_init_answer *answer, hc_error **error)
{
    hc_capture_pipes pipes = {capture, {-1, -1, -1}, 0};
    for (request.stdio_count = 0; request.stdio_count < HC_COUNT(request.stdio);)
        request.stdio[request.stdio_count++] = -1;
    int answers = -1;
    hc_status status = hc_capture_open(&pipes, request.stdio, error);
    if (status == HC_OK && request.stdio[0] < 0)
        status = open_empty_input(&request.stdio[0], error);
    if (status == HC_OK)
        status = request_shell(sandbox, &request, bound, &answers, error);
    hc_bwrap_close(request.stdio, request.stdio_count);
    if (status == HC_OK)
        status = hc_capture_pump(&pipes, answers, bound, error);
    if (status == HC_OK)
        status = hc_bwrap_await(answers, bound, answer, NULL, error);
    /* The socket goes first: a shell that died of a closed pipe would leave its group behind. */
    hc_descriptor_close(&answers);
    hc_bwrap_close(pipes.fds, HC_COUNT(pipes.fds));
    return status;
}

hc_status hc_bwrap_exec_tracked(void *self, const char *id, hc_exec *exec, hc_bound bound,
                                hc_error **error)
{
    hc_capture capture = hc_host_capture_for(exec);
    hc_bwrap_request request = {
        .operation = id ? HC_INIT_EXEC_TRACKED : HC_INIT_EXEC, .text = exec->script, .id = id};
    hc_init_answer answer = {0};
    hc_status status = hc_bwrap_capture(self, request, &capture, bound, &answer, error);
    capture.exit_code = answer.exit_code;
    hc_host_hand_back(&capture, exec);
    return status == HC_OK ? check_started(&answer, error) : status;
}

hc_status hc_bwrap_exec(void *self, hc_exec *exec, hc_bound bound, hc_error **error)
{
    return hc_bwrap_exec_tracked(self, NULL, exec, bound, error);
}

static hc_status ask_and_await(const hc_bwrap *sandbox, hc_init_operation operation,
                               const char *text, hc_bound bound, hc_init_answer *answer,
                               hc_error **error)
{
    hc_bwrap_request request = {.operation = operation, .text = text};
    int answers = -1;
    hc_status status = hc_bwrap_ask(sandbox->control, &request, bound, &answers, error);
    if (status == HC_OK)
        status = hc_bwrap_await(answers, bound, answer, NULL, error);
    hc_descriptor_close(&answers);
    return status;
}

bool hc_bwrap_remove_tree(void *self, const char *path, hc_bound bound)
{
    hc_init_answer answer = {0};
    return ask_and_await(self, HC_INIT_REMOVE, path, bound, &answer, NULL) == HC_OK &&
           !answer.error && answer.exit_code == 0;
}

hc_status hc_bwrap_end_tracked(void *self, const char *id, hc_bound bound, size_t *killed,
                               hc_error **error)
{
    hc_init_answer answer = {0};
    hc_status status = ask_and_await(self, HC_INIT_END_TRACKED, id, bound, &answer, error);
    if (status == HC_OK && answer.error)
        return hc_fail(error, HC_ERR_BACKEND,
                       "the sandbox is out of resources, and cannot confirm that a run's "
                       "processes ended");
    *killed = (size_t)answer.size;
    return status;
}

int hc_bwrap_watch_limits(void *self, hc_bound bound)
{
    const hc_bwrap *sandbox = self;
    hc_bwrap_request request = {.operation = HC_INIT_WATCH_LIMITS, .text = ""};
    int events = -1;
    if (hc_bwrap_ask(sandbox->control, &request, bound, &events, NULL) == HC_OK &&
        fcntl(events, F_SETFL, O_NONBLOCK) != 0)
        hc_descriptor_close(&events);
    return events;
}

static void close_stream(void *answers)
{
    hc_descriptor_close(answers);
    free(answers);
}

hc_status hc_bwrap_open_stream(void *self, const char *script, hc_bound bound, hc_stream *stream,
                               hc_error **error)
{
    int *answers = malloc(sizeof *answers);
    if (!answers)
        return hc_fail_memory(error);
    *answers = -1;
    int input[] = {-1, -1};
    int output[] = {-1, -1};
    hc_status status = hc_pipe_open(input, error);
    if (status == HC_OK)
        status = hc_pipe_open(output, error);
    hc_bwrap_request request = {.operation = HC_INIT_STREAM,
                                .text = script,
                                .stdio = {input[0], output[1], -1},
                                .stdio_count = 2};
    if (status == HC_OK)
        status = request_shell(self, &request, bound, answers, error);
    hc_bwrap_close(request.stdio, request.stdio_count);
    hc_init_answer answer = {0};
    if (status == HC_OK)
        status = hc_bwrap_await(*answers, bound, &answer, NULL, error);
    if (status == HC_OK)
        status = check_started(&answer, error);
    *stream = (hc_stream){input[1], output[0], close_stream, answers};
    if (status != HC_OK)
        hc_stream_close(stream);
    return status;
}
