/* The exchange channel, for an exec that only returns when it is done. One lane's exec waits in
 * the guest; responses that become ready meanwhile go by the other's. */
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

#include "base/workers.h"
#include "transport/exchange.h"

enum {
    /* The next wait is held back for the answers of a wave, since sending them along saves an
     * exec: for most of one exec's time, within these bounds. */
    SHORTEST_HOLD_MS = 30,
    LONGEST_HOLD_MS = 250,
    MAX_KNOWN_BYTES = 32 * 1024
};

typedef struct lane {
    hc_mail mail;
    struct channel *channel;
    bool busy;
    sem_t vacated;
    hc_trip trip;
} lane;

typedef struct channel {
    hc_session *session;
    hc_cancel *halt;
    lane waiter;
    lane courier;
    uint64_t turn;
    hc_buffer known;
    hc_parcels queued;
    uv_timer_t hold;
    hc_number_set wave;
    uint64_t awaited;
    int64_t quickest_ms;
} channel;

static void on_return(hc_mail *mail, void *owner);

static void travel(void *argument)
{
    lane *way = argument;
    hc_trip_make(&way->trip);
    hc_loop_post(&way->channel->session->loop, &way->mail);
    sem_post(&way->vacated);
}

static void depart(channel *self, lane *way)
{
    const hc_output *output = self->session->result->output;
    way->trip = (hc_trip){
        .session = self->session,
        .bound = hc_session_latest_bound(self->session, self->halt),
        .turn = ++self->turn,
        .waits = way == &self->waiter,
        .have = {output[HC_STDOUT].next, output[HC_STDERR].next},
        .parcels = self->queued,
    };
    self->queued = (hc_parcels){0};
    if (way->trip.waits)
        way->trip.known = hc_buffer_move(&self->known);
    hc_error *cause = NULL;
    way->busy = hc_workers_run(travel, way, &cause) == HC_OK;
    if (!way->busy) {
        hc_trip_clear(&way->trip);
        hc_session_fail(self->session, cause);
    }
}

static void advance(channel *self)
{
    if (!hc_session_is_serving(self->session))
        return;
    if (!self->waiter.busy && self->awaited == 0) {
        uv_timer_stop(&self->hold);
        hc_number_set_clear(&self->wave);
        depart(self, &self->waiter);
    } else if (self->waiter.busy && !self->courier.busy && self->queued.first) {
        depart(self, &self->courier);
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
        else if (hc_session_frame(self->session, frame) == HC_NEWS_CALL &&
                 hc_span_call_number(&frame.words, &number))
            self->awaited += hc_number_set_add(&self->wave, number);
    }
}

static void await_vacancy(lane *way)
{
    while (way->busy)
        way->busy = sem_wait(&way->vacated) != 0;
}

static void on_return(hc_mail *mail, void *owner)
{
    lane *way = (lane *)mail;
    channel *self = way->channel;
    await_vacancy(way);
    hc_trip *trip = &way->trip;
    hc_parcels_put_back(&self->queued, &trip->parcels);
    if (trip->error) {
        hc_session_fail(owner, trip->error);
        trip->error = NULL;
    } else if (trip->waits && hc_session_is_serving(owner)) {
        read_reply(self, &trip->reply);
        if (trip->duration_ms < self->quickest_ms)
            self->quickest_ms = trip->duration_ms;
        int64_t hold = self->quickest_ms * 3 / 4;
        hc_loop_start_timer(&self->hold, on_hold_over,
                            hold < SHORTEST_HOLD_MS ? SHORTEST_HOLD_MS : hold);
    }
    hc_trip_clear(trip);
    advance(self);
}

static hc_status open_channel(hc_session *session, void **state, hc_error **error)
{
    channel *self = *state = malloc(sizeof *self);
    if (!self)
        return hc_fail_memory(error);
    *self = (channel){
        .session = session,
        .halt = hc_cancel_new(),
        .waiter = {.mail.open = on_return, .channel = self},
        .courier = {.mail.open = on_return, .channel = self},
        .quickest_ms = LONGEST_HOLD_MS * 4 / 3,
    };
    sem_init(&self->waiter.vacated, 0, 0);
    sem_init(&self->courier.vacated, 0, 0);
    uv_timer_init(&session->loop.uv, &self->hold);
    self->hold.data = self;
    if (!self->halt)
        return hc_fail_memory(error);
    advance(self);
    return HC_OK;
}

static void deliver(void *state, uint64_t number, hc_response *response)
{
    channel *self = state;
    hc_parcel *parcel = hc_parcel_new(number);
    if (!parcel) {
        hc_session_fail_memory(self->session);
        return;
    }
    hc_parcel_fill(parcel, response);
    hc_parcels_push(&self->queued, parcel);
    if (self->awaited && hc_number_set_has(&self->wave, number))
        self->awaited--;
    advance(self);
}

static void close_channel(void *state)
{
    channel *self = state;
    hc_cancel_request(self->halt);
    await_vacancy(&self->waiter);
    await_vacancy(&self->courier);
}

static void free_channel(void *state)
{
    channel *self = state;
    hc_parcels_clear(&self->queued);
    hc_number_set_clear(&self->wave);
    hc_buffer_free(&self->known);
    hc_cancel_free(self->halt);
    sem_destroy(&self->waiter.vacated);
    sem_destroy(&self->courier.vacated);
    free(self);
}

const hc_channel_ops hc_exchange_channel = {
    .name = HC_CHANNEL_EXCHANGE,
    .guest_needs = HC_HAS_FIFO | HC_HAS_SLEEP | HC_HAS_SLICING,
    .open = open_channel,
    .deliver = deliver,
    .close = close_channel,
    .free = free_channel,
};
