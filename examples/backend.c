/* A whole backend, and its proof: backend WORK_ROOT
 *
 * The provider here is this machine's sh, which isolates nothing. A real backend calls its
 * provider in `start`. The library derives the file primitives from exec. */
#include <errno.h>
#include <fcntl.h>
#include <hostcall/backend.h>
#include <hostcall/conformance.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TICK_MS = 2, CHUNK_BYTES = 65536, SIGNAL_BASE = 128 };

/* In a group of its own, so that a deadline can end all that the script started. */
static int start(const char *script, int out, int err, pid_t *pid)
{
    char *argv[] = {"sh", "-c", (char *)script, NULL};
    char *environment[] = {"PATH=/usr/bin:/bin", NULL};
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    posix_spawn_file_actions_init(&actions);
    int failure = ENOMEM;
    if (posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0) == 0 &&
        posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO) == 0 &&
        posix_spawn_file_actions_adddup2(&actions, err, STDERR_FILENO) == 0)
        failure = posix_spawn(pid, "/bin/sh", &actions, &attributes, argv, environment);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

/* One read takes all that a pipe holds. */
static hc_status forward(struct pollfd *source, hc_reply *reply)
{
    if (!source->revents)
        return HC_OK;
    char chunk[CHUNK_BYTES];
    ssize_t size = read(source->fd, chunk, sizeof chunk);
    if (size == 0)
        source->fd = -1;
    return size > 0 ? hc_reply_append(reply, chunk, (size_t)size) : HC_OK;
}

/* Waits for the shell and not for its pipes, which a background child may hold open. */
static hc_status follow(pid_t pid, int out, int err, hc_exec *exec, hc_bound bound)
{
    struct pollfd pipes[] = {{out, POLLIN, 0}, {err, POLLIN, 0}};
    hc_status status = HC_OK;
    bool exited = false;
    int how = 0;
    while (status == HC_OK && !exited) {
        exited = waitpid(pid, &how, WNOHANG) == pid;
        if (poll(pipes, 2, exited ? 0 : TICK_MS) > 0) {
            status = forward(&pipes[0], exec->out);
            status = status == HC_OK ? forward(&pipes[1], exec->err) : status;
        }
        if (!exited && hc_cancel_requested(bound.cancel))
            status = HC_ERR_CANCELLED;
        else if (!exited && hc_now_ms() >= bound.deadline_ms)
            status = HC_ERR_TIMEOUT;
    }
    if (!exited) {
        kill(-pid, SIGKILL);
        waitpid(pid, &how, 0);
    }
    exec->exit_code = WIFSIGNALED(how) ? SIGNAL_BASE + WTERMSIG(how) : WEXITSTATUS(how);
    return status;
}

static hc_status shell_exec(void *self, hc_exec *exec, hc_bound bound, hc_error **error)
{
    (void)self;
    int out[2] = {-1, -1};
    int err[2] = {-1, -1};
    pid_t pid = 0;
    bool started = pipe2(out, O_CLOEXEC) == 0 && pipe2(err, O_CLOEXEC) == 0 &&
                   start(exec->script, out[1], err[1], &pid) == 0;
    close(out[1]);
    close(err[1]);
    hc_status status = started ? follow(pid, out[0], err[0], exec, bound) : HC_ERR_BACKEND;
    close(out[0]);
    close(err[0]);
    return status == HC_OK ? HC_OK : hc_fail(error, status, "sh: %s", hc_status_name(status));
}

static bool passes(const hc_subject *subject, const char *suite, hc_error **error)
{
    hc_report *report = NULL;
    if (hc_conformance_run(subject, suite, NULL, &report, error) != HC_OK)
        return false;
    for (size_t i = 0; hc_report_probe(report, i); i++)
        printf("%s %s %s: %s\n", hc_probe_outcome_name(hc_report_outcome(report, i)), suite,
               hc_report_probe(report, i), hc_report_detail(report, i));
    bool conforms = hc_report_conforms(report);
    hc_report_free(report);
    return conforms;
}

int main(int argc, char **argv)
{
    static const char *const suites[] = {"files-in", "files-out", "files-delete", "host-tools",
                                         "exec"};
    static const hc_sandbox_ops ops = {
        .size = sizeof ops, .flags = HC_EXEC_BINARY | HC_KEEPS_BOUNDS, .exec = shell_exec};
    if (argc != 2) {
        fputs("usage: backend WORK_ROOT\n", stderr);
        return 2;
    }
    hc_sandbox *sandbox = NULL;
    hc_error *error = NULL;
    bool conforms = hc_sandbox_new(&ops, NULL, argv[1], &sandbox, &error) == HC_OK;
    hc_subject *subject = hc_subject_new(sandbox);
    for (size_t i = 0; !error && i < sizeof suites / sizeof *suites; i++)
        conforms &= passes(subject, suites[i], &error);
    if (error)
        fprintf(stderr, "%s\n", hc_error_message(error));
    hc_error_free(error);
    hc_subject_free(subject);
    hc_sandbox_free(sandbox);
    return conforms ? 0 : 1;
}
