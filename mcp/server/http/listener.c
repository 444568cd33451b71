#include "mcp/server/http/listener.h"

#include <stdlib.h>

#include "base/process.h"
#include "base/workers.h"
#include "mcp/server/http/address.h"
#include "mcp/server/http/connection.h"
#include "mcp/server/http/request.h"

enum {
    TICK_MS = 1000,
    LAST_WRITE_MS = 3000,
    /* A connection must be accepted before an older one can make way for it. */
    ACCEPTED_CONNECTIONS = HC_MAX_CONNECTIONS + 64,
    /* For its headers, and for reading and writing. */
    CONNECTION_BYTES = 64 << 10
};

typedef struct listener {
    hc_http_site site;
    hc_server *server;
    hc_loop loop;
    int socket; /* until libmicrohttpd takes it */
    char *url;
    struct MHD_Daemon *daemon;
    uv_poll_t daemon_watch;
    hc_connections connections;
    int64_t last_write_ms; /* once closing: when what is still unsent is given up */
} listener;

static size_t tenant_count(const listener *self)
{
    return self->server ? self->site.tokens->tenant_count : 0;
}

/* ---- The loop. Each event ends in run_daemon. ---- */

static void run_daemon(listener *self)
{
    const hc_libmicrohttpd *mhd = self->site.mhd;
    hc_http_requests_resume(&self->site);
    mhd->run(self->daemon);
    /* It has no timeouts of its own, so one means that it has work left. */
    MHD_UNSIGNED_LONG_LONG timeout;
    if (mhd->get_timeout(self->daemon, &timeout) == MHD_YES)
        uv_async_send(&self->site.wake);
    if (self->site.closing &&
        (LIST_EMPTY(&self->site.requests) || hc_now_ms() >= self->last_write_ms))
        hc_loop_stop(&self->loop);
}

static void on_ready(uv_poll_t *watch, int status, int events)
{
    (void)status, (void)events;
    run_daemon(watch->data);
}

static void on_wake(uv_async_t *wake)
{
    run_daemon(wake->data);
}

static void on_alarm(void *owner)
{
    listener *self = owner;
    for (size_t i = 0; i < tenant_count(self); i++) {
        hc_http_sessions_tick(&self->site.tenants[i].sessions);
        hc_workspaces_expire(&self->site.tenants[i].tenant.workspaces);
    }
    hc_connections_expire(&self->connections, hc_now_ms());
    hc_loop_wake_at(&self->loop, hc_now_ms() + TICK_MS);
    run_daemon(self);
}

/* Each program is stopped, and its client is told so. */
static void on_cancel(void *owner)
{
    listener *self = owner;
    self->site.closing = true;
    self->last_write_ms = hc_now_ms() + LAST_WRITE_MS;
    hc_server_stop(self->server);
    for (size_t i = 0; i < tenant_count(self); i++)
        hc_http_sessions_end(&self->site.tenants[i].sessions);
    run_daemon(self);
}

static void on_connection(void *owner, struct MHD_Connection *connection, void **context,
                          enum MHD_ConnectionNotificationCode event)
{
    listener *self = owner;
    if (event == MHD_CONNECTION_NOTIFY_STARTED)
        *context = hc_http_connections_add(
            &self->connections,
            self->site.mhd->get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)
                ->connect_fd);
    else
        hc_connections_remove(*context);
}

/* On a thread that blocks all signals, so that a closed socket raises no SIGPIPE in the host. */
static void *run_loop(void *owner)
{
    listener *self = owner;
    uv_poll_start(&self->daemon_watch, UV_READABLE, on_ready);
    hc_loop_wake_at(&self->loop, hc_now_ms() + TICK_MS);
    hc_loop_run(&self->loop);
    assert(self->site.closing);
    uv_poll_stop(&self->daemon_watch);
    hc_http_requests_abandon(&self->site);
    self->site.mhd->run(self->daemon);
    return NULL;
}

/* ---- The listener's life ---- */

