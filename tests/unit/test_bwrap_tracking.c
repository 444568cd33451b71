/* The bwrap sandbox ends all of a run's processes, and bounds the sum of what processes use. */
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "sandbox/tracking.h"
#include "tests/support/bwrap.h"

#define QUIET " </dev/null >/dev/null 2>&1 "
#define COUNT_SLEEPS "cat /proc/[0-9]*/comm | grep -c '^sleep$'"
#define AWAIT_SLEEPS(count) "until [ $(" COUNT_SLEEPS ") = " #count " ]; do :; done"
#define PYTHON(code) "exec python3 -c 'import ctypes, mmap, os, signal, time\n" code "'"

static int run(const char *id, const char *script)
{
    hc_exec_result result;
    assert_ok(hc_sandbox_run_tracked(bwrap_box, id, script, 4096, bwrap_patience(), &result,
                                     &test_error));
    int exit_code = result.exit_code;
    hc_exec_result_clear(&result);
    return exit_code;
}

static size_t end(const char *id)
{
    size_t killed = 0;
    assert_ok(hc_sandbox_end_tracked(bwrap_box, id, bwrap_patience(), &killed, &test_error));
    return killed;
}

static int watch(const char *setting, const char *value)
{
    assert_ok(bwrap_reopen_with(setting, value));
    int events = hc_sandbox_watch_limits(bwrap_box, bwrap_patience());
    assert_true(events >= 0);
    return events;
}

/* Closes `events`. With NULL, expects that there was none. */
static void expect_event(int events, const char *words)
{
    bool closed = true;
    hc_error *event = hc_sandbox_take_limit(events, &closed);
    close(events);
    assert_false(closed);
    assert_int_equal(event != NULL, words != NULL);
    if (words)
        assert_contains(hc_error_message(event), words);
    hc_error_free(event);
}

TEST(an_end_kills_detached_processes_of_that_id_alone)
{
    assert_prints("setsid sleep 100" QUIET "&", "");
    assert_int_equal(run("other", "sleep 100" QUIET "& exit 3"), 3);
    for (int retry = 0; retry < 2; retry++)
        assert_int_equal(run("mine", "(env -i setsid sleep 100" QUIET "&)"), 0);
    assert_prints(AWAIT_SLEEPS(4), "");
    assert_int_equal(end("mine"), 2);
    assert_prints(COUNT_SLEEPS, "2\n");
    assert_int_equal(end("mine"), 0);
    assert_int_equal(run("brief", "exit 7"), 7);
    assert_int_equal(end("brief"), 0);
}

TEST(killing_or_stopping_the_subreaper_saves_no_process)
{
    assert_prints("setsid sleep 100" QUIET "&", "");
    run("other", "sleep 100" QUIET "&");
    assert_int_equal(run("stops", "setsid sleep 100" QUIET "& kill -STOP $PPID; exit 5"), 5);
    run("kills", "setsid sleep 100" QUIET "& " AWAIT_SLEEPS(4) "; kill -KILL $PPID");
    end("kills");
    assert_prints(COUNT_SLEEPS, "3\n");
    assert_int_equal(end("stops"), 1);
    assert_prints(COUNT_SLEEPS, "2\n");
}

TEST(an_end_outruns_processes_that_keep_forking)
{
    static const char *const scripts[] = {
        PYTHON("if os.fork(): time.sleep(.2); os._exit(0)\n"
               "while True:\n try: os.fork() or os.setsid()\n except OSError: time.sleep(.001)")
            QUIET,
        PYTHON(
            "if os.fork(): time.sleep(.2); os._exit(0)\n"
            "while True:\n try: os._exit(0) if os.fork() else os.setsid()\n except OSError: pass")
            QUIET,
    };
    assert_ok(bwrap_reopen_with("processes", "40"));
    for (size_t i = 0; i < HC_COUNT(scripts); i++) {
        assert_int_equal(run("forks", scripts[i]), 0);
        end("forks");
        assert_prints("set -- /proc/[0-9]*; echo $#", "2\n");
    }
}

