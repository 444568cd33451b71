/* The stdio wire: a server with one client, a message per line on two descriptors.
 *
 * The descriptors are the host's. They may be pipes, sockets, terminals or regular files, and other
 * processes may share their flags, so they are never made non-blocking. That rules out libuv's
 * streams: the loop only learns when a descriptor is ready, and we read and write it ourselves. */
#include <errno.h>
#include <limits.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/loop.h"
#include "base/process.h"
#include "base/workers.h"
#include "mcp/jsonrpc.h"
#include "mcp/server/job.h"
#include "mcp/server/pool.h"
#include "mcp/server/protocol.h"

enum {
    READ_BYTES = 64 << 10,
    /* A client that does not read is not read from either. */
    MAX_UNSENT_BYTES = 16 << 20,
    PROGRESS_MS = 1000,
    LAST_WRITE_MS = 2000
};

/* One of the host's descriptors. */
typedef struct stream {
    int fd;
    int proxy; /* readable while `fd` is ready */
    uv_poll_t watch;
} stream;

typedef struct stdio_wire {
    hc_tenant tenant;
    hc_client *client;
    hc_loop loop;
    uv_async_t outbox_grew;
    stream input;
    stream output;
    hc_lines lines;
    hc_buffer sending; /* taken from the outbox, so that writing needs no lock */
    size_t sent;
    bool closing;          /* nothing more is read */
    int64_t last_write_ms; /* once closing: when what is still unsent is given up */
    hc_error *failure;

    pthread_mutex_t lock; /* guards the outbox; taken inside the server's lock, never around it */
    hc_buffer outbox;
} stdio_wire;

/* ---- Watching the host's descriptors ---- */

/* uv_poll makes what it watches non-blocking, so it gets an epoll instance that holds `fd`. */
static int open_proxy(int fd, uint32_t events)
{
    int proxy = epoll_create1(EPOLL_CLOEXEC);
    if (proxy < 0 ||
        epoll_ctl(proxy, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = events}) == 0)
        return proxy;
    int cause = errno;
    close(proxy);
    errno = cause;
    /* epoll refuses regular files and /dev/null, which are always ready. */
    return cause == EPERM ? eventfd(1, EFD_CLOEXEC) : -1;
}

static hc_status open_stream(stdio_wire *self, stream *host, uint32_t events, hc_error **error)
{
    host->proxy = open_proxy(host->fd, events);
    int cause = host->proxy < 0 ? errno : -uv_poll_init(&self->loop.uv, &host->watch, host->proxy);
    host->watch.data = self;
    return cause ? hc_fail_errno(error, cause, "cannot wait for the MCP client") : HC_OK;
}

static void watch_stream(stream *host, bool wanted, uv_poll_cb on_ready)
{
    if (!wanted)
        uv_poll_stop(&host->watch);
    else if (!uv_is_active((uv_handle_t *)&host->watch))
        uv_poll_start(&host->watch, UV_READABLE, on_ready);
}

/* ---- The outbox ---- */

static bool queue_message(const hc_value *message, void *wire)
{
    stdio_wire *self = wire;
    pthread_mutex_lock(&self->lock);
    hc_status status = hc_rpc_write_line(message, &self->outbox, NULL);
    /* The earlier messages are whole, and a smaller one may still fit. */
    self->outbox.failed = false;
    pthread_mutex_unlock(&self->lock);
    uv_async_send(&self->outbox_grew);
    return status == HC_OK;
}

/* Refills `sending` if it is used up, and returns the bytes that wait there and in the outbox. */
static size_t collect_unsent(stdio_wire *self)
{
    pthread_mutex_lock(&self->lock);
    if (self->sent == self->sending.size) {
        hc_buffer_free(&self->sending);
        self->sending = hc_buffer_move(&self->outbox);
        self->sent = 0;
    }
    size_t unsent = self->sending.size - self->sent + self->outbox.size;
    pthread_mutex_unlock(&self->lock);
    return unsent;
}

/* ---- The loop. Each event ends in choose_watches. ---- */

static void on_readable(uv_poll_t *watch, int status, int events);
static void on_writable(uv_poll_t *watch, int status, int events);

static void choose_watches(stdio_wire *self)
{
    size_t unsent = collect_unsent(self);
    watch_stream(&self->input, !self->closing && unsent < MAX_UNSENT_BYTES, on_readable);
    watch_stream(&self->output, unsent > 0, on_writable);
    if (self->closing && unsent == 0)
        hc_loop_stop(&self->loop);
}

static void begin_closing(stdio_wire *self)
{
    if (self->closing)
        return;
    self->closing = true;
    self->last_write_ms = hc_now_ms() + LAST_WRITE_MS;
    hc_server_stop(self->client->server);
    hc_jobs_cancel(self->client);
}

/* After a failed read or write. False if it is worth trying again. */
static bool take_failure(stdio_wire *self, const char *action)
{
    if (errno == EINTR || errno == EAGAIN)
        return false;
    /* A client that hangs up is the usual way to end. */
    if (errno != EPIPE && errno != ECONNRESET)
        hc_fail_errno(&self->failure, errno, "cannot %s the MCP client", action);
    begin_closing(self);
    return true;
}

static void take_line(hc_status status, const char *line, size_t size, void *client)
{
    if (status == HC_OK)
        hc_client_receive(client, line, size);
    else
        hc_client_receive_failure(client, status);
}

