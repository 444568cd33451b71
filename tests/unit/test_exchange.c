/* The exchange channel on the poorest execs, and what its calls cost. */
#include <string.h>

#include "tests/support/check.h"
#include "tests/support/plain_sandbox.h"
#include "tests/support/runs.h"

#define NO_BASE64 "printf mkdir rm kill setsid sleep cat mkfifo head tail wc grep ls"

static const char large_and_many[] =
    "import asyncio, host_tools as t\n"
    "for v in 'caf\\u00e9 \\' \\\\', '\\u00e9\\'' * 60000, bytes(range(256)) * 99:\n"
    "    assert t.echo(v=v) == {'v': v}\n"
    "async def main():\n"
    "    return await asyncio.gather(*(t.aio.echo(i=i, pad='x' * 900) for i in range(30)))\n"
    "assert [r['i'] for r in asyncio.run(main())] == list(range(30))\n"
    "print('\\u00e9' * 9000)\n";

static void serve(plain_config config)
{
    test_host host;
    test_host_open(&host, plain_sandbox_new(config), HC_CHANNEL_AUTO);
    hc_result *result = test_host_run(&host, large_and_many);
    assert_string_equal(hc_error_message(hc_result_error(result)), "");
    assert_string_equal(hc_result_output(result, HC_STDERR, NULL), "");
    const char *out = hc_result_output(result, HC_STDOUT, NULL);
    assert_int_equal(strlen(out), 18001);
    assert_int_equal(strspn(out, "\xc3\xa9"), 18000);
    assert_int_equal(hc_result_channel(result), HC_CHANNEL_EXCHANGE);
    assert_int_equal(host.calls, 33);
    assert_nothing_left(host.sandbox);
    hc_result_free(result);
    test_host_close(&host);
}

TEST(it_works_in_every_shell_with_text_only_and_no_stdin)
{
    for (const char *const *shell = plain_shells; *shell; shell++)
        serve((plain_config){.shell = *shell, .exec_only = true});
}

TEST(it_works_where_exec_caps_its_output)
{
    serve((plain_config){.exec_only = true, .max_exec_output = 8192});
    serve((plain_config){
        .exec_only = true, .flags = HC_EXEC_STDIN | HC_EXEC_BINARY, .max_exec_output = 4096});
}

TEST(without_base64_it_reads_through_the_backend)
{
    serve((plain_config){.programs = NO_BASE64});
}

typedef struct tally {
    atomic_int lose_every;
    atomic_int exchanges;
} tally;

static hc_status count(void *user, const plain_event *event, hc_error **error)
{
    tally *seen = user;
    const char *relay = strstr(event->text, "exec sh relay.sh exchange");
    if (!relay || !event->after)
        return HC_OK;
    int exchange = ++seen->exchanges;
    if (seen->lose_every && exchange % seen->lose_every == 0)
        return hc_fail(error, HC_ERR_BACKEND, "the reply was lost");
    return HC_OK;
}

static const char twenty_calls[] =
    "import host_tools as t; print(sum(t.echo(i=i)['i'] for i in range(20)))";

static int count_exchanges(int lose_every)
{
    tally seen = {.lose_every = lose_every};
    plain_config config = {.flags = HC_EXEC_BINARY, .hook = count, .user = &seen};
    test_host host;
    test_host_open(&host, plain_sandbox_new(config), HC_CHANNEL_EXCHANGE);
    assert_run_prints(&host, twenty_calls, "190\n");
    assert_int_equal(host.calls, 20);
    assert_nothing_left(host.sandbox);
    test_host_close(&host);
    return seen.exchanges;
}

/* How many of them need their second exec depends on timing, so the benchmark measures that. */
TEST(a_call_takes_one_or_two_execs)
{
    assert_in_range(count_exchanges(0), 21, 50);
}

TEST(lost_replies_run_no_call_twice)
{
    assert_true(count_exchanges(3) > 21);
}

static hc_status break_streams(void *user, const plain_event *event, hc_error **error)
{
    (void)user;
    return event->op == PLAIN_STREAM ? hc_fail(error, HC_ERR_BACKEND, "no stream today") : HC_OK;
}

TEST(auto_falls_back_to_it_when_a_stream_never_works)
{
    test_host host;
    plain_config config = {.streams = true, .hook = break_streams};
    test_host_open(&host, plain_sandbox_new(config), HC_CHANNEL_AUTO);
    hc_result *result = test_host_run(&host, twenty_calls);
    assert_string_equal(hc_result_output(result, HC_STDOUT, NULL), "190\n");
    assert_int_equal(hc_result_channel(result), HC_CHANNEL_EXCHANGE);
    assert_contains(hc_result_note(result, 0), "no stream today");
    hc_result_free(result);
    test_host_close(&host);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_works_in_every_shell_with_text_only_and_no_stdin),
        cmocka_unit_test(it_works_where_exec_caps_its_output),
        cmocka_unit_test(without_base64_it_reads_through_the_backend),
        cmocka_unit_test(a_call_takes_one_or_two_execs),
        cmocka_unit_test(lost_replies_run_no_call_twice),
        cmocka_unit_test(auto_falls_back_to_it_when_a_stream_never_works),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
