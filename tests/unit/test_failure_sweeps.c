/* Fails the Nth allocation, or the Nth backend operation, for every N of a whole run. Threads make
 * their order vary, so one verdict has to hold whichever the Nth turns out to be. */
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/bound.h"
#include "base/buffer.h"
#include "tests/support/check.h"
#include "tests/support/plain_sandbox.h"
#include "tests/support/runs.h"

typedef struct sweep {
    hc_status status; /* HC_ERR_NO_MEMORY fails allocations; any other, backend operations */
    bool from_then_on;
} sweep;

/* A callback that a run gave up on may outlive its trial, so all that one touches is static. */
static atomic_long allocations_left = LONG_MAX;
static atomic_long operations_left = LONG_MAX;
static atomic_bool from_then_on;
static _Atomic hc_status backend_status;
static atomic_bool polling;
static atomic_bool disposed;
static _Atomic hc_refusal last_refusal;

static bool is_due(atomic_long *left)
{
    long before = atomic_fetch_sub(left, 1);
    return before == 0 || (before < 0 && from_then_on);
}

/* The linker sends the library's calls here; see tests/CMakeLists.txt. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*,bugprone-macro-parentheses) */
#define WRAP(type, name, parameters, arguments, failure)                                           \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters                                                                  \
    {                                                                                              \
        if (!is_due(&allocations_left))                                                            \
            return __real_##name arguments;                                                        \
        errno = ENOMEM;                                                                            \
        return failure;                                                                            \
    }
WRAP(void *, malloc, (size_t size), (size), NULL)
WRAP(void *, calloc, (size_t count, size_t size), (count, size), NULL)
WRAP(void *, realloc, (void *old, size_t size), (old, size), NULL)
WRAP(void *, reallocarray, (void *old, size_t count, size_t size), (old, count, size), NULL)
WRAP(char *, strdup, (const char *text), (text), NULL)
WRAP(char *, strndup, (const char *text, size_t size), (text, size), NULL)
WRAP(int, vasprintf, (char **text, const char *format, va_list list), (text, format, list), -1)
WRAP(int, pthread_create,
     (pthread_t * thread, const pthread_attr_t *how, void *(*body)(void *), void *argument),
     (thread, how, body, argument), ENOMEM)
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl*,bugprone-macro-parentheses) */

/* Holds the poll channel until the guest has acted, or a slow machine would multiply its probes. */
static void await_guest(const plain_event *event)
{
    char awaited[PATH_MAX];
    const char *calls = strstr(event->text, "host_tool_calls/0001.re");
    if (calls && event->op == PLAIN_STAT && !event->after && strstr(calls, "request"))
        (void)snprintf(awaited, sizeof awaited, "%s", event->text);
    else if (calls && event->op == PLAIN_WRITE && event->after)
        (void)snprintf(awaited, sizeof awaited, "%.*sprogram_exit_code", (int)(calls - event->text),
                       event->text);
    else
        return;
    while (access(awaited, F_OK) != 0 && hc_bound_sleep(event->bound, 1, NULL) == HC_OK)
        continue;
}

static hc_status fail_operation(void *user, const plain_event *event, hc_error **error)
{
    (void)user;
    if (polling)
        await_guest(event);
    return is_due(&operations_left) ? hc_fail(error, backend_status, "injected") : HC_OK;
}

static void note_disposal(void *self)
{
    (void)self;
    disposed = true;
}

static void note_refusal(const hc_call *call, hc_refusal refusal, void *span, void *user)
{
    (void)call;
    (void)span;
    (void)user;
    last_refusal = refusal;
}

enum { ANSWERED = 3, REFUSED = 9 };
static const char program[] = "host_tools echo '{\"v\":1}' || exit 9; echo end >&2; exit 3";