TEST(a_tracked_exec_that_times_out_is_killed)
{
    hc_exec_result result;
    assert_int_equal(hc_sandbox_run_tracked(bwrap_box, "slow", "sleep 100", 64,
                                            hc_within(0.1, NULL), &result, NULL),
                     HC_ERR_TIMEOUT);
    hc_exec_result_clear(&result);
    assert_prints(AWAIT_SLEEPS(0), "");
}

TEST(every_kind_of_memory_counts_towards_the_limit)
{
    static const char *const scripts[] = {
        PYTHON("kept = b\"x\" * (80 << 20); time.sleep(20)"),
        PYTHON("os.fork(); kept = b\"x\" * (36 << 20); time.sleep(20)"),
        PYTHON("m = mmap.mmap(-1, 80 << 20)\nfor i in range(0, len(m), 4096): m[i] = "
               "1\ntime.sleep(20)"),
        PYTHON("os.posix_fallocate(os.memfd_create(\"m\"), 0, 80 << 20); time.sleep(20)"),
        PYTHON("c = ctypes.CDLL(None); c.shmat.restype = ctypes.c_void_p\nfor _ in range(10):\n"
               " p = c.shmat(c.shmget(0, 8 << 20, 0o600), None, 0); ctypes.memset(p, 1, 8 << 20)\n"
               " c.shmdt(ctypes.c_void_p(p))\ntime.sleep(20)"),
    };
    for (size_t i = 0; i < HC_COUNT(scripts); i++) {
        char script[1024];
        snprintf(script, sizeof script, "(%s)" QUIET "&", scripts[i]);
        int events = watch("memory", "64m");
        run("large", script);
        assert_int_equal(poll(&(struct pollfd){events, POLLIN, 0}, 1, 15000), 1);
        expect_event(events, "`memory` allows (64 MiB)");
    }
}

TEST(only_the_largest_process_is_killed_for_memory)
{
    int events = watch("memory", "64m");
    assert_int_equal(
        run("large", "sleep 100" QUIET "& " PYTHON("kept = b\"x\" * (80 << 20); time.sleep(20)")),
        137);
    expect_event(events, "`memory`");
    assert_int_equal(end("large"), 1);
}

TEST(shared_pages_count_once)
{
    int events = watch("memory", "64m");
    assert_int_equal(run("forks", PYTHON("kept = b\"x\" * (16 << 20); fd = os.memfd_create(\"m\")\n"
                                         "os.ftruncate(fd, 26 << 20); m = mmap.mmap(fd, 0)\n"
                                         "for i in range(0, len(m), 4096): m[i] = 1\n"
                                         "os.fork(); os.fork(); time.sleep(.5)")),
                     0);
    expect_event(events, NULL);
}

#define SPIN(seconds) "python3 -c 'import time\nwhile time.process_time() < " #seconds ": pass'"

TEST(processor_time_counts_dead_children_but_not_earlier_runs)
{
    int events = watch("cpu-seconds", "1");
    for (int i = 0; i < 3; i++)
        assert_int_equal(run("short", SPIN(0.4)), 0);
    expect_event(events, NULL);
    events = hc_sandbox_watch_limits(bwrap_box, bwrap_patience());
    assert_int_equal(run("long", "while :; do " SPIN(0.1) "; done"), 137);
    expect_event(events, "`cpu-seconds` allows (1 s)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BWRAP_TEST(an_end_kills_detached_processes_of_that_id_alone),
        BWRAP_TEST(killing_or_stopping_the_subreaper_saves_no_process),
        BWRAP_TEST(an_end_outruns_processes_that_keep_forking),
        BWRAP_TEST(a_tracked_exec_that_times_out_is_killed),
        BWRAP_TEST(every_kind_of_memory_counts_towards_the_limit),
        BWRAP_TEST(only_the_largest_process_is_killed_for_memory),
        BWRAP_TEST(shared_pages_count_once),
        BWRAP_TEST(processor_time_counts_dead_children_but_not_earlier_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
