/* A server on pipes. A thread of the wire's own runs an event loop that reads them. Callers write
 * their own requests, which saves a thread switch for each; what a full pipe does not take waits in
 * a queue for the loop. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/bound.h"
#include "base/byte_order_mark.h"
#include "base/lock.h"
#include "base/loop.h"
#include "base/workers.h"
#include "mcp/client/child.h"
#include "mcp/client/pending.h"
#include "mcp/client/secrets.h"
#include "mcp/client/wire.h"

enum {
    READ_BYTES = 65536,
    MAX_LAST_READS = 32, /* more than a pipe holds, and an end to a descendant that writes on */
    KEPT_STDERR_BYTES = 2000,
    QUOTED_NOISE_BYTES = 200,
    MAX_QUEUED = 1024 /* past it, a server that does not read gets no more notices or answers */
};

typedef struct outgoing {
    struct outgoing *next;
    const hc_pending *request; /* NULL if nobody waits for it */
    hc_buffer line;
    size_t sent;
} outgoing;

typedef struct stdio_wire {
    hc_wire wire;
    const hc_server_config *config;
    hc_child child;
    hc_lines lines;
    pthread_t reader;
    hc_loop loop;
    uv_poll_t pipe_watches[3]; /* as child.fds */
    uv_poll_t exit_watch;
    uv_async_t wake;      /* for a change of `queue` or `ended` */
    pthread_mutex_t lock; /* guards the rest, and writing to the server */
    bool ended;           /* nothing more is written */
    bool reaped;          /* nothing more is read either, so no answer can come */
    outgoing *queue;
    hc_pending *pending;
    hc_buffer stderr_tail;
} stdio_wire;

/* ---- Writing. The caller holds the lock. ---- */

static void drop_outgoing(outgoing **link)
{
    outgoing *dropped = *link;
    *link = dropped->next;
    hc_buffer_free(&dropped->line);
    free(dropped);
}

static void flush(stdio_wire *self)
{
    HC_ASSERT_LOCKED(&self->lock);
    while (self->queue && !self->ended) {
        outgoing *first = self->queue;
        ssize_t sent =
            hc_write_quietly(self->child.fds[STDIN_FILENO], first->line.data + first->sent,
                             first->line.size - first->sent);
        if (sent < 0) {
            self->ended = errno != EAGAIN && errno != EINTR;
            return;
        }
        first->sent += (size_t)sent;
        if (first->sent == first->line.size)
            drop_outgoing(&self->queue);
    }
}

/* Moves `line` to the queue. */
static hc_status enqueue(stdio_wire *self, hc_buffer *line, const hc_pending *request,
                         hc_error **error)
{
    HC_ASSERT_LOCKED(&self->lock);
    size_t count = 0;
    outgoing **link = &self->queue;
    for (; *link; link = &(*link)->next)
        count++;
    if (!request && count >= MAX_QUEUED)
        return hc_fail(error, HC_ERR_LIMIT, "it does not read its input");
    *link = malloc(sizeof **link);
    if (!*link)
        return hc_fail_memory(error);
    **link = (outgoing){.request = request, .line = hc_buffer_move(line)};
    flush(self);
    if (self->queue)
        uv_async_send(&self->wake);
    return HC_OK;
}

/* True if no byte of the request had left. One that is partly written must be finished. */
static bool withdraw(stdio_wire *self, const hc_pending *request)
{
    HC_ASSERT_LOCKED(&self->lock);
    for (outgoing **link = &self->queue; *link; link = &(*link)->next) {
        if ((*link)->request != request)
            continue;
        (*link)->request = NULL;
        if ((*link)->sent > 0)
            return false;
        drop_outgoing(link);
        return true;
    }
    return false;
}

/* Fails with "WHAT; its stderr: ...". */
static hc_status fail_with_stderr(const stdio_wire *self, hc_status status, const char *what,
                                  hc_error **error)
{
    HC_ASSERT_LOCKED(&self->lock);
    const hc_buffer *tail = &self->stderr_tail;
    size_t size = tail->size;
    while (size > 0 && tail->data[size - 1] == '\n')
        size--;
    hc_buffer text = {0};
    hc_buffer_append_printable(&text, hc_buffer_text(tail), size, KEPT_STDERR_BYTES);
    hc_fail(error, status, "%s%s%s", what, size ? "; its stderr: " : "", hc_buffer_text(&text));
    hc_buffer_free(&text);
    return status;
}

