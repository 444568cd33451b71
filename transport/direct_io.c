#include "transport/direct_io.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/process.h"
#include "transport/run_files.h"

static int open_fifo(const hc_endpoint *endpoint, const char *prefix, const char *name)
{
    char *path = hc_format("%s/%s%s", endpoint->launch->layout->tools_dir, prefix, name);
    int fd =
        path ? hc_sandbox_open_fifo(endpoint->launch->sandbox, path, hc_endpoint_bound(endpoint))
             : -1;
    free(path);
    return fd;
}

static void on_requests_readable(uv_poll_t *watch, int status, int events)
{
    (void)status;
    (void)events;
    hc_direct_io *self = watch->data;
    ssize_t size = read(self->requests, self->unread + self->unread_size,
                        sizeof self->unread - self->unread_size);
    if (size <= 0)
        return;
    const char *line = self->unread;
    const char *end = self->unread + self->unread_size + size;
    for (const char *newline; (newline = memchr(line, '\n', (size_t)(end - line)));
         line = newline + 1) {
        if (newline > line)
            self->on_notification(self->user, (hc_span){line, (size_t)(newline - line)});
    }
    /* Anything longer is no notification. */
    self->unread_size = end - line <= HC_MAX_NOTIFICATION_BYTES ? (size_t)(end - line) : 0;
    memmove(self->unread, line, self->unread_size);
    self->on_notification(self->user, (hc_span){"", 0});
}

void hc_direct_io_open(hc_direct_io *direct, hc_endpoint *endpoint,
                       hc_notification_fn on_notification, void *user)
{
    int requests = open_fifo(endpoint, ".requests", "");
    if (requests < 0)
        return;
    if (uv_poll_init(&endpoint->loop->uv, &direct->watch, requests) != 0) {
        hc_descriptor_close(&requests);
        return;
    }
    direct->endpoint = endpoint;
    direct->on_notification = on_notification;
    direct->user = user;
    direct->requests = requests;
    direct->watch.data = direct;
    uv_poll_start(&direct->watch, UV_READABLE, on_requests_readable);
}

static bool is_removed(int fifo)
{
    struct stat info;
    return fstat(fifo, &info) != 0 || info.st_nlink == 0;
}

/* Closes those of callers that have ended, of which a session has one for each fork, and the oldest
 * if there would still be no room. */
static void make_room(hc_direct_io *self)
{
    size_t kept = 0;
    for (size_t i = 0; i < self->fifo_count; i++) {
        if (is_removed(self->reply_fifos[i].fd))
            hc_descriptor_close(&self->reply_fifos[i].fd);
        else
            self->reply_fifos[kept++] = self->reply_fifos[i];
    }
    if (kept == HC_OPEN_REPLY_FIFOS) {
        hc_descriptor_close(&self->reply_fifos[0].fd);
        memmove(self->reply_fifos, self->reply_fifos + 1, --kept * sizeof *self->reply_fifos);
    }
    self->fifo_count = kept;
}

static int reply_fifo_named(hc_direct_io *self, const char *name)
{
    for (size_t i = 0; i < self->fifo_count; i++) {
        if (strcmp(self->reply_fifos[i].name, name) == 0)
            return self->reply_fifos[i].fd;
    }
    make_room(self);
    struct hc_open_fifo *added = &self->reply_fifos[self->fifo_count++];
    memcpy(added->name, name, sizeof added->name);
    added->fd = open_fifo(self->endpoint, ".reply.", name);
    return added->fd;
}

bool hc_direct_io_answer(hc_direct_io *direct, const hc_queued_response *entry)
{
    if (!direct->endpoint || entry->reply_fifo[0] == '-')
        return false;
    hc_buffer reply = {0};
    hc_buffer_printf(&reply, HC_NUMBER_FORMAT " ", entry->number);
    /* Within PIPE_BUF a write is whole or fails, and the host's own end keeps it from SIGPIPE. */
    bool sent = hc_queued_response_append_ascii(entry, HC_MAX_NOTIFICATION_BYTES - 32, &reply);
    hc_buffer_putc(&reply, '\n');
    int fifo = sent && !reply.failed ? reply_fifo_named(direct, entry->reply_fifo) : -1;
    sent = fifo >= 0 && write(fifo, reply.data, reply.size) == (ssize_t)reply.size;
    hc_buffer_free(&reply);
    return sent;
}

/* Without retries, since the relay does whatever fails here. */
static hc_run_files files_of(const hc_endpoint *endpoint, hc_error **error)
{
    return (hc_run_files){endpoint, hc_endpoint_bound(endpoint), 0, error};
}

bool hc_direct_io_fetch(hc_direct_io *direct, uint64_t number)
{
    hc_endpoint *endpoint = direct->endpoint;
    if (!hc_endpoint_is_serving(endpoint) || endpoint->events->has_request(endpoint->owner, number))
        return true;
    hc_error *cause = NULL;
    hc_run_files files = files_of(endpoint, &cause);
    hc_file_info info;
    hc_request request;
    bool fetched = hc_run_files_stat(files, hc_call_file(number, "request.json"), &info) == HC_OK &&
                   info.type != HC_FILE_ABSENT &&
                   hc_run_files_read_request(files, number, info, &request) == HC_OK;
    hc_error_free(cause);
    if (fetched)
        endpoint->events->on_request(endpoint->owner, number, request);
    return fetched;
}

bool hc_direct_io_take_exit(hc_direct_io *direct)
{
    hc_error *cause = NULL;
    int code = 0;
    bool exited = hc_run_files_read_exit(files_of(direct->endpoint, &cause), &code);
    hc_error_free(cause);
    if (exited)
        direct->endpoint->events->on_exit(direct->endpoint->owner, code);
    return exited;
}

bool hc_direct_io_go_ahead(hc_direct_io *direct)
{
    const hc_endpoint *endpoint = direct->endpoint;
    if (!endpoint)
        return false;
    char attempt[16];
    (void)snprintf(attempt, sizeof attempt, "%u", endpoint->launch->attempt);
    hc_buffer line = {0};
    hc_buffer_printf(&line, "%s %s\n", attempt, hc_channel_name(HC_CHANNEL_STREAM));
    bool given = !line.failed && hc_run_files_write(files_of(endpoint, NULL), (hc_file_name){".go"},
                                                    &line) == HC_OK;
    int fifo = given ? open_fifo(endpoint, ".go.", attempt) : -1;
    if (fifo >= 0 && write(fifo, "go\n", 3) != 3)
        hc_log(HC_LOG_DEBUG, "the go-ahead is left for the relay to announce");
    hc_descriptor_close(&fifo);
    hc_buffer_free(&line);
    return given;
}

bool hc_direct_io_store(hc_direct_io *direct, hc_queued_response *entry)
{
    const hc_endpoint *endpoint = direct->endpoint;
    return endpoint && hc_run_files_store(files_of(endpoint, NULL), entry) == HC_OK;
}

void hc_direct_io_close(hc_direct_io *direct)
{
    if (!direct->endpoint)
        return;
    direct->endpoint = NULL;
    uv_close((uv_handle_t *)&direct->watch, NULL);
    hc_descriptor_close(&direct->requests);
    for (size_t i = 0; i < direct->fifo_count; i++)
        hc_descriptor_close(&direct->reply_fifos[i].fd);
}
