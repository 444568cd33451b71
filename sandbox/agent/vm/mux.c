#include "sandbox/agent/vm/mux.h"

#include <stdlib.h>

enum { MAX_ERRNO = 4095, MAX_EXIT_CODE = 255 };

static const size_t most_open[] = {MUX_MAX_REQUESTS, MUX_MAX_CONNECTIONS};

static bool fail(mux *self, const char *fault)
{
    if (!self->fault)
        self->fault = fault;
    return false;
}

static void append(mux *self, byte_queue *queue, const void *bytes, size_t size)
{
    if (!size)
        return;
    if (queue->size + size > queue->capacity) {
        size_t capacity = 2 * (queue->size + size);
        char *grown = realloc(queue->data, capacity);
        if (!grown) {
            fail(self, "more than there is memory for");
            return;
        }
        queue->data = grown;
        queue->capacity = capacity;
    }
    memcpy(queue->data + queue->size, bytes, size);
    queue->size += size;
}

void byte_queue_drop(byte_queue *queue, size_t size)
{
    queue->size -= size;
    if (queue->size)
        memmove(queue->data, queue->data + size, queue->size);
}

/* ---- Channels ---- */

bool mux_sends(const mux *self, lane_id lane)
{
    return self->is_guest != (lane == LANE_INPUT);
}

bool mux_is_connection(const mux_channel *channel)
{
    return channel->id % 2 == MUX_CONNECTIONS;
}

bool mux_answer_follows_output(const mux_channel *channel)
{
    return channel->lanes[LANE_ERRORS].exists;
}

static lane_id last_lane(hc_init_operation operation)
{
    switch (operation) {
    case HC_INIT_EXEC:
    case HC_INIT_EXEC_TRACKED:
    case HC_INIT_COPY_OUT:
    case HC_INIT_COPY_IN:
        return LANE_ERRORS;
    case HC_INIT_STREAM:
        return LANE_OUTPUT;
    default:
        return LANE_ANSWERS;
    }
}

static mux_channel *add_channel(mux *self, int kind, const char *packet)
{
    mux_channel *channel = self->count[kind] < most_open[kind] ? calloc(1, sizeof *channel) : NULL;
    if (!channel)
        return NULL;
    channel->id = self->next_id[kind];
    lane_id first = LANE_INPUT;
    lane_id last = LANE_OUTPUT;
    if (kind == MUX_REQUESTS) {
        channel->operation = (hc_init_operation)packet[0];
        first = LANE_ANSWERS;
        last = last_lane(channel->operation);
    }
    for (lane_id lane = 0; lane < LANE_COUNT; lane++)
        channel->lanes[lane] =
            (mux_lane){.exists = lane >= first && lane <= last, .credit = MUX_WINDOW, .fd = -1};
    self->count[kind]++;
    TAILQ_INSERT_TAIL(&self->channels, channel, link);
    return channel;
}

void mux_forget(mux *self, mux_channel *channel)
{
    TAILQ_REMOVE(&self->channels, channel, link);
    self->count[channel->id % 2]--;
    for (lane_id lane = 0; lane < LANE_COUNT; lane++)
        free(channel->lanes[lane].queue.data);
    free(channel);
}

void mux_init(mux *self, bool is_guest)
{
    *self = (mux){.is_guest = is_guest, .next_id = {MUX_REQUESTS, MUX_CONNECTIONS}};
    TAILQ_INIT(&self->channels);
}

void mux_clear(mux *self)
{
    for (mux_channel *channel = TAILQ_FIRST(&self->channels), *next; channel; channel = next) {
        next = TAILQ_NEXT(channel, link);
        mux_forget(self, channel);
    }
    free(self->outbox.data);
    self->outbox = (byte_queue){0};
}

/* ---- Sending ---- */

static void queue_frame(mux *self, frame_header header, const void *bytes)
{
    if (self->outbox.size > MUX_MAX_OUTBOX) {
        fail(self, "frames without reading the replies");
        return;
    }
    append(self, &self->outbox, &header, sizeof header);
    append(self, &self->outbox, bytes, header.size);
}

void mux_send(mux *self, frame_type type, mux_channel *channel, lane_id lane, const void *bytes,
              size_t size)
{
    if (type == FRAME_READY)
        self->is_ready = true;
    else if (type == FRAME_DATA)
        channel->lanes[lane].credit -= size;
    else if (type == FRAME_END)
        channel->lanes[lane].has_ended = true;
    else if (type == FRAME_REFUSE)
        channel->lanes[lane].is_refused = true;
    queue_frame(self, (frame_header){channel ? channel->id : 0, (uint32_t)size, type, lane}, bytes);
}

mux_channel *mux_open(mux *self, const char *packet, size_t size)
{
    int kind = self->is_guest ? MUX_CONNECTIONS : MUX_REQUESTS;
    mux_channel *channel = add_channel(self, kind, packet);
    if (channel) {
        self->next_id[kind] += 2;
        mux_send(self, FRAME_OPEN, channel, 0, packet, size);
    }
    return channel;
}

void mux_pass_on(mux *self, mux_channel *channel, lane_id lane, size_t size)
{
    mux_lane *passed = &channel->lanes[lane];
    byte_queue_drop(&passed->queue, size);
    /* In batches, since each frame wakes the other side. */
    uint32_t owed = (uint32_t)(MUX_WINDOW - passed->credit - passed->queue.size);
    if (owed >= MUX_WINDOW / 4) {
        passed->credit += owed;
        mux_send(self, FRAME_CREDIT, channel, lane, &owed, sizeof owed);
    }
}

