/* The benchmarks' host. Its tools do no work, so what is timed is the call. */
#include <dirent.h>
#include <hostcall/session.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "tests/support/c_host.h"
#include "tests/support/ticking_sandbox.h"

static const char usage[] =
    "usage: bench_host [OPTION]... CHANNEL CODE\n"
    "  -s SANDBOX   the default is bwrap\n"
    "  -o KEY=VALUE a setting of the sandbox\n"
    "  -l LANGUAGE  the default is python\n"
    "  -n RUNS      run the code so many times in the one sandbox\n"
    "  -a           start all the runs at once\n"
    "  -t MS        count the poll channel's round trips, and probe on this tick unless it is 0\n"
    "  -j           for each run, print its result and its nanoseconds as a line of JSON\n"
    "  -i           open a session with CODE as its setup, and answer each line of stdin as -j\n"
    "               does. A line is {\"code\": CODE}, and may have \"fork\": \"close\" or "
    "\"keep\"\n"
    "               to run the code in a new fork.\n";

enum { AMPLE_SECONDS = 600, AMPLE_CALLS = 100000000, PARALLEL = 64, MOST_RUNS = 4096 };

static struct {
    const char *code;
    size_t code_size;
    long runs;
    bool at_once;
    bool as_json;
    bool in_session;
    ticking ticking;
    hc_sandbox_options *settings;
    hc_sandbox *sandbox;
    hc_registry *registry;
    hc_run_options *options;
    atomic_bool failed;
    hc_value *kept;
} host = {.runs = 1, .ticking.tick_ms = -1};

static struct {
    pthread_mutex_t lock;
    hc_call *waiting[MOST_RUNS];
    long count;
    long ended_runs;
} meeting = {.lock = PTHREAD_MUTEX_INITIALIZER};

static int64_t nanoseconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static int64_t status_figure(const char *label)
{
    int64_t figure = -1;
    FILE *status = fopen("/proc/self/status", "re");
    if (!status)
        return figure;
    for (char line[256]; fgets(line, sizeof line, status);) {
        if (strncmp(line, label, strlen(label)) == 0)
            figure = strtoll(line + strlen(label), NULL, 10);
    }
    (void)fclose(status);
    return figure;
}

static int64_t count_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    if (!folder)
        return -1;
    int64_t count = -3; /* ".", ".." and the folder itself */
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static hc_value *new_usage(void)
{
    hc_value *figures = hc_value_new_object();
    hc_value_set(figures, "cpu", hc_value_new_int(nanoseconds(CLOCK_PROCESS_CPUTIME_ID)));
    hc_value_set(figures, "resident", hc_value_new_int(status_figure("VmRSS:") * 1024));
    hc_value_set(figures, "peak", hc_value_new_int(status_figure("VmHWM:") * 1024));
    hc_value_set(figures, "threads", hc_value_new_int(status_figure("Threads:")));
    hc_value_set(figures, "descriptors", hc_value_new_int(count_descriptors()));
    hc_value_set(figures, "trips", hc_value_new_int(host.ticking.trips));
    return figures;
}

static void tool_usage(hc_call *call, void *user)
{
    (void)user;
    hc_call_return(call, new_usage());
}

/* Waits for `ms`, if the call has that argument. */
static void tool_pause(hc_call *call, void *user)
{
    (void)user;
    int64_t milliseconds = 0;
    if (hc_value_int(hc_value_get(hc_call_arguments(call), "ms"), &milliseconds) && milliseconds)
        (void)poll(NULL, 0, (int)milliseconds);
    hc_call_return(call, hc_value_new_null());
}

static void tool_keep(hc_call *call, void *user)
{
    (void)user;
    hc_value_free(host.kept);
    host.kept = hc_value_copy(hc_call_arguments(call));
    hc_call_return(call, hc_value_new_null());
}

static void tool_fetch(hc_call *call, void *user)
{
    (void)user;
    hc_call_return(call, hc_value_copy(host.kept));
}

/* A run that has ended arrives with no call, so that a failed one does not hold up the rest. */
static void arrive(hc_call *call)
{
    pthread_mutex_lock(&meeting.lock);
    if (call)
        meeting.waiting[meeting.count++] = call;
    else
        meeting.ended_runs++;
    if (meeting.count && meeting.count + meeting.ended_runs >= host.runs) {
        hc_value *figures = new_usage();
        while (meeting.count)
            hc_call_return(meeting.waiting[--meeting.count], hc_value_copy(figures));
        hc_value_free(figures);
    }
    pthread_mutex_unlock(&meeting.lock);
}

