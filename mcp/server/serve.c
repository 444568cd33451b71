/* The server's life, and its I/O. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/bound.h"
#include "base/token.h"
#include "base/workers.h"
#include "mcp/server/messages.h"
#include "mcp/server/workspace.h"

extern const char hc_embedded_server_tools_json[];

enum {
    READ_BYTES = 64 << 10,
    MAX_LINE_BYTES = 16 << 20,
    /* A client that does not read is not read from either. */
    MAX_UNSENT_BYTES = 16 << 20,
    TICK_MS = 1000,
    LAST_WRITE_SECONDS = 2
};

typedef struct connection {
    hc_server *server;
    int input;
    int output;
    hc_cancel *cancel;
    hc_lines lines;
    hc_buffer sending;
    size_t sent;
    bool over;
    hc_error *failure;
} connection;

void hc_server_lock(hc_server *server)
{
    pthread_mutex_lock(&server->lock);
}

void hc_server_unlock(hc_server *server)
{
    pthread_cond_broadcast(&server->changed);
    pthread_mutex_unlock(&server->lock);
}

void hc_server_wake(hc_server *server)
{
    /* A full pipe wakes the loop just as well. */
    ssize_t written = write(server->wake[1], "", 1);
    (void)written;
}

hc_status hc_server_spawn(hc_server *server, void (*body)(void *), void *argument, hc_error **error)
{
    hc_status status = hc_workers_run(body, argument, error);
    server->thread_count += status == HC_OK;
    return status;
}

void hc_server_thread_done(hc_server *server)
{
    hc_server_lock(server);
    server->thread_count--;
    hc_server_unlock(server);
}

static void take_line(hc_status status, const char *line, size_t size, void *server)
{
    hc_server_lock(server);
    if (status == HC_OK)
        hc_server_receive(server, line, size);
    else if (status == HC_ERR_LIMIT)
        hc_server_refuse(server, NULL, HC_RPC_INVALID_REQUEST, "a message holds at most 16 MiB",
                         NULL);
    else
        hc_server_refuse(server, NULL, HC_RPC_INTERNAL_ERROR, "out of memory", NULL);
    hc_server_unlock(server);
}

static void take_failure(connection *peer, const char *action)
{
    if (errno == EINTR || errno == EAGAIN)
        return;
    peer->over = true;
    if (errno != EPIPE && errno != ECONNRESET)
        hc_fail_errno(&peer->failure, errno, "cannot %s the MCP client", action);
}

static void read_some(connection *peer)
{
    char bytes[READ_BYTES];
    ssize_t size = read(peer->input, bytes, sizeof bytes);
    if (size < 0) {
        take_failure(peer, "read from");
        return;
    }
    if (size == 0) {
        /* The last message may lack its newline. */
        bytes[size++] = '\n';
        peer->over = true;
    }
    hc_lines_feed(&peer->lines, bytes, (size_t)size, take_line, peer->server);
}

/* The descriptor may be a blocking one, which is sure to take only PIPE_BUF bytes. */
static void write_some(connection *peer)
{
    size_t left = peer->sending.size - peer->sent;
    ssize_t size =
        write(peer->output, peer->sending.data + peer->sent, left < PIPE_BUF ? left : PIPE_BUF);
    if (size < 0)
        take_failure(peer, "write to");
    else
        peer->sent += (size_t)size;
}

static size_t collect_unsent(connection *peer)
{
    pthread_mutex_lock(&peer->server->lock);
    if (peer->sent == peer->sending.size) {
        hc_buffer_free(&peer->sending);
        peer->sending = hc_buffer_move(&peer->server->outbox);
        peer->sent = 0;
    }
    size_t unsent = peer->sending.size - peer->sent + peer->server->outbox.size;
    pthread_mutex_unlock(&peer->server->lock);
    return unsent;
}

static void exchange(connection *peer, hc_bound until)
{
    size_t unsent = collect_unsent(peer);
    struct pollfd watched[] = {
        {unsent < MAX_UNSENT_BYTES ? peer->input : -1, POLLIN, 0},
        {unsent ? peer->output : -1, POLLOUT, 0},
        {peer->server->wake[0], POLLIN, 0},
        {hc_cancel_fd(peer->cancel), POLLIN, 0},
    };
    char rings[256];
    if (poll(watched, HC_COUNT(watched), hc_bound_remaining_ms(until)) < 0)
        take_failure(peer, "wait for");
    if (watched[0].revents)
        read_some(peer);
    if (watched[1].revents)
        write_some(peer);
    if (watched[2].revents && read(peer->server->wake[0], rings, sizeof rings) < 0)
        take_failure(peer, "wait for");
    peer->over |= hc_cancel_requested(peer->cancel);
}

