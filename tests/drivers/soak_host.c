/* soak_host RUNS
 * Does that many runs in one process, and fails if its memory, descriptors, threads or zombies
 * grow. They go through each channel and ending, in one warm sandbox and in fresh ones, with
 * sessions in between. */
#include <hostcall/hostcall.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/support/c_host.h"
#include "tests/support/census.h"

enum {
    AMPLE_SECONDS = 600,
    SETTLE_POLLS = 6000,
    SETTLE_POLL_US = 10000,
    WARM_UP_RUNS = 30,
    REPORT_EVERY = 1000,
    FRESH_EVERY = 7,
    SESSION_EVERY = 10,
    HEAP_SLACK = 32 << 10,
    RESIDENT_SLACK = 8 << 20,
    OUTPUT_STOP = 1 << 16
};

/* A sanitizer holds freed memory back, and finds leaks by itself. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
static const bool memory_is_measured = false;
#else
static const bool memory_is_measured = true;
#endif

static const struct workload {
    const char *code;
    hc_language language;
    hc_run_status status;
} workloads[] = {
    {"host_tools copy '{\"n\": 1}' && host_tools cat", HC_SH, HC_RUN_EXITED},
    {"sleep 900 & ! host_tools absent", HC_SH, HC_RUN_EXITED},
    {"import host_tools; host_tools.copy(data=bytes(99999))", HC_PYTHON, HC_RUN_EXITED},
    {"host_tools cancel; sleep 900", HC_SH, HC_RUN_CANCELLED},
    {"yes", HC_SH, HC_RUN_LIMIT},
};

static const hc_channel channels[] = {HC_CHANNEL_STREAM, HC_CHANNEL_EXCHANGE, HC_CHANNEL_POLL};

typedef struct host {
    hc_registry *registry;
    hc_sandbox *warm;
    hc_cancel *cancel;
    size_t done, goal;
} host;

typedef struct usage {
    size_t heap, resident, descriptors, threads;
    bool zombie;
} usage;

static void require(bool holds, const char *complaint, const hc_error *error)
{
    if (holds)
        return;
    fprintf(stderr, "soak_host: %s %s\n", complaint, error ? hc_error_message(error) : "");
    exit(1);
}

static void cancel_run(hc_call *call, void *user)
{
    hc_cancel_request(((host *)user)->cancel);
    hc_call_return(call, hc_value_new_null());
}

static void add(const host *self, hc_tool *tool)
{
    require(hc_registry_add(self->registry, tool, NULL) == HC_OK, "a tool was refused", NULL);
}

static hc_sandbox *open_sandbox(void)
{
    hc_sandbox *sandbox = NULL;
    hc_error *error = NULL;
    hc_status status =
        hc_sandbox_open("bwrap", NULL, hc_within(AMPLE_SECONDS, NULL), &sandbox, &error);
    require(status == HC_OK, "no sandbox:", error);
    return sandbox;
}

static void run_once(host *self, size_t number)
{
    const struct workload *work = &workloads[number % (sizeof workloads / sizeof *workloads)];
    hc_sandbox *fresh = number % FRESH_EVERY == 0 ? open_sandbox() : NULL;
    hc_run_options *options = hc_run_options_new();
    hc_run_options_set_language(options, work->language);
    hc_run_options_set_channel(options, channels[number % (sizeof channels / sizeof *channels)]);
    hc_run_options_set_timeout(options, AMPLE_SECONDS);
    hc_run_options_set_limit(options, HC_LIMIT_OUTPUT_STOP, OUTPUT_STOP);
    self->cancel = hc_cancel_new();
    hc_result *result = NULL;
    hc_error *error = NULL;
    hc_status status = hc_run_code(fresh ? fresh : self->warm, self->registry, work->code,
                                   strlen(work->code), options, self->cancel, &result, &error);
    require(status == HC_OK, "a run did not start:", error);
    require(hc_result_status(result) == work->status, work->code, hc_result_error(result));
    require(work->status != HC_RUN_EXITED || hc_result_exit_code(result) == 0,
            hc_result_output(result, HC_STDERR, NULL), NULL);
    require(hc_result_stop_confirmed(result) && hc_result_reclaimed(result),
            "a run was not cleaned up after", NULL);
    hc_result_free(result);
    hc_cancel_free(self->cancel);
    hc_run_options_free(options);
    hc_sandbox_free(fresh);
}

static void execute(hc_session *session, const char *code, hc_state state)
{
    hc_result *result = NULL;
    hc_error *error = NULL;
    hc_status status = hc_session_run(session, code, strlen(code), NULL, NULL, &result, &error);
    require(status == HC_OK, "an execution did not start:", error);
    require(hc_result_state(result) == state, code, hc_result_error(result));
    require(state != HC_STATE_KEPT || hc_result_exit_code(result) == 0,
            hc_result_output(result, HC_STDERR, NULL), NULL);
    hc_result_free(result);
}

/* It crashes, goes on, and is outlived by its fork. */
static void use_session(const host *self, size_t number)
{
    static const char setup[] = "import host_tools, os; kept = host_tools.copy(n=1)";
    static const char check[] = "assert host_tools.copy(n=1) == kept; kept";
    hc_run_options *options = hc_run_options_new();
    hc_run_options_set_channel(options, channels[number % (sizeof channels / sizeof *channels)]);
    hc_run_options_set_timeout(options, AMPLE_SECONDS);
    hc_session *session = NULL;
    hc_session *branch = NULL;
    hc_error *error = NULL;
    hc_status status = hc_session_open(self->warm, self->registry, setup, strlen(setup), options,
                                       NULL, &session, &error);
    require(status == HC_OK, "no session:", error);
    execute(session, "kept = None; os.kill(os.getpid(), 9)", HC_STATE_ROLLED_BACK);
    execute(session, check, HC_STATE_KEPT);
    status = hc_session_fork(session, hc_within(AMPLE_SECONDS, NULL), &branch, &error);
    require(status == HC_OK, "no fork:", error);
    status = hc_session_close(session, &error);
    require(status == HC_OK, "a session was not cleaned up after:", error);
    execute(branch, check, HC_STATE_KEPT);
    status = hc_session_close(branch, &error);
    require(status == HC_OK, "a fork was not cleaned up after:", error);
    hc_run_options_free(options);
}

