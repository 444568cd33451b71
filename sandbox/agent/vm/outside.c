/* The host's side of the port. To the library it is a first process like bwrap's. It runs in QEMU's
 * sandbox, so the guest's frames are never parsed in the host's own process. When the host closes
 * the control socket, or dies, this exits and the kernel kills QEMU. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "sandbox/agent/loopback.h"
#include "sandbox/agent/oom_killer.h"
#include "sandbox/agent/vm/bridge.h"
#include "sandbox/agent/vm/layout.h"
#include "sandbox/agent/vm/sides.h"

enum { CONTROL, CONSOLE, OTHER_COUNT };

static bridge self;
static struct sockaddr_in proxy; /* zero until the host listens */
/* The start of what QEMU and the machine's kernel have printed, which is nothing while all is well.
 */
static char console[600];
static size_t console_size;

/* Returns whether there may be more. */
static bool read_console(int fd)
{
    char text[4096];
    ssize_t size = read(fd, text, sizeof text);
    for (ssize_t i = 0; i < size && console_size < sizeof console - 1; i++)
        if (text[i] != '\r')
            console[console_size++] = (char)(text[i] >= ' ' && text[i] <= '~' ? text[i] : ' ');
    return size > 0;
}

/* Returns the read end of QEMU's output, or -1. */
static int start_qemu(char **argv)
{
    int port[2];
    int output[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, port) != 0 ||
        pipe2(output, O_CLOEXEC | O_NONBLOCK) != 0)
        return -1;
    pid_t child = fork();
    if (child == 0) {
        if (dup2(output[1], STDERR_FILENO) >= 0 && dup2(port[1], HC_VM_PORT_FD) >= 0) {
            closefrom(HC_VM_PORT_FD + 1);
            execv(argv[0], argv);
        }
        perror(argv[0]);
        _exit(EXIT_FAILURE);
    }
    close(port[1]);
    close(output[1]);
    self.port = port[0];
    return child > 0 && fcntl(self.port, F_SETFL, O_NONBLOCK) == 0 ? output[0] : -1;
}

/* This network namespace is empty but for the host's listener. */
static void take_connection(const mux_event *event)
{
    int fd = proxy.sin_port ? socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0) : -1;
    if (fd >= 0 && connect(fd, (struct sockaddr *)&proxy, sizeof proxy) != 0 &&
        errno != EINPROGRESS) {
        close(fd);
        fd = -1;
    }
    bridge_attach_socket(event->channel, fd);
}

static void listen_for_host(int answers, const char *port)
{
    proxy = loopback_address(port);
    int listener = listen_on_loopback(port);
    hc_init_reply(answers, (hc_init_answer){.error = listener < 0 ? errno : 0}, listener);
    if (listener >= 0)
        close(listener);
}

/* False once the host is gone. */
static bool take_request(void)
{
    static char packet[MUX_MAX_REQUEST + 1];
    int fds[HC_INIT_MAX_FDS];
    ssize_t size = hc_init_receive(HC_INIT_CONTROL_FD, packet, sizeof packet - 1, fds);
    if (size <= 0)
        return size < 0 && (errno == EAGAIN || errno == EINTR);
    packet[size] = '\0';
    if (packet[0] == HC_INIT_LISTEN)
        listen_for_host(fds[LANE_ANSWERS], packet + 1);
    mux_channel *channel = fds[0] >= 0 ? mux_open(&self.frames, packet, (size_t)size) : NULL;
    if (!channel && packet[0] != HC_INIT_WATCH_LIMITS)
        hc_init_reply(fds[LANE_ANSWERS], (hc_init_answer){.error = EMFILE}, -1);
    for (lane_id lane = 0; lane < LANE_COUNT; lane++) {
        if (channel && channel->lanes[lane].exists)
            bridge_attach(channel, lane, fds[lane]);
        else if (fds[lane] >= 0)
            close(fds[lane]);
    }
    return true;
}

static bool prepare(void)
{
    struct rlimit files;
    volunteer_for_oom_killer();
    closefrom(HC_INIT_CONTROL_FD + 1);
    /* QEMU shares this uid; not being dumpable keeps it from the host's descriptors. QEMU needs
     * many of its own too, one for each file that the guest has open. */
    return prctl(PR_SET_DUMPABLE, 0) == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 &&
           signal(SIGPIPE, SIG_IGN) != SIG_ERR && getrlimit(RLIMIT_NOFILE, &files) == 0 &&
           setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max}) == 0 &&
           setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0;
}

/* The host reads this once the control socket has closed. */
static int report_end(int output)
{
    if (self.frames.fault) {
        fprintf(stderr, "the guest broke the protocol by sending %s", self.frames.fault);
    } else {
        while (console_size < sizeof console - 1 && read_console(output))
            continue;
        /* The kernel says this after /init has given its reason. */
        const char *restart = strstr(console, "reboot: Restarting");
        if (restart)
            console_size = (size_t)(restart - console);
        console[console_size] = '\0';
        while (console_size && console[console_size - 1] == ' ')
            console[--console_size] = '\0';
        fputs(console_size ? console : "QEMU ended without a message", stderr);
    }
    return HC_VM_ENDED;
}

int run_outside(char **qemu_argv)
{
    int output = prepare() ? start_qemu(qemu_argv) : -1;
    if (output < 0) {
        perror("cannot start QEMU");
        return HC_VM_ENDED;
    }
    mux_init(&self.frames, false);
    self.on_open = take_connection;
    for (bool has_greeted = false;;) {
        /* Without POLLIN, poll still tells when the host is gone. */
        short wanted = has_greeted && bridge_has_room(&self) ? POLLIN : 0;
        struct pollfd others[] = {{HC_INIT_CONTROL_FD, (short)(wanted | POLLRDHUP), 0},
                                  {output, POLLIN, 0}};
        if (!bridge_step(&self, others, OTHER_COUNT))
            return report_end(output);
        if (others[CONSOLE].revents && !read_console(output))
            return report_end(output);
        if (self.frames.is_ready && !has_greeted) {
            has_greeted = true;
            memset(console, 0, console_size);
            console_size = 0;
            hc_init_reply(HC_INIT_CONTROL_FD, (hc_init_answer){0}, -1);
        }
        if (others[CONTROL].revents && (others[CONTROL].revents != POLLIN || !take_request()))
            return EXIT_SUCCESS;
    }
}