/* As `usage`, at the moment when every run has called it. */
static void tool_meet(hc_call *call, void *user)
{
    (void)user;
    hc_call_defer(call);
    arrive(call);
}

static hc_status add_tools(hc_error **error)
{
    static const struct {
        const char *name;
        hc_tool_fn body;
        bool concurrent;
    } tools[] = {
        {"echo", c_tool_copy, false}, {"keep", tool_keep, false},  {"fetch", tool_fetch, false},
        {"usage", tool_usage, false}, {"pause", tool_pause, true}, {"meet", tool_meet, true},
    };
    hc_status status = HC_OK;
    for (size_t i = 0; status == HC_OK && i < sizeof tools / sizeof *tools; i++) {
        hc_tool *tool = hc_tool_new(tools[i].name, tools[i].body, NULL);
        hc_tool_set_concurrent(tool, tools[i].concurrent);
        status = hc_registry_add(host.registry, tool, error);
    }
    return status;
}

static void fail(const hc_error *error)
{
    host.failed = true;
    fprintf(stderr, "%s\n", hc_error_message(error));
}

static void print_json(const hc_result *result, int64_t took, hc_error **error)
{
    hc_value *value = NULL;
    char *json = NULL;
    if (hc_result_to_value(result, &value, error) == HC_OK &&
        hc_value_to_json(value, &json, NULL, error) == HC_OK)
        printf("[%s, %" PRId64 "]\n", json, took);
    hc_free(json);
    hc_value_free(value);
}

static void *run_once(void *unused)
{
    hc_result *result = NULL;
    hc_error *error = NULL;
    int64_t began = nanoseconds(CLOCK_MONOTONIC);
    if (hc_run_code(host.sandbox, host.registry, host.code, host.code_size, host.options, NULL,
                    &result, &error) == HC_OK) {
        if (host.as_json)
            print_json(result, nanoseconds(CLOCK_MONOTONIC) - began, &error);
        else
            fputs(hc_result_output(result, HC_STDOUT, NULL), stdout);
        fputs(hc_result_output(result, HC_STDERR, NULL), stderr);
        if (hc_result_error(result))
            fail(hc_result_error(result));
        if (hc_result_exit_code(result) != 0)
            host.failed = true;
    }
    if (error)
        fail(error);
    hc_error_free(error);
    hc_result_free(result);
    arrive(NULL);
    return unused;
}

static void run_all(void)
{
    static pthread_t threads[MOST_RUNS];
    long started = 0;
    for (long i = 0; i < host.runs; i++) {
        if (!host.at_once) {
            run_once(NULL);
        } else if (pthread_create(&threads[started], NULL, run_once, NULL) == 0) {
            started++;
        } else {
            fputs("cannot start a thread\n", stderr);
            host.failed = true;
            arrive(NULL);
        }
    }
    while (started)
        pthread_join(threads[--started], NULL);
}

static struct {
    hc_session *sessions[MOST_RUNS];
    size_t count;
} kept_forks;

static hc_status execute(hc_session *session, const hc_value *order, hc_result **result,
                         hc_error **error)
{
    size_t size = 0;
    const char *code = hc_value_string(hc_value_get(order, "code"), &size);
    const char *fate = hc_value_string(hc_value_get(order, "fork"), NULL);
    if (!fate)
        return hc_session_run(session, code, size, NULL, NULL, result, error);

    hc_session *branch = NULL;
    hc_status status = hc_session_fork(session, hc_within(AMPLE_SECONDS, NULL), &branch, error);
    if (status == HC_OK)
        status = hc_session_run(branch, code, size, NULL, NULL, result, error);
    if (status != HC_OK) {
        (void)hc_session_close(branch, NULL);
        return status;
    }
    if (strcmp(fate, "keep") != 0)
        return hc_session_close(branch, error);
    if (kept_forks.count == MOST_RUNS)
        abort();
    kept_forks.sessions[kept_forks.count++] = branch;
    return HC_OK;
}

static void answer(hc_session *session, const char *line, hc_error **error)
{
    hc_value *order = NULL;
    if (hc_value_from_json(line, strlen(line), &order, error) != HC_OK)
        return;
    hc_result *result = NULL;
    int64_t began = nanoseconds(CLOCK_MONOTONIC);
    if (execute(session, order, &result, error) == HC_OK)
        print_json(result, nanoseconds(CLOCK_MONOTONIC) - began, error);
    (void)fflush(stdout);
    hc_result_free(result);
    hc_value_free(order);
}

