#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/ledger_fixture.h"

#define EMPTY_VALUE "{\"value\":{}}"

TEST(refusals_count_against_the_cap_and_are_delivered_past_it)
{
    atomic_int ran = 0;
    hc_ledger_config limits = fixture_config();
    limits.calls = 3;
    ledger_fixture *run = fixture_with_tool(hc_tool_new("echo", echo_tool, &ran), limits);
    assert_refused(fixture_call(run, "echo\\u0000", "{}"), "unknown_tool", "one of: echo");
    assert_refused(fixture_call(run, "echo", "{"), "invalid_arguments", "JSON");
    assert_string_equal(fixture_call(run, "echo", "{\"a\":1}"), "{\"value\":{\"a\":1}}");
    assert_refused(fixture_call(run, "echo", "{}"), "limit", "3 calls");
    hc_ledger_counts counts = fixture_finish(run);
    assert_int_equal(ran, 1);
    assert_int_equal(counts.total, 4);
    assert_int_equal(counts.refused, 3);
    assert_int_equal(counts.failed, 0);
}

TEST(a_refusal_quotes_bounded_guest_text)
{
    ledger_fixture *run = fixture_with_tool(hc_tool_new("echo", echo_tool, NULL), fixture_config());
    char *name = hc_format("\\u001b%0100000d", 0);
    const char *response = fixture_call(run, name, "{}");
    assert_refused(response, "unknown_tool", "000...");
    assert_in_range(strlen(response), 1, 300);
    assert_null(strstr(response, "\"\\u001b"));
    free(name);
    fixture_finish(run);
}

TEST(a_user_identity_tool_is_denied_with_the_reason)
{
    atomic_int ran = 0;
    hc_tool *tool = hc_tool_new("mail", echo_tool, &ran);
    hc_tool_declare(tool, HC_SOURCE_NONE, NULL, HC_IDENTITY_USER);
    ledger_fixture *run = fixture_with_tool(tool, fixture_config());
    assert_refused(fixture_call(run, "mail", "{}"), "denied", "user's identity");
    fixture_finish(run);
    assert_int_equal(ran, 0);
}

TEST(no_tool_starts_after_the_deadline)
{
    atomic_int ran = 0;
    hc_ledger_config limits = fixture_config();
    limits.deadline_ms = hc_now_ms();
    ledger_fixture *run = fixture_with_tool(hc_tool_new("echo", echo_tool, &ran), limits);
    assert_refused(fixture_call(run, "echo", "{}"), "timeout", "deadline");
    fixture_finish(run);
    assert_int_equal(ran, 0);
}

TEST(a_spent_budget_refuses_before_the_tool_runs)
{
    parking lot = {0};
    hc_ledger_config limits = fixture_config();
    limits.response_bytes = strlen(EMPTY_VALUE);
    ledger_fixture *run = fixture_with_tool(hc_tool_new("park", parking_tool, &lot), limits);
    fixture_send(run, "park", "{}");
    uint64_t queued = fixture_send(run, "park", "{}");
    hc_call_return(parked(&lot, 0), hc_value_new_object());
    assert_string_equal(fixture_await(run, 1), EMPTY_VALUE);
    assert_refused(fixture_await(run, queued), "limit", "not started");
    assert_refused(fixture_call(run, "park", "{}"), "limit", "not started");
    assert_int_equal(fixture_finish(run).refused, 2);
    assert_int_equal(lot.count, 1);
}

TEST(concurrent_calls_cannot_overspend_the_budget)
{
    hc_ledger_config limits = fixture_config();
    limits.response_bytes = 51 * strlen(EMPTY_VALUE) - 1;
    hc_tool *tool = hc_tool_new("echo", echo_tool, NULL);
    hc_tool_set_concurrent(tool, true);
    ledger_fixture *run = fixture_with_tool(tool, limits);
    for (int i = 0; i < 200; i++)
        fixture_send(run, "echo", "{}");
    int values = 0;
    for (uint64_t number = 1; number <= 200; number++)
        values += strcmp(fixture_await(run, number), EMPTY_VALUE) == 0;
    assert_int_equal(values, 50);
    fixture_finish(run);
}

static void return_copy(hc_call *call, void *value)
{
    hc_call_return(call, hc_value_copy(value));
}

/* Takes `value`. */
static ledger_fixture *answer_with(hc_value *value, const char *arguments, hc_ledger_config limits)
{
    ledger_fixture *run = fixture_with_tool(hc_tool_new("get", return_copy, value), limits);
    fixture_call(run, "get", arguments);
    hc_value_free(value);
    return run;
}

