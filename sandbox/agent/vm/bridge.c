#include "sandbox/agent/vm/bridge.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { MAX_LANES = (MUX_MAX_REQUESTS + MUX_MAX_CONNECTIONS) * LANE_COUNT };

static bool may_retry(ssize_t result)
{
    return result < 0 && (errno == EAGAIN || errno == EINTR);
}

static void close_lane(mux_lane *lane)
{
    if (lane->fd >= 0)
        close(lane->fd);
    lane->fd = -1;
    lane->due = 0;
}

static void count_towards_answer(mux_lane *lane, size_t size)
{
    lane->due -= size < lane->due ? size : lane->due;
}

/* The answers go first: a shell that died of a closed pipe would leave its group behind. */
static void drop_channel(bridge *self, mux_channel *channel)
{
    for (lane_id lane = 0; lane < LANE_COUNT; lane++)
        close_lane(&channel->lanes[lane]);
    mux_forget(&self->frames, channel);
}

void bridge_attach(mux_channel *channel, lane_id lane, int fd)
{
    channel->lanes[lane].fd = fd;
    if (fd >= 0)
        fcntl(fd, F_SETFL, O_NONBLOCK);
}

void bridge_attach_socket(mux_channel *channel, int socket)
{
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    bridge_attach(channel, LANE_INPUT, socket);
    bridge_attach(channel, LANE_OUTPUT, fcntl(socket, F_DUPFD_CLOEXEC, 0));
}

bool bridge_has_room(const bridge *self)
{
    return self->frames.outbox.size < MUX_FULL_OUTBOX;
}

/* ---- Answers ---- */

/* An exec's caller stops reading at the answer, so the output so far must get there first. What a
 * grandchild writes later does not hold it up. */
static void hold_answer(const bridge *self, mux_channel *channel, const void *answer)
{
    channel->holds_answer = true;
    memcpy(&channel->answer, answer, sizeof channel->answer);
    for (lane_id id = LANE_OUTPUT; id <= LANE_ERRORS; id++) {
        mux_lane *lane = &channel->lanes[id];
        int unread = 0;
        if (self->frames.is_guest && lane->fd >= 0)
            ioctl(lane->fd, FIONREAD, &unread);
        lane->due = (size_t)unread + lane->queue.size;
    }
}