static const char *judge_exit(const test_host *host, const hc_result *result)
{
    if (hc_result_exit_code(result) == REFUSED)
        return last_refusal == HC_REFUSAL_UNAVAILABLE || last_refusal == HC_REFUSAL_FAILED
                   ? NULL
                   : "the guest was blamed for the host's failure";
    if (hc_result_exit_code(result) != ANSWERED || host->calls != 1 ||
        hc_result_calls(result, HC_CALLS_TOTAL) != 1)
        return "the exit code or the count of calls is wrong";
    static const char *const expected[] = {[HC_STDOUT] = "{\"v\":1}\n", [HC_STDERR] = "end\n"};
    for (hc_output_stream stream = HC_STDOUT; stream <= HC_STDERR; stream++) {
        size_t size = 0;
        const char *output = hc_result_output(result, stream, &size);
        if (strncmp(output, expected[stream], size) != 0)
            return "the output is wrong";
        const char *note = hc_result_note(result, 0);
        if (size < strlen(expected[stream]) && !(note && strstr(note, "output")))
            return "output is missing, and no note says so";
    }
    return NULL;
}

static const char *judge_outcome(sweep plan, const test_host *host, const hc_result *result)
{
    if (host->calls > 1)
        return "the tool ran twice";
    if (hc_result_status(result) == HC_RUN_EXITED)
        return judge_exit(host, result);
    if (plan.status == HC_ERR_BACKEND)
        return "a passing failure ended the run";
    if (hc_result_status(result) != HC_RUN_ERROR ||
        hc_error_status(hc_result_error(result)) != plan.status)
        return "the error does not name the cause";
    return NULL;
}

static size_t count_matches(const char *folder)
{
    char *pattern = hc_format("%s/*", folder);
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    size_t count = found.gl_pathc;
    globfree(&found);
    free(pattern);
    return count;
}

/* Sends `signal` to each process that works under `root`, and counts them. */
static size_t signal_guests(const char *root, int signal)
{
    glob_t found = {0};
    size_t count = 0;
    glob("/proc/[0-9]*", GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char *link = hc_format("%s/cwd", found.gl_pathv[i]);
        char directory[PATH_MAX] = "";
        if (readlink(link, directory, sizeof directory - 1) > 0 &&
            strncmp(directory, root, strlen(root)) == 0)
            count += kill((pid_t)strtol(link + strlen("/proc/"), NULL, 10), signal) == 0;
        free(link);
    }
    globfree(&found);
    return count;
}

static bool guests_end(const char *root, int signal)
{
    for (hc_bound bound = hc_within(60, NULL); hc_now_ms() < bound.deadline_ms; usleep(2000))
        if (signal_guests(root, signal) == 0)
            return true;
    return false;
}

static const char *judge_remains(const char *root, const hc_result *result)
{
    bool reclaimed = !result || hc_result_reclaimed(result);
    bool clean = reclaimed && (!result || hc_result_stop_confirmed(result));
    if (clean == disposed)
        return "a sandbox is to be disposed of exactly when its run is not known to be gone";
    if (!guests_end(root, disposed ? SIGKILL : 0))
        return "a process is left";
    return reclaimed && count_matches(root) ? "files are left, though reported gone" : NULL;
}

static void open_host(test_host *host, hc_channel channel)
{
    /* One channel goes through the workers that watch a backend which may overrun its bounds. */
    unsigned bounds = channel == HC_CHANNEL_STREAM ? 0 : HC_KEEPS_BOUNDS;
    plain_config config = {.streams = true,
                           .flags = HC_EXEC_BINARY | HC_EXEC_STDIN | bounds,
                           .hook = fail_operation,
                           .dispose = note_disposal};
    test_host_open(host, plain_sandbox_new(config), channel);
    assert_ok(
        hc_registry_set_observer(host->registry, NULL, note_refusal, NULL, NULL, &test_error));
    hc_run_options_set_language(host->options, HC_SH);
    hc_run_options_set_interpreter(host->options, "sh");
    polling = channel == HC_CHANNEL_POLL;
    disposed = false;
    last_refusal = HC_REFUSAL_NONE;
}

