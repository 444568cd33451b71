#include "mcp/server/pool.h"

#include "mcp/server/tenant.h"

enum { MAX_SPARES = 4 /* of a tenant */, MAX_ALL_SPARES = 32 };

/* ---- The workers ---- */

static void prepare_spare(void *argument)
{
    hc_pooled *pooled = argument;
    hc_server *server = pooled->server;
    hc_pooled_prepare(pooled);
    hc_server_lock(server);
    pooled->preparing = false;
    hc_server_unlock(server);
    hc_server_worker_done(server);
}

static void close_pooled(void *argument)
{
    hc_pooled *pooled = argument;
    hc_server *server = pooled->server;
    hc_pooled_free(pooled);
    hc_server_lock(server);
    server->pool.closing--;
    hc_server_unlock(server);
    hc_server_worker_done(server);
}

/* ---- The spares. These need the lock. ---- */

static size_t count_spares(const hc_tenant *tenant)
{
    size_t count = 0;
    for (const hc_pooled *spare = tenant->server->pool.spares; spare; spare = spare->next)
        count += spare->tenant == tenant && !spare->awaited;
    return count;
}

static bool add_spare(hc_pooled *pooled)
{
    hc_pool *pool = &pooled->server->pool;
    if (count_spares(pooled->tenant) >= MAX_SPARES ||
        hc_server_spawn(pooled->server, prepare_spare, pooled, NULL) != HC_OK)
        return false;
    pooled->preparing = true;
    pooled->next = pool->spares;
    pool->spares = pooled;
    return true;
}

static void add_new_spare(hc_tenant *tenant)
{
    hc_pooled *pooled = hc_pooled_new(tenant);
    if (pooled && !add_spare(pooled))
        hc_pooled_free(pooled);
}

/* Lower is sooner: cleaning a sandbox takes less time than opening one. */
static int readiness(const hc_pooled *spare)
{
    if (!spare->preparing)
        return 0;
    return spare->was_used ? 1 : 2;
}

/* Waiting for one that is being prepared beats opening another. Of those, the last began first. */
static hc_pooled *choose_spare(const hc_tenant *tenant)
{
    hc_pooled *chosen = NULL;
    for (hc_pooled *spare = tenant->server->pool.spares; spare; spare = spare->next)
        if (spare->tenant == tenant && !spare->awaited &&
            (!chosen || (chosen->preparing && readiness(spare) <= readiness(chosen))))
            chosen = spare;
    return chosen;
}

/* Takes it off the list, unless the bound is reached before it is prepared. */
static bool await_spare(hc_pooled *spare, hc_bound bound)
{
    spare->awaited = true;
    while (spare->preparing && hc_server_wait(spare->server, bound))
        continue;
    spare->awaited = false;
    if (spare->preparing)
        return false;
    hc_pooled **link = &spare->server->pool.spares;
    while (*link != spare)
        link = &(*link)->next;
    *link = spare->next;
    return true;
}

/* With many tenants, the spare that has been unused for longest makes way. */
static hc_pooled *take_surplus(hc_pool *pool)
{
    size_t count = 0;
    hc_pooled *oldest = NULL;
    for (hc_pooled *spare = pool->spares; spare; spare = spare->next)
        if (++count > MAX_ALL_SPARES && !spare->preparing && !spare->awaited)
            oldest = spare;
    if (oldest)
        await_spare(oldest, (hc_bound){INT64_MAX, NULL});
    return oldest;
}

/* ---- The pool ---- */

void hc_pool_warm(hc_tenant *tenant)
{
    hc_server *server = tenant->server;
    hc_server_lock(server);
    if (count_spares(tenant) == 0)
        add_new_spare(tenant);
    hc_pooled *surplus = take_surplus(&server->pool);
    hc_server_unlock(server);
    hc_pool_discard(surplus);
}

hc_status hc_pool_take(hc_tenant *tenant, bool for_fork, hc_cancel *cancel, hc_pooled **pooled,
                       hc_error **error)
{
    hc_server *server = tenant->server;
    hc_server_lock(server);
    hc_pooled *spare = choose_spare(tenant);
    bool lay_idle = spare && !spare->preparing;
    /* Executions come faster than one sandbox is cleaned, so two take turns. */
    if (for_fork && spare && spare->preparing && spare->was_used && count_spares(tenant) == 1)
        add_new_spare(tenant);
    bool cancelled = spare && !await_spare(spare, (hc_bound){INT64_MAX, cancel});
    hc_pooled *taken = spare ? spare : hc_pooled_new(tenant);
    hc_server_unlock(server);
    if (cancelled)
        return hc_fail(error, HC_ERR_CANCELLED, "cancelled before it started");
    if (!taken)
        return hc_fail_memory(error);
    /* Cleaning a private sandbox has just shown that it works, and using a fork will. */
    bool probes = (lay_idle || !taken->is_private) && !(for_fork && taken->template.fork);
    hc_status status = hc_pooled_open(taken, probes, cancel, error);
    if (status == HC_OK)
        *pooled = taken;
    else
        hc_pool_discard(taken);
    return status;
}

hc_pooled *hc_pool_take_spare(hc_tenant *tenant, hc_bound bound)
{
    hc_server *server = tenant->server;
    hc_server_lock(server);
    hc_pooled *spare = choose_spare(tenant);
    bool taken = spare && await_spare(spare, bound);
    hc_server_unlock(server);
    return taken ? spare : NULL;
}

void hc_pool_return(hc_pooled *pooled)
{
    hc_server *server = pooled->server;
    hc_server_lock(server);
    pooled->was_used = true;
    bool kept = add_spare(pooled);
    hc_pooled *surplus = take_surplus(&server->pool);
    hc_server_unlock(server);
    hc_pool_discard(surplus);
    if (!kept)
        hc_pool_discard(pooled);
}

void hc_pool_discard(hc_pooled *pooled)
{
    if (!pooled)
        return;
    hc_server *server = pooled->server;
    hc_server_lock(server);
    bool spawned = hc_server_spawn(server, close_pooled, pooled, NULL) == HC_OK;
    server->pool.closing += spawned;
    hc_server_unlock(server);
    if (!spawned)
        hc_pooled_free(pooled);
}

void hc_pool_drain(hc_server *server)
{
    if (!server)
        return;
    hc_server_stop(server);
    for (;;) {
        hc_server_lock(server);
        hc_pooled *spare = server->pool.spares;
        if (spare)
            await_spare(spare, (hc_bound){INT64_MAX, NULL});
        hc_server_unlock(server);
        if (!spare)
            return;
        hc_pool_discard(spare);
    }
}