static void *run_to_goal(void *argument)
{
    host *self = argument;
    while (self->done < self->goal) {
        run_once(self, ++self->done);
        if (self->done % SESSION_EVERY == 0)
            use_session(self, self->done);
    }
    return NULL;
}

/* On a thread of its own, because what malloc caches for a thread counts as in use until it ends.
 */
static void run_until(host *self, size_t goal)
{
    pthread_t thread;
    self->goal = goal;
    require(pthread_create(&thread, NULL, run_to_goal, self) == 0, "no thread", NULL);
    pthread_join(thread, NULL);
}

/* Idle workers end by themselves, so this first waits until only `threads` are left. */
static usage measure(size_t runs, size_t threads)
{
    for (int i = 0; i < SETTLE_POLLS && census_threads() > threads; i++)
        usleep(SETTLE_POLL_US);
    struct mallinfo2 heap = mallinfo2();
    usage now = {heap.uordblks + heap.hblkhd, census_resident_bytes(), census_descriptors(),
                 census_threads(), census_has_zombie()};
    printf("%zu runs: heap %zu KiB, resident %zu KiB, %zu descriptors, %zu threads\n", runs,
           now.heap >> 10, now.resident >> 10, now.descriptors, now.threads);
    fflush(stdout);
    require(now.threads <= threads, "threads grew", NULL);
    require(!now.zombie, "a child was not reaped", NULL);
    return now;
}

static void require_flat(usage first, usage now)
{
    require(now.descriptors <= first.descriptors, "descriptors grew", NULL);
    if (!memory_is_measured)
        return;
    require(now.heap <= first.heap + HEAP_SLACK, "the heap grew", NULL);
    require(now.resident <= first.resident + RESIDENT_SLACK, "resident memory grew", NULL);
}

int main(int argc, char **argv)
{
    char *end = NULL;
    long runs = argc == 2 ? strtol(argv[1], &end, 10) : 0;
    require(runs > WARM_UP_RUNS && !*end, "give a number of runs above 30", NULL);
    /* Each further arena would count as growth. */
    mallopt(M_ARENA_MAX, 1);
    host self = {.registry = hc_registry_new(), .warm = open_sandbox()};
    add(&self, hc_tool_new("copy", c_tool_copy, NULL));
    add(&self, hc_tool_new("cancel", cancel_run, &self));
    add(&self, hc_tool_new_command("cat", (const char *[]){"cat", NULL}, NULL));
    size_t threads = census_threads();
    run_until(&self, WARM_UP_RUNS);
    usage first = measure(self.done, threads);
    for (size_t goal = REPORT_EVERY; self.done < (size_t)runs; goal += REPORT_EVERY) {
        run_until(&self, goal < (size_t)runs ? goal : (size_t)runs);
        require_flat(first, measure(self.done, threads));
    }
    hc_sandbox_free(self.warm);
    hc_registry_free(self.registry);
    puts("flat");
    return 0;
}