TEST(the_message_limit_includes_framing)
{
    char *text = hc_format("%088d", 0);
    hc_ledger_config limits = fixture_config();
    limits.message_bytes = 100;
    ledger_fixture *run = answer_with(hc_value_new_string(text), "{}", limits);
    assert_int_equal(strlen(fixture_await(run, 1)), 100);
    assert_int_equal(fixture_finish(run).failed, 0);
    limits.message_bytes = 99;
    run = answer_with(hc_value_new_string(text), "{}", limits);
    assert_refused(fixture_await(run, 1), "limit", "99 bytes");
    assert_int_equal(fixture_finish(run).failed, 1);
    free(text);
}

TEST(nesting_is_counted_from_the_value)
{
    hc_ledger_config limits = fixture_config();
    limits.nesting = 1;
    ledger_fixture *run = answer_with(hc_value_new_object(), "{}", limits);
    assert_string_equal(fixture_await(run, 1), EMPTY_VALUE);
    fixture_finish(run);
    hc_value *deep = hc_value_new_array();
    assert_ok(hc_value_append(deep, hc_value_new_array()));
    run = answer_with(deep, "{}", limits);
    assert_refused(fixture_await(run, 1), "limit", "$[0]");
    fixture_finish(run);
}

TEST(a_value_that_cannot_cross_fails_with_its_path)
{
    hc_value *value = hc_value_new_object();
    assert_ok(hc_value_set(value, "mean", hc_value_new_float(NAN)));
    ledger_fixture *run = answer_with(value, "{}", fixture_config());
    assert_refused(fixture_await(run, 1), "failed", "$.mean");
    fixture_finish(run);
}

TEST(bytes_travel_beside_the_json_only_for_a_caller_that_asks)
{
    ledger_fixture *run = answer_with(hc_value_new_bytes("hi", 2), "{}", fixture_config());
    assert_string_equal(fixture_await(run, 1), "{\"value\":\"aGk=\"}");
    assert_int_equal(run->responses[1].attachment.size, 0);
    fixture_finish(run);
    run = answer_with(hc_value_new_bytes("hi", 2), "{},\"accept_bytes\":true", fixture_config());
    assert_string_equal(fixture_await(run, 1), "{\"value\":null,\"bytes\":true}");
    assert_string_equal(run->responses[1].attachment.data, "\x91\x92\x90\xc4\x02hi");
    assert_refused(fixture_call(run, "get", "{},\"bytes\":true"), "invalid_arguments", "msgpack");
    fixture_finish(run);
}

TEST(a_tool_chooses_what_the_guest_reads_of_its_failure)
{
    parking lot = {0};
    log_collect();
    ledger_fixture *run =
        fixture_with_tool(hc_tool_new("park", parking_tool, &lot), fixture_config());
    for (int i = 0; i < 3; i++)
        fixture_send(run, "park", "{}");
    char *long_message = hc_format("\xff%0100000d", 0);
    hc_call_fail(parked(&lot, 0), HC_REFUSAL_DENIED, "not\nyours", "secret-one");
    hc_call_fail(parked(&lot, 1), HC_REFUSAL_NONE, NULL, "secret-two");
    hc_call_fail(parked(&lot, 2), HC_REFUSAL_FAILED, long_message, NULL);
    assert_string_equal(fixture_await(run, 1), "{\"refusal\":\"not\\nyours\",\"code\":\"denied\"}");
    assert_refused(fixture_await(run, 2), "failed", "park");
    assert_null(strstr(fixture_await(run, 2), "secret"));
    assert_refused(fixture_await(run, 3), "failed", "0...");
    assert_true(log_mentions("secret-one") && log_mentions("secret-two"));
    assert_int_equal(fixture_finish(run).failed, 3);
    free(long_message);
}

static void do_nothing(hc_call *call, void *user)
{
    (void)call;
    (void)user;
}

TEST(a_tool_that_gives_no_answer_fails_its_call)
{
    ledger_fixture *run =
        fixture_with_tool(hc_tool_new("mute", do_nothing, NULL), fixture_config());
    assert_refused(fixture_call(run, "mute", "{}"), "failed", "mute");
    fixture_finish(run);
}

typedef struct observed {
    ledger_fixture *run;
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
                     fixture_answered(seen->run, hc_call_number(call)) ? " too late" : "");
}

TEST(the_observer_brackets_every_call_before_its_answer)
{
    observed seen = {0};
    hc_registry *registry = registry_of(hc_tool_new("echo", echo_tool, NULL));
    assert_ok(hc_registry_set_observer(registry, note_begin, note_end, &seen, NULL, &test_error));
    seen.run = fixture_open(registry, fixture_config());
    fixture_call(seen.run, "echo", "{}");
    fixture_call(seen.run, "nope", "{}");
    fixture_call(seen.run, "echo", "{");
    assert_string_equal(seen.text.data, "(run-1 echo none)(run-1 nope unknown_tool)"
                                        "(run-1 unread invalid_arguments)");
    fixture_finish(seen.run);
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