/* ---- Receiving ---- */

/* Judged from the header alone, so that no declared size is ever waited for. */
static bool check_header(mux *self, const frame_header *header)
{
    size_t least = 0;
    size_t most = 0;
    if (header->type == FRAME_NONE || header->type > FRAME_CLOSE)
        return fail(self, "a frame of an unknown type");
    if (header->lane >= LANE_COUNT)
        return fail(self, "a frame for an unknown lane");
    if (header->type == FRAME_OPEN && self->is_guest)
        least = 1, most = MUX_MAX_REQUEST;
    else if (header->type == FRAME_ANSWER)
        least = 1, most = MUX_MAX_LIMIT_MESSAGE;
    else if (header->type == FRAME_DATA)
        least = 1, most = MUX_MAX_DATA;
    else if (header->type == FRAME_CREDIT)
        least = most = sizeof(uint32_t);
    if (header->size < least || header->size > most)
        return fail(self, "a frame of the wrong size");
    if ((header->type == FRAME_READY) == self->is_ready)
        return fail(self, self->is_ready ? "a second greeting" : "a frame before its greeting");
    return true;
}

static bool take_open(mux *self, uint64_t id, mux_event *event)
{
    int kind = self->is_guest ? MUX_REQUESTS : MUX_CONNECTIONS;
    if (id != self->next_id[kind])
        return fail(self, "a new channel with the wrong number");
    event->channel = add_channel(self, kind, event->bytes);
    self->next_id[kind] += 2;
    if (!event->channel && self->is_guest)
        return fail(self, "too many requests");
    /* No fault: the guest may be done with connections whose last bytes are still here. */
    if (!event->channel)
        queue_frame(self, (frame_header){.channel = id, .type = FRAME_CLOSE}, NULL);
    return event->channel != NULL;
}

static bool is_sound_answer(const mux_channel *channel, const char *bytes, size_t size)
{
    if (channel->operation == HC_INIT_WATCH_LIMITS) {
        for (size_t i = 0; i < size; i++)
            if (bytes[i] < ' ' || bytes[i] > '~')
                return false;
        return true;
    }
    hc_init_answer answer;
    if (size != sizeof answer)
        return false;
    memcpy(&answer, bytes, size);
    return answer.error >= 0 && answer.error <= MAX_ERRNO && answer.exit_code >= 0 &&
           answer.exit_code <= MAX_EXIT_CODE && answer.size >= 0;
}

static bool take_from_sender(mux *self, mux_lane *lane, const mux_event *event)
{
    if (lane->has_ended)
        return fail(self, "a frame after the end of its lane");
    if (event->type == FRAME_END) {
        lane->has_ended = true;
        return true;
    }
    if ((event->type == FRAME_ANSWER) != (event->lane == LANE_ANSWERS))
        return fail(self, "a frame on the wrong lane");
    if (event->type == FRAME_ANSWER) {
        lane->has_ended = mux_answer_follows_output(event->channel);
        return is_sound_answer(event->channel, event->bytes, event->size) ||
               fail(self, "a malformed answer");
    }
    if (event->size > lane->credit)
        return fail(self, "more data than it had credit for");
    lane->credit -= event->size;
    if (!lane->is_refused)
        append(self, &lane->queue, event->bytes, event->size);
    return true;
}

static bool take_from_receiver(mux *self, mux_lane *lane, const mux_event *event)
{
    if (event->type == FRAME_REFUSE) {
        lane->is_refused = true;
        return true;
    }
    uint32_t credit;
    memcpy(&credit, event->bytes, sizeof credit);
    if (credit > MUX_WINDOW - lane->credit)
        return fail(self, "credit for data that it was never sent");
    lane->credit += credit;
    return true;
}

/* False if the caller has nothing to act on. */
static bool take_frame(mux *self, uint64_t id, mux_event *event)
{
    if (event->type == FRAME_READY) {
        self->is_ready = true;
        return true;
    }
    if (event->type == FRAME_OPEN)
        return take_open(self, id, event);
    if (id >= self->next_id[id % 2])
        return fail(self, "a frame for a channel that was never opened");
    if (event->type == FRAME_CLOSE && !self->is_guest)
        return fail(self, "a frame that only the host may send");
    event->channel = TAILQ_FIRST(&self->channels);
    while (event->channel && event->channel->id != id)
        event->channel = TAILQ_NEXT(event->channel, link);
    if (!event->channel || event->type == FRAME_CLOSE)
        return event->channel != NULL;
    mux_lane *lane = &event->channel->lanes[event->lane];
    bool is_from_receiver = event->type == FRAME_CREDIT || event->type == FRAME_REFUSE;
    if (!lane->exists || is_from_receiver != mux_sends(self, event->lane))
        return fail(self, "a frame on the wrong lane");
    return is_from_receiver ? take_from_receiver(self, lane, event)
                            : take_from_sender(self, lane, event);
}

size_t mux_take(mux *self, const char *bytes, size_t size, mux_event *event)
{
    frame_header header;
    *event = (mux_event){0};
    if (self->fault || size < sizeof header)
        return 0;
    memcpy(&header, bytes, sizeof header);
    if (!check_header(self, &header) || size - sizeof header < header.size)
        return 0;
    mux_event taken = {header.type, NULL, header.lane, bytes + sizeof header, header.size};
    if (take_frame(self, header.channel, &taken) && !self->fault)
        *event = taken;
    return self->fault ? 0 : sizeof header + header.size;
}
