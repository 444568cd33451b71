/* A program of its own, because a thread can fail to start only while no worker is idle. */
#include <stdatomic.h>
#include <string.h>

#include "tests/support/countdown.h"
#include "tests/support/ledger_fixture.h"

static void allow(hc_question *question, void *user)
{
    (void)user;
    hc_question_answer(question, HC_ALLOW, NULL);
}

TEST(a_question_that_gets_no_thread_is_refused_and_the_approver_is_free_for_the_next)
{
    static const char json[] = "{\"id\":\"0001\",\"name\":\"echo\",\"arguments\":{}}";
    int without_thread = 0;
    bool failed = true;
    /* The allocations are the call, the counts of tool uses, the worker and its thread. */
    for (long nth = 0; failed && without_thread < 2; nth++) {
        atomic_int ran = 0;
        hc_tool *tool = hc_tool_new("echo", echo_tool, &ran);
        hc_tool_set_needs_approval(tool, true);
        hc_ledger_config config = fixture_config();
        config.approver = allow;
        config.approval_ms = FIXTURE_PATIENCE_SECONDS * 1000L;
        ledger_fixture *fixture = fixture_with_tool(tool, config);
        hc_request request = hc_request_parse(1, json, strlen(json), 1 << 20, 100);

        countdown_start(&allocations, nth, false);
        const char *response = fixture_await(fixture, fixture_submit(fixture, request));
        failed = countdown_stop(&allocations);

        assert_refused(response, "unavailable", "try again");
        assert_int_equal(ran, 0);
        without_thread += strstr(response, "could not start to decide") != NULL;
        if (without_thread == 2)
            assert_string_equal(fixture_call(fixture, "echo", "{}"), "{\"value\":{}}");
        assert_int_equal(fixture_finish(fixture).refused, 1);
    }
    assert_int_equal(without_thread, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            a_question_that_gets_no_thread_is_refused_and_the_approver_is_free_for_the_next),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
