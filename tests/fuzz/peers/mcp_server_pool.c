/* The server's pool and sessions wait for other threads, and the fuzzer has one. Here each taker
 * opens a sandbox, no template starts, and a workspace's program goes to hc_run_code's stand-in. */
#include "mcp/server/pool.h"
#include "tests/fuzz/peers/peers.h"

hc_status take_new(hc_tenant *tenant, bool for_fork, hc_cancel *cancel, hc_pooled **pooled,
                   hc_error **error) STANDS_IN_FOR(hc_pool_take);
void keep_no_spare(hc_tenant *tenant) STANDS_IN_FOR(hc_pool_warm);
void free_returned(hc_pooled *pooled) STANDS_IN_FOR(hc_pool_return);
void free_discarded(hc_pooled *pooled) STANDS_IN_FOR(hc_pool_discard);
hc_status refuse_template(hc_pooled *pooled, hc_cancel *cancel, hc_error **error)
    STANDS_IN_FOR(hc_pooled_open_template);
hc_status open_no_session(hc_pooled *pooled, hc_cancel *cancel, hc_error **error)
    STANDS_IN_FOR(hc_pooled_open_workspace);
bool never_expires(hc_session *session) STANDS_IN_FOR(hc_session_has_expired);
hc_status run_plainly(hc_session *session, const char *code, size_t size,
                      const hc_run_options *options, hc_registry *registry, bool final,
                      hc_cancel *cancel, hc_result **result, hc_error **error)
    STANDS_IN_FOR(hc_session_execute);

hc_status take_new(hc_tenant *tenant, bool for_fork, hc_cancel *cancel, hc_pooled **pooled,
                   hc_error **error)
{
    (void)for_fork, (void)cancel, (void)error;
    *pooled = hc_pooled_new(tenant);
    REQUIRE(*pooled && hc_pooled_open(*pooled, false, NULL, NULL) == HC_OK);
    return HC_OK;
}

void keep_no_spare(hc_tenant *tenant)
{
    (void)tenant;
}

void free_returned(hc_pooled *pooled)
{
    hc_pooled_free(pooled);
}

void free_discarded(hc_pooled *pooled)
{
    if (pooled)
        hc_pooled_free(pooled);
}

hc_status refuse_template(hc_pooled *pooled, hc_cancel *cancel, hc_error **error)
{
    (void)pooled, (void)cancel;
    return hc_fail(error, HC_ERR_UNSUPPORTED, "no interpreter starts here");
}

hc_status open_no_session(hc_pooled *pooled, hc_cancel *cancel, hc_error **error)
{
    (void)cancel, (void)error;
    REQUIRE(pooled->sandbox);
    return HC_OK;
}

bool never_expires(hc_session *session)
{
    (void)session;
    return false;
}

hc_status run_plainly(hc_session *session, const char *code, size_t size,
                      const hc_run_options *options, hc_registry *registry, bool final,
                      hc_cancel *cancel, hc_result **result, hc_error **error)
{
    (void)session, (void)registry, (void) final;
    return hc_run_code(NULL, NULL, code, size, options, cancel, result, error);
}