static hc_status fail_ended(const stdio_wire *self, bool was_sent, hc_error **error)
{
    int code = self->child.exit_code;
    char *how = code >= 0
                    ? hc_format("it exited with status %d%s", code, hc_confined_hint(self->config))
                    : NULL;
    hc_status status = fail_with_stderr(self, was_sent ? HC_ERR_BACKEND : HC_ERR_NOT_FOUND,
                                        how ? how : "it closed its stdin or stdout", error);
    free(how);
    return status;
}

/* ---- Reading ---- */

static hc_status post(stdio_wire *self, const hc_value *message, hc_error **error)
{
    hc_buffer line = {0};
    hc_status status = hc_rpc_write_line(message, &line, error);
    pthread_mutex_lock(&self->lock);
    if (status == HC_OK)
        status = enqueue(self, &line, NULL, error);
    pthread_mutex_unlock(&self->lock);
    hc_buffer_free(&line);
    return status;
}

static hc_status take_message(hc_rpc_message *message, void *user)
{
    stdio_wire *self = user;
    if (message->kind == HC_RPC_MALFORMED)
        return HC_ERR_INVALID;
    if (message->kind == HC_RPC_REQUEST) {
        hc_value *answer = NULL;
        if (hc_wire_answer(&self->wire, self->config, message, NULL, &answer) == HC_OK && answer)
            (void)post(self, answer, NULL);
        hc_value_free(answer);
    } else if (message->kind == HC_RPC_NOTIFICATION) {
        hc_wire_notice(&self->wire, message);
    } else {
        int64_t id = 0;
        if (hc_value_int(message->id, &id))
            hc_callers_note_response(&self->wire.callers, id);
        pthread_mutex_lock(&self->lock);
        hc_pending_answer(self->pending, message);
        pthread_mutex_unlock(&self->lock);
    }
    return HC_OK;
}

static void log_output(const stdio_wire *self, const char *bytes, size_t size)
{
    hc_buffer copy = {0};
    hc_buffer_append(&copy, bytes, size);
    hc_mask_secrets(self->config, copy.data, copy.size);
    hc_log(HC_LOG_DEBUG, "server \"%s\" printed: %s", self->config->name, hc_buffer_text(&copy));
    hc_buffer_free(&copy);
}

static void take_unreadable(stdio_wire *self, const char *line, size_t size, const hc_error *cause)
{
    pthread_mutex_lock(&self->lock);
    bool is_response = hc_pending_reject(self->pending, line, size, cause);
    pthread_mutex_unlock(&self->lock);
    if (!is_response)
        log_output(self, line, size < QUOTED_NOISE_BYTES ? size : QUOTED_NOISE_BYTES);
}

