/* The machine's side of the port. To the first process it is the host. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sandbox/agent/vm/bridge.h"
#include "sandbox/agent/vm/sides.h"

enum { HIGHEST_PRIORITY = -20 };

static bridge self;
static int control;
static int listener = -1; /* the proxy's port */

static void close_all(const int *fds, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (fds[i] >= 0)
            close(fds[i]);
}

/* These two wait, which is safe because no guest can stop the first process. */

static bool ask(struct iovec *parts, size_t part_count, const int *fds, size_t fd_count)
{
    while (hc_init_send(control, parts, part_count, fds, fd_count) < 0)
        if (errno != EAGAIN || poll(&(struct pollfd){control, POLLOUT, 0}, 1, -1) < 0)
            return false;
    return true;
}

/* Returns the descriptor that came with the answer, or -1. */
static int await(int socket, hc_init_answer *answer)
{
    int fds[HC_INIT_MAX_FDS];
    poll(&(struct pollfd){socket, POLLIN, 0}, 1, -1);
    if (hc_init_receive(socket, answer, sizeof *answer, fds) != (ssize_t)sizeof *answer)
        *answer = (hc_init_answer){.error = EIO};
    return fds[0];
}

/* Returns what the first process opens for `text`, or -1. */
static int ask_to_open(char operation, const char *text, size_t size, hc_init_answer *answer)
{
    int ends[2];
    struct iovec parts[] = {{&operation, 1}, {(void *)text, size}};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        answer->error = errno;
        return -1;
    }
    ask(parts, 2, &ends[1], 1);
    close(ends[1]);
    int opened = await(ends[0], answer);
    close(ends[0]);
    return opened;
}

/* ---- Files, whose descriptors cannot leave the machine ---- */

typedef struct file_copy {
    int fds[LANE_COUNT];
    char packet[]; /* the operation, "OFFSET SIZE" with a NUL, and the path with a NUL */
} file_copy;

/* Returns an errno value. */
static int copy_bytes(int from, int to, uint64_t most)
{
    char chunk[MUX_MAX_DATA];
    while (most > 0) {
        ssize_t size = read(from, chunk, most < sizeof chunk ? most : sizeof chunk);
        if (size <= 0)
            return size < 0 ? errno : 0;
        for (ssize_t done = 0, written; done < size; done += written)
            if ((written = write(to, chunk + done, (size_t)(size - done))) < 0)
                return errno;
        most -= (size_t)size;
    }
    return 0;
}

static void *copy_file(void *argument)
{
    file_copy *copy = argument;
    bool is_out = copy->packet[0] == HC_INIT_COPY_OUT;
    char *rest;
    off_t offset = strtoll(copy->packet + 1, &rest, 10);
    uint64_t size = strtoull(rest, &rest, 10);
    hc_init_answer answer = {0};
    /* The first process opens the file, so the path means what it means to the guest. */
    int file =
        ask_to_open(is_out ? HC_INIT_READ : HC_INIT_WRITE, rest + 1, strlen(rest + 1), &answer);
    if (!answer.error && lseek(file, offset, SEEK_SET) >= 0)
        answer.error = is_out ? copy_bytes(file, copy->fds[LANE_OUTPUT], size)
                              : copy_bytes(copy->fds[LANE_INPUT], file, size);
    close_all(&file, 1);
    hc_init_reply(copy->fds[LANE_ANSWERS], answer, -1);
    close_all(copy->fds, LANE_COUNT);
    free(copy);
    return NULL;
}

/* Takes the descriptors unless it returns an errno value. */
static int start_copy(const mux_event *request, int fds[LANE_COUNT])
{
    file_copy *copy = calloc(1, sizeof *copy + request->size + 1);
    if (!copy)
        return ENOMEM;
    memcpy(copy->fds, fds, sizeof copy->fds);
    memcpy(copy->packet, request->bytes, request->size);
    pthread_t thread;
    int error = pthread_create(&thread, NULL, copy_file, copy);
    if (error) {
        free(copy);
        return error;
    }
    pthread_detach(thread);
    memset(fds, -1, sizeof copy->fds);
    return 0;
}

/* ---- Requests ---- */

/* Returns the first process's end, or -1. */
static int open_lane(mux_channel *channel, lane_id lane)
{
    int ends[2];
    if (lane == LANE_ANSWERS ? socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends)
                             : pipe2(ends, O_CLOEXEC))
        return -1;
    /* The guest is another user, and names like /dev/stderr open a pipe anew. */
    fchmod(ends[0], 0666);
    bridge_attach(channel, lane, ends[lane == LANE_INPUT]);
    return ends[lane != LANE_INPUT];
}

/* The other side has answered already, with a listener of its own. */
static void listen_for_guest(const mux_event *request)
{
    hc_init_answer answer = {0};
    listener = ask_to_open(HC_INIT_LISTEN, request->bytes + 1, request->size - 1, &answer);
    if (listener < 0 || fcntl(listener, F_SETFL, O_NONBLOCK) != 0) {
        fprintf(stderr, "cannot open the proxy's port: %s\n", strerror(answer.error));
        self.frames.fault = "a port that cannot be opened";
    }
}

static void take_request(const mux_event *request)
{
    mux_channel *channel = request->channel;
    if (channel->operation == HC_INIT_LISTEN) {
        listen_for_guest(request);
        return;
    }
    int fds[LANE_COUNT] = {-1, -1, -1, -1};
    int error = 0;
    size_t count = 0;
    for (; !error && count < LANE_COUNT && channel->lanes[count].exists; count++)
        if ((fds[count] = open_lane(channel, (lane_id)count)) < 0)
            error = errno;
    bool is_copy = channel->operation == HC_INIT_COPY_OUT || channel->operation == HC_INIT_COPY_IN;
    if (!error && is_copy)
        error = start_copy(request, fds);
    else if (!error && !ask(&(struct iovec){(void *)request->bytes, request->size}, 1, fds, count))
        error = errno;
    if (error && channel->operation != HC_INIT_WATCH_LIMITS)
        hc_init_reply(fds[LANE_ANSWERS], (hc_init_answer){.error = error}, -1);
    close_all(fds, LANE_COUNT);
}

static void take_connection(void)
{
    int socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    mux_channel *channel = socket >= 0 ? mux_open(&self.frames, NULL, 0) : NULL;
    if (channel)
        bridge_attach_socket(channel, socket);
    else
        close_all(&socket, 1);
}

int run_inside(int port, int first_process)
{
    control = first_process;
    hc_init_answer ready;
    await(control, &ready);
    if (ready.error)
        return EXIT_FAILURE;
    /* A guest that keeps every processor busy must still be within the host's reach. */
    setpriority(PRIO_PROCESS, 0, HIGHEST_PRIORITY);
    mux_init(&self.frames, true);
    self.port = port;
    self.on_open = take_request;
    mux_send(&self.frames, FRAME_READY, NULL, 0, NULL, 0);
    for (;;) {
        /* Well short of the host's limit, so that further connections wait and are not refused. */
        bool accepts = self.frames.count[MUX_CONNECTIONS] < MUX_MAX_CONNECTIONS / 2;
        struct pollfd others[] = {{control, POLLIN, 0}, {accepts ? listener : -1, POLLIN, 0}};
        if (!bridge_step(&self, others, 2))
            return EXIT_FAILURE;
        if (others[0].revents) {
            fputs(
                "its first process ended; if files filled the memory, raise the setting `memory`\n",
                stderr);
            return EXIT_FAILURE;
        }
        if (others[1].revents)
            take_connection();
    }
}
