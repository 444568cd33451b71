/* Runs whose backend fails, stalls or loses replies, and runs whose host dies. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/bound.h"
#include "sandbox/call.h"
#include "tests/support/check.h"
#include "tests/support/plain_sandbox.h"
#include "tests/support/runs.h"

typedef struct fault {
    const char *words; /* in the script or path of the operations to fail */
    bool after;
    hc_status status; /* HC_ERR_TIMEOUT stalls until the bound */
    atomic_int times;
} fault;

static hc_status inject(void *user, const plain_event *event, hc_error **error)
{
    fault *plan = user;
    if (event->after != plan->after || !strstr(event->text, plan->words) || plan->times-- <= 0)
        return HC_OK;
    if (plan->status == HC_ERR_TIMEOUT)
        return hc_bound_wait(event->bound, -1, 0, error);
    return hc_fail(error, plan->status, "injected");
}

static void open_with(test_host *host, fault *plan, hc_channel channel)
{
    plain_config config = {.streams = true, .flags = HC_EXEC_BINARY, .hook = inject, .user = plan};
    test_host_open(host, plain_sandbox_new(config), channel);
}

static const char one_call[] = "import host_tools; print(host_tools.echo(v=1))";

TEST(a_lost_reply_starts_one_program_and_runs_one_call)
{
    const char *const steps[] = {"\nlaunch\n", "give_go_ahead poll", "0001.response.json",
                                 "\nfinish ", "\nremove_tree '"};
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
        fault plan = {steps[i], true, HC_ERR_BACKEND, 1};
        test_host host;
        open_with(&host, &plan, HC_CHANNEL_POLL);
        assert_run_prints(&host, one_call, "{'v': 1}\n");
        assert_true(plan.times <= 0);
        assert_int_equal(host.calls, 1);
        assert_nothing_left(host.sandbox);
        test_host_close(&host);
    }
}

TEST(a_killed_relay_is_replaced_and_no_call_runs_twice)
{
    fault none = {.words = ""};
    test_host host;
    open_with(&host, &none, HC_CHANNEL_STREAM);
    assert_run_prints(&host,
                      "import glob, host_tools, os\n"
                      "home, killed = os.path.dirname(__file__), 0\n"
                      "for i in range(3):\n"
                      "    assert host_tools.echo(i=i) == {'i': i}\n"
                      "    for p in glob.glob('/proc/[0-9]*'):\n"
                      "        try:\n"
                      "            if os.readlink(p + '/cwd') == home and \\\n"
                      "                    b'relay.sh' in open(p + '/cmdline', 'rb').read():\n"
                      "                os.kill(int(p[6:]), 9); killed += 1\n"
                      "        except OSError: pass\n"
                      "print(killed >= 3)\n",
                      "True\n");
    assert_int_equal(host.calls, 3);
    assert_nothing_left(host.sandbox);
    test_host_close(&host);
}

TEST(a_stalled_launch_ends_at_the_deadline_and_starts_nothing)
{
    fault plan = {"\nlaunch\n", true, HC_ERR_TIMEOUT, 1};
    test_host host;
    open_with(&host, &plan, HC_CHANNEL_AUTO);
    hc_run_options_set_timeout(host.options, 2);
    hc_result *result = test_host_run(&host, one_call);
    assert_int_equal(hc_result_status(result), HC_RUN_TIMEOUT);
    assert_int_equal(hc_result_stop_signal(result), HC_SIGNAL_ABSENT);
    assert_int_equal(host.calls, 0);
    assert_nothing_left(host.sandbox);
    hc_result_free(result);
    test_host_close(&host);
}

TEST(a_backends_own_timeout_is_not_the_runs)
{
    fault plan = {"\nlaunch\n", false, HC_ERR_BACKEND_TIMEOUT, 1000};
    test_host host;
    open_with(&host, &plan, HC_CHANNEL_AUTO);
    hc_result *result = test_host_run(&host, one_call);
    assert_int_equal(hc_result_status(result), HC_RUN_ERROR);
    assert_int_equal(hc_error_status(hc_result_error(result)), HC_ERR_BACKEND_TIMEOUT);
    hc_result_free(result);
    test_host_close(&host);
}

TEST(a_permanent_failure_is_reported_and_the_program_is_still_stopped)
{
    fault plan = {"0001.response.json", false, HC_ERR_SANDBOX_GONE, 1};
    test_host host;
    open_with(&host, &plan, HC_CHANNEL_POLL);
    hc_result *result = test_host_run(&host, one_call);
    assert_int_equal(hc_error_status(hc_result_error(result)), HC_ERR_SANDBOX_GONE);
    assert_int_equal(hc_result_stop_signal(result), HC_SIGNAL_SENT);
    assert_nothing_left(host.sandbox);
    hc_result_free(result);
    test_host_close(&host);
}

