#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/bound.h"
#include "tests/support/ledger_fixture.h"

enum { HOUR_SECONDS = 3600, HOUR_MS = HOUR_SECONDS * 1000 };

static void end(hc_call *call)
{
    hc_call_return(call, hc_value_new_null());
}

static hc_ledger_config at_once(uint64_t parallel)
{
    hc_ledger_config limits = fixture_config();
    limits.parallel = parallel;
    return limits;
}

static hc_registry *with_echo(hc_tool *tool)
{
    hc_registry *registry = registry_of(tool);
    assert_ok(hc_registry_add(registry, hc_tool_new("echo", echo_tool, NULL), &test_error));
    return registry;
}

TEST(calls_run_together_up_to_the_at_once_limit)
{
    parking lot = {0};
    hc_tool *tool = hc_tool_new("park", parking_tool, &lot);
    hc_tool_set_concurrent(tool, true);
    ledger_fixture *run = fixture_with_tool(tool, at_once(3));
    for (int i = 0; i < 5; i++)
        fixture_send(run, "park", "{}");
    parked(&lot, 2);
    end(parked(&lot, 0));
    assert_int_equal(hc_call_number(parked(&lot, 3)), 4);
    hc_ledger_close(run->ledger);
    assert_int_equal(hc_ledger_drain(run->ledger, hc_within(0, NULL)).unfinished, 3);
    for (size_t i = 1; i < 4; i++)
        end(parked(&lot, i));
    assert_int_equal(fixture_finish(run).refused, 1);
    assert_int_equal(lot.count, 4);
}

TEST(calls_queued_on_a_busy_tool_take_no_slot_and_keep_their_order)
{
    parking lot = {0};
    hc_registry *registry = with_echo(hc_tool_new("park", parking_tool, &lot));
    ledger_fixture *run = fixture_open(registry, at_once(2));
    for (int i = 0; i < 20; i++)
        fixture_send(run, "park", "{}");
    assert_contains(fixture_call(run, "echo", "{}"), "value");
    for (size_t i = 0; i < 20; i++) {
        assert_int_equal(hc_call_number(parked(&lot, i)), i + 1);
        end(parked(&lot, i));
    }
    fixture_finish(run);
    hc_registry_free(registry);
}

TEST(a_call_that_waits_for_a_slot_does_not_hold_its_tool_from_other_runs)
{
    parking lot = {0};
    hc_registry *registry = with_echo(hc_tool_new("park", parking_tool, &lot));
    ledger_fixture *full = fixture_open(registry, at_once(1));
    ledger_fixture *other = fixture_open(registry, at_once(1));
    fixture_send(full, "park", "{}");
    uint64_t waiting = fixture_send(full, "echo", "{}");
    assert_contains(fixture_call(other, "echo", "{}"), "value");
    assert_false(fixture_answered(full, waiting));
    end(parked(&lot, 0));
    assert_contains(fixture_await(full, waiting), "value");
    fixture_finish(full);
    fixture_finish(other);
    hc_registry_free(registry);
}

static void return_company(hc_call *call, void *user)
{
    atomic_int *inside = user;
    int others = atomic_fetch_add(inside, 1);
    sched_yield();
    hc_call_return(call, hc_value_new_int(others));
    atomic_fetch_sub(inside, 1);
}

TEST(a_tool_takes_one_call_at_a_time_across_runs)
{
    atomic_int inside[2] = {0};
    hc_registry *registry = registry_of(hc_tool_new("a", return_company, &inside[0]));
    assert_ok(hc_registry_add(registry, hc_tool_new("b", return_company, &inside[1]), &test_error));
    ledger_fixture *runs[3];
    for (size_t i = 0; i < HC_COUNT(runs); i++)
        runs[i] = fixture_open(registry, at_once(i + 1));
    uint64_t seed = 1;
    for (size_t i = 0; i < HC_COUNT(runs) * FIXTURE_MAX_CALLS; i++)
        fixture_send(runs[i % HC_COUNT(runs)], test_random(&seed) % 2 ? "a" : "b", "{}");
    for (size_t i = 0; i < HC_COUNT(runs); i++) {
        for (uint64_t number = 1; number <= FIXTURE_MAX_CALLS; number++)
            assert_string_equal(fixture_await(runs[i], number), "{\"value\":0}");
        fixture_finish(runs[i]);
    }
    hc_registry_free(registry);
}

TEST(waiting_calls_hold_a_bounded_number_of_bytes)
{
    parking lot = {0};
    hc_ledger_config limits = fixture_config();
    limits.message_bytes = 1000;
    ledger_fixture *run = fixture_with_tool(hc_tool_new("park", parking_tool, &lot), limits);
    char *large = hc_format("{\"x\":\"%0900d\"}", 0);
    for (int i = 0; i < 9; i++)
        assert_false(fixture_answered(run, fixture_send(run, "park", large)));
    assert_refused(fixture_call(run, "park", large), "limit", "wait for earlier calls");
    end(parked(&lot, 0));
    hc_call *second = parked(&lot, 1);
    assert_false(fixture_answered(run, fixture_send(run, "park", large)));
    hc_ledger_close(run->ledger);
    end(second);
    fixture_finish(run);
    free(large);
}

