/* The agent: the program at both ends of bubblewrap. As the sandbox's first process it keeps the
 * sandbox alive between execs, starts each shell, reaps orphans, and enforces the limits. The
 * library carries it as bytes, so nothing has to be installed for it.
 *
 *   init start bwrap ARGUMENT...          on the host: gives up root, and becomes bwrap
 *   init start-as-user bwrap ARGUMENT...  the same, but root stays the owner of what is written
 *   init serve PROCESSES MEMORY SECONDS   in the sandbox: process 1, with these limits
 */
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/keyctl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "sandbox/agent/init_files.h"
#include "sandbox/agent/init_protocol.h"
#include "sandbox/agent/loopback.h"
#include "sandbox/agent/oom_killer.h"
#include "sandbox/agent/staging.h"
#include "sandbox/agent/subreaper.h"
#include "sandbox/agent/tracker.h"
#include "sandbox/agent/watchdog.h"

enum { NOBODY = 65534, MAX_WATCHED = 16384, SPARE_FDS = 16 };
enum { CONTROL, CHILDREN, FIRST_REQUEST };

/* A request whose answer is still to come. */
typedef struct request {
    hc_init_operation operation;
    pid_t child;   /* a shell, or the subreaper of a tracked one */
    char *id;      /* that is being ended */
    size_t killed; /* of its processes */
} request;

typedef struct server {
    rlim_t processes;
    rlim_t cpu_seconds;
    struct rlimit shell_files;
    tracker tracked;
    watchdog limits;
    size_t capacity;
    size_t count;
    struct pollfd watched[MAX_WATCHED]; /* from FIRST_REQUEST, the socket of each request */
    request requests[MAX_WATCHED];
} server;

static int complain(const char *what)
{
    perror(what);
    return EXIT_FAILURE;
}

/* Keeps no group but that of a device which the sandbox is given, as /dev/kvm is to QEMU's. */
static bool become_nobody(char **argv)
{
    struct stat device = {0};
    for (; argv[0] && argv[1]; argv++)
        if (strcmp(argv[0], "--dev-bind") == 0 && stat(argv[1], &device) != 0)
            device.st_gid = 0;
    return setgroups(device.st_gid != 0, &device.st_gid) == 0 &&
           setresgid(NOBODY, NOBODY, NOBODY) == 0 && setresuid(NOBODY, NOBODY, NOBODY) == 0;
}

/* In a rootless container, root is an ordinary user of the machine. The kernel's own files tell:
 * they belong to the machine's root however deeply user namespaces nest, which uid_map does not. */
static bool root_is_an_ordinary_user(void)
{
    struct stat file;
    return stat("/proc/sys/kernel/ostype", &file) == 0 && file.st_uid != 0;
}

static int start_bwrap(char **argv, bool keeps_user)
{
    /* No namespace hides the host's session keyring. A kernel without keyrings refuses this. */
    syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, NULL);
    if (keeps_user && geteuid() == 0 && !root_is_an_ordinary_user() && !protect_devices())
        return complain("cannot make a mount namespace that protects the host's devices");
    if (!keeps_user && geteuid() == 0 && !stage_unreachable_sources(argv, NOBODY))
        return complain("cannot mount a source path that lies in a private directory");
    if (!keeps_user && (getuid() == 0 || geteuid() == 0) && !become_nobody(argv) &&
        !root_is_an_ordinary_user())
        return complain("cannot change from root to user 65534");
    if (!keeps_user)
        umask(022);
    execvp(argv[0], argv);
    perror(argv[0]);
    return HC_INIT_NO_BWRAP;
}

/* Zero asks for no limit. A stricter one that the host runs under stays. */
static bool lower_limit(int resource, rlim_t wanted)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0)
        return false;
    if (wanted == 0 || wanted > limit.rlim_max)
        return true;
    return setrlimit(resource, &(struct rlimit){wanted, wanted}) == 0;
}