static void on_readable(uv_poll_t *watch, int status, int events)
{
    (void)status, (void)events;
    stdio_wire *self = watch->data;
    char bytes[READ_BYTES];
    ssize_t size = read(self->input.fd, bytes, sizeof bytes);
    if (size > 0) {
        hc_lines_feed(&self->lines, bytes, (size_t)size, take_line, self->client);
    } else if (size == 0) {
        /* The last message may lack its newline. */
        hc_lines_feed(&self->lines, "\n", 1, take_line, self->client);
        begin_closing(self);
    } else {
        take_failure(self, "read from");
    }
    choose_watches(self);
}

static void on_writable(uv_poll_t *watch, int status, int events)
{
    (void)status, (void)events;
    stdio_wire *self = watch->data;
    size_t left = self->sending.size - self->sent;
    /* A blocking descriptor that is ready is sure to take only PIPE_BUF bytes. */
    ssize_t size =
        write(self->output.fd, self->sending.data + self->sent, left < PIPE_BUF ? left : PIPE_BUF);
    if (size >= 0)
        self->sent += (size_t)size;
    else if (take_failure(self, "write to"))
        hc_loop_stop(&self->loop);
    choose_watches(self);
}

static void on_outbox_grew(uv_async_t *async)
{
    choose_watches(async->data);
}

static void on_cancel(void *wire)
{
    begin_closing(wire);
    choose_watches(wire);
}

static void on_alarm(void *wire)
{
    stdio_wire *self = wire;
    int64_t now = hc_now_ms();
    if (!self->closing) {
        hc_jobs_report_progress(self->client);
        hc_workspaces_expire(&self->tenant.workspaces);
        hc_loop_wake_at(&self->loop, now + PROGRESS_MS);
    } else if (now < self->last_write_ms) {
        hc_loop_wake_at(&self->loop, self->last_write_ms);
    } else {
        hc_loop_stop(&self->loop);
    }
}

/* On a thread that blocks all signals, so that a closed pipe raises no SIGPIPE in the host. */
static void *run_loop(void *wire)
{
    stdio_wire *self = wire;
    hc_loop_wake_at(&self->loop, hc_now_ms() + PROGRESS_MS);
    choose_watches(self);
    hc_loop_run(&self->loop);
    assert(self->closing);
    return NULL;
}

/* ---- The wire's life ---- */

static hc_status open_wire(stdio_wire *self, hc_cancel *cancel, hc_error **error)
{
    hc_loop_callbacks callbacks = {.on_alarm = on_alarm, .on_cancel = on_cancel};
    hc_status status = hc_loop_open(&self->loop, callbacks, self, cancel, error);
    if (status != HC_OK)
        return status;
    int cause = -uv_async_init(&self->loop.uv, &self->outbox_grew, on_outbox_grew);
    if (cause)
        return hc_fail_errno(error, cause, "cannot make an event");
    self->outbox_grew.data = self;
    status = open_stream(self, &self->input, EPOLLIN, error);
    return status == HC_OK ? open_stream(self, &self->output, EPOLLOUT, error) : status;
}

/* The client goes first: its jobs wake the loop until they end. */
static void close_wire(stdio_wire *self)
{
    hc_client_free(self->client);
    hc_tenant_close(&self->tenant);
    hc_loop_close(&self->loop);
    hc_descriptor_close(&self->input.proxy);
    hc_descriptor_close(&self->output.proxy);
    hc_lines_free(&self->lines);
    hc_buffer_free(&self->sending);
    hc_buffer_free(&self->outbox);
    pthread_mutex_destroy(&self->lock);
}

static hc_status serve_client(stdio_wire *self, hc_server *server, hc_error **error)
{
    hc_tenant_init(&self->tenant, server, NULL, 1);
    self->client = hc_client_new(&self->tenant, queue_message, self);
    if (!self->client)
        return hc_fail_memory(error);
    hc_pool_warm(&self->tenant);
    pthread_t thread;
    hc_status status = hc_thread_start(run_loop, self, &thread, error);
    if (status != HC_OK)
        return status;
    pthread_join(thread, NULL);
    return self->failure ? hc_error_pass(error, self->failure) : HC_OK;
}

hc_status hc_mcp_serve(int input, int output, hc_load_tools_fn load_tools,
                       hc_open_sandbox_fn open_sandbox, void *user, const hc_run_options *options,
                       hc_cancel *cancel, hc_error **error)
{
    if (input < 0 || output < 0)
        return hc_fail(error, HC_ERR_INVALID, "a server needs two open descriptors");
    stdio_wire wire = {.input = {.fd = input, .proxy = -1},
                       .output = {.fd = output, .proxy = -1},
                       .lines = {.max_size = HC_CLIENT_MAX_MESSAGE_BYTES},
                       .lock = PTHREAD_MUTEX_INITIALIZER};
    hc_server *server = NULL;
    hc_status status = open_wire(&wire, cancel, error);
    if (status == HC_OK)
        status = hc_server_start((hc_server_host){load_tools, open_sandbox, user, options}, &server,
                                 error);
    if (status == HC_OK)
        status = serve_client(&wire, server, error);
    close_wire(&wire);
    hc_pool_drain(server);
    hc_server_free(server);
    return status;
}