TEST(a_timed_out_call_is_answered_at_once_and_keeps_its_tool_busy)
{
    parking lot = {0};
    hc_tool *tool = hc_tool_new("park", parking_tool, &lot);
    hc_tool_set_timeout(tool, HOUR_SECONDS);
    ledger_fixture *run = fixture_with_tool(tool, fixture_config());
    assert_true(hc_ledger_expire(run->ledger, hc_now_ms()) == INT64_MAX);
    fixture_send(run, "park", "{}");
    hc_call *slow = parked(&lot, 0);
    hc_bound bound = hc_call_bound(slow);
    assert_true(hc_ledger_expire(run->ledger, bound.deadline_ms - 1) == bound.deadline_ms);
    assert_false(hc_cancel_requested(bound.cancel));

    fixture_send(run, "park", "{}");
    assert_true(hc_ledger_expire(run->ledger, bound.deadline_ms) == bound.deadline_ms + HOUR_MS);
    assert_true(fixture_answered(run, 1));
    assert_refused(fixture_await(run, 1), "timeout", "3600 s");
    assert_true(hc_cancel_requested(bound.cancel));

    hc_ledger_close(run->ledger);
    end(slow);
    hc_ledger_counts counts = fixture_finish(run);
    assert_int_equal(counts.failed, 1);
    assert_int_equal(counts.refused, 1);
    assert_int_equal(lot.count, 1);
}

TEST(a_queued_call_does_not_start_after_the_deadline)
{
    parking lot = {0};
    hc_registry *registry = registry_of(hc_tool_new("park", parking_tool, &lot));
    ledger_fixture *holder = fixture_open(registry, fixture_config());
    fixture_send(holder, "park", "{}");
    hc_ledger_config limits = fixture_config();
    limits.deadline_ms = hc_now_ms() + 50;
    ledger_fixture *brief = fixture_open(registry, limits);
    fixture_send(brief, "park", "{}");
    (void)hc_bound_wait((hc_bound){limits.deadline_ms, NULL}, -1, 0, NULL);
    end(parked(&lot, 0));
    assert_refused(fixture_await(brief, 1), "timeout", "deadline");
    fixture_finish(brief);
    fixture_finish(holder);
    assert_int_equal(lot.count, 1);
    hc_registry_free(registry);
}

TEST(closing_tells_running_tools_and_starts_and_answers_no_more)
{
    parking lot = {0};
    hc_tool *tool = hc_tool_new("park", parking_tool, &lot);
    hc_tool_set_concurrent(tool, true);
    ledger_fixture *run = fixture_with_tool(tool, fixture_config());
    fixture_send(run, "park", "{}");
    fixture_send(run, "park", "{}");
    hc_bound asked_before = hc_call_bound(parked(&lot, 0));
    hc_call *asks_after = parked(&lot, 1);
    assert_true(asked_before.deadline_ms == run->limits.deadline_ms);
    hc_ledger_close(run->ledger);
    assert_true(hc_cancel_requested(asked_before.cancel));
    assert_true(hc_cancel_requested(hc_call_bound(asks_after).cancel));
    fixture_send(run, "park", "{}");
    end(parked(&lot, 0));
    end(asks_after);
    for (uint64_t number = 1; number <= 3; number++)
        assert_false(fixture_answered(run, number));
    assert_int_equal(fixture_finish(run).unfinished, 0);
    assert_int_equal(lot.count, 2);
}

static sem_t released;

static void post_release(void *user)
{
    (void)user;
    sem_post(&released);
}

TEST(an_unfinished_call_keeps_its_tool_and_run_alive)
{
    static parking lot;
    sem_init(&released, 0, 0);
    hc_tool *tool = hc_tool_new("park", parking_tool, &lot);
    hc_tool_set_release(tool, post_release);
    ledger_fixture *run = fixture_with_tool(tool, fixture_config());
    fixture_send(run, "park", "{\"a\":true}");
    hc_call *call = parked(&lot, 0);
    hc_ledger_free(run->ledger);
    run->ledger = NULL;
    fixture_finish(run);
    assert_int_equal(sem_trywait(&released), -1);
    assert_string_equal(hc_call_run_id(call), "run-1");
    assert_true(hc_value_bool(hc_value_get(hc_call_arguments(call), "a")));
    end(call);
    assert_int_equal(sem_wait(&released), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_run_together_up_to_the_at_once_limit),
        cmocka_unit_test(calls_queued_on_a_busy_tool_take_no_slot_and_keep_their_order),
        cmocka_unit_test(a_call_that_waits_for_a_slot_does_not_hold_its_tool_from_other_runs),
        cmocka_unit_test(a_tool_takes_one_call_at_a_time_across_runs),
        cmocka_unit_test(waiting_calls_hold_a_bounded_number_of_bytes),
        cmocka_unit_test(a_timed_out_call_is_answered_at_once_and_keeps_its_tool_busy),
        cmocka_unit_test(a_queued_call_does_not_start_after_the_deadline),
        cmocka_unit_test(closing_tells_running_tools_and_starts_and_answers_no_more),
        cmocka_unit_test(an_unfinished_call_keeps_its_tool_and_run_alive),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
