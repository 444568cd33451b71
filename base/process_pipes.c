/* The pipes to and from a child. All three are served together: a child that is blocked on a full
 * stdout or stderr would never read the rest of its input. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/bound.h"
#include "base/fork.h"
#include "base/process_exit.h"

enum { READ_BYTES = 64 * 1024, STREAM_COUNT = 3 };

void hc_descriptor_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

hc_status hc_pipe_open(int ends[2], hc_error **error)
{
    return hc_private_pipe(ends) == 0 ? HC_OK : hc_fail_errno(error, errno, "cannot make a pipe");
}

ssize_t hc_write_quietly(int fd, const void *bytes, size_t size)
{
    sigset_t sigpipe;
    sigset_t before;
    sigset_t pending;
    sigemptyset(&sigpipe);
    sigemptyset(&pending);
    sigaddset(&sigpipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &sigpipe, &before);
    if (sigismember(&before, SIGPIPE))
        sigpending(&pending);
    ssize_t written = write(fd, bytes, size);
    int saved = errno;
    /* A write that is cut short by the reader's leaving raises the signal too. */
    bool may_have_raised = written < 0 ? saved == EPIPE : (size_t)written < size;
    if (may_have_raised && !sigismember(&pending, SIGPIPE))
        while (sigtimedwait(&sigpipe, NULL, &(struct timespec){0}) < 0 && errno == EINTR)
            continue;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = saved;
    return written;
}

static void feed(hc_capture_pipes *state)
{
    const hc_capture *capture = state->capture;
    ssize_t written =
        hc_write_quietly(state->fds[STDIN_FILENO], (const char *)capture->input + state->sent,
                         capture->input_size - state->sent);
    if (written > 0)
        state->sent += (size_t)written;
    if (state->sent == capture->input_size || (written < 0 && errno != EAGAIN && errno != EINTR))
        hc_descriptor_close(&state->fds[STDIN_FILENO]);
}

/* Reads what the pipe holds now, and no more: a grandchild may write to it for ever. */
static hc_status drain(hc_capture_pipes *state, int stream, hc_error **error)
{
    hc_capture *capture = state->capture;
    hc_buffer *kept = stream == STDOUT_FILENO ? &capture->out : &capture->err;
    size_t limit = stream == STDOUT_FILENO ? capture->max_out : capture->max_err;
    int waiting = 0;
    if (state->fds[stream] < 0)
        return HC_OK;
    if (ioctl(state->fds[stream], FIONREAD, &waiting) != 0)
        return hc_fail_errno(error, errno, "cannot read a child's output");
    do {
        size_t wanted = waiting > READ_BYTES ? READ_BYTES : (size_t)waiting + 1;
        if (!hc_buffer_reserve(kept, wanted))
            return hc_fail_memory(error);
        ssize_t size = read(state->fds[stream], kept->data + kept->size, wanted);
        if (size < 0 && (errno == EAGAIN || errno == EINTR))
            return HC_OK;
        if (size < 0)
            return hc_fail_errno(error, errno, "cannot read a child's output");
        hc_buffer_commit(kept, (size_t)size);
        if (size == 0) {
            hc_descriptor_close(&state->fds[stream]);
            return HC_OK;
        }
        if (kept->size > limit) {
            hc_buffer_truncate(kept, limit);
            if (stream == STDOUT_FILENO)
                return hc_fail(error, HC_ERR_LIMIT, "the output is over %zu bytes", limit);
        }
        waiting -= (int)size;
    } while (waiting > 0);
    return HC_OK;
}

static bool has_awaited_text(const hc_capture *capture, size_t searched)
{
    if (!capture->until)
        return false;
    size_t size = strlen(capture->until);
    size_t from = searched > size ? searched - size : 0;
    return memmem(hc_buffer_text(&capture->out) + from, capture->out.size - from, capture->until,
                  size) != NULL;
}

