#include "mcp/server/pool.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/bound.h"
#include "sandbox/scratch.h"

enum {
    MAX_SPARES = 4,
    /* Openings wait at either of these, so that a slow engine is not flooded. */
    MAX_OPENING = 4,
    MAX_CLOSING = 16,
    PROBE_SECONDS = 60,
    CLEAN_SECONDS = 10
};

/* ---- A lease's sandbox ---- */

static hc_status begin_opening(hc_server *server, hc_bound bound, hc_error **error)
{
    hc_pool *pool = &server->pool;
    hc_server_lock(server);
    while ((pool->opening == MAX_OPENING || pool->closing >= MAX_CLOSING) &&
           hc_server_wait(server, bound))
        continue;
    hc_status status = hc_bound_check(bound, error);
    pool->opening += status == HC_OK;
    hc_server_unlock(server);
    return status;
}

/* The sandbox serves later requests too, so cancelling the one that opens it does not stop this. */
static hc_status open_sandbox(void *user, hc_bound bound, hc_sandbox **sandbox, hc_error **error)
{
    hc_lease *lease = user;
    hc_server *server = lease->server;
    hc_status status = begin_opening(server, bound, error);
    if (status != HC_OK)
        return status;
    hc_error *cause = NULL;
    status = server->host.open_sandbox(server->stopping, server->host.user, sandbox, &cause);
    hc_server_lock(server);
    server->pool.opening--;
    hc_server_unlock(server);
    if (status != HC_OK) {
        hc_server_explain(server, status, "the sandbox did not open", &cause);
        return hc_error_pass(error, cause);
    }
    if (!*sandbox)
        return hc_fail_memory(error);
    lease->is_private = hc_scratch_is_private(*sandbox);
    return HC_OK;
}

/* It may have broken in ways that its backend cannot see. */
static bool runs_a_command(void *user, hc_sandbox *sandbox, hc_bound bound)
{
    (void)user;
    hc_exec_result *result = NULL;
    hc_status status =
        hc_sandbox_exec(sandbox, ":", hc_within(PROBE_SECONDS, bound.cancel), &result, NULL);
    bool works =
        status == HC_OK ? hc_exec_result_exit_code(result) == 0 : status == HC_ERR_CANCELLED;
    hc_exec_result_free(result);
    if (!works)
        hc_log(HC_LOG_NOTICE, "the sandbox no longer works, and is replaced");
    return works;
}

static hc_status acquire(hc_lease *lease, bool probes, hc_cancel *cancel, hc_error **error)
{
    hc_keeper_request request = {.key = {.scope = lease->name},
                                 .open = open_sandbox,
                                 .is_healthy = probes ? runs_a_command : NULL,
                                 .user = lease};
    return hc_keeper_acquire(lease->server->keeper, &request, (hc_bound){INT64_MAX, cancel},
                             &lease->sandbox, error);
}

static void drop_handle(hc_lease *lease)
{
    hc_sandbox_free(lease->sandbox);
    lease->sandbox = NULL;
}

static void close_sandbox(hc_lease *lease)
{
    drop_handle(lease);
    hc_keeper_forget(lease->server->keeper, &(hc_key){.scope = lease->name});
}

/* ---- The workers ---- */

static void prepare_spare(void *argument)
{
    hc_lease *lease = argument;
    hc_server *server = lease->server;
    if (lease->sandbox &&
        !hc_scratch_clear(lease->sandbox, hc_within(CLEAN_SECONDS, server->stopping)))
        close_sandbox(lease);
    if (!lease->sandbox)
        (void)acquire(lease, false, server->stopping, NULL);
    drop_handle(lease);
    hc_server_lock(server);
    lease->preparing = false;
    hc_server_unlock(server);
    hc_server_worker_done(server);
}

static void close_lease(void *argument)
{
    hc_lease *lease = argument;
    hc_server *server = lease->server;
    close_sandbox(lease);
    free(lease);
    hc_server_lock(server);
    server->pool.closing--;
    hc_server_unlock(server);
    hc_server_worker_done(server);
}

/* ---- The spares. These need the lock. ---- */