static hc_status open_daemon(listener *self, hc_error **error)
{
    const hc_libmicrohttpd *mhd = self->site.mhd;
    /* clang-format off */
    self->daemon = mhd->start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, hc_http_request_step, &self->site,
        MHD_OPTION_LISTEN_SOCKET, self->socket,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)ACCEPTED_CONNECTIONS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_BYTES,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, self,
        MHD_OPTION_NOTIFY_COMPLETED, hc_http_request_end, &self->site,
        MHD_OPTION_END);
    /* clang-format on */
    /* It closes the socket after some of its failures, and a leak is safer than a second close. */
    self->socket = -1;
    if (!self->daemon)
        return hc_fail(error, HC_ERR_SYSTEM, "libmicrohttpd did not start");
    int events = mhd->get_daemon_info(self->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    int cause = -uv_poll_init(&self->loop.uv, &self->daemon_watch, events);
    if (!cause)
        cause = -uv_async_init(&self->loop.uv, &self->site.wake, on_wake);
    self->daemon_watch.data = self->site.wake.data = self;
    return cause ? hc_fail_errno(error, cause, "cannot wait for HTTP clients") : HC_OK;
}

static hc_status open_listener(listener *self, hc_cancel *cancel, hc_error **error)
{
    hc_loop_callbacks callbacks = {.on_alarm = on_alarm, .on_cancel = on_cancel};
    hc_status status = hc_server_names_check(self->site.names, error);
    if (status == HC_OK)
        status = hc_libmicrohttpd_load(&self->site.mhd, error);
    if (status == HC_OK)
        status = hc_listen_at(self->site.names.listening, &self->socket, &self->url, error);
    if (status == HC_OK)
        status = hc_loop_open(&self->loop, callbacks, self, cancel, error);
    return status == HC_OK ? open_daemon(self, error) : status;
}

static hc_status start_server(listener *self, hc_server_host host, hc_error **error)
{
    const hc_tokens *tokens = self->site.tokens;
    self->site.tenants = calloc(tokens->tenant_count, sizeof *self->site.tenants);
    if (!self->site.tenants)
        return hc_fail_memory(error);
    hc_status status = hc_server_start(host, &self->server, error);
    if (status != HC_OK)
        return status;
    for (size_t i = 0; i < tokens->tenant_count; i++) {
        hc_http_tenant *each = &self->site.tenants[i];
        hc_tenant_init(&each->tenant, self->server, tokens->tenants[i], tokens->tenant_count);
        each->sessions = (hc_http_sessions){.tenant = &each->tenant, .wake = &self->site.wake};
    }
    /* One is enough to show at once a sandbox that cannot open. */
    hc_pool_warm(&self->site.tenants[0].tenant);
    return HC_OK;
}

/* The sessions go before the loop, which their jobs wake until they end. */
static void close_listener(listener *self)
{
    if (self->daemon_watch.loop)
        uv_close((uv_handle_t *)&self->daemon_watch, NULL);
    if (self->daemon)
        self->site.mhd->stop_daemon(self->daemon);
    hc_connections_expire(&self->connections, INT64_MAX);
    for (size_t i = 0; i < tenant_count(self); i++) {
        hc_http_sessions_free(&self->site.tenants[i].sessions);
        hc_tenant_close(&self->site.tenants[i].tenant);
    }
    hc_loop_close(&self->loop);
    hc_pool_drain(self->server);
    hc_server_free(self->server);
    hc_descriptor_close(&self->socket);
    free(self->site.tenants);
    free(self->url);
}

hc_status hc_http_listen(hc_listening listening, hc_server_host host, hc_cancel *cancel,
                         hc_error **error)
{
    assert(listening.tokens->tenant_count > 0);
    listener self = {.site = {.tokens = listening.tokens, .names = listening.names},
                     .socket = -1,
                     .connections = {.loop = &self.loop.uv}};
    TAILQ_INIT(&self.connections.list);
    pthread_t thread;
    hc_status status = open_listener(&self, cancel, error);
    if (status == HC_OK)
        status = start_server(&self, host, error);
    if (status == HC_OK)
        status = hc_thread_start(run_loop, &self, &thread, error);
    if (status == HC_OK) {
        if (listening.on_listening)
            listening.on_listening(self.url, listening.made_token, host.user);
        pthread_join(thread, NULL);
    }
    close_listener(&self);
    return status;
}
