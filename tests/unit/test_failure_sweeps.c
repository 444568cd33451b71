/* Fails the Nth allocation, or the Nth backend operation, for every N of a whole run. Threads make
 * their order vary, so one verdict has to hold whichever the Nth turns out to be. */
#include <glob.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/bound.h"
#include "base/buffer.h"
#include "sandbox/backends/host.h"
#include "tests/support/census.h"
#include "tests/support/check.h"
#include "tests/support/countdown.h"
#include "tests/support/plain_sandbox.h"
#include "tests/support/runs.h"

typedef struct sweep {
    hc_status status; /* HC_ERR_NO_MEMORY fails allocations; any other, backend operations */
    bool from_then_on;
} sweep;

typedef struct workload {
    hc_channel channel;
    bool with_files; /* an input, an output, a journal, and bytes in the call and its answer */
} workload;

/* A callback that a run gave up on may outlive its trial, so all that one touches is static. */
static countdown operations;
static _Atomic hc_status backend_status;
static atomic_bool polling;
static atomic_bool disposed;
static _Atomic hc_refusal last_refusal;

/* Holds the poll channel until the guest has acted, or a slow machine would multiply its probes. */
static void await_guest(const plain_event *event)
{
    char awaited[PATH_MAX];
    const char *calls = strstr(event->text, "host_tool_calls/0001.re");
    if (calls && event->op == PLAIN_STAT && !event->after && strstr(calls, "request"))
        (void)snprintf(awaited, sizeof awaited, "%s", event->text);
    else if (calls && event->op == PLAIN_WRITE && event->after && strstr(calls, ".json"))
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
    return countdown_is_due(&operations) ? hc_fail(error, backend_status, "injected") : HC_OK;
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
static const char program_with_files[] =
    "import host_tools, os\n"
    "try: answer = host_tools.echo(v=open('in/a', 'rb').read())\n"
    "except host_tools.HostToolError: os._exit(9)\n"
    "with open('out', 'wb') as out: out.write(answer['v'])\n"
    "os.write(1, b'{\"v\":1}\\n')\n"
    "os.write(2, b'end\\n')\n"
    "os._exit(3)\n";
static const char files[] = "\xff\0bytes";
static char folder[] = "/tmp/hostcall-sweep-XXXXXX";
static char journal_path[sizeof folder + 16];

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

static hc_status count_intent(const hc_value *record, void *user, hc_error **error)
{
    (void)error;
    *(int *)user += strcmp(hc_value_string(hc_value_get(record, "type"), NULL), "intent") == 0;
    return HC_OK;
}

static const char *judge_files(const test_host *host, const hc_result *result)
{
    int intents = 0;
    if (hc_journal_read(journal_path, count_intent, &intents, NULL, NULL) != HC_OK)
        return "the journal does not verify";
    if (intents < host->calls)
        return "a tool ran with no record of the intent";
    if (hc_result_status(result) != HC_RUN_EXITED || hc_result_exit_code(result) != ANSWERED)
        return NULL;
    const hc_artifact *output = hc_result_artifact(result, 0);
    return output && hc_artifact_size(output) == sizeof files &&
                   memcmp(hc_artifact_bytes(output), files, sizeof files) == 0
               ? NULL
               : "the declared output is missing or wrong";
}

static size_t count_matches(const char *parent)
{
    char *pattern = hc_format("%s/*", parent);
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
    polling = channel == HC_CHANNEL_POLL;
    disposed = false;
    last_refusal = HC_REFUSAL_NONE;
}

static hc_journal *add_files(hc_run_options *options)
{
    hc_journal *journal = NULL;
    unlink(journal_path);
    assert_ok(hc_journal_open(journal_path, HC_JOURNAL_PAYLOADS, &journal, &test_error));
    hc_run_options_set_journal(options, journal);
    assert_ok(hc_run_options_add_input(options, "in/a", files, sizeof files, &test_error));
    assert_ok(
        hc_run_options_add_output(options, "out", NULL, NULL, HC_OUTPUT_CONSUME, &test_error));
    return journal;
}

/* Returns whether the run got as far as the failure. */
static bool try_failing(sweep plan, workload work, long nth, unsigned *wrong)
{
    test_host host;
    open_host(&host, work.channel);
    hc_journal *journal = work.with_files ? add_files(host.options) : NULL;
    const char *code = work.with_files ? program_with_files : program;
    if (!work.with_files) {
        hc_run_options_set_language(host.options, HC_SH);
        hc_run_options_set_interpreter(host.options, "sh");
    }
    countdown *failing = plan.status == HC_ERR_NO_MEMORY ? &allocations : &operations;
    hc_result *result = NULL;
    hc_error *error = NULL;
    countdown_start(failing, nth, plan.from_then_on);
    hc_status status = hc_run_code(host.sandbox, host.registry, code, strlen(code), host.options,
                                   host.cancel, &result, &error);
    bool failed = countdown_stop(failing);

    const char *verdict = judge_remains(hc_sandbox_work_root(host.sandbox), result);
    if (!verdict && result)
        verdict = judge_outcome(plan, &host, result);
    else if (!verdict && (status != HC_ERR_NO_MEMORY || hc_error_status(error) != status))
        verdict = "the refusal to start does not name the cause";
    if (!verdict && result && work.with_files)
        verdict = judge_files(&host, result);
    if (!verdict && !failed && (!result || hc_result_exit_code(result) != ANSWERED || disposed))
        verdict = "a run without a failure did not succeed";
    if (verdict) {
        print_error("%s, N = %ld: %s (%s; %s)\n", hc_channel_name(work.channel), nth, verdict,
                    hc_error_message(result ? hc_result_error(result) : error),
                    result ? hc_result_output(result, HC_STDERR, NULL) : "");
        ++*wrong;
    }
    hc_result_free(result);
    hc_error_free(error);
    test_host_close(&host);
    hc_journal_free(journal);
    return failed;
}

static void run_sweep(sweep plan)
{
    /* The exchange carries bytes in as the stream does, and out as polling does. */
    static const workload workloads[] = {
        {HC_CHANNEL_STREAM, false}, {HC_CHANNEL_EXCHANGE, false}, {HC_CHANNEL_POLL, false},
        {HC_CHANNEL_STREAM, true},  {HC_CHANNEL_POLL, true},
    };
    size_t descriptors = census_descriptors();
    unsigned wrong = 0;
    backend_status = plan.status;
    for (const workload *work = workloads; work < workloads + HC_COUNT(workloads); work++) {
        /* Only the stream pays for the hundreds of allocations, most of which both share. */
        if (work->with_files && work->channel == HC_CHANNEL_POLL && plan.status == HC_ERR_NO_MEMORY)
            continue;
        long nth = 0;
        while (try_failing(plan, *work, nth, &wrong))
            nth++;
        print_message("%s%s: %ld failures\n", hc_channel_name(work->channel),
                      work->with_files ? ", with files" : "", nth);
        assert_true(nth > 4);
    }
    assert_int_equal(wrong, 0);
    for (int tries = 0; tries < 3000 && census_descriptors() > descriptors; tries++)
        usleep(20 * 1000);
    assert_in_range(census_descriptors(), 0, descriptors);
}

/* libuv opens descriptors for the whole process with its first loop. */
static int warm_up(void **state)
{
    (void)state;
    unsigned wrong = 0;
    try_failing((sweep){HC_ERR_NO_MEMORY, false}, (workload){HC_CHANNEL_STREAM, false}, LONG_MAX,
                &wrong);
    assert_non_null(mkdtemp(folder));
    (void)snprintf(journal_path, sizeof journal_path, "%s/journal", folder);
    return (int)wrong;
}

static int remove_folder(void **state)
{
    (void)state;
    hc_host_remove_tree(folder);
    return 0;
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
    return cmocka_run_group_tests(tests, warm_up, remove_folder);
}