static void pass_answer(bridge *self, mux_channel *channel, const void *bytes, size_t size)
{
    if (self->frames.is_guest)
        mux_send(&self->frames, FRAME_ANSWER, channel, LANE_ANSWERS, bytes, size);
    else
        send(channel->lanes[LANE_ANSWERS].fd, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void take_answer(bridge *self, mux_channel *channel, const void *bytes, size_t size)
{
    if (mux_answer_follows_output(channel))
        hold_answer(self, channel, bytes);
    else
        pass_answer(self, channel, bytes, size);
}

static void read_answer(bridge *self, mux_channel *channel)
{
    mux_lane *lane = &channel->lanes[LANE_ANSWERS];
    char packet[MUX_MAX_LIMIT_MESSAGE];
    ssize_t size = recv(lane->fd, packet, sizeof packet, MSG_DONTWAIT);
    if (may_retry(size))
        return;
    if (size <= 0) {
        close_lane(lane);
        return;
    }
    take_answer(self, channel, packet, (size_t)size);
    lane->has_ended = channel->holds_answer;
}

/* The host never writes to this socket, so it is readable only once the host has closed it. */
static bool is_abandoned(const mux_channel *channel)
{
    return poll(&(struct pollfd){channel->lanes[LANE_ANSWERS].fd, POLLIN, 0}, 1, 0) > 0;
}

/* ---- Lanes ---- */

static void read_lane(bridge *self, mux_channel *channel, lane_id id)
{
    static char data[MUX_MAX_DATA];
    mux_lane *lane = &channel->lanes[id];
    ssize_t size = read(lane->fd, data, lane->credit < sizeof data ? lane->credit : sizeof data);
    if (size > 0) {
        mux_send(&self->frames, FRAME_DATA, channel, id, data, (size_t)size);
        count_towards_answer(lane, (size_t)size);
    } else if (!may_retry(size)) {
        close_lane(lane);
    }
}

static void write_lane(bridge *self, mux_channel *channel, lane_id id)
{
    mux_lane *lane = &channel->lanes[id];
    ssize_t size = write(lane->fd, lane->queue.data, lane->queue.size);
    if (size > 0) {
        mux_pass_on(&self->frames, channel, id, (size_t)size);
        count_towards_answer(lane, (size_t)size);
    } else if (!may_retry(size)) {
        close_lane(lane);
    }
}

static void settle_sender(bridge *self, mux_channel *channel, lane_id id)
{
    mux_lane *lane = &channel->lanes[id];
    if (lane->is_refused)
        close_lane(lane);
    if (lane->fd < 0 && !lane->has_ended)
        mux_send(&self->frames, FRAME_END, channel, id, NULL, 0);
}

static void settle_receiver(bridge *self, mux_channel *channel, lane_id id)
{
    mux_lane *lane = &channel->lanes[id];
    if (lane->fd >= 0 && lane->queue.size)
        write_lane(self, channel, id);
    if (lane->fd >= 0 && lane->has_ended && !lane->queue.size) {
        /* A connection's other lane keeps the socket open. */
        shutdown(lane->fd, SHUT_WR);
        close_lane(lane);
    }
    if (lane->fd < 0 && !lane->has_ended && !lane->is_refused && !is_abandoned(channel))
        mux_send(&self->frames, FRAME_REFUSE, channel, id, NULL, 0);
}

/* Does all for a channel that needs no waiting. */
static void settle(bridge *self, mux_channel *channel)
{
    const mux_lane *lanes = channel->lanes;
    for (lane_id id = 0; id < LANE_COUNT; id++) {
        if (lanes[id].exists && mux_sends(&self->frames, id))
            settle_sender(self, channel, id);
        else if (lanes[id].exists && id != LANE_ANSWERS)
            settle_receiver(self, channel, id);
    }
    if (channel->holds_answer && !lanes[LANE_OUTPUT].due && !lanes[LANE_ERRORS].due) {
        channel->holds_answer = false;
        pass_answer(self, channel, &channel->answer, sizeof channel->answer);
    }
    if (mux_is_connection(channel) && lanes[LANE_INPUT].fd < 0 && lanes[LANE_OUTPUT].fd < 0)
        drop_channel(self, channel);
}

static short events_wanted(const bridge *self, const mux_lane *lane, lane_id id)
{
    if (lane->fd < 0)
        return 0;
    if (mux_sends(&self->frames, id))
        return !lane->has_ended && lane->credit && bridge_has_room(self) ? POLLIN : 0;
    if (id == LANE_ANSWERS)
        return POLLIN;
    return lane->queue.size ? POLLOUT : 0;
}

static void serve_lane(bridge *self, mux_channel *channel, lane_id id)
{
    if (!mux_sends(&self->frames, id) || !events_wanted(self, &channel->lanes[id], id))
        return;
    if (id == LANE_ANSWERS)
        read_answer(self, channel);
    else
        read_lane(self, channel, id);
}

/* ---- The port ---- */

static void act_on(bridge *self, const mux_event *event)
{
    if (event->type == FRAME_OPEN)
        self->on_open(event);
    else if (event->type == FRAME_CLOSE)
        drop_channel(self, event->channel);
    else if (event->type == FRAME_ANSWER)
        take_answer(self, event->channel, event->bytes, event->size);
    else if (event->type == FRAME_END && event->lane == LANE_ANSWERS)
        shutdown(event->channel->lanes[LANE_ANSWERS].fd, SHUT_WR);
}

static bool read_port(bridge *self)
{
    ssize_t size =
        read(self->port, self->inbox + self->inbox_size, sizeof self->inbox - self->inbox_size);
    if (size <= 0)
        return may_retry(size);
    const char *next = self->inbox;
    size_t left = self->inbox_size + (size_t)size;
    mux_event event;
    for (size_t taken; (taken = mux_take(&self->frames, next, left, &event)) > 0;) {
        act_on(self, &event);
        next += taken;
        left -= taken;
    }
    memmove(self->inbox, next, left);
    self->inbox_size = left;
    return true;
}

static bool write_port(bridge *self)
{
    byte_queue *outbox = &self->frames.outbox;
    ssize_t size = outbox->size ? write(self->port, outbox->data, outbox->size) : 0;
    if (size > 0)
        byte_queue_drop(outbox, (size_t)size);
    return size >= 0 || may_retry(size);
}

/* ---- The loop ---- */

typedef struct watched_lane {
    mux_channel *channel;
    lane_id id;
} watched_lane;

static size_t list_lanes(const bridge *self, struct pollfd *fds, watched_lane *lanes)
{
    size_t count = 0;
    for (mux_channel *each = TAILQ_FIRST(&self->frames.channels); each;
         each = TAILQ_NEXT(each, link)) {
        for (lane_id id = 0; id < LANE_COUNT; id++) {
            short events = events_wanted(self, &each->lanes[id], id);
            if (events) {
                fds[count] = (struct pollfd){each->lanes[id].fd, events, 0};
                lanes[count++] = (watched_lane){each, id};
            }
        }
    }
    return count;
}

static void serve_lanes(bridge *self, const struct pollfd *fds, const watched_lane *lanes,
                        size_t count)
{
    /* The host must hear of a passed limit before it hears of what was killed for it. */
    for (size_t i = 0; i < count; i++)
        if (lanes[i].channel->operation == HC_INIT_WATCH_LIMITS)
            serve_lane(self, lanes[i].channel, lanes[i].id);
    /* Backwards, so that a channel's answers, which can end it, come after its other lanes. */
    for (size_t i = count; i-- > 0;) {
        if (fds[i].revents && !self->frames.is_guest && lanes[i].id == LANE_ANSWERS) {
            mux_send(&self->frames, FRAME_CLOSE, lanes[i].channel, 0, NULL, 0);
            drop_channel(self, lanes[i].channel);
        } else if (fds[i].revents) {
            serve_lane(self, lanes[i].channel, lanes[i].id);
        }
    }
}

/* A plain poll loop: both sides run inside a sandbox, where there is no libuv. */
bool bridge_step(bridge *self, struct pollfd *others, size_t count)
{
    static struct pollfd fds[BRIDGE_MAX_OTHERS + 1 + MAX_LANES];
    static watched_lane lanes[MAX_LANES];
    for (mux_channel *each = TAILQ_FIRST(&self->frames.channels), *next; each; each = next) {
        next = TAILQ_NEXT(each, link);
        settle(self, each);
    }
    bool had_room = bridge_has_room(self);
    if (!write_port(self))
        return false;
    memcpy(fds, others, count * sizeof *others);
    struct pollfd *port = &fds[count];
    *port = (struct pollfd){self->port, self->frames.outbox.size ? POLLIN | POLLOUT : POLLIN, 0};
    size_t lane_count = list_lanes(self, port + 1, lanes);
    /* The caller chose `others` while there was no room, and must choose again. */
    int timeout = !had_room && bridge_has_room(self) ? 0 : -1;
    if (poll(fds, count + 1 + lane_count, timeout) < 0)
        return errno == EINTR;
    memcpy(others, fds, count * sizeof *others);
    serve_lanes(self, port + 1, lanes, lane_count);
    return (!(port->revents & ~POLLOUT) || read_port(self)) && !self->frames.fault;
}
