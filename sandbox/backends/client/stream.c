/* A streaming exec through a client, whose stderr goes to the log when the stream closes. */
#include <errno.h>
#include <poll.h>
#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/bound.h"
#include "base/workers.h"
#include "sandbox/backends/client/internal.h"
#include "sandbox/sandbox.h"

enum { KEPT_BYTES = 4096 };

typedef struct listener {
    hc_process *process;
    int err_fd;
    hc_cancel *stop;
    bool listens;
    sem_t stopped;
    hc_buffer said;
} listener;

/* Returns false at the end of the stream. */
static bool read_some(listener *self)
{
    char bytes[KEPT_BYTES];
    ssize_t size = read(self->err_fd, bytes, sizeof bytes);
    if (size <= 0)
        return size < 0 && (errno == EAGAIN || errno == EINTR);
    hc_buffer_append(&self->said, bytes, (size_t)size);
    if (self->said.size > KEPT_BYTES)
        hc_buffer_drop_front(&self->said, self->said.size - KEPT_BYTES);
    return true;
}

/* A client whose stderr is not read would stall. */
static void listen_to_client(void *argument)
{
    listener *self = argument;
    hc_bound bound = {INT64_MAX, self->stop};
    while (hc_bound_wait(bound, self->err_fd, POLLIN, NULL) == HC_OK && read_some(self) &&
           hc_bound_check(bound, NULL) == HC_OK)
        continue;
    read_some(self);
    sem_post(&self->stopped);
}

static void close_stream(void *state)
{
    listener *self = state;
    int exit_code = 0;
    if (self->process)
        hc_process_wait(self->process, hc_within(0, NULL), &exit_code, NULL);
    hc_process_free(self->process);
    if (self->listens) {
        hc_cancel_request(self->stop);
        while (sem_wait(&self->stopped) != 0 && errno == EINTR)
            continue;
    }
    hc_buffer quoted = {0};
    hc_client_quote(&quoted, hc_buffer_text(&self->said), self->said.size);
    if (quoted.size)
        hc_log(exit_code ? HC_LOG_WARNING : HC_LOG_DEBUG, "the client of a stream said: %s",
               hc_buffer_text(&quoted));
    hc_buffer_free(&quoted);
    hc_buffer_free(&self->said);
    hc_descriptor_close(&self->err_fd);
    hc_cancel_free(self->stop);
    sem_destroy(&self->stopped);
    free(self);
}

hc_status hc_client_open_stream(void *client, const char *script, hc_bound bound, hc_stream *stream,
                                hc_error **error)
{
    (void)bound;
    listener *self = calloc(1, sizeof *self);
    if (!self)
        return hc_fail_memory(error);
    sem_init(&self->stopped, 0, 0);
    /* Asks for a pipe to stdin too. */
    hc_capture_pipes pipes = {&(hc_capture){.input_size = 1}, {-1, -1, -1}, 0};
    int child_fds[] = {-1, -1, -1};
    self->stop = hc_cancel_new();
    hc_status status =
        self->stop ? hc_capture_open(&pipes, child_fds, error) : hc_fail_exhausted(error);
    self->err_fd = pipes.fds[STDERR_FILENO];
    if (status == HC_OK)
        status = hc_client_start(client, script, child_fds, &self->process, error);
    for (size_t i = 0; i < HC_COUNT(child_fds); i++)
        hc_descriptor_close(&child_fds[i]);
    if (status == HC_OK)
        status = hc_workers_run(listen_to_client, self, error);
    self->listens = status == HC_OK;
    *stream = (hc_stream){pipes.fds[STDIN_FILENO], pipes.fds[STDOUT_FILENO], close_stream, self};
    if (status != HC_OK)
        hc_stream_close(stream);
    return status;
}