hc_status hc_capture_pump(hc_capture_pipes *state, int exit_fd, hc_bound bound, hc_error **error)
{
    for (;;) {
        struct pollfd watched[] = {{state->fds[STDIN_FILENO], POLLOUT, 0},
                                   {state->fds[STDOUT_FILENO], POLLIN, 0},
                                   {state->fds[STDERR_FILENO], POLLIN, 0},
                                   {exit_fd, POLLIN, 0}};
        hc_status status = hc_bound_poll(bound, watched, HC_COUNT(watched), error);
        if (status != HC_OK)
            return status;
        /* The exit ends a capture, and not the end of the pipes, which a grandchild may keep open.
         */
        bool exited = watched[STREAM_COUNT].revents != 0;
        if (watched[STDIN_FILENO].revents)
            feed(state);
        size_t searched = state->capture->out.size;
        for (int stream = STDOUT_FILENO; stream < STREAM_COUNT && status == HC_OK; stream++)
            if (exited || watched[stream].revents)
                status = drain(state, stream, error);
        if (status == HC_OK && has_awaited_text(state->capture, searched))
            return HC_OK;
        if (status == HC_OK && !exited)
            status = hc_bound_check(bound, error);
        if (status != HC_OK || exited)
            return status;
    }
}

hc_status hc_capture_open(hc_capture_pipes *state, int *child_fds, hc_error **error)
{
    int first = state->capture->input_size ? STDIN_FILENO : STDOUT_FILENO;
    for (int stream = first; stream < STREAM_COUNT; stream++) {
        int ends[2];
        hc_status status = hc_pipe_open(ends, error);
        if (status != HC_OK)
            return status;
        state->fds[stream] = ends[stream == STDIN_FILENO];
        child_fds[stream] = ends[stream != STDIN_FILENO];
        if (fcntl(state->fds[stream], F_SETFL, O_NONBLOCK) != 0)
            return hc_fail_errno(error, errno, "cannot set up a pipe");
    }
    return HC_OK;
}

/* Has the kernel kill the child's group when the pipe's other end closes, as it does if the host
 * dies. That lasts while any of the group holds `their_end`. */
static void tie_to_host(const hc_process *process, int their_end)
{
    if (fcntl(their_end, F_SETOWN, -hc_process_id(process)) != 0 ||
        fcntl(their_end, F_SETSIG, SIGKILL) != 0 || fcntl(their_end, F_SETFL, O_ASYNC) != 0)
        hc_log(HC_LOG_DEBUG, "on this kernel a command can outlive a host that is killed");
}

hc_status hc_process_capture(const hc_command *command, hc_capture *capture, hc_bound bound,
                             hc_error **error)
{
    hc_capture_pipes state = {capture, {-1, -1, -1}, 0};
    int child_fds[STREAM_COUNT + 1] = {-1, -1, -1, -1};
    int lifeline[2] = {-1, -1};
    hc_process *process = NULL;
    hc_status status = hc_bound_check(bound, error);
    if (status == HC_OK)
        status = hc_capture_open(&state, child_fds, error);
    if (status == HC_OK && capture->ends_group)
        status = hc_pipe_open(lifeline, error);
    child_fds[STREAM_COUNT] = lifeline[0];
    if (status == HC_OK)
        status = hc_process_start(command, child_fds, STREAM_COUNT + capture->ends_group, &process,
                                  error);
    if (status == HC_OK && capture->ends_group)
        tie_to_host(process, lifeline[0]);
    for (size_t i = 0; i < HC_COUNT(child_fds); i++)
        hc_descriptor_close(&child_fds[i]);
    if (status == HC_OK)
        status = hc_capture_pump(&state, hc_process_exit_fd(process), bound, error);
    if (status == HC_OK)
        status = hc_process_collect(process, capture->ends_group, &capture->exit_code, error);
    hc_process_free(process);
    hc_descriptor_close(&lifeline[1]);
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        hc_descriptor_close(&state.fds[stream]);
    return status;
}