static void close_session(hc_session *session)
{
    hc_error *error = NULL;
    if (hc_session_close(session, &error) != HC_OK)
        fail(error);
    hc_error_free(error);
}

static void serve_session(void)
{
    hc_session *session = NULL;
    hc_error *error = NULL;
    char *line = NULL;
    size_t capacity = 0;
    if (hc_session_open(host.sandbox, host.registry, host.code, host.code_size, host.options, NULL,
                        &session, &error) == HC_OK) {
        while (!error && getline(&line, &capacity, stdin) > 0)
            answer(session, line, &error);
    }
    if (error)
        fail(error);
    hc_error_free(error);
    free(line);
    while (kept_forks.count)
        close_session(kept_forks.sessions[--kept_forks.count]);
    close_session(session);
}

static hc_status set_options(const char *channel_name, const char *language_name, hc_error **error)
{
    hc_channel channel = HC_CHANNEL_AUTO;
    hc_language language = HC_PYTHON;
    hc_status status = hc_channel_parse(channel_name, &channel, error);
    if (status == HC_OK)
        status = hc_language_parse(language_name, &language, error);
    hc_run_options_set_channel(host.options, channel);
    hc_run_options_set_language(host.options, language);
    hc_run_options_set_timeout(host.options, AMPLE_SECONDS);
    hc_run_options_set_limit(host.options, HC_LIMIT_CALLS, AMPLE_CALLS);
    hc_run_options_set_limit(host.options, HC_LIMIT_PARALLEL, PARALLEL);
    hc_run_options_set_limit(host.options, HC_LIMIT_RESPONSE_BYTES, UINT64_C(1) << 40);
    return status;
}

static hc_status open_sandbox(const char *name, hc_error **error)
{
    bool wrapped = host.ticking.tick_ms >= 0;
    hc_status status = hc_sandbox_open(name, host.settings, hc_within(AMPLE_SECONDS, NULL),
                                       wrapped ? &host.ticking.inner : &host.sandbox, error);
    if (status == HC_OK && wrapped)
        status = ticking_sandbox_new(&host.ticking, &host.sandbox, error);
    return status;
}

static void add_setting(char *pair)
{
    const char *key = strsep(&pair, "=");
    if (!host.settings)
        host.settings = hc_sandbox_options_new();
    hc_sandbox_options_set(host.settings, key, pair ? pair : "");
}

static bool read_flags(int argc, char **argv, const char **sandbox, const char **language)
{
    for (int flag; (flag = getopt(argc, argv, "s:o:l:n:at:ji")) != -1;) {
        if (flag == 's')
            *sandbox = optarg;
        else if (flag == 'o')
            add_setting(optarg);
        else if (flag == 'l')
            *language = optarg;
        else if (flag == 'n')
            host.runs = strtol(optarg, NULL, 10);
        else if (flag == 'a')
            host.at_once = true;
        else if (flag == 't')
            host.ticking.tick_ms = (int)strtol(optarg, NULL, 10);
        else if (flag == 'j')
            host.as_json = true;
        else if (flag == 'i')
            host.in_session = true;
        else
            return false;
    }
    return argc - optind == 2 && host.runs <= MOST_RUNS;
}

int main(int argc, char **argv)
{
    const char *sandbox = "bwrap";
    const char *language = "python";
    if (!read_flags(argc, argv, &sandbox, &language)) {
        fputs(usage, stderr);
        return 2;
    }
    hc_error *error = NULL;
    host.code = argv[optind + 1];
    host.code_size = strlen(host.code);
    host.registry = hc_registry_new();
    host.options = hc_run_options_new();
    if (add_tools(&error) != HC_OK || set_options(argv[optind], language, &error) != HC_OK ||
        open_sandbox(sandbox, &error) != HC_OK)
        fail(error);
    else if (host.in_session)
        serve_session();
    else
        run_all();
    hc_error_free(error);
    hc_sandbox_free(host.sandbox);
    hc_sandbox_free(host.ticking.inner);
    hc_sandbox_options_free(host.settings);
    hc_run_options_free(host.options);
    hc_registry_free(host.registry);
    hc_value_free(host.kept);
    return host.failed;
}