/* NULL means no memory. */
static hc_lease *new_lease(hc_server *server)
{
    hc_lease *lease = calloc(1, sizeof *lease);
    if (lease) {
        lease->server = server;
        (void)snprintf(lease->name, sizeof lease->name, "%" PRIu64, ++server->pool.last_number);
    }
    return lease;
}

static size_t count_spares(const hc_pool *pool)
{
    size_t count = 0;
    for (const hc_lease *spare = pool->spares; spare; spare = spare->next)
        count += !spare->awaited;
    return count;
}

static bool add_spare(hc_lease *lease, bool prepares)
{
    hc_pool *pool = &lease->server->pool;
    if (count_spares(pool) >= MAX_SPARES ||
        (prepares && hc_server_spawn(lease->server, prepare_spare, lease, NULL) != HC_OK))
        return false;
    lease->preparing = prepares;
    lease->next = pool->spares;
    pool->spares = lease;
    return true;
}

/* One that is ready, or else one that is being prepared, which beats opening another. */
static hc_lease *choose_spare(const hc_pool *pool)
{
    hc_lease *chosen = NULL;
    for (hc_lease *spare = pool->spares; spare; spare = spare->next)
        if (!spare->awaited && (!chosen || (chosen->preparing && !spare->preparing)))
            chosen = spare;
    return chosen;
}

/* Takes it off the list, unless the bound is reached before it is prepared. */
static bool await_spare(hc_lease *spare, hc_bound bound)
{
    spare->awaited = true;
    while (spare->preparing && hc_server_wait(spare->server, bound))
        continue;
    spare->awaited = false;
    if (spare->preparing)
        return false;
    hc_lease **link = &spare->server->pool.spares;
    while (*link != spare)
        link = &(*link)->next;
    *link = spare->next;
    return true;
}

/* ---- The pool ---- */

void hc_pool_warm(hc_server *server)
{
    hc_server_lock(server);
    hc_lease *lease = count_spares(&server->pool) == 0 ? new_lease(server) : NULL;
    if (lease && !add_spare(lease, true))
        free(lease);
    hc_server_unlock(server);
}

hc_status hc_pool_take(hc_server *server, hc_cancel *cancel, hc_lease **lease, hc_error **error)
{
    hc_server_lock(server);
    hc_lease *spare = choose_spare(&server->pool);
    /* Its preparation shows that a sandbox works, so only one that lay idle is probed. */
    bool probes = spare && !spare->preparing;
    bool cancelled = spare && !await_spare(spare, (hc_bound){INT64_MAX, cancel});
    hc_lease *taken = spare ? spare : new_lease(server);
    hc_server_unlock(server);
    if (cancelled)
        return hc_fail(error, HC_ERR_CANCELLED, "cancelled before it started");
    if (!taken)
        return hc_fail_memory(error);
    hc_status status = acquire(taken, probes, cancel, error);
    if (status == HC_OK)
        *lease = taken;
    else
        hc_pool_discard(taken);
    return status;
}

void hc_pool_return(hc_lease *lease)
{
    hc_server *server = lease->server;
    if (!lease->is_private)
        drop_handle(lease);
    hc_server_lock(server);
    bool kept = add_spare(lease, lease->is_private);
    hc_server_unlock(server);
    if (!kept)
        hc_pool_discard(lease);
}

void hc_pool_discard(hc_lease *lease)
{
    if (!lease)
        return;
    hc_server *server = lease->server;
    hc_server_lock(server);
    bool spawned = hc_server_spawn(server, close_lease, lease, NULL) == HC_OK;
    server->pool.closing += spawned;
    hc_server_unlock(server);
    if (!spawned) {
        close_sandbox(lease);
        free(lease);
    }
}

void hc_pool_drain(hc_server *server)
{
    if (!server)
        return;
    hc_server_stop(server);
    for (;;) {
        hc_server_lock(server);
        hc_lease *spare = choose_spare(&server->pool);
        if (spare)
            await_spare(spare, (hc_bound){INT64_MAX, NULL});
        hc_server_unlock(server);
        if (!spare)
            return;
        hc_pool_discard(spare);
    }
}
