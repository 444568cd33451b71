#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sandbox/call.h"
#include "tests/support/provider.h"

static const hc_key key = {"tenant", "t1", "agent"};

static hc_status try_script(hc_sandbox *box, const char *script)
{
    hc_exec_result *result = NULL;
    hc_status status = hc_sandbox_exec(box, script, PATIENT, &result, NULL);
    if (status == HC_OK && hc_exec_result_exit_code(result) != 0)
        status = HC_ERR_GUEST;
    hc_exec_result_free(result);
    return status;
}

static void warm(hc_router *router, hc_key whose, const char *kind)
{
    hc_sandbox_free(acquire_kind(router, whose, kind));
}

static hc_router *bwrap_router(void)
{
    hc_backend *backend = NULL;
    hc_router *router = hc_router_new();
    hc_router_set_min_isolation(router, HC_ISOLATION_CONTAINER);
    assert_ok(hc_backend_open("bwrap", NULL, &backend, &test_error));
    assert_ok(hc_router_add(router, backend, &test_error));
    return router;
}

TEST(each_key_and_kind_has_one_sandbox)
{
    provider cloud = {0};
    hc_router *router = provider_router(NULL, provider_ops(), &cloud);
    for (int round = 0; round < 2; round++) {
        warm(router, (hc_key){"a", "bc", round ? "" : NULL}, "lint");
        warm(router, (hc_key){"ab", "c", ""}, "lint");
        warm(router, (hc_key){"ab", "c", "d"}, "lint");
        warm(router, (hc_key){"ab", "c", "d"}, "draw");
        assert_int_equal(cloud.made, 4);
    }
    hc_router_free(router);
}

TEST(a_key_without_a_thread_reaches_nothing)
{
    provider cloud = {0};
    hc_router *router = provider_router(NULL, provider_ops(), &cloud);
    hc_spec *spec = hc_spec_new("lint");
    hc_sandbox *box = NULL;
    warm(router, key, "lint");
    assert_fails(
        hc_router_acquire(router, &(hc_key){"tenant", "", ""}, spec, PATIENT, &box, &test_error),
        HC_ERR_INVALID, "a scope and a thread");
    assert_int_equal(hc_router_purge(router, "tenant", NULL), 0);
    assert_int_equal(hc_router_purge(router, "tenant", "t1"), 1);
    hc_spec_free(spec);
    hc_router_free(router);
}

TEST(a_warm_sandbox_never_serves_another_egress)
{
    hc_router *router = bwrap_router();
    hc_spec *spec = hc_spec_new("lint");
    hc_sandbox *box = NULL;
    warm(router, key, "lint");
    hc_spec_set_egress(spec, HC_EGRESS_UNRESTRICTED);
    assert_fails(hc_router_acquire(router, &key, spec, PATIENT, &box, &test_error), HC_ERR_EXISTS,
                 "a kind of its own");
    assert_int_equal(hc_router_dispose(router, &key, PATIENT), 1);
    hc_spec_set_image(spec, "lint:1");
    assert_fails(hc_router_acquire(router, &key, spec, PATIENT, &box, &test_error),
                 HC_ERR_UNSUPPORTED, "not the image lint:1");
    hc_spec_free(spec);
    hc_router_free(router);
}

TEST(a_sandbox_that_died_or_was_disposed_of_is_replaced)
{
    hc_router *router = bwrap_router();
    for (int noticed = 0; noticed < 2; noticed++) {
        hc_sandbox *first = acquire_kind(router, key, "lint");
        assert_int_equal(try_script(first, "test ! -e /tmp/mark && : >/tmp/mark"), HC_OK);
        hc_sandbox *again = acquire_kind(router, key, "lint");
        assert_int_equal(try_script(again, "test -e /tmp/mark"), HC_OK);
        if (noticed)
            hc_sandbox_dispose(first);
        else
            first->root->ops.dispose(first->root->self);
        hc_sandbox_free(first);
        hc_sandbox_free(again);
    }
    hc_sandbox *last = acquire_kind(router, key, "lint");
    hc_router_free(router);
    assert_int_equal(try_script(last, "test ! -e /tmp/mark"), HC_OK);
    hc_sandbox_free(last);
}

typedef struct racer {
    pthread_t thread;
    hc_router *router;
    hc_sandbox *box;
    hc_status status;
} racer;

