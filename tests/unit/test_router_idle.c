#include <math.h>
#include <unistd.h>

#include "sandbox/call.h"
#include "tests/support/provider.h"

static hc_router *limited_router(double idle_seconds, size_t max_sandboxes)
{
    hc_backend *backend = NULL;
    hc_router *router = hc_router_new();
    hc_router_set_min_isolation(router, HC_ISOLATION_CONTAINER);
    hc_router_set_warm_limits(router, idle_seconds, max_sandboxes);
    assert_ok(hc_backend_open("bwrap", NULL, &backend, &test_error));
    assert_ok(hc_router_add(router, backend, &test_error));
    return router;
}

static hc_sandbox *hold(hc_router *router, const char *thread)
{
    return acquire_kind(router, (hc_key){"tenant", thread, ""}, "lint");
}

/* A handle would count as use, so a test learns of an ending from the backend's release. */
static atomic_int releases;
static void (*real_release)(void *self);

static void count_release(void *self)
{
    real_release(self);
    releases++;
}

static hc_sandbox *watched(hc_sandbox *box)
{
    real_release = box->root->ops.release;
    box->root->ops.release = count_release;
    return box;
}

static void await_releases(int count)
{
    for (int waited = 0; releases < count && waited < 6000; waited++)
        usleep(10000);
    assert_int_equal(releases, count);
}

TEST(an_idle_sandbox_is_ended_and_one_in_use_is_not)
{
    releases = 0;
    hc_router *router = limited_router(0.05, SIZE_MAX);
    hc_sandbox *held = watched(hold(router, "held"));
    hc_sandbox_free(watched(hold(router, "idle")));
    await_releases(1);
    assert_false(hc_sandbox_is_known_gone(held));
    hc_sandbox *again = hold(router, "held");
    assert_ptr_equal(again->root, held->root);
    hc_sandbox_free(again);
    hc_sandbox_free(held);
    await_releases(2);
    hc_sandbox_free(hold(router, "idle"));
    hc_router_free(router);
}

TEST(the_cap_ends_the_longest_idle_and_spares_those_in_use)
{
    releases = 0;
    hc_router *router = limited_router(INFINITY, 3);
    hc_sandbox *held = hold(router, "held");
    hc_sandbox_free(watched(hold(router, "old")));
    hc_sandbox_free(hold(router, "recent"));
    hc_sandbox *last = hold(router, "last");
    await_releases(1);
    assert_false(hc_sandbox_is_known_gone(held));
    assert_int_equal(hc_router_purge(router, "tenant", "recent"), 1);
    hc_sandbox_free(last);
    hc_sandbox_free(held);
    hc_router_free(router);
}

TEST(limits_must_be_above_zero)
{
    const double seconds[] = {0, -1, NAN, 1};
    for (size_t i = 0; i < HC_COUNT(seconds); i++) {
        hc_router *router = hc_router_new();
        hc_router_set_warm_limits(router, seconds[i], seconds[i] == 1 ? 0 : 1);
        assert_fails(hc_router_ensure_can_serve(router, NULL, &test_error), HC_ERR_INVALID,
                     "above zero");
        hc_router_free(router);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_idle_sandbox_is_ended_and_one_in_use_is_not),
        cmocka_unit_test(the_cap_ends_the_longest_idle_and_spares_those_in_use),
        cmocka_unit_test(limits_must_be_above_zero),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