/* Returns whether the run got as far as the failure. */
static bool try_failing(sweep plan, hc_channel channel, long nth, unsigned *wrong)
{
    test_host host;
    open_host(&host, channel);
    atomic_long *left = plan.status == HC_ERR_NO_MEMORY ? &allocations_left : &operations_left;
    hc_result *result = NULL;
    hc_error *error = NULL;
    *left = nth;
    hc_status status = hc_run_code(host.sandbox, host.registry, program, strlen(program),
                                   host.options, host.cancel, &result, &error);
    bool failed = atomic_exchange(left, LONG_MAX) < 0;

    const char *verdict = judge_remains(hc_sandbox_work_root(host.sandbox), result);
    if (!verdict && result)
        verdict = judge_outcome(plan, &host, result);
    else if (!verdict && (status != HC_ERR_NO_MEMORY || hc_error_status(error) != status))
        verdict = "the refusal to start does not name the cause";
    if (!verdict && !failed && (!result || hc_result_exit_code(result) != ANSWERED || disposed))
        verdict = "a run without a failure did not succeed";
    if (verdict) {
        print_error("%s, N = %ld: %s (%s; %s)\n", hc_channel_name(channel), nth, verdict,
                    hc_error_message(result ? hc_result_error(result) : error),
                    result ? hc_result_output(result, HC_STDERR, NULL) : "");
        ++*wrong;
    }
    hc_result_free(result);
    hc_error_free(error);
    test_host_close(&host);
    return failed;
}

static void run_sweep(sweep plan)
{
    size_t descriptors = count_matches("/proc/self/fd");
    unsigned wrong = 0;
    from_then_on = plan.from_then_on;
    backend_status = plan.status;
    for (hc_channel channel = HC_CHANNEL_STREAM; channel <= HC_CHANNEL_POLL; channel++) {
        long nth = 0;
        while (try_failing(plan, channel, nth, &wrong))
            nth++;
        print_message("%s: %ld failures\n", hc_channel_name(channel), nth);
        assert_true(nth > 4);
    }
    assert_int_equal(wrong, 0);
    for (int tries = 0; tries < 3000 && count_matches("/proc/self/fd") > descriptors; tries++)
        usleep(20 * 1000);
    assert_in_range(count_matches("/proc/self/fd"), 0, descriptors);
}

/* libuv opens descriptors for the whole process with its first loop. */
static int warm_up(void **state)
{
    (void)state;
    unsigned wrong = 0;
    try_failing((sweep){HC_ERR_NO_MEMORY, false}, HC_CHANNEL_STREAM, LONG_MAX, &wrong);
    return (int)wrong;
}

TEST(any_one_failed_allocation_gives_a_right_result_or_a_clean_error)
{
    run_sweep((sweep){HC_ERR_NO_MEMORY, false});
}

TEST(memory_that_runs_out_for_good_at_any_point_is_reported_truthfully)
{
    run_sweep((sweep){HC_ERR_NO_MEMORY, true});
}

TEST(any_one_passing_failure_of_the_backend_is_survived)
{
    run_sweep((sweep){HC_ERR_BACKEND, false});
}

TEST(any_one_fatal_failure_of_the_backend_gives_a_right_result_or_a_clean_error)
{
    run_sweep((sweep){HC_ERR_SANDBOX_GONE, false});
}

TEST(a_backend_that_fails_for_good_at_any_point_is_reported_truthfully)
{
    run_sweep((sweep){HC_ERR_SANDBOX_GONE, true});
}

int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_one_passing_failure_of_the_backend_is_survived),
        cmocka_unit_test(
            any_one_fatal_failure_of_the_backend_gives_a_right_result_or_a_clean_error),
        cmocka_unit_test(a_backend_that_fails_for_good_at_any_point_is_reported_truthfully),
        cmocka_unit_test(any_one_failed_allocation_gives_a_right_result_or_a_clean_error),
        cmocka_unit_test(memory_that_runs_out_for_good_at_any_point_is_reported_truthfully),
    };
    return cmocka_run_group_tests(tests, warm_up, NULL);
}