static void *acquire_slow(void *argument)
{
    racer *self = argument;
    hc_spec *spec = hc_spec_new("slow");
    self->status = hc_router_acquire(self->router, &key, spec, PATIENT, &self->box, NULL);
    hc_spec_free(spec);
    return NULL;
}

/* Returns the racers' router once one of them is inside the provider. */
static hc_router *start_race(provider *cloud, racer *racers, size_t count)
{
    cloud->entered = hc_cancel_new();
    cloud->proceed = hc_cancel_new();
    hc_router *router = provider_router(NULL, provider_ops(), cloud);
    for (size_t i = 0; i < count; i++) {
        racers[i].router = router;
        assert_int_equal(pthread_create(&racers[i].thread, NULL, acquire_slow, &racers[i]), 0);
    }
    await_event(cloud->entered);
    return router;
}

static void finish_race(provider *cloud, racer *racers, size_t count, hc_status status)
{
    hc_cancel_request(cloud->proceed);
    for (size_t i = 0; i < count; i++) {
        pthread_join(racers[i].thread, NULL);
        assert_int_equal(racers[i].status, status);
        hc_sandbox_free(racers[i].box);
    }
    hc_router_free(racers->router);
    hc_cancel_free(cloud->entered);
    hc_cancel_free(cloud->proceed);
}

TEST(racers_share_one_sandbox_keep_their_bounds_and_delay_no_other_kind)
{
    provider cloud = {0};
    racer racers[8] = {0};
    hc_router *router = start_race(&cloud, racers, HC_COUNT(racers));
    warm(router, key, "quick");
    hc_spec *spec = hc_spec_new("slow");
    hc_sandbox *box = NULL;
    assert_fails(hc_router_acquire(router, &key, spec, hc_within(0.01, NULL), &box, &test_error),
                 HC_ERR_TIMEOUT, "deadline");
    hc_spec_free(spec);
    finish_race(&cloud, racers, HC_COUNT(racers), HC_OK);
    assert_int_equal(cloud.made, 2);
}

TEST(a_sandbox_being_made_does_not_survive_a_purge)
{
    provider cloud = {0};
    racer maker = {0};
    hc_router_purge(start_race(&cloud, &maker, 1), "tenant", "t1");
    finish_race(&cloud, &maker, 1, HC_ERR_SANDBOX_GONE);
}

TEST(disposal_ends_every_kind_of_its_key_and_no_other_key)
{
    provider cloud = {0};
    hc_router *router = provider_router(NULL, provider_ops(), &cloud);
    hc_sandbox *held = acquire_kind(router, key, "lint");
    hc_sandbox *sibling = acquire_kind(router, (hc_key){"tenant", "t1", "other"}, "lint");
    hc_sandbox *stranger = acquire_kind(router, (hc_key){"tenant", "t2", "agent"}, "lint");
    warm(router, key, "draw");
    assert_int_equal(hc_router_dispose(router, &key, PATIENT), 2);
    assert_int_equal(try_script(held, ":"), HC_ERR_SANDBOX_GONE);
    assert_int_equal(try_script(sibling, ":"), HC_OK);
    assert_int_equal(hc_router_dispose_scope(router, "tenant", "t1", PATIENT), 1);
    assert_int_equal(try_script(sibling, ":"), HC_ERR_SANDBOX_GONE);
    assert_int_equal(try_script(stranger, ":"), HC_OK);
    hc_sandbox_free(held);
    hc_sandbox_free(sibling);
    hc_sandbox_free(stranger);
    hc_router_free(router);
}

TEST(a_purge_finds_what_another_replica_made_even_past_a_failing_backend)
{
    provider cloud = {0};
    provider down = {.failure = HC_ERR_BACKEND};
    hc_router *maker = provider_router(NULL, provider_ops(), &cloud);
    hc_router *deleter = provider_router(NULL, provider_ops(), &down);
    provider_router(deleter, provider_ops(), &cloud);
    warm(maker, key, "lint");
    hc_spec *spec = hc_spec_new("lint");
    hc_sandbox *box = NULL;
    assert_fails(hc_router_acquire(deleter, &key, spec, PATIENT, &box, &test_error), HC_ERR_BACKEND,
                 "the provider is down");
    assert_int_equal(hc_router_purge(deleter, "tenant", "t1"), 1);
    assert_string_equal(cloud.listed[0], "");
    hc_spec_free(spec);
    hc_router_free(maker);
    hc_router_free(deleter);
}

static hc_status warm_and_fail(void *router, hc_error **error)
{
    warm(router, key, "lint");
    return hc_fail(error, HC_ERR_GUEST, "the body broke");
}

