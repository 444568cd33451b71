#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/door.h"

#define EMPTY_VALUE "{\"value\":{}}"

TEST(refusals_count_against_the_cap_and_are_delivered_past_it)
{
    atomic_int ran = 0;
    hc_ledger_config limits = door_limits();
    limits.calls = 3;
    door *run = door_to(hc_tool_new("echo", echo_tool, &ran), limits);
    assert_refused(door_call(run, "echo\\u0000", "{}"), "unknown_tool", "one of: echo");
    assert_refused(door_call(run, "echo", "{"), "invalid_arguments", "JSON");
    assert_string_equal(door_call(run, "echo", "{\"a\":1}"), "{\"value\":{\"a\":1}}");
    assert_refused(door_call(run, "echo", "{}"), "limit", "3 calls");
    hc_ledger_counts counts = door_finish(run);
    assert_int_equal(ran, 1);
    assert_int_equal(counts.total, 4);
    assert_int_equal(counts.refused, 3);
    assert_int_equal(counts.failed, 0);
}

TEST(a_refusal_quotes_bounded_guest_text)
{
    door *run = door_to(hc_tool_new("echo", echo_tool, NULL), door_limits());
    char *name = hc_format("\\u001b%0100000d", 0);
    const char *response = door_call(run, name, "{}");
    assert_refused(response, "unknown_tool", "000...");
    assert_in_range(strlen(response), 1, 300);
    assert_null(strstr(response, "\"\\u001b"));
    free(name);
    door_finish(run);
}

TEST(a_user_identity_tool_is_denied_with_the_reason)
{
    atomic_int ran = 0;
    hc_tool *tool = hc_tool_new("mail", echo_tool, &ran);
    hc_tool_declare(tool, HC_SOURCE_NONE, NULL, HC_IDENTITY_USER);
    door *run = door_to(tool, door_limits());
    assert_refused(door_call(run, "mail", "{}"), "denied", "user's identity");
    door_finish(run);
    assert_int_equal(ran, 0);
}

TEST(no_tool_starts_after_the_deadline)
{
    atomic_int ran = 0;
    hc_ledger_config limits = door_limits();
    limits.deadline_ms = hc_now_ms();
    door *run = door_to(hc_tool_new("echo", echo_tool, &ran), limits);
    assert_refused(door_call(run, "echo", "{}"), "timeout", "deadline");
    door_finish(run);
    assert_int_equal(ran, 0);
}

TEST(a_spent_budget_refuses_before_the_tool_runs)
{
    parking lot = {0};
    hc_ledger_config limits = door_limits();
    limits.response_bytes = strlen(EMPTY_VALUE);
    door *run = door_to(hc_tool_new("park", parking_tool, &lot), limits);
    door_send(run, "park", "{}");
    uint64_t queued = door_send(run, "park", "{}");
    hc_call_return(parked(&lot, 0), hc_value_new_object());
    assert_string_equal(door_await(run, 1), EMPTY_VALUE);
    assert_refused(door_await(run, queued), "limit", "not started");
    assert_refused(door_call(run, "park", "{}"), "limit", "not started");
    assert_int_equal(door_finish(run).refused, 2);
    assert_int_equal(lot.count, 1);
}

TEST(concurrent_calls_cannot_overspend_the_budget)
{
    hc_ledger_config limits = door_limits();
    limits.response_bytes = 51 * strlen(EMPTY_VALUE) - 1;
    hc_tool *tool = hc_tool_new("echo", echo_tool, NULL);
    hc_tool_set_concurrent(tool, true);
    door *run = door_to(tool, limits);
    for (int i = 0; i < 200; i++)
        door_send(run, "echo", "{}");
    int values = 0;
    for (uint64_t number = 1; number <= 200; number++)
        values += strcmp(door_await(run, number), EMPTY_VALUE) == 0;
    assert_int_equal(values, 50);
    door_finish(run);
}

static void return_copy(hc_call *call, void *value)
{
    hc_call_return(call, hc_value_copy(value));
}

/* Takes `value`. */
static door *answer_with(hc_value *value, const char *arguments, hc_ledger_config limits)
{
    door *run = door_to(hc_tool_new("get", return_copy, value), limits);
    door_call(run, "get", arguments);
    hc_value_free(value);
    return run;
}

TEST(the_message_limit_includes_framing)
{
    char *text = hc_format("%088d", 0);
    hc_ledger_config limits = door_limits();
    limits.message_bytes = 100;
    door *run = answer_with(hc_value_new_string(text), "{}", limits);
    assert_int_equal(strlen(door_await(run, 1)), 100);
    assert_int_equal(door_finish(run).failed, 0);
    limits.message_bytes = 99;
    run = answer_with(hc_value_new_string(text), "{}", limits);
    assert_refused(door_await(run, 1), "limit", "99 bytes");
    assert_int_equal(door_finish(run).failed, 1);
    free(text);
}

TEST(nesting_is_counted_from_the_value)
{
    hc_ledger_config limits = door_limits();
    limits.nesting = 1;
    door *run = answer_with(hc_value_new_object(), "{}", limits);
    assert_string_equal(door_await(run, 1), EMPTY_VALUE);
    door_finish(run);
    hc_value *deep = hc_value_new_array();
    assert_ok(hc_value_append(deep, hc_value_new_array()));
    run = answer_with(deep, "{}", limits);
    assert_refused(door_await(run, 1), "limit", "$[0]");
    door_finish(run);
}

