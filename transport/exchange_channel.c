/* The exchange channel, for an exec that only returns when it is done. One exec waits in the
 * guest for requests; responses that become ready meanwhile go by a second one. */
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

#include "base/workers.h"
#include "transport/exchange.h"
#include "transport/number_set.h"

enum {
    /* The next wait is held back for the answers of a batch, since sending them along saves an
     * exec: for most of one exec's time, within these bounds. */
    SHORTEST_HOLD_MS = 30,
    LONGEST_HOLD_MS = 250,
    MAX_KNOWN_BYTES = 32 * 1024
};

/* Room for one exec at a time. */
typedef struct exec_slot {
    hc_task task;
    struct channel *channel;
    bool busy;
    sem_t finished;
    hc_exchange exchange;
} exec_slot;

typedef struct channel {
    hc_endpoint *endpoint;
    hc_cancel *halt;
    exec_slot waiting;
    exec_slot delivering;
    uint64_t sequence;
    hc_buffer known;
    hc_response_queue queued;
    uv_timer_t hold;
    hc_number_set batch;
    uint64_t awaited;
    int64_t quickest_ms;
    bool idle; /* responses then wait for the next exec that is needed */
} channel;

static void on_exchange_done(hc_task *task);

static void run_on_worker(void *argument)
{
    exec_slot *slot = argument;
    hc_exchange_run(&slot->exchange);
    hc_loop_post(slot->channel->endpoint->loop, &slot->task);
    sem_post(&slot->finished);
}

static void start_exchange(channel *self, exec_slot *slot)
{
    slot->exchange = (hc_exchange){
        .endpoint = self->endpoint,
        .bound = {self->endpoint->latest_deadline_ms, self->halt},
        .sequence = ++self->sequence,
        .waits = slot == &self->waiting,
        .have = {hc_endpoint_offset(self->endpoint, HC_STDOUT),
                 hc_endpoint_offset(self->endpoint, HC_STDERR)},
        .responses = self->queued,
    };
    self->queued = (hc_response_queue){0};
    if (slot->exchange.waits)
        slot->exchange.known = hc_buffer_move(&self->known);
    hc_error *cause = NULL;
    slot->busy = hc_workers_run(run_on_worker, slot, &cause) == HC_OK;
    if (!slot->busy) {
        hc_exchange_clear(&slot->exchange);
        hc_endpoint_fail(self->endpoint, cause);
    }
}

static void advance(channel *self)
{
    if (!hc_endpoint_is_serving(self->endpoint) || self->idle)
        return;
    if (!self->waiting.busy && self->awaited == 0) {
        uv_timer_stop(&self->hold);
        hc_number_set_clear(&self->batch);
        start_exchange(self, &self->waiting);
    } else if (self->waiting.busy && !self->delivering.busy && self->queued.first) {
        start_exchange(self, &self->delivering);
    }
}

static void on_hold_over(uv_timer_t *timer)
{
    channel *self = timer->data;
    self->awaited = 0;
    advance(self);
}

/* The list goes back into a script, so it may hold only digits and spaces. */
static void remember_known(channel *self, hc_span numbers)
{
    hc_buffer_free(&self->known);
    while (numbers.size && self->known.size < MAX_KNOWN_BYTES) {
        hc_span word = hc_span_word(&numbers);
        if (word.size && word.size < 256 && strspn(word.data, "0123456789") == word.size)
            hc_buffer_printf(&self->known, " %.*s", (int)word.size, word.data);
    }
}

static void read_reply(channel *self, hc_frame_reader *reply)
{
    hc_frame frame;
    while (hc_frame_next(reply, &frame) == HC_FRAME_READY) {
        uint64_t number;
        if (hc_span_is(frame.kind, "known"))
            remember_known(self, frame.words);
        else if (hc_endpoint_take_frame(self->endpoint, frame) == HC_ACTIVITY_CALL &&
                 hc_span_call_number(&frame.words, &number))
            self->awaited += hc_number_set_add(&self->batch, number);
    }
}

static void await_finish(exec_slot *slot)
{
    while (slot->busy)
        slot->busy = sem_wait(&slot->finished) != 0;
}

static void on_exchange_done(hc_task *task)
{
    exec_slot *slot = (exec_slot *)task;
    channel *self = slot->channel;
    await_finish(slot);
    hc_exchange *exchange = &slot->exchange;
    hc_response_queue_put_back(&self->queued, &exchange->responses);
    if (exchange->error) {
        hc_endpoint_fail(self->endpoint, exchange->error);
        exchange->error = NULL;
    } else if (exchange->waits && hc_endpoint_is_serving(self->endpoint)) {
        read_reply(self, &exchange->reply);
        if (exchange->duration_ms < self->quickest_ms)
            self->quickest_ms = exchange->duration_ms;
        int64_t hold = self->quickest_ms * 3 / 4;
        hc_loop_start_timer(&self->hold, on_hold_over,
                            hold < SHORTEST_HOLD_MS ? SHORTEST_HOLD_MS : hold);
    }
    hc_exchange_clear(exchange);
    advance(self);
}

static hc_status open_channel(hc_endpoint *endpoint, void **state, hc_error **error)
{
    channel *self = *state = malloc(sizeof *self);
    if (!self)
        return hc_fail_memory(error);
    *self = (channel){
        .endpoint = endpoint,
        .halt = hc_cancel_new(),
        .waiting = {.task.run = on_exchange_done, .channel = self},
        .delivering = {.task.run = on_exchange_done, .channel = self},
        .quickest_ms = LONGEST_HOLD_MS * 4 / 3,
    };
    sem_init(&self->waiting.finished, 0, 0);
    sem_init(&self->delivering.finished, 0, 0);
    uv_timer_init(&endpoint->loop->uv, &self->hold);
    self->hold.data = self;
    if (!self->halt)
        return hc_fail_exhausted(error);
    advance(self);
    return HC_OK;
}

static void deliver(void *state, uint64_t number, hc_response *response)
{
    channel *self = state;
    hc_queued_response *entry = hc_queued_response_new(number);
    if (!entry) {
        hc_endpoint_fail_memory(self->endpoint);
        return;
    }
    hc_queued_response_fill(entry, response);
    hc_response_queue_push(&self->queued, entry);
    if (self->awaited && hc_number_set_has(&self->batch, number))
        self->awaited--;
    advance(self);
}

static void set_idle(void *state, bool idle)
{
    channel *self = state;
    self->idle = idle;
    advance(self);
}

static void close_channel(void *state)
{
    channel *self = state;
    hc_cancel_request(self->halt);
    await_finish(&self->waiting);
    await_finish(&self->delivering);
}

static void free_channel(void *state)
{
    channel *self = state;
    hc_response_queue_clear(&self->queued);
    hc_number_set_clear(&self->batch);
    hc_buffer_free(&self->known);
    hc_cancel_free(self->halt);
    sem_destroy(&self->waiting.finished);
    sem_destroy(&self->delivering.finished);
    free(self);
}

const hc_channel_ops hc_exchange_channel = {
    .name = HC_CHANNEL_EXCHANGE,
    .guest_needs = HC_HAS_FIFO | HC_HAS_SLEEP | HC_HAS_SLICING,
    .open = open_channel,
    .deliver = deliver,
    .set_idle = set_idle,
    .close = close_channel,
    .free = free_channel,
};
