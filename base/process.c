#include "base/process.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/bound.h"
#include "base/file_limit.h"
#include "base/process_exit.h"
#include "base/workers.h"

extern const char hc_embedded_report_exit_sh[];

/* report_exit.sh keeps descriptors 8 and 9 for itself. */
enum { REPORTER_FIRST_FD = 8, REPORT_FD = 9, MAX_CHILD_FDS = 64 };
enum { CANNOT_RUN = 127, SIGNALLED = 128 };
enum { DEV_NULL = -1, CLOSED = -2 };

struct hc_process {
    pid_t id;
    int exit_fd;
    bool has_reporter; /* exit_fd carries the exit code */
    bool reaped;
    int exit_code; /* -1 if it was lost */
};

/* ---- Finding the program ---- */

static bool is_program(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

/* Appends `folder`/`name` as an absolute path: the child may start in another directory. */
static void append_absolute(hc_buffer *path, const char *folder, size_t size, const char *name)
{
    if (size == 0 || folder[0] != '/') {
        char *current = getcwd(NULL, 0);
        hc_buffer_printf(path, "%s/", current ? current : ".");
        free(current);
    }
    hc_buffer_append(path, folder, size);
    hc_buffer_printf(path, "/%s", name);
}

static hc_status search_path(const char *name, hc_buffer *path, hc_error **error)
{
    const char *folders = getenv("PATH");
    for (folders = folders ? folders : "/usr/local/bin:/usr/bin:/bin";; folders++) {
        size_t size = strcspn(folders, ":");
        hc_buffer_truncate(path, 0);
        append_absolute(path, folders, size, name);
        if (path->failed)
            return hc_fail_memory(error);
        if (is_program(path->data))
            return HC_OK;
        folders += size;
        if (!*folders)
            return hc_fail(error, HC_ERR_NOT_FOUND, "cannot run %s: not found on PATH", name);
    }
}

static hc_status find_program(const hc_command *command, hc_buffer *path, hc_error **error)
{
    const char *name = command->argv[0];
    const char *directory = command->directory ? command->directory : "";
    if (*directory && access(directory, X_OK) != 0)
        return hc_fail_errno(error, errno, "cannot run %s in %s", name, directory);
    if (!strchr(name, '/'))
        return search_path(name, path, error);
    if (name[0] == '/')
        hc_buffer_puts(path, name);
    else
        append_absolute(path, directory, strlen(directory), name);
    if (path->failed)
        return hc_fail_memory(error);
    /* Such a path means one of the child's descriptors, so it cannot be checked from here. */
    if (strstr(name, "/proc/self/fd/") == name || is_program(path->data))
        return HC_OK;
    if (access(path->data, F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR))
        return hc_fail(error, HC_ERR_NOT_FOUND, "cannot run %s: no such file", name);
    return hc_fail(error, HC_ERR_SYSTEM, "cannot run %s: not an executable file", name);
}

/* ---- Spawning. These return an errno value. ---- */

typedef struct child_fds {
    int sources[MAX_CHILD_FDS]; /* by the child's number: a descriptor, DEV_NULL or CLOSED */
    int count;
} child_fds;

static bool is_source(const child_fds *fds, int fd)
{
    for (int i = 0; i < fds->count; i++)
        if (fds->sources[i] == fd)
            return true;
    return false;
}

typedef struct fd_move {
    int from; /* a descriptor, DEV_NULL or CLOSED */
    int to;
} fd_move;

/* What a child does, in order, before it closes every descriptor from `first_unused` on. */
typedef struct fd_plan {
    fd_move moves[2 * MAX_CHILD_FDS];
    int count;
    int first_unused;
} fd_plan;

/* Each source is first parked on a spare number, so that no move overwrites another's source. */
static fd_plan plan_descriptors(const child_fds *fds)
{
    fd_plan plan = {.first_unused = fds->count};
    int parked[MAX_CHILD_FDS] = {0};
    for (int i = 0, spare = fds->count; i < fds->count; i++) {
        parked[i] = fds->sources[i];
        if (fds->sources[i] < 0)
            continue;
        while (is_source(fds, spare))
            spare++;
        parked[i] = spare++;
        plan.moves[plan.count++] = (fd_move){fds->sources[i], parked[i]};
    }
    for (int i = 0; i < fds->count; i++)
        plan.moves[plan.count++] = (fd_move){parked[i], i};
    return plan;
}

static int make_move(fd_move move)
{
    close(move.to);
    if (move.from == CLOSED)
        return 0;
    int source = move.from == DEV_NULL ? open("/dev/null", O_RDWR) : move.from;
    if (source < 0 || dup2(source, move.to) < 0)
        return errno;
    if (move.from == DEV_NULL && source != move.to)
        close(source);
    return 0;
}

static int add_move(posix_spawn_file_actions_t *actions, fd_move move)
{
    if (move.from == CLOSED)
        return posix_spawn_file_actions_addclose(actions, move.to);
    if (move.from == DEV_NULL)
        return posix_spawn_file_actions_addopen(actions, move.to, "/dev/null", O_RDWR, 0);
    return posix_spawn_file_actions_adddup2(actions, move.from, move.to);
}

/* Runs in the host's memory, so it makes only system calls. Returns only if it fails. */
static int become_child(const char *path, const hc_command *command, const fd_plan *plan)
{
    for (int number = 1; number < NSIG; number++)
        (void)sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    int failure = setsid() < 0 ? errno : 0;
    for (int i = 0; i < plan->count && !failure; i++)
        failure = make_move(plan->moves[i]);
    if (failure)
        return failure;
    closefrom(plan->first_unused);
    if (command->directory && *command->directory && chdir(command->directory) != 0)
        return errno;
    hc_restore_file_limit();
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    execve(path, (char *const *)command->argv,
           command->environment ? (char *const *)command->environment : environ);
    return errno;
}

/* What posix_spawn does, and as fast, but that cannot set a child's limits. Signals are blocked so
 * that no handler of the host's runs in the child. */
static int spawn_with_earlier_limit(const char *path, const hc_command *command,
                                    const fd_plan *plan, pid_t *id)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    volatile int failure = 0;
    /* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
    pid_t child = vfork();
    if (child == 0) {
        failure = become_child(path, command, plan);
        _exit(CANNOT_RUN);
    }
    /* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
    if (child < 0)
        failure = errno;
    else if (failure)
        (void)waitpid(child, NULL, 0);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    *id = child;
    return failure;
}

static int spawn_plainly(const char *path, const hc_command *command, const fd_plan *plan,
                         pid_t *id)
{
    sigset_t none;
    sigset_t all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int failure = 0;
    for (int i = 0; i < plan->count && !failure; i++)
        failure = add_move(&actions, plan->moves[i]);
    if (!failure)
        failure = posix_spawn_file_actions_addclosefrom_np(&actions, plan->first_unused);
    if (!failure && command->directory && *command->directory)
        failure = posix_spawn_file_actions_addchdir_np(&actions, command->directory);
    if (!failure)
        failure = posix_spawn(id, path, &actions, &attributes, (char *const *)command->argv,
                              command->environment ? (char *const *)command->environment : environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

/* ThreadSanitizer turns vfork into a fork, in which our private descriptors are gone. So vfork is
 * only for the host that needs it. */
static int spawn(const char *path, const hc_command *command, const child_fds *fds, pid_t *id)
{
    fd_plan plan = plan_descriptors(fds);
    int failure = (hc_file_limit_is_raised() ? spawn_with_earlier_limit
                                             : spawn_plainly)(path, command, &plan, id);
    /* A number past the limit on open files is "bad" too. */
    return failure == EBADF ? EMFILE : failure;
}

/* For a host that may take our child's exit code: a shell waits for the program, and writes its
 * exit code to a pipe. */
static int spawn_under_reporter(const char *path, const hc_command *command, const child_fds *fds,
                                pid_t *id)
{
    const char *const prefix[] = {"sh", "-c", hc_embedded_report_exit_sh, "sh", path};
    size_t count = 1;
    while (command->argv[count])
        count++;
    const char **argv = calloc(HC_COUNT(prefix) + count, sizeof *argv);
    if (!argv)
        return ENOMEM;
    memcpy(argv, prefix, sizeof prefix);
    memcpy(argv + HC_COUNT(prefix), command->argv + 1, count * sizeof *argv);
    hc_command wrapped = {argv, command->environment, command->directory};
    int failure = spawn("/bin/sh", &wrapped, fds, id);
    free(argv);
    return failure;
}

/* The kernel discards a child's exit code if SIGCHLD is ignored, and a handler may take it. */
static bool host_may_reap(void)
{
    struct sigaction action;
    return sigaction(SIGCHLD, NULL, &action) == 0 &&
           (action.sa_handler != SIG_DFL || (action.sa_flags & SA_NOCLDWAIT));
}

/* ---- Noticing the exit ---- */

typedef struct exit_watch {
    pid_t id;
    int fd;
} exit_watch;

static void announce_exit(void *argument)
{
    exit_watch *watch = argument;
    siginfo_t info;
    while (waitid(P_PID, (id_t)watch->id, &info, WEXITED | WNOWAIT) != 0 && errno == EINTR)
        continue;
    (void)hc_write_quietly(watch->fd, "", 1);
    close(watch->fd);
    free(watch);
}

/* Without pidfd (gVisor, old kernels, some seccomp profiles) a worker waits instead. */
static hc_status watch_exit(hc_process *process, hc_error **error)
{
    process->exit_fd = (int)syscall(SYS_pidfd_open, process->id, 0);
    if (process->exit_fd >= 0)
        return HC_OK;
    int ends[2];
    hc_status status = hc_pipe_open(ends, error);
    if (status != HC_OK)
        return status;
    process->exit_fd = ends[0];
    exit_watch *watch = malloc(sizeof *watch);
    if (watch)
        *watch = (exit_watch){process->id, ends[1]};
    status = watch ? hc_workers_run(announce_exit, watch, error) : hc_fail_memory(error);
    if (status != HC_OK) {
        close(ends[1]);
        free(watch);
    }
    return status;
}

static hc_status launch(const char *path, const hc_command *command, child_fds *fds,
                        hc_process *process, hc_error **error)
{
    process->has_reporter = fds->count <= REPORTER_FIRST_FD && host_may_reap();
    int ends[2] = {-1, -1};
    if (process->has_reporter) {
        hc_status status = hc_pipe_open(ends, error);
        if (status != HC_OK)
            return status;
        process->exit_fd = ends[0];
        while (fds->count < REPORT_FD)
            fds->sources[fds->count++] = CLOSED;
        fds->sources[fds->count++] = ends[1];
    }
    pid_t id = 0;
    int failure = (process->has_reporter ? spawn_under_reporter : spawn)(path, command, fds, &id);
    hc_descriptor_close(&ends[1]);
    if (failure)
        return hc_fail_errno(error, failure, "cannot run %s", command->argv[0]);
    process->id = id;
    return process->has_reporter ? HC_OK : watch_exit(process, error);
}

hc_status hc_process_start(const hc_command *command, const int *fds, size_t fd_count,
                           hc_process **process, hc_error **error)
{
    *process = NULL;
    if (!command->argv[0] || fd_count > MAX_CHILD_FDS)
        return hc_fail(error, HC_ERR_INVALID, "a command needs a program, and at most %d files",
                       MAX_CHILD_FDS);
    child_fds given = {.count = fd_count < 3 ? 3 : (int)fd_count};
    for (size_t i = 0; i < (size_t)given.count; i++)
        given.sources[i] = i < fd_count && fds[i] >= 0 ? fds[i] : DEV_NULL;
    hc_process *child = malloc(sizeof *child);
    if (!child)
        return hc_fail_memory(error);
    *child = (hc_process){.exit_fd = -1, .exit_code = -1};
    hc_buffer path = {0};
    hc_status status = find_program(command, &path, error);
    if (status == HC_OK)
        status = launch(path.data, command, &given, child, error);
    hc_buffer_free(&path);
    if (status == HC_OK)
        *process = child;
    else
        hc_process_free(child);
    return status;
}

pid_t hc_process_id(const hc_process *process)
{
    return process->id;
}

int hc_process_exit_fd(const hc_process *process)
{
    return process->exit_fd;
}

static int read_report(int fd)
{
    char text[8] = {0};
    ssize_t size = 0;
    do
        size = read(fd, text, sizeof text - 1);
    while (size < 0 && errno == EINTR);
    /* The reporter outlives the usual signals, so silence means that it was killed. */
    return size > 0 ? (int)strtol(text, NULL, 10) : SIGNALLED + SIGKILL;
}

static void reap(hc_process *process)
{
    /* Any other number could name one of the host's own children. */
    assert(process->id > 0 && !process->reaped);
    int status = 0;
    pid_t found = 0;
    do
        found = waitpid(process->id, &status, 0);
    while (found < 0 && errno == EINTR);
    if (found > 0)
        process->exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : SIGNALLED + WTERMSIG(status);
    process->reaped = true;
}

hc_status hc_process_collect(hc_process *process, bool ends_group, int *exit_code, hc_error **error)
{
    if (!process->reaped) {
        int reported = process->has_reporter ? read_report(process->exit_fd) : -1;
        /* Until the child is reaped, no other group can take its number. */
        if (ends_group)
            kill(-process->id, SIGKILL);
        reap(process);
        if (process->has_reporter)
            process->exit_code = reported;
    }
    if (process->exit_code < 0)
        return hc_fail(error, HC_ERR_SYSTEM,
                       "a child's exit code is lost: the host must wait only for its own children");
    if (exit_code)
        *exit_code = process->exit_code;
    return HC_OK;
}

hc_status hc_process_wait(hc_process *process, hc_bound bound, int *exit_code, hc_error **error)
{
    /* A child that has exited is collected even if the bound has passed. */
    struct pollfd exited = {process->exit_fd, POLLIN, 0};
    if (!process->reaped)
        (void)hc_bound_poll(hc_within(0, NULL), &exited, 1, NULL);
    if (!process->reaped && !exited.revents) {
        hc_status status = hc_bound_wait(bound, process->exit_fd, POLLIN, error);
        if (status != HC_OK)
            return status;
    }
    return hc_process_collect(process, false, exit_code, error);
}

void hc_process_free(hc_process *process)
{
    if (!process)
        return;
    if (process->id > 0 && !process->reaped) {
        kill(-process->id, SIGKILL);
        reap(process);
    }
    hc_descriptor_close(&process->exit_fd);
    free(process);
}