static bool is_our_method(const char *method)
{
    static const char *const prefixes[] = {"initialize", "server/", "tools/", "resources/",
                                           "subscriptions/"};
    for (size_t i = 0; i < HC_COUNT(prefixes); i++)
        if (strncmp(method, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

/* A server that prints without a newline puts that text before its next message. */
static hc_status read_line(stdio_wire *self, const char **line, size_t *size,
                           hc_rpc_message *message, hc_error **error)
{
    hc_status status = hc_rpc_read(*line, *size, message, error);
    size_t stray = status == HC_ERR_INVALID ? hc_rpc_stray_size(*line, *size) : 0;
    if (stray == 0)
        return status;
    take_unreadable(self, *line, stray, *error);
    hc_error_clear(error);
    *line += stray;
    *size -= stray;
    status = hc_rpc_read(*line, *size, message, error);
    /* A server that logs what it receives is not asking us anything. */
    if (message->kind == HC_RPC_REQUEST && is_our_method(message->method))
        message->kind = HC_RPC_MALFORMED;
    return status;
}

static void take_line(hc_status status, const char *line, size_t size, void *user)
{
    hc_rpc_message message = {0};
    hc_error *error = NULL;
    line = hc_skip_byte_order_mark(line, &size);
    if (status == HC_OK)
        status = read_line(user, &line, &size, &message, &error);
    else if (status == HC_ERR_LIMIT)
        hc_fail(&error, status, "a message is larger than %d MiB", HC_RPC_MAX_MESSAGE_BYTES >> 20);
    else
        hc_fail_memory(&error);
    if (status == HC_OK)
        status = hc_rpc_for_each(&message, take_message, user);
    if (status == HC_ERR_INVALID && !error)
        hc_fail(&error, status, "it is not a JSON-RPC 2.0 response");
    else if (status != HC_OK && !error)
        hc_fail_memory(&error);
    if (status != HC_OK)
        take_unreadable(user, line, size, error);
    hc_rpc_message_free(&message);
    hc_error_free(error);
}

static void take_stderr(stdio_wire *self, const char *bytes, size_t size)
{
    hc_buffer *tail = &self->stderr_tail;
    log_output(self, bytes, size);
    pthread_mutex_lock(&self->lock);
    hc_buffer_append(tail, bytes, size);
    hc_mask_secrets(self->config, tail->data, tail->size);
    if (tail->size > KEPT_STDERR_BYTES)
        hc_buffer_drop_front(tail, tail->size - KEPT_STDERR_BYTES);
    pthread_mutex_unlock(&self->lock);
}

/* False if there was nothing to read. Closes the pipe at its end. */
static bool read_some(stdio_wire *self, int stream)
{
    char bytes[READ_BYTES];
    int *fd = &self->child.fds[stream];
    if (*fd < 0)
        return false;
    ssize_t size = read(*fd, bytes, sizeof bytes);
    if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR)) {
        uv_poll_stop(&self->pipe_watches[stream]);
        hc_descriptor_close(fd);
    } else if (size > 0 && stream == STDOUT_FILENO) {
        hc_lines_feed(&self->lines, bytes, (size_t)size, take_line, self);
    } else if (size > 0) {
        take_stderr(self, bytes, (size_t)size);
    }
    return size > 0;
}

/* ---- The loop, which runs until the server or the wire has ended ---- */

static void on_writable(uv_poll_t *watch, int status, int events);

static void write_queued(stdio_wire *self)
{
    pthread_mutex_lock(&self->lock);
    flush(self);
    bool ended = self->ended;
    bool is_full = self->queue != NULL;
    pthread_mutex_unlock(&self->lock);
    if (ended)
        hc_loop_stop(&self->loop);
    else if (is_full)
        uv_poll_start(&self->pipe_watches[STDIN_FILENO], UV_WRITABLE, on_writable);
    else
        uv_poll_stop(&self->pipe_watches[STDIN_FILENO]);
}

/* A failed `status` needs no handling here or below: the write or read then fails too. */
static void on_writable(uv_poll_t *watch, int status, int events)
{
    (void)status, (void)events;
    write_queued(watch->data);
}

static void on_wake(uv_async_t *wake)
{
    write_queued(wake->data);
}

static void on_readable(uv_poll_t *watch, int status, int events)
{
    (void)status, (void)events;
    stdio_wire *self = watch->data;
    read_some(self, (int)(watch - self->pipe_watches));
    if (self->child.fds[STDOUT_FILENO] < 0)
        hc_loop_stop(&self->loop);
}

/* The end of stdout is not enough, since a descendant may hold the pipe open. */
static void on_exited(uv_poll_t *watch, int status, int events)
{
    (void)status, (void)events;
    stdio_wire *self = watch->data;
    hc_loop_stop(&self->loop);
}

static hc_status open_loop(stdio_wire *self, hc_error **error)
{
    hc_status status = hc_loop_open(&self->loop, (hc_loop_callbacks){0}, self, NULL, error);
    if (status != HC_OK)
        return status;
    uv_loop_t *loop = &self->loop.uv;
    int failure = uv_async_init(loop, &self->wake, on_wake);
    for (size_t i = 0; !failure && i < HC_COUNT(self->pipe_watches); i++) {
        failure = uv_poll_init(loop, &self->pipe_watches[i], self->child.fds[i]);
        self->pipe_watches[i].data = self;
    }
    if (!failure)
        failure = uv_poll_init(loop, &self->exit_watch, hc_child_exit_fd(&self->child));
    if (failure)
        return hc_fail_errno(error, -failure, "cannot watch its pipes");
    self->wake.data = self->exit_watch.data = self;
    uv_poll_start(&self->pipe_watches[STDOUT_FILENO], UV_READABLE, on_readable);
    uv_poll_start(&self->pipe_watches[STDERR_FILENO], UV_READABLE, on_readable);
    uv_poll_start(&self->exit_watch, UV_READABLE, on_exited);
    return HC_OK;
}

static void mark_ended(stdio_wire *self)
{
    pthread_mutex_lock(&self->lock);
    self->ended = true;
    pthread_mutex_unlock(&self->lock);
}

static void *read_until_end(void *argument)
{
    stdio_wire *self = argument;
    hc_loop_run(&self->loop);
    mark_ended(self);
    /* libuv must let go of a descriptor before it is closed. */
    uv_poll_stop(&self->pipe_watches[STDIN_FILENO]);
    uv_poll_stop(&self->exit_watch);
    hc_child_stop(&self->child);
    /* Its last words may be an answer, or say why it ended. */
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++)
        for (int i = 0; i < MAX_LAST_READS && read_some(self, stream); i++)
            continue;
    hc_lines_feed(&self->lines, "\n", 1, take_line, self);
    pthread_mutex_lock(&self->lock);
    self->reaped = true;
    for (hc_pending *request = self->pending; request; request = request->next)
        hc_cancel_request(request->settled);
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

/* ---- The wire ---- */

static hc_status exchange(stdio_wire *self, hc_buffer *line, hc_pending *request, hc_bound bound,
                          hc_error **error)
{
    pthread_mutex_lock(&self->lock);
    request->next = self->pending;
    self->pending = request;
    hc_status status = enqueue(self, line, request, error);
    if (status == HC_OK && !self->reaped) {
        pthread_mutex_unlock(&self->lock);
        status = hc_bound_wait(bound, hc_cancel_fd(request->settled), POLLIN, NULL);
        pthread_mutex_lock(&self->lock);
    }
    hc_pending_remove(&self->pending, request);
    bool was_sent = !withdraw(self, request);
    if (request->response.document)
        status = HC_OK;
    else if (request->error)
        status = hc_error_pass(error, request->error);
    else if (status == HC_OK)
        status = fail_ended(self, was_sent, error);
    else
        status = fail_with_stderr(self, status, "it did not answer in time", error);
    pthread_mutex_unlock(&self->lock);
    return status;
}

static hc_status send_request(hc_wire *wire, const hc_wire_request *request, hc_bound bound,
                              hc_rpc_message *response, hc_error **error)
{
    hc_buffer line = {0};
    hc_pending pending = {.settled = hc_cancel_new()};
    (void)hc_value_int(hc_value_get(request->message, "id"), &pending.id);
    hc_status status = pending.settled ? hc_rpc_write_line(request->message, &line, error)
                                       : hc_fail_exhausted(error);
    if (status == HC_OK)
        status = hc_bound_check(bound, error);
    if (status == HC_OK)
        status = exchange((stdio_wire *)wire, &line, &pending, bound, error);
    *response = pending.response;
    hc_cancel_free(pending.settled);
    hc_buffer_free(&line);
    return status;
}

static hc_status send_notification(hc_wire *wire, const hc_wire_request *notification,
                                   hc_bound bound, hc_error **error)
{
    (void)bound;
    return post((stdio_wire *)wire, notification->message, error);
}

static bool has_ended(hc_wire *wire)
{
    stdio_wire *self = (stdio_wire *)wire;
    pthread_mutex_lock(&self->lock);
    bool ended = self->ended;
    pthread_mutex_unlock(&self->lock);
    return ended;
}

static void free_wire(stdio_wire *self)
{
    assert(!self->pending);
    while (self->queue)
        drop_outgoing(&self->queue);
    hc_loop_close(&self->loop);
    hc_child_free(&self->child);
    hc_lines_free(&self->lines);
    hc_buffer_free(&self->stderr_tail);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

static void close_wire(hc_wire *wire)
{
    stdio_wire *self = (stdio_wire *)wire;
    mark_ended(self);
    uv_async_send(&self->wake);
    pthread_join(self->reader, NULL);
    free_wire(self);
}

hc_status hc_stdio_wire_open(const hc_server_config *config, hc_wire **wire, hc_error **error)
{
    static const hc_wire_ops ops = {.request = send_request,
                                    .notify = send_notification,
                                    .has_ended = has_ended,
                                    .close = close_wire};
    stdio_wire *self = malloc(sizeof *self);
    if (!self)
        return hc_fail_memory(error);
    *self = (stdio_wire){
        .wire.ops = &ops, .config = config, .lines = {.max_size = HC_RPC_MAX_MESSAGE_BYTES}};
    hc_status status = hc_child_start(config, &self->child, error);
    if (status != HC_OK) {
        free(self);
        return status;
    }
    pthread_mutex_init(&self->lock, NULL);
    status = open_loop(self, error);
    if (status == HC_OK)
        status = hc_thread_start(read_until_end, self, &self->reader, error);
    if (status == HC_OK)
        *wire = &self->wire;
    else
        free_wire(self);
    return status;
}
