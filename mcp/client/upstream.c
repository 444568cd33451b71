#include "mcp/client/upstream.h"

#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/bound.h"
#include "base/fork.h"
#include "base/lock.h"
#include "base/workers.h"
#include "mcp/client/instructions.h"

enum { START_MS = 60000 };

/* A start has its own thread and deadline, so that a call with a short timeout cannot keep a slow
 * server from ever coming back. */
struct hc_upstream {
    hc_server_config config;
    atomic_int
        owners; /* each of its tools, and whoever started it; at zero the server is stopped */
    hc_fork_hook fork_hook;
    pthread_mutex_t lock; /* guards the rest */
    hc_cancel *closing;   /* made by this process's first start */
    pthread_t starter;
    hc_cancel *started; /* requested when `starter` is done; NULL if there is none to join */
    hc_connection *connection;
    hc_error *failure; /* of the last start */
    int64_t start_deadline_ms;
    bool was_legacy;
    uint32_t connection_count;
};

/* The server and the session stay the parent's, and a fork's first call starts its own. */
static void forget_server(void *object)
{
    hc_upstream *self = object;
    pthread_mutex_init(&self->lock, NULL);
    self->closing = NULL;
    self->started = NULL;
    self->connection = NULL;
    self->failure = NULL;
}

static void *start(void *argument)
{
    hc_upstream *self = argument;
    pthread_mutex_lock(&self->lock);
    hc_connection *connection = self->connection;
    self->connection = NULL;
    pthread_mutex_unlock(&self->lock);
    hc_connection_free(connection);

    connection = NULL;
    hc_error *error = NULL;
    hc_bound bound = hc_bound_at_most((hc_bound){self->start_deadline_ms, self->closing}, START_MS);
    (void)hc_connection_open(&self->config, self->was_legacy, bound, &connection, &error);

    pthread_mutex_lock(&self->lock);
    self->connection = connection;
    self->connection_count += connection != NULL;
    self->was_legacy = connection && hc_connection_is_legacy(connection);
    hc_error_free(self->failure);
    self->failure = error;
    hc_cancel_request(self->started);
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

static void join_starter(hc_upstream *self)
{
    if (self->started)
        pthread_join(self->starter, NULL);
    hc_cancel_free(self->started);
    self->started = NULL;
}

static hc_status begin_start(hc_upstream *self, int64_t deadline_ms, hc_error **error)
{
    assert(!self->started || hc_cancel_requested(self->started));
    join_starter(self);
    self->start_deadline_ms = deadline_ms;
    if (!self->closing)
        self->closing = hc_cancel_new();
    self->started = self->closing ? hc_cancel_new() : NULL;
    if (!self->started)
        return hc_fail_exhausted(error);
    hc_status status = hc_thread_start(start, self, &self->starter, error);
    if (status != HC_OK) {
        hc_cancel_free(self->started);
        self->started = NULL;
    }
    return status;
}

/* The caller holds the lock, which is let go meanwhile. */
static hc_status await_start(hc_upstream *self, hc_bound bound, hc_error **error)
{
    HC_ASSERT_LOCKED(&self->lock);
    hc_cancel *started = hc_cancel_retain(self->started);
    pthread_mutex_unlock(&self->lock);
    hc_status status = hc_bound_wait(bound, hc_cancel_fd(started), POLLIN, error);
    pthread_mutex_lock(&self->lock);
    hc_cancel_free(started);
    return status;
}

static bool is_starting(const hc_upstream *self)
{
    HC_ASSERT_LOCKED(&self->lock);
    return self->started && !hc_cancel_requested(self->started);
}

/* Either says that the call did not run. Only the first lets a program read why, since other
 * messages may quote the server's stderr. */
static hc_status status_of_failed_start(const hc_error *failure)
{
    return failure && hc_error_status(failure) == HC_ERR_UNSUPPORTED ? HC_ERR_UNSUPPORTED
                                                                     : HC_ERR_NOT_FOUND;
}

static hc_status acquire(hc_upstream *self, hc_bound bound, hc_connection **connection,
                         hc_error **error)
{
    hc_status status = HC_OK;
    pthread_mutex_lock(&self->lock);
    if (!is_starting(self) && (!self->connection || hc_connection_has_ended(self->connection)))
        status = begin_start(self, INT64_MAX, error);
    while (status == HC_OK && is_starting(self))
        status = await_start(self, bound, error);
    if (status == HC_OK && self->connection)
        *connection = hc_connection_retain(self->connection);
    else if (status == HC_OK)
        status = hc_fail(error, status_of_failed_start(self->failure), "it cannot start: %s",
                         self->failure ? hc_error_message(self->failure) : "out of resources");
    pthread_mutex_unlock(&self->lock);
    return status;
}

uint64_t hc_upstream_list_version(hc_upstream *upstream)
{
    pthread_mutex_lock(&upstream->lock);
    uint64_t version =
        (uint64_t)upstream->connection_count << 32 |
        (upstream->connection ? hc_connection_tool_changes(upstream->connection) : 0);
    pthread_mutex_unlock(&upstream->lock);
    return version;
}

hc_status hc_upstream_follow(hc_upstream *upstream, hc_bound bound, uint64_t *version,
                             hc_error **error)
{
    hc_connection *connection = NULL;
    hc_status status = acquire(upstream, bound, &connection, error);
    *version = hc_upstream_list_version(upstream);
    if (status == HC_OK)
        status = hc_connection_subscribe(connection, error);
    hc_connection_free(connection);
    return status;
}

void hc_upstream_write_instructions(hc_upstream *upstream, hc_buffer *text)
{
    pthread_mutex_lock(&upstream->lock);
    if (upstream->connection)
        hc_write_instructions(upstream->config.name,
                              hc_connection_instructions(upstream->connection), text);
    pthread_mutex_unlock(&upstream->lock);
}

static hc_status ask_once(hc_upstream *self, const hc_mcp_request *asked, hc_bound bound,
                          hc_rpc_message *response, bool *had_ended, hc_error **error)
{
    hc_connection *connection = NULL;
    hc_status status = acquire(self, bound, &connection, error);
    if (status == HC_OK)
        status = hc_connection_ask(connection, asked, bound, response, error);
    *had_ended = connection && status == HC_ERR_NOT_FOUND;
    hc_connection_free(connection);
    return status;
}

hc_status hc_upstream_ask(hc_upstream *upstream, const hc_mcp_request *asked, hc_bound bound,
                          hc_rpc_message *response, hc_error **error)
{
    *response = (hc_rpc_message){0};
    bool had_ended = false;
    hc_status status = ask_once(upstream, asked, bound, response, &had_ended, error);
    if (!had_ended)
        return status;
    /* The server had ended before the request reached it. */
    hc_error_clear(error);
    return ask_once(upstream, asked, bound, response, &had_ended, error);
}

hc_status hc_upstream_await(hc_upstream *upstream, hc_cancel *cancel, hc_error **error)
{
    /* The start keeps the deadline itself, and then has more to say than this wait would. */
    hc_status status = hc_bound_wait((hc_bound){INT64_MAX, cancel}, hc_cancel_fd(upstream->started),
                                     POLLIN, error);
    if (status != HC_OK)
        return status;
    join_starter(upstream);
    hc_error *failure = upstream->failure;
    upstream->failure = NULL;
    return failure ? hc_error_pass(error, failure) : HC_OK;
}

hc_status hc_upstream_start(hc_server_config *config, hc_bound bound, hc_upstream **upstream,
                            hc_error **error)
{
    hc_upstream *self = calloc(1, sizeof *self);
    if (!self)
        return hc_fail_memory(error);
    self->config = *config;
    self->owners = 1;
    pthread_mutex_init(&self->lock, NULL);
    hc_fork_hook_add(&self->fork_hook, forget_server, self);
    hc_status status = begin_start(self, bound.deadline_ms, error);
    if (status != HC_OK) {
        self->config = (hc_server_config){0};
        hc_upstream_free(self);
        return status;
    }
    *config = (hc_server_config){0};
    *upstream = self;
    return HC_OK;
}

hc_upstream *hc_upstream_retain(hc_upstream *upstream)
{
    upstream->owners++;
    return upstream;
}

void hc_upstream_free(hc_upstream *upstream)
{
    if (!upstream || --upstream->owners > 0)
        return;
    hc_fork_hook_remove(&upstream->fork_hook);
    hc_cancel_request(upstream->closing);
    join_starter(upstream);
    hc_connection_free(upstream->connection);
    hc_error_free(upstream->failure);
    hc_cancel_free(upstream->closing);
    hc_server_config_free(&upstream->config);
    pthread_mutex_destroy(&upstream->lock);
    free(upstream);
}

const hc_server_config *hc_upstream_config(const hc_upstream *upstream)
{
    return &upstream->config;
}