static void tell_progress(hc_server *server)
{
    hc_server_lock(server);
    for (hc_job *job = LIST_FIRST(&server->jobs); job; job = LIST_NEXT(job, in_server))
        hc_job_report_progress(job);
    hc_server_unlock(server);
}

static void cancel_all(hc_server *server)
{
    hc_cancel_request(server->stopping);
    hc_server_lock(server);
    for (hc_job *job = LIST_FIRST(&server->jobs); job; job = LIST_NEXT(job, in_server))
        hc_cancel_request(job->cancel);
    hc_server_unlock(server);
}

/* On a worker, where a closed pipe raises no signal. */
static void converse(void *argument)
{
    connection *peer = argument;
    hc_bound tick = {hc_now_ms() + TICK_MS, NULL};
    while (!peer->over) {
        exchange(peer, tick);
        if (hc_now_ms() >= tick.deadline_ms) {
            tell_progress(peer->server);
            tick.deadline_ms = hc_now_ms() + TICK_MS;
        }
    }
    cancel_all(peer->server);
    hc_bound last = hc_within(LAST_WRITE_SECONDS, NULL);
    peer->over = false;
    while (!peer->over && collect_unsent(peer) &&
           hc_bound_wait(last, peer->output, POLLOUT, NULL) == HC_OK)
        write_some(peer);
    hc_server_thread_done(peer->server);
}

static hc_status open_server(hc_server *server, hc_error **error)
{
    hc_status status = hc_run_options_resolve(&server->options, error);
    if (status != HC_OK)
        return status;
    if (!server->load_tools || !server->open_sandbox)
        return hc_fail(error, HC_ERR_INVALID, "a server needs both load_tools and open_sandbox");
    if (pipe2(server->wake, O_CLOEXEC | O_NONBLOCK) != 0)
        return hc_fail_errno(error, errno, "cannot make a pipe");
    server->stopping = hc_cancel_new();
    if (!server->stopping)
        return hc_fail_memory(error);
    return hc_value_from_json(hc_embedded_server_tools_json, strlen(hc_embedded_server_tools_json),
                              &server->schemas, error);
}

static hc_status run_server(connection *peer, hc_error **error)
{
    hc_server *server = peer->server;
    hc_server_lock(server);
    hc_status status = hc_supplies_start(server, error);
    if (status == HC_OK)
        status = hc_server_spawn(server, converse, peer, error);
    if (status != HC_OK)
        hc_cancel_request(server->stopping);
    while (server->thread_count)
        pthread_cond_wait(&server->changed, &server->lock);
    hc_server_unlock(server);
    return peer->failure ? hc_error_pass(error, peer->failure) : status;
}

static void close_server(hc_server *server)
{
    hc_workspaces_remove_all(server);
    hc_sandbox_free(server->sandbox);
    hc_registry_free(server->registry);
    hc_error_free(server->tools_error);
    hc_buffer_free(&server->outbox);
    hc_value_free(server->schemas);
    hc_cancel_free(server->stopping);
    for (size_t i = 0; i < HC_COUNT(server->wake); i++)
        if (server->wake[i] >= 0)
            close(server->wake[i]);
    pthread_cond_destroy(&server->changed);
    pthread_mutex_destroy(&server->lock);
    pthread_mutex_destroy(&server->sandbox_lock);
}

hc_status hc_mcp_serve(int input, int output, hc_load_tools_fn load_tools,
                       hc_open_sandbox_fn open_sandbox, void *user, const hc_run_options *options,
                       hc_cancel *cancel, hc_error **error)
{
    if (input < 0 || output < 0)
        return hc_fail(error, HC_ERR_INVALID, "a server needs two open descriptors");
    hc_server server = {
        .load_tools = load_tools,
        .open_sandbox = open_sandbox,
        .user = user,
        .options = options,
        .wake = {-1, -1},
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .sandbox_lock = PTHREAD_MUTEX_INITIALIZER,
    };
    connection peer = {.server = &server,
                       .input = input,
                       .output = output,
                       .cancel = cancel,
                       .lines = {.max_size = MAX_LINE_BYTES}};
    hc_status status = open_server(&server, error);
    if (status == HC_OK)
        status = run_server(&peer, error);
    hc_lines_free(&peer.lines);
    hc_buffer_free(&peer.sending);
    close_server(&server);
    return status;
}