/* Limits start here, so that a guest at its process limit can still be sent a shell to stop it. */
static int become_shell(const server *self, char *script, const int stdio[3])
{
    sigset_t none;
    sigemptyset(&none);
    for (int i = 0; i < 3; i++)
        if (stdio[i] >= 0 && dup2(stdio[i], i) < 0)
            return complain("cannot connect the shell");
    if (setsid() < 0 || sigprocmask(SIG_SETMASK, &none, NULL) != 0 ||
        setrlimit(RLIMIT_NOFILE, &self->shell_files) != 0 ||
        !lower_limit(RLIMIT_NPROC, self->processes) ||
        /* A second late, so that the watchdog comes first and names the setting. */
        !lower_limit(RLIMIT_CPU, self->cpu_seconds ? self->cpu_seconds + 1 : 0))
        return complain("cannot confine the shell");
    execve("/bin/sh", (char *const[]){"sh", "-c", script, NULL}, environ);
    return complain("/bin/sh");
}

static int run_under_subreaper(const server *self, char *script, int fds[HC_INIT_MAX_FDS])
{
    pid_t shell = become_subreaper() ? fork() : -1;
    if (shell == 0)
        return become_shell(self, script, fds + 1);
    if (shell > 0)
        return reap_descendants(shell, fds[0]);
    hc_init_reply(fds[0], (hc_init_answer){.error = errno}, -1);
    return EXIT_FAILURE;
}

/* Takes the socket. */
static void keep_request(server *self, request kept, int *socket)
{
    self->watched[self->count] = (struct pollfd){*socket, POLLIN, 0};
    self->requests[self->count++] = kept;
    *socket = -1;
}

static void forget_request(server *self, size_t index)
{
    close(self->watched[index].fd);
    free(self->requests[index].id);
    self->count--;
    self->watched[index] = self->watched[self->count];
    self->requests[index] = self->requests[self->count];
}

/* Takes fds[0] if the shell starts. Returns an errno value. */
static int start_shell(server *self, hc_init_operation operation, char *text,
                       int fds[HC_INIT_MAX_FDS])
{
    if (self->count >= self->capacity)
        return EMFILE;
    if (!self->tracked.count)
        restart_cpu_count(&self->limits);
    bool is_tracked = operation == HC_INIT_EXEC_TRACKED;
    /* Not vfork: a guest that stopped the child would stop this process with it. */
    pid_t pid = fork();
    if (pid < 0)
        return errno;
    if (pid == 0 && operation == HC_INIT_REMOVE)
        _exit(remove_tree(text));
    if (pid == 0)
        _exit(is_tracked ? run_under_subreaper(self, text + strlen(text) + 1, fds)
                         : become_shell(self, text, fds + 1));
    if (is_tracked)
        track(&self->tracked, pid, text);
    note_process_change(&self->limits);
    keep_request(self, (request){.operation = operation, .child = pid}, &fds[0]);
    return 0;
}

static void end_tracked(server *self, const char *id, int *socket)
{
    size_t killed = kill_tracked(&self->tracked, id);
    char *copy = self->count < self->capacity ? strdup(id) : NULL;
    if (copy)
        keep_request(self,
                     (request){.operation = HC_INIT_END_TRACKED, .id = copy, .killed = killed},
                     socket);
    else
        hc_init_reply(*socket, (hc_init_answer){.error = EMFILE}, -1);
}

static void report_ended(server *self)
{
    for (size_t i = self->count; i-- > FIRST_REQUEST;) {
        const request *each = &self->requests[i];
        if (each->id && has_ended(&self->tracked, each->id)) {
            hc_init_reply(self->watched[i].fd, (hc_init_answer){.size = (int64_t)each->killed}, -1);
            forget_request(self, i);
        }
    }
}

