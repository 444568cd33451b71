/* The library as a guest in an application that has threads, children and signals of its own. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <hostcall/hostcall.h>

#include "tests/support/check.h"

enum { THREADS = 12, AMPLE_SECONDS = 600, OWN_EXIT_CODE = 77, FDS_SEEN = 1024 };

/* `deaf` leaves more than a pipe holds unread, and `fails` is told from success by its status. */
static const char program[] = "import host_tools, sys\n"
                              "assert host_tools.deaf(text='x' * 500000) is None\n"
                              "try: host_tools.fails()\n"
                              "except host_tools.HostToolError: sys.exit(3)\n";

typedef struct process_state {
    void (*handlers[NSIG])(int);
    bool blocked[NSIG];
    bool inheritable[FDS_SEEN];
    ino_t directory;
    mode_t umask;
} process_state;

typedef struct job {
    pthread_t thread;
    hc_registry *registry;
    hc_channel channel;
    int exit_code;
    bool cleaned_up, mask_kept;
} job;

static sem_t own_child_ended;

static void reap_all(int number)
{
    (void)number;
    int saved = errno;
    for (int status; waitpid(-1, &status, WNOHANG) > 0;)
        if (WIFEXITED(status) && WEXITSTATUS(status) == OWN_EXIT_CODE)
            sem_post(&own_child_ended);
    errno = saved;
}

static void read_mask(bool blocked[NSIG])
{
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    for (int number = 1; number < NSIG; number++)
        blocked[number] = sigismember(&mask, number) == 1;
}

static void read_state(process_state *state)
{
    memset(state, 0, sizeof *state);
    read_mask(state->blocked);
    struct sigaction action;
    for (int number = 1; number < NSIG; number++)
        if (sigaction(number, NULL, &action) == 0)
            state->handlers[number] = action.sa_handler;
    for (int fd = 0; fd < FDS_SEEN; fd++)
        state->inheritable[fd] = fcntl(fd, F_GETFD) == 0;
    struct stat info;
    assert_int_equal(stat(".", &info), 0);
    state->directory = info.st_ino;
    state->umask = umask(0);
    umask(state->umask);
}

static void *run_job(void *argument)
{
    job *self = argument;
    bool before[NSIG] = {0};
    bool after[NSIG] = {0};
    read_mask(before);
    hc_sandbox *sandbox = NULL;
    hc_result *result = NULL;
    hc_run_options *options = hc_run_options_new();
    hc_run_options_set_timeout(options, AMPLE_SECONDS);
    hc_run_options_set_channel(options, self->channel);
    if (hc_sandbox_open("bwrap", NULL, hc_within(AMPLE_SECONDS, NULL), &sandbox, NULL) == HC_OK &&
        hc_run_code(sandbox, self->registry, program, strlen(program), options, NULL, &result,
                    NULL) == HC_OK) {
        self->exit_code = hc_result_exit_code(result);
        self->cleaned_up = hc_result_stop_confirmed(result) && hc_result_reclaimed(result);
    }
    hc_result_free(result);
    hc_sandbox_free(sandbox);
    hc_run_options_free(options);
    read_mask(after);
    self->mask_kept = memcmp(before, after, sizeof before) == 0;
    return NULL;
}

static void see_own_child_end(void)
{
    pid_t child;
    char *argv[] = {"sh", "-c", "exit 77", NULL};
    assert_int_equal(posix_spawnp(&child, "sh", NULL, NULL, argv, environ), 0);
    while (sem_wait(&own_child_ended) != 0)
        continue;
}

static void add_command(hc_registry *registry, const char *name, const char *command)
{
    hc_tool *tool = hc_tool_new_command(name, (const char *[]){command, NULL}, "/");
    hc_tool_set_timeout(tool, AMPLE_SECONDS);
    assert_ok(hc_registry_add(registry, tool, &test_error));
}

TEST(runs_on_many_threads_disturb_no_signal_child_or_descriptor_of_the_host)
{
    sem_init(&own_child_ended, 0, 0);
    /* Without SA_RESTART, so that the library's system calls are interrupted. */
    assert_int_equal(sigaction(SIGCHLD, &(struct sigaction){.sa_handler = reap_all}, NULL), 0);
    assert_true(signal(SIGPIPE, SIG_DFL) != SIG_ERR);
    process_state before;
    process_state now;
    read_state(&before);

    hc_registry *registry = hc_registry_new();
    add_command(registry, "deaf", "true");
    add_command(registry, "fails", "false");
    job jobs[THREADS];
    for (int i = 0; i < THREADS; i++) {
        jobs[i] = (job){.registry = registry, .channel = (hc_channel)(i % (HC_CHANNEL_POLL + 1))};
        assert_int_equal(pthread_create(&jobs[i].thread, NULL, run_job, &jobs[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        see_own_child_end();
        assert_int_equal(pthread_join(jobs[i].thread, NULL), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        assert_int_equal(jobs[i].exit_code, 3);
        assert_true(jobs[i].cleaned_up && jobs[i].mask_kept);
    }
    read_state(&now);
    assert_memory_equal(&before, &now, sizeof now);
    hc_registry_free(registry);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_on_many_threads_disturb_no_signal_child_or_descriptor_of_the_host),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
