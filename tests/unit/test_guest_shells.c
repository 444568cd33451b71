/* Whole runs on a backend with only exec, stat, read and write, in each guest shell. */
#include "tests/support/check.h"
#include "tests/support/plain_sandbox.h"
#include "tests/support/runs.h"

#define BARE "nohup printf mv mkdir rm kill"
#define FULL BARE " sleep cat mkfifo head tail wc grep chmod"

static const char calls_and_exits[] = "import host_tools, signal, os, sys\n"
                                      "text = 'caf\\u00e9 \\U0001f600 \\' \\\\ %s $x'\n"
                                      "for v in text, text * 500, b'\\0\\xff\\n' * 9:\n"
                                      "    assert host_tools.echo(v=v) == {'v': v}\n"
                                      "print('out'); print('err', file=sys.stderr)\n"
                                      "os.kill(os.getpid(), signal.SIGKILL)\n";

static const char spawns_and_cancels[] =
    "import host_tools, subprocess, time\n"
    "subprocess.Popen(['/bin/sleep', '600'])\n"
    "subprocess.Popen(['/bin/sleep', '600'], start_new_session=True, env={})\n"
    "print('up'); host_tools.cancel(); time.sleep(600)\n";

static void serve_whole_run(plain_config config, hc_channel expected)
{
    for (const char *const *shell = plain_shells; *shell; shell++) {
        config.shell = *shell;
        test_host host;
        test_host_open(&host, plain_sandbox_new(config), expected);
        hc_result *result = test_host_run(&host, calls_and_exits);
        print_message("%s\n", *shell);
        assert_string_equal(hc_error_message(hc_result_error(result)), "");
        assert_string_equal(hc_result_output(result, HC_STDERR, NULL), "err\n");
        assert_string_equal(hc_result_output(result, HC_STDOUT, NULL), "out\n");
        assert_int_equal(hc_result_exit_code(result), 128 + 9);
        assert_int_equal(hc_result_channel(result), expected);
        assert_int_equal(host.calls, 3);
        assert_true(hc_result_stop_confirmed(result));
        assert_nothing_left(host.sandbox);
        hc_result_free(result);
        test_host_close(&host);
    }
}

TEST(poll_needs_only_seven_programs)
{
    serve_whole_run((plain_config){.programs = BARE}, HC_CHANNEL_POLL);
}

TEST(poll_works_with_setsid)
{
    serve_whole_run((plain_config){.programs = BARE " setsid sleep"}, HC_CHANNEL_POLL);
}

TEST(stream_works_with_setsid)
{
    serve_whole_run(
        (plain_config){.programs = FULL " setsid", .streams = true, .flags = HC_EXEC_BINARY},
        HC_CHANNEL_STREAM);
}

TEST(stream_works_without_setsid)
{
    serve_whole_run((plain_config){.programs = FULL, .streams = true}, HC_CHANNEL_STREAM);
}

TEST(descendants_are_stopped_with_and_without_setsid)
{
    for (int with_setsid = 0; with_setsid < 2; with_setsid++) {
        for (const char *const *shell = plain_shells; *shell; shell++) {
            plain_config config = {.shell = *shell,
                                   .programs = with_setsid ? FULL " setsid" : FULL};
            test_host host;
            test_host_open(&host, plain_sandbox_new(config), HC_CHANNEL_POLL);
            hc_result *result = test_host_run(&host, spawns_and_cancels);
            print_message("%s\n", *shell);
            assert_int_equal(hc_result_status(result), HC_RUN_CANCELLED);
            assert_string_equal(hc_result_output(result, HC_STDOUT, NULL), "up\n");
            assert_int_equal(hc_result_stop_signal(result), HC_SIGNAL_SENT);
            assert_int_equal(hc_result_stop_reach(result), HC_REACH_RUN);
            assert_true(hc_result_stop_confirmed(result));
            assert_nothing_left(host.sandbox);
            hc_result_free(result);
            test_host_close(&host);
        }
    }
}

TEST(a_bare_guest_is_told_which_promises_are_weaker)
{
    test_host host;
    test_host_open(&host, plain_sandbox_new((plain_config){.programs = BARE}), HC_CHANNEL_POLL);
    hc_result *result =
        test_host_run(&host, "import host_tools, time; host_tools.cancel(); time.sleep(600)");
    assert_int_equal(hc_result_stop_reach(result), HC_REACH_PROGRAM);
    assert_contains(hc_result_note(result, 0), "lacks setsid");
    assert_contains(hc_result_note(result, 2), "nothing stops the program if the host dies");
    assert_nothing_left(host.sandbox);
    hc_result_free(result);
    test_host_close(&host);
}

TEST(a_channel_that_the_guest_cannot_carry_is_refused)
{
    test_host host;
    test_host_open(&host, plain_sandbox_new((plain_config){.programs = BARE, .streams = true}),
                   HC_CHANNEL_STREAM);
    hc_result *result = test_host_run(&host, "import host_tools; host_tools.echo()");
    assert_contains(hc_error_message(hc_result_error(result)), "mkfifo");
    assert_int_equal(hc_result_stop_signal(result), HC_SIGNAL_ABSENT);
    assert_int_equal(host.calls, 0);
    assert_nothing_left(host.sandbox);
    hc_result_free(result);
    test_host_close(&host);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(poll_needs_only_seven_programs),
        cmocka_unit_test(poll_works_with_setsid),
        cmocka_unit_test(stream_works_with_setsid),
        cmocka_unit_test(stream_works_without_setsid),
        cmocka_unit_test(descendants_are_stopped_with_and_without_setsid),
        cmocka_unit_test(a_bare_guest_is_told_which_promises_are_weaker),
        cmocka_unit_test(a_channel_that_the_guest_cannot_carry_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
