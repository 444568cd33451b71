#include "sandbox/agent/subreaper.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sandbox/agent/init_protocol.h"

/* A guest can kill its subreaper, and its orphans then mingle with the daemons of plain execs. The
 * mark that tells them apart is a hard limit of zero on this, which Linux does not enforce. Every
 * child inherits it, and none can raise it. */
#define MARK RLIMIT_LOCKS

static void interrupt_wait(int signal)
{
    (void)signal;
}

bool become_subreaper(void)
{
    sigset_t all;
    sigfillset(&all);
    return sigprocmask(SIG_SETMASK, &all, NULL) == 0 &&
           sigaction(SIGCHLD, &(struct sigaction){.sa_handler = interrupt_wait}, NULL) == 0 &&
           setrlimit(MARK, &(struct rlimit){0, 0}) == 0 && prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
}

bool has_subreaper_mark(pid_t pid)
{
    struct rlimit limit;
    return prlimit(pid, MARK, NULL, &limit) == 0 ? limit.rlim_max == 0 : errno != ESRCH;
}

int exit_code_of(int status)
{
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

int reap_descendants(pid_t shell, int socket)
{
    /* The first process's descriptors would keep other execs' sockets open. */
    struct pollfd host = {dup2(socket, STDIN_FILENO), POLLIN, 0};
    closefrom(STDERR_FILENO + 1);
    sigset_t all_but_children;
    sigfillset(&all_but_children);
    sigdelset(&all_but_children, SIGCHLD);
    int code = -1;
    for (;;) {
        int status = 0;
        pid_t pid = waitpid(-1, &status, WNOHANG | __WALL);
        if (pid < 0)
            return code;
        if (pid == shell && code < 0)
            code = exit_code_of(status);
        if (pid > 0)
            continue;
        if (code >= 0 && host.fd >= 0) {
            hc_init_reply(host.fd, (hc_init_answer){.exit_code = code}, -1);
            host.fd = -1;
        }
        if (ppoll(&host, 1, NULL, &all_but_children) > 0) {
            /* The shell first, as it may not lead its group yet. */
            kill(shell, SIGKILL);
            kill(-shell, SIGKILL);
            host.fd = -1;
        }
    }
}