TEST(a_scope_disposes_and_keeps_the_error_of_its_body)
{
    hc_router *router = bwrap_router();
    size_t disposed = 0;
    assert_fails(
        hc_router_with_scope(router, "tenant", "t1", warm_and_fail, router, &disposed, &test_error),
        HC_ERR_GUEST, "the body broke");
    assert_int_equal(disposed, 1);
    hc_router_free(router);
}

typedef struct request {
    hc_key key;
    hc_status outcome;
    bool cannot_reclaim;
    char *path;
    int failures;
} request;

static hc_status read_request(void *user, hc_key *found, hc_error **error)
{
    (void)error;
    *found = ((request *)user)->key;
    return HC_OK;
}

static hc_status refuse_exec(void *self, hc_exec *exec, hc_bound bound, hc_error **error)
{
    (void)self, (void)exec, (void)bound;
    return hc_fail(error, HC_ERR_BACKEND, "exec is down");
}

static hc_status leave_a_file(hc_sandbox *box, const char *path, void *user, hc_error **error)
{
    (void)error;
    request *self = user;
    assert_string_not_equal(path, self->path ? self->path : "");
    free(self->path);
    self->path = strdup(path);
    char *script = hc_format("mkdir '%s' && cd '%s' && : >secret", path, path);
    assert_int_equal(try_script(box, script), HC_OK);
    free(script);
    if (self->cannot_reclaim) {
        box->root->ops.remove = NULL;
        box->root->ops.exec = refuse_exec;
    }
    return self->outcome;
}

static void count_failure(const hc_key *whose, const char *path, const hc_error *cause, void *user)
{
    request *self = user;
    assert_string_equal(whose->thread, self->key.thread);
    assert_string_equal(path, self->path);
    assert_contains(hc_error_message(cause), "exec is down");
    self->failures++;
}

static void call(hc_router *router, request *self)
{
    hc_spec *spec = hc_spec_new("lint");
    hc_router_set_caller(router, read_request, self);
    assert_fails(hc_router_call(router, spec, PATIENT, leave_a_file, self, &test_error),
                 self->outcome, "");
    hc_spec_free(spec);
}

TEST(a_call_reads_its_caller_each_time_and_its_path_is_always_reclaimed)
{
    provider cloud = {0};
    hc_router *router = provider_router(NULL, provider_ops(), &cloud);
    request self = {.key = key};
    call(router, &self);
    assert_int_equal(access(self.path, F_OK), -1);
    self.key.thread = "t2";
    self.outcome = HC_ERR_GUEST;
    call(router, &self);
    assert_int_equal(access(self.path, F_OK), -1);
    assert_string_equal(cloud.listed[1], "tenant/t2/agent/lint");
    free(self.path);
    hc_router_free(router);
}

TEST(a_failed_reclaim_ends_the_sandbox_unless_the_host_takes_it_over)
{
    provider cloud = {0};
    hc_router *router = provider_router(NULL, provider_ops(), &cloud);
    request self = {.key = key, .cannot_reclaim = true};
    call(router, &self);
    assert_int_equal(access(self.path, F_OK), -1);
    hc_router_set_on_reclaim_failure(router, count_failure, &self);
    call(router, &self);
    assert_int_equal(self.failures, 1);
    assert_int_equal(access(self.path, F_OK), 0);
    free(self.path);
    hc_router_free(router);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_key_and_kind_has_one_sandbox),
        cmocka_unit_test(a_key_without_a_thread_reaches_nothing),
        cmocka_unit_test(a_warm_sandbox_never_serves_another_egress),
        cmocka_unit_test(a_sandbox_that_died_or_was_disposed_of_is_replaced),
        cmocka_unit_test(racers_share_one_sandbox_keep_their_bounds_and_delay_no_other_kind),
        cmocka_unit_test(a_sandbox_being_made_does_not_survive_a_purge),
        cmocka_unit_test(disposal_ends_every_kind_of_its_key_and_no_other_key),
        cmocka_unit_test(a_purge_finds_what_another_replica_made_even_past_a_failing_backend),
        cmocka_unit_test(a_scope_disposes_and_keeps_the_error_of_its_body),
        cmocka_unit_test(a_call_reads_its_caller_each_time_and_its_path_is_always_reclaimed),
        cmocka_unit_test(a_failed_reclaim_ends_the_sandbox_unless_the_host_takes_it_over),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