static void announce_limit(void *context, const char *message)
{
    const server *self = context;
    for (size_t i = FIRST_REQUEST; i < self->count; i++)
        if (self->requests[i].operation == HC_INIT_WATCH_LIMITS)
            send(self->watched[i].fd, message, strlen(message), MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void answer_stat(int socket, const char *path)
{
    struct stat file = {0};
    int error = lstat(path, &file) == 0 ? 0 : errno;
    hc_init_reply(socket,
                  (hc_init_answer){.error = error, .mode = file.st_mode, .size = file.st_size}, -1);
}

static void answer_open(int socket, int fd)
{
    hc_init_reply(socket, (hc_init_answer){.error = fd < 0 ? errno : 0}, fd);
    if (fd >= 0)
        close(fd);
}

static void carry_out(server *self, hc_init_operation operation, char *text,
                      int fds[HC_INIT_MAX_FDS])
{
    int socket = fds[0];
    if (operation == HC_INIT_STAT) {
        answer_stat(socket, text);
    } else if (operation == HC_INIT_READ) {
        answer_open(socket, open_for_reading(text));
    } else if (operation == HC_INIT_WRITE) {
        answer_open(socket, open_for_writing(text));
    } else if (operation == HC_INIT_FIFO) {
        answer_open(socket, open_fifo(text));
    } else if (operation == HC_INIT_LISTEN) {
        answer_open(socket, listen_on_loopback(text));
    } else if (operation == HC_INIT_END_TRACKED) {
        end_tracked(self, text, &fds[0]);
    } else if (operation == HC_INIT_WATCH_LIMITS) {
        if (self->count < self->capacity)
            keep_request(self, (request){.operation = operation}, &fds[0]);
    } else {
        int error = start_shell(self, operation, text, fds);
        if (error || operation == HC_INIT_STREAM)
            hc_init_reply(socket, (hc_init_answer){.error = error}, -1);
    }
}

/* False once the host is gone. */
static bool take_request(server *self)
{
    static char packet[1 + HC_INIT_MAX_ID + 1 + HC_INIT_MAX_TEXT + 1];
    int fds[HC_INIT_MAX_FDS];
    ssize_t size = hc_init_receive(HC_INIT_CONTROL_FD, packet, sizeof packet - 1, fds);
    if (size <= 0)
        return size < 0 && (errno == EAGAIN || errno == EINTR);
    packet[size] = '\0';
    carry_out(self, (hc_init_operation)packet[0], packet + 1, fds);
    for (size_t i = 0; i < HC_INIT_MAX_FDS; i++)
        if (fds[i] >= 0)
            close(fds[i]);
    return true;
}

static void report_exit(server *self, pid_t pid, int status)
{
    for (size_t i = FIRST_REQUEST; i < self->count; i++) {
        if (self->requests[i].child == pid) {
            hc_init_reply(self->watched[i].fd, (hc_init_answer){.exit_code = exit_code_of(status)},
                          -1);
            forget_request(self, i);
            return;
        }
    }
}

static void reap_children(server *self)
{
    struct signalfd_siginfo signals[2];
    if (read(self->watched[CHILDREN].fd, signals, sizeof signals) < 0)
        return;
    bool was_tracking = self->tracked.count > 0;
    /* Bounded, as a guest can make orphans as fast as they are reaped. */
    int status = 0;
    pid_t pid = 0;
    for (int n = 0;
         n < MAX_WATCHED && (pid = waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0; n++) {
        note_child_status(&self->tracked, pid, status);
        if (!WIFSTOPPED(status))
            report_exit(self, pid, status);
    }
    if (pid > 0)
        raise(SIGCHLD);
    note_process_change(&self->limits);
    if (was_tracking && !self->tracked.count)
        restart_cpu_count(&self->limits);
}

static void drop_abandoned_requests(server *self)
{
    for (size_t i = self->count; i-- > FIRST_REQUEST;) {
        const request *each = &self->requests[i];
        if (!self->watched[i].revents)
            continue;
        /* A subreaper does this for its own shell. */
        if (each->operation == HC_INIT_EXEC || each->operation == HC_INIT_STREAM) {
            /* The shell first, as it may not lead its group yet. */
            kill(each->child, SIGKILL);
            kill(-each->child, SIGKILL);
        }
        forget_request(self, i);
    }
}

/* Does what is due, and returns the milliseconds until more is, or -1. */
static int do_timed_work(server *self)
{
    int64_t look_time = enforce_limits(&self->limits, &self->tracked);
    int64_t kill_time = continue_killing(&self->tracked);
    report_ended(self);
    int64_t next = look_time < kill_time ? look_time : kill_time;
    if (next == NEVER)
        return -1;
    int64_t wait = next - read_clock(CLOCK_MONOTONIC);
    return wait > 0 ? (int)(wait / MILLISECOND) + 1 : 0;
}

static bool make_room_for_shells(server *self)
{
    if (getrlimit(RLIMIT_NOFILE, &self->shell_files) != 0)
        return false;
    rlim_t most = self->shell_files.rlim_max;
    self->capacity = most < MAX_WATCHED + SPARE_FDS ? most - SPARE_FDS : MAX_WATCHED;
    return most > SPARE_FDS && setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most}) == 0;
}

/* Shells get these, and whatever this process was started with: the time zone and the proxy. */
static bool set_environment(void)
{
    return setenv("PATH", "/usr/local/bin:/usr/bin:/bin", 1) == 0 &&
           setenv("HOME", "/tmp", 1) == 0 && setenv("LANG", "C.UTF-8", 1) == 0 &&
           unsetenv("PWD") == 0;
}

static bool prepare(server *self)
{
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    volunteer_for_oom_killer();
    close(HC_INIT_PROGRAM_FD);
    self->watched[CONTROL] = (struct pollfd){HC_INIT_CONTROL_FD, POLLIN, 0};
    self->watched[CHILDREN] =
        (struct pollfd){signalfd(-1, &children, SFD_CLOEXEC | SFD_NONBLOCK), POLLIN, 0};
    self->count = FIRST_REQUEST;
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    /* Guests share this uid; not being dumpable keeps them from its memory and descriptors. */
    bool ready = prctl(PR_SET_DUMPABLE, 0) == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 &&
                 self->watched[CHILDREN].fd >= 0 && sigprocmask(SIG_BLOCK, &children, NULL) == 0 &&
                 fcntl(HC_INIT_CONTROL_FD, F_SETFD, FD_CLOEXEC) == 0 &&
                 setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0 && set_environment() &&
                 make_room_for_shells(self) && null >= 0 && dup2(null, STDERR_FILENO) >= 0;
    if (ready)
        close(null);
    return ready;
}

/* A setting in a finer unit. One too large to express is as good as none. */
static int64_t scaled(uint64_t setting, int64_t unit)
{
    const int64_t most = INT64_MAX / 2;
    return setting < (uint64_t)(most / unit) ? (int64_t)setting * unit : most;
}

static int serve(char **limits)
{
    static server self;
    self.processes = strtoull(limits[0], NULL, 10);
    self.cpu_seconds = strtoull(limits[2], NULL, 10);
    self.limits = (watchdog){.memory_limit = scaled(strtoull(limits[1], NULL, 10), 1),
                             .cpu_limit = scaled(self.cpu_seconds, SECOND),
                             .announce = announce_limit,
                             .context = &self};
    start_watchdog(&self.limits);
    if (!prepare(&self))
        return complain("cannot prepare the sandbox's first process");
    hc_init_reply(HC_INIT_CONTROL_FD, (hc_init_answer){0}, -1);
    /* A plain poll loop: the agent runs inside the sandbox, where there is no libuv. */
    for (;;) {
        int timeout = do_timed_work(&self);
        if (poll(self.watched, self.count, timeout) < 0) {
            if (errno == EINTR)
                continue;
            return EXIT_FAILURE;
        }
        drop_abandoned_requests(&self);
        if (self.watched[CHILDREN].revents)
            reap_children(&self);
        if (self.watched[CONTROL].revents && !take_request(&self))
            return EXIT_SUCCESS;
    }
}

int main(int argc, char **argv)
{
    if (argc > 2 && strcmp(argv[1], "start") == 0)
        return start_bwrap(argv + 2, false);
    if (argc > 2 && strcmp(argv[1], "start-as-user") == 0)
        return start_bwrap(argv + 2, true);
    if (argc == 5 && strcmp(argv[1], "serve") == 0)
        return serve(argv + 2);
    return EXIT_FAILURE;
}
