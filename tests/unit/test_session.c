/* Sessions through the C interface. */
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "tests/support/check.h"
#include "tests/support/plain_sandbox.h"
#include "tests/support/runs.h"

static hc_session *open_session(test_host *host, hc_channel channel, const char *setup)
{
    plain_config config = {.streams = true, .flags = HC_EXEC_BINARY | HC_KEEPS_BOUNDS};
    if (!host->sandbox)
        test_host_open(host, plain_sandbox_new(config), channel);
    hc_session *session = NULL;
    assert_ok(hc_session_open(host->sandbox, host->registry, setup, strlen(setup), host->options,
                              NULL, &session, &test_error));
    return session;
}

static void close_all(test_host *host, hc_session *session)
{
    assert_ok(hc_session_close(session, &test_error));
    assert_nothing_left(host->sandbox);
    test_host_close(host);
}

static hc_result *run(hc_session *session, const char *code, const hc_run_options *options)
{
    hc_result *result = NULL;
    assert_ok(hc_session_run(session, code, strlen(code), options, NULL, &result, &test_error));
    return result;
}

static void assert_shows(hc_session *session, const char *code, const char *text)
{
    hc_result *result = run(session, code, NULL);
    assert_string_equal(hc_error_message(hc_result_error(result)), "");
    assert_string_equal(hc_result_output(result, HC_STDERR, NULL), "");
    assert_string_equal(hc_result_value_text(result), text);
    assert_int_equal(hc_result_state(result), HC_STATE_KEPT);
    hc_result_free(result);
}

TEST(a_crash_rolls_back_and_a_fork_outlives_its_parent_on_every_channel)
{
    for (hc_channel channel = HC_CHANNEL_STREAM; channel <= HC_CHANNEL_POLL; channel++) {
        test_host host = {0};
        hc_session *session = open_session(&host, channel, "import host_tools, os; n = 1");
        assert_shows(session, "n += host_tools.echo(v=2)['v']; n", "3");
        hc_result *crash = run(session, "n = 9; os.kill(os.getpid(), 9)", NULL);
        assert_int_equal(hc_result_state(crash), HC_STATE_ROLLED_BACK);
        assert_int_equal(hc_result_channel(crash), channel);
        hc_result_free(crash);
        hc_session *fork = NULL;
        assert_ok(hc_session_fork(session, hc_within(60, NULL), &fork, &test_error));
        assert_ok(hc_session_close(session, &test_error));
        assert_shows(fork, "n", "3");
        assert_int_equal(host.calls, 1);
        close_all(&host, fork);
    }
}

TEST(an_execution_inherits_only_what_it_leaves_unset)
{
    test_host host;
    test_host_open(&host, plain_sandbox_new((plain_config){0}), HC_CHANNEL_AUTO);
    hc_run_options_set_limit(host.options, HC_LIMIT_CALLS, 1);
    hc_run_options_set_limit(host.options, HC_LIMIT_OUTPUT_KEPT, 4);
    hc_session *session = open_session(&host, HC_CHANNEL_AUTO, "import host_tools");
    hc_run_options *own = hc_run_options_new();
    hc_run_options_set_limit(own, HC_LIMIT_CALLS, 256);
    hc_result *result = run(session, "host_tools.echo(); host_tools.echo(); print('abcdefg')", own);
    assert_int_equal(hc_result_calls(result, HC_CALLS_REFUSED), 0);
    assert_string_equal(hc_result_output(result, HC_STDOUT, NULL), "abg\n");
    assert_int_equal(hc_result_output_dropped(result, HC_STDOUT), 4);
    hc_result_free(result);
    hc_run_options_set_env(own, "A", "b");
    assert_fails(hc_session_run(session, "", 0, own, NULL, &result, &test_error), HC_ERR_INVALID,
                 "set them when it is opened");
    hc_run_options_free(own);
    close_all(&host, session);
}

static void *count_slowly(void *session)
{
    const char code[] = "before = n; time.sleep(0.01); n = before + 1";
    for (int i = 0; i < 5; i++) {
        hc_result *result = NULL;
        hc_session_run(session, code, sizeof code - 1, NULL, NULL, &result, NULL);
        hc_result_free(result);
    }
    return NULL;
}

TEST(the_executions_of_several_threads_queue)
{
    test_host host = {0};
    hc_session *session = open_session(&host, HC_CHANNEL_STREAM, "import time; n = 0");
    pthread_t threads[4];
    for (size_t i = 0; i < 4; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, count_slowly, session), 0);
    for (size_t i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    assert_shows(session, "n", "20");
    close_all(&host, session);
}

TEST(an_idle_session_ends_by_itself_and_says_so)
{
    test_host host;
    test_host_open(&host, plain_sandbox_new((plain_config){0}), HC_CHANNEL_AUTO);
    hc_value *seconds = hc_value_new_float(0.5);
    assert_ok(hc_run_options_set(host.options, "idle_timeout", seconds, &test_error));
    hc_value_free(seconds);
    hc_session *session = open_session(&host, HC_CHANNEL_AUTO, "import time; time.sleep(0.7)");
    for (int tries = 0; tries < 10; tries++)
        if (count_files_and_processes(hc_sandbox_work_root(host.sandbox)))
            usleep(100 * 1000);
    assert_nothing_left(host.sandbox);
    hc_result *result = run(session, "1", NULL);
    assert_int_equal(hc_result_state(result), HC_STATE_LOST);
    assert_contains(hc_error_message(hc_result_error(result)), "after 0.5 s without use");
    hc_result_free(result);
    close_all(&host, session);
}

TEST(a_failing_setup_leaves_nothing_and_quotes_its_traceback)
{
    test_host host;
    test_host_open(&host, plain_sandbox_new((plain_config){0}), HC_CHANNEL_AUTO);
    hc_session *session = NULL;
    assert_fails(hc_session_open(host.sandbox, host.registry, "1 / 0", 5, host.options, NULL,
                                 &session, &test_error),
                 HC_ERR_GUEST, "ZeroDivisionError");
    assert_null(session);
    close_all(&host, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_crash_rolls_back_and_a_fork_outlives_its_parent_on_every_channel),
        cmocka_unit_test(an_execution_inherits_only_what_it_leaves_unset),
        cmocka_unit_test(the_executions_of_several_threads_queue),
        cmocka_unit_test(an_idle_session_ends_by_itself_and_says_so),
        cmocka_unit_test(a_failing_setup_leaves_nothing_and_quotes_its_traceback),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