TEST(a_value_that_cannot_cross_fails_with_its_path)
{
    hc_value *value = hc_value_new_object();
    assert_ok(hc_value_set(value, "mean", hc_value_new_float(NAN)));
    door *run = answer_with(value, "{}", door_limits());
    assert_refused(door_await(run, 1), "failed", "$.mean");
    door_finish(run);
}

TEST(bytes_travel_beside_the_json_only_for_a_caller_that_asks)
{
    door *run = answer_with(hc_value_new_bytes("hi", 2), "{}", door_limits());
    assert_string_equal(door_await(run, 1), "{\"value\":\"aGk=\"}");
    assert_int_equal(run->responses[1].attachment.size, 0);
    door_finish(run);
    run = answer_with(hc_value_new_bytes("hi", 2), "{},\"accept_bytes\":true", door_limits());
    assert_string_equal(door_await(run, 1), "{\"value\":null,\"bytes\":true}");
    assert_string_equal(run->responses[1].attachment.data, "\x91\x92\x90\xc4\x02hi");
    assert_refused(door_call(run, "get", "{},\"bytes\":true"), "invalid_arguments", "msgpack");
    door_finish(run);
}

TEST(a_tool_chooses_what_the_guest_reads_of_its_failure)
{
    parking lot = {0};
    log_collect();
    door *run = door_to(hc_tool_new("park", parking_tool, &lot), door_limits());
    for (int i = 0; i < 3; i++)
        door_send(run, "park", "{}");
    char *long_message = hc_format("\xff%0100000d", 0);
    hc_call_fail(parked(&lot, 0), HC_REFUSAL_DENIED, "not\nyours", "secret-one");
    hc_call_fail(parked(&lot, 1), HC_REFUSAL_NONE, NULL, "secret-two");
    hc_call_fail(parked(&lot, 2), HC_REFUSAL_FAILED, long_message, NULL);
    assert_string_equal(door_await(run, 1), "{\"refusal\":\"not\\nyours\",\"code\":\"denied\"}");
    assert_refused(door_await(run, 2), "failed", "park");
    assert_null(strstr(door_await(run, 2), "secret"));
    assert_refused(door_await(run, 3), "failed", "0...");
    assert_true(log_mentions("secret-one") && log_mentions("secret-two"));
    assert_int_equal(door_finish(run).failed, 3);
    free(long_message);
}

static void do_nothing(hc_call *call, void *user)
{
    (void)call;
    (void)user;
}

TEST(a_tool_that_gives_no_answer_fails_its_call)
{
    door *run = door_to(hc_tool_new("mute", do_nothing, NULL), door_limits());
    assert_refused(door_call(run, "mute", "{}"), "failed", "mute");
    door_finish(run);
}

typedef struct observed {
    door *run;
    hc_buffer text;
} observed;

static void *note_begin(const hc_call *call, void *user)
{
    observed *seen = user;
    hc_buffer_printf(&seen->text, "(%s %s%s", hc_call_run_id(call), hc_call_tool_name(call),
                     hc_call_arguments(call) ? "" : "unread");
    return &seen->text;
}

static void note_end(const hc_call *call, hc_refusal refusal, void *span, void *user)
{
    const observed *seen = user;
    hc_buffer_printf(span, " %s%s)", hc_refusal_name(refusal),
                     door_answered(seen->run, hc_call_number(call)) ? " too late" : "");
}

TEST(the_observer_brackets_every_call_before_its_answer)
{
    observed seen = {0};
    hc_registry *registry = registry_of(hc_tool_new("echo", echo_tool, NULL));
    assert_ok(hc_registry_set_observer(registry, note_begin, note_end, &seen, NULL, &test_error));
    seen.run = door_open(registry, door_limits());
    door_call(seen.run, "echo", "{}");
    door_call(seen.run, "nope", "{}");
    door_call(seen.run, "echo", "{");
    assert_string_equal(seen.text.data, "(run-1 echo none)(run-1 nope unknown_tool)"
                                        "(run-1 unread invalid_arguments)");
    door_finish(seen.run);
    hc_buffer_free(&seen.text);
    hc_registry_free(registry);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(refusals_count_against_the_cap_and_are_delivered_past_it),
        cmocka_unit_test(a_refusal_quotes_bounded_guest_text),
        cmocka_unit_test(a_user_identity_tool_is_denied_with_the_reason),
        cmocka_unit_test(no_tool_starts_after_the_deadline),
        cmocka_unit_test(a_spent_budget_refuses_before_the_tool_runs),
        cmocka_unit_test(concurrent_calls_cannot_overspend_the_budget),
        cmocka_unit_test(the_message_limit_includes_framing),
        cmocka_unit_test(nesting_is_counted_from_the_value),
        cmocka_unit_test(a_value_that_cannot_cross_fails_with_its_path),
        cmocka_unit_test(bytes_travel_beside_the_json_only_for_a_caller_that_asks),
        cmocka_unit_test(a_tool_chooses_what_the_guest_reads_of_its_failure),
        cmocka_unit_test(a_tool_that_gives_no_answer_fails_its_call),
        cmocka_unit_test(the_observer_brackets_every_call_before_its_answer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