TEST(a_failed_clean_up_does_not_replace_the_outcome)
{
    fault plan = {"\nremove_tree '", false, HC_ERR_SANDBOX_GONE, 1};
    test_host host;
    open_with(&host, &plan, HC_CHANNEL_AUTO);
    hc_result *result = test_host_run(&host, "raise SystemExit(7)");
    assert_int_equal(hc_result_exit_code(result), 7);
    assert_false(hc_result_reclaimed(result));
    assert_contains(hc_result_note(result, 0), "may be left");
    hc_result_free(result);
    test_host_close(&host);
}

static hc_status fit_one_file(void *user, const plain_event *event, hc_error **error)
{
    atomic_bool *has_room = user;
    if (event->op != PLAIN_WRITE || event->after)
        return HC_OK;
    if (strstr(event->text, "0001.request.json"))
        *has_room = true;
    bool fits = *has_room || !strstr(event->text, "0001.response.json");
    return fits ? HC_OK : hc_fail(error, HC_ERR_GUEST, "no space left on device");
}

TEST(a_request_that_took_the_last_room_gives_it_to_the_refusal)
{
    atomic_bool has_room = false;
    test_host host;
    test_host_open(&host,
                   plain_sandbox_new((plain_config){.hook = fit_one_file, .user = &has_room}),
                   HC_CHANNEL_POLL);
    assert_run_prints(&host,
                      "import host_tools\n"
                      "try: host_tools.echo()\n"
                      "except host_tools.HostToolError as error: print(error.code)",
                      "limit\n");
    test_host_close(&host);
}

TEST(a_launcher_that_is_gone_ends_the_run)
{
    for (hc_channel channel = HC_CHANNEL_STREAM; channel <= HC_CHANNEL_POLL; channel++) {
        fault none = {.words = ""};
        test_host host;
        open_with(&host, &none, channel);
        hc_result *result =
            test_host_run(&host, "import os, time; os.kill(os.getppid(), 9); time.sleep(600)");
        assert_contains(hc_error_message(hc_result_error(result)), "launcher is gone");
        assert_nothing_left(host.sandbox);
        hc_result_free(result);
        test_host_close(&host);
    }
}

static void die(hc_call *call, void *user)
{
    (void)call;
    (void)user;
    (void)raise(SIGKILL);
}

TEST(the_guest_cleans_up_after_a_host_that_died)
{
    test_host host;
    test_host_open(&host, plain_sandbox_new((plain_config){.streams = true}), HC_CHANNEL_STREAM);
    assert_ok(hc_registry_add(host.registry, hc_tool_new("die", die, NULL), &test_error));
    hc_run_options_set_timeout(host.options, 10);
    pid_t child = fork();
    if (child == 0) {
        /* A fork cannot use its parent's sandbox, so it opens another on the same folder. */
        const hc_sandbox *parents = host.sandbox;
        assert_ok(hc_sandbox_new(&parents->ops, parents->self, parents->work_root, &host.sandbox,
                                 &test_error));
        test_host_run(&host, "import host_tools, subprocess\n"
                             "subprocess.Popen(['sleep', '600'], start_new_session=True)\n"
                             "host_tools.die()");
        _exit(0);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status));
    const char *root = hc_sandbox_work_root(host.sandbox);
    assert_true(count_files_and_processes(root) > 0);
    for (int tries = 0; tries < 600 && count_files_and_processes(root); tries++)
        usleep(100 * 1000);
    assert_nothing_left(host.sandbox);
    test_host_close(&host);
}

int main(void)
{
    /* The test that forks comes first, while this process has one thread. */
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_guest_cleans_up_after_a_host_that_died),
        cmocka_unit_test(a_lost_reply_starts_one_program_and_runs_one_call),
        cmocka_unit_test(a_killed_relay_is_replaced_and_no_call_runs_twice),
        cmocka_unit_test(a_stalled_launch_ends_at_the_deadline_and_starts_nothing),
        cmocka_unit_test(a_backends_own_timeout_is_not_the_runs),
        cmocka_unit_test(a_permanent_failure_is_reported_and_the_program_is_still_stopped),
        cmocka_unit_test(a_failed_clean_up_does_not_replace_the_outcome),
        cmocka_unit_test(a_request_that_took_the_last_room_gives_it_to_the_refusal),
        cmocka_unit_test(a_launcher_that_is_gone_ends_the_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
