/* The keeper without a router, as the MCP server uses it. */
#include <hostcall/testing.h>
#include <pthread.h>
#include <stdatomic.h>

#include "sandbox/keeper.h"
#include "sandbox/sandbox.h"
#include "tests/support/provider.h"

enum { CALLERS = 4 };

typedef struct fixture {
    hc_keeper *keeper;
    hc_fake *fake;
    hc_keeper_request request;
    atomic_int opened;
    bool refuses;
    pthread_barrier_t all_checking;
} fixture;

static hc_status open_fake(void *user, hc_bound bound, hc_sandbox **sandbox, hc_error **error)
{
    (void)bound;
    fixture *self = user;
    if (self->refuses)
        return hc_fail(error, HC_ERR_BACKEND, "the engine is down");
    self->opened++;
    return hc_fake_open(self->fake, NULL, sandbox, error);
}

static void set_up(fixture *self)
{
    *self = (fixture){.keeper = hc_keeper_new(),
                      .fake = hc_fake_new(),
                      .request = {.open = open_fake, .user = self}};
}

static void tear_down(fixture *self)
{
    hc_keeper_free(self->keeper);
    hc_fake_free(self->fake);
}

static hc_sandbox *take(fixture *self)
{
    hc_sandbox *box = NULL;
    assert_ok(hc_keeper_acquire(self->keeper, &self->request, PATIENT, &box, &test_error));
    return box;
}

TEST(a_sandbox_is_opened_on_first_use_and_again_once_it_is_disposed_of)
{
    fixture self;
    set_up(&self);
    hc_sandbox_free(take(&self));
    hc_sandbox *box = take(&self);
    assert_int_equal(self.opened, 1);
    assert_true(hc_sandbox_dispose(box));
    hc_sandbox_free(box);
    box = take(&self);
    assert_int_equal(self.opened, 2);
    assert_int_equal(hc_keeper_dispose(self.keeper, &self.request.key, NULL, NULL), 1);
    assert_true(hc_sandbox_is_known_gone(box));
    hc_sandbox_free(box);
    tear_down(&self);
}

TEST(a_failed_opening_is_tried_again_by_the_next_caller)
{
    fixture self;
    set_up(&self);
    hc_sandbox *box = NULL;
    self.refuses = true;
    assert_fails(hc_keeper_acquire(self.keeper, &self.request, PATIENT, &box, &test_error),
                 HC_ERR_BACKEND, "the engine is down");
    self.refuses = false;
    hc_sandbox_free(take(&self));
    assert_int_equal(self.opened, 1);
    tear_down(&self);
}

/* Returns only once every caller is inside it, which no lock may prevent. */
static bool fail_together(void *user, hc_sandbox *sandbox, hc_bound bound)
{
    (void)sandbox, (void)bound;
    pthread_barrier_wait(&((fixture *)user)->all_checking);
    return false;
}

static void *acquire_on_thread(void *user)
{
    fixture *self = user;
    hc_sandbox *box = NULL;
    hc_keeper_acquire(self->keeper, &self->request, PATIENT, &box, NULL);
    return box;
}

TEST(callers_who_all_find_a_sandbox_unhealthy_replace_it_once_and_spare_its_holders)
{
    fixture self;
    set_up(&self);
    hc_sandbox *in_use = take(&self);
    self.request.is_healthy = fail_together;
    assert_int_equal(pthread_barrier_init(&self.all_checking, NULL, CALLERS), 0);
    pthread_t threads[CALLERS];
    for (size_t i = 0; i < CALLERS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, acquire_on_thread, &self), 0);
    for (size_t i = 0; i < CALLERS; i++) {
        void *box = NULL;
        pthread_join(threads[i], &box);
        assert_non_null(box);
        hc_sandbox_free(box);
    }
    assert_int_equal(self.opened, 2);
    assert_false(hc_sandbox_is_known_gone(in_use));
    hc_sandbox_free(in_use);
    pthread_barrier_destroy(&self.all_checking);
    tear_down(&self);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sandbox_is_opened_on_first_use_and_again_once_it_is_disposed_of),
        cmocka_unit_test(a_failed_opening_is_tried_again_by_the_next_caller),
        cmocka_unit_test(
            callers_who_all_find_a_sandbox_unhealthy_replace_it_once_and_spare_its_holders),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
