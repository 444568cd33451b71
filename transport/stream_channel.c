/* The stream channel: a relay stays in the guest, and talks over its exec's stdin and stdout. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/bound.h"
#include "base/process.h"
#include "launcher/retry.h"
#include "transport/direct_io.h"

enum {
    /* The relay reads an order a byte at a time; past this, a `store` is cheaper. */
    MAX_INLINE_BYTES = 3000,
    MAX_RINGS_BYTES = 64 * 1024,
    READ_BYTES = 64 * 1024,
    /* Sweeps find output, and requests that nobody rang for. They slow down while there is none. */
    SWEEP_AFTER_CALL_MS = 5,
    SWEEP_AFTER_OUTPUT_MS = 40,
    SWEEP_IDLE_MS = 500,
    SWEEP_AGAIN_MS = 2000,
    SILENCE_MS = 15000,
    /* A provider that holds back an exec's output until it ends never passes on the greeting. */
    GREETING_MS = 3000,
    TRIES_BEFORE_FALLING_BACK = 2
};

/* One relay. It outlives its connection until libuv has closed both handles. */
typedef struct link {
    hc_stream stream;
    uv_poll_t readable;
    uv_poll_t writable;
    int open_handles;
    struct channel *channel;
} relay_link;

typedef struct channel {
    hc_session *session;
    relay_link *link;
    uint64_t generation;
    hc_retry retry;
    hc_frame_reader reader;
    int64_t heard_ms;
    bool greeted;
    bool has_worked; /* the go-ahead was given, so it is too late for another channel */

    hc_parcels expected; /* calls that came inline, whose callers named a FIFO */
    hc_parcels queued;
    hc_parcels unconfirmed; /* sent again if the relay is lost */
    hc_parcel *storing;     /* nothing more is sent until the relay has stored it */
    bool storing_attachment;
    hc_shortcut shortcut;
    hc_buffer rings; /* heard by the shortcut, for the relay to act on */
    hc_buffer orders;
    hc_span bulk; /* follows the orders */

    uv_timer_t timer;
    int64_t sweep_delay_ms;
    uint64_t turn; /* of the latest sweep, whose echo confirms all that was sent before it */
    bool sweep_due;
    bool sweeping;
} channel;

static void on_writable(uv_poll_t *handle, int status, int events);
static void on_timer(uv_timer_t *timer);

static void on_link_handle_closed(uv_handle_t *handle)
{
    relay_link *link = handle->data;
    if (--link->open_handles == 0)
        free(link);
}

static void disconnect(channel *self)
{
    relay_link *link = self->link;
    if (!link)
        return;
    self->link = NULL;
    if (link->open_handles > 0)
        uv_close((uv_handle_t *)&link->readable, on_link_handle_closed);
    if (link->open_handles > 1)
        uv_close((uv_handle_t *)&link->writable, on_link_handle_closed);
    hc_stream_close(&link->stream);
    if (link->open_handles == 0)
        free(link);

    if (self->storing)
        hc_parcels_push(&self->unconfirmed, self->storing);
    hc_parcels_put_back(&self->queued, &self->unconfirmed);
    self->storing = NULL;
    self->bulk = (hc_span){0};
    self->sweeping = self->greeted = false;
    hc_buffer_free(&self->orders);
    hc_buffer_free(&self->reader.input);
    self->reader.consumed = self->reader.searched = 0;
}

/* Takes `cause`. */
static void recover(channel *self, hc_error *cause)
{
    disconnect(self);
    uv_timer_stop(&self->timer);
    bool hopeless = !self->has_worked && (self->generation >= TRIES_BEFORE_FALLING_BACK ||
                                          hc_error_status(cause) == HC_ERR_UNSUPPORTED);
    if (hopeless && hc_session_is_serving(self->session) &&
        hc_channel_fall_back(self->session, hc_error_message(cause))) {
        hc_error_free(cause);
        return;
    }
    int64_t delay = hc_retry_delay_ms(&self->retry, hc_error_status(cause));
    if (delay < 0) {
        hc_session_fail(self->session, cause);
        return;
    }
    hc_log(HC_LOG_DEBUG, "reconnecting after: %s", hc_error_message(cause));
    hc_error_free(cause);
    hc_loop_start_timer(&self->timer, on_timer, delay);
}

static void lose_relay(channel *self, const char *why)
{
    hc_error *cause = NULL;
    hc_fail(&cause, HC_ERR_BACKEND, "the stream to the sandbox %s", why);
    recover(self, cause);
}

static void order_store(channel *self, hc_parcel *parcel, bool attachment)
{
    const hc_buffer *body = attachment ? &parcel->response.attachment : &parcel->response.json;
    hc_buffer_printf(&self->orders, "store " HC_NUMBER_FORMAT " %s %s %zu\n", parcel->number,
                     parcel->line, attachment ? "msgpack" : "json", body->size);
    self->bulk = (hc_span){body->data, body->size};
    self->storing = parcel;
    self->storing_attachment = attachment;
}

/* An empty response has been stored already, and its caller is only woken. */
static void order_answer(channel *self, hc_parcel *parcel)
{
    size_t before = self->orders.size;
    hc_buffer_printf(&self->orders, "answer " HC_NUMBER_FORMAT " %s ", parcel->number,
                     parcel->line);
    if (!hc_parcel_append_ascii(parcel, MAX_INLINE_BYTES, &self->orders)) {
        hc_buffer_truncate(&self->orders, before);
        order_store(self, parcel, parcel->response.attachment.size > 0);
        return;
    }
    hc_buffer_putc(&self->orders, '\n');
    parcel->turn = self->turn;
    hc_parcels_push(&self->unconfirmed, parcel);
}

static void order_sweep(channel *self)
{
    const hc_output *output = self->session->result->output;
    hc_buffer_printf(&self->orders, "sweep %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", ++self->turn,
                     output[HC_STDOUT].next, output[HC_STDERR].next);
    self->sweep_due = false;
}

/* Writes as much of `bytes` as the pipe takes, and says whether the relay is still there. */
static bool write_some(int fd, hc_span *bytes)
{
    while (bytes->size) {
        ssize_t written = hc_write_quietly(fd, bytes->data, bytes->size);
        if (written < 0)
            return errno == EAGAIN || errno == EINTR;
        *bytes = (hc_span){bytes->data + written, bytes->size - (size_t)written};
    }
    return true;
}

static void flush(channel *self)
{
    if (!self->greeted)
        return;
    /* Rings are capped where they wait, so they stay there while the relay takes no orders. */
    if (self->rings.size && !self->storing && !self->orders.size) {
        hc_buffer_append(&self->orders, self->rings.data, self->rings.size);
        hc_buffer_free(&self->rings);
    }
    if (self->sweep_due && !self->storing)
        order_sweep(self);
    while (self->queued.first && !self->storing)
        order_answer(self, hc_parcels_pop(&self->queued));
    if (self->orders.failed) {
        hc_session_fail_memory(self->session);
        return;
    }
    int fd = self->link->stream.to_guest;
    hc_span orders = {self->orders.data, self->orders.size};
    bool connected = write_some(fd, &orders) && (orders.size || write_some(fd, &self->bulk));
    hc_buffer_drop_front(&self->orders, self->orders.size - orders.size);
    if (!connected)
        lose_relay(self, "closed");
    else if (orders.size || self->bulk.size)
        uv_poll_start(&self->link->writable, UV_WRITABLE, on_writable);
    else if (uv_is_active((uv_handle_t *)&self->link->writable))
        uv_poll_stop(&self->link->writable);
}

static void on_writable(uv_poll_t *handle, int status, int events)
{
    (void)status;
    (void)events;
    channel *self = ((relay_link *)handle->data)->channel;
    self->heard_ms = hc_now_ms();
    flush(self);
}

static bool is_line_name(hc_span name)
{
    for (size_t i = 0; i < name.size; i++) {
        if (!name.data[i] || !strchr("0123456789abcdef", name.data[i]))
            return false;
    }
    return name.size > 0 && name.size < sizeof((hc_parcel *)NULL)->line;
}

/* NUMBER LINE SIZE JSON. A torn one is dropped, and its caller falls back to a file. */
static void on_call(channel *self, hc_span words)
{
    uint64_t number;
    uint64_t size;
    self->has_worked = true;
    if (!hc_span_call_number(&words, &number))
        return;
    hc_span line = hc_span_word(&words);
    if (!is_line_name(line) || !hc_span_number(&words, &size) || size != words.size ||
        !hc_session_request(self->session, number, hc_session_parse(self->session, number, words)))
        return;
    hc_parcel *parcel = hc_parcel_new(number);
    if (!parcel) {
        hc_session_fail_memory(self->session);
        return;
    }
    memcpy(parcel->line, line.data, line.size);
    parcel->line[line.size] = '\0';
    hc_parcels_push(&self->expected, parcel);
}

/* A ring that is dropped here is made up for by the next sweep. */
static void on_ring(void *state, hc_span ring)
{
    channel *self = state;
    hc_span kind = hc_span_word(&ring);
    uint64_t number;
    if (kind.size == 0)
        flush(self);
    else if (hc_span_is(kind, "call"))
        on_call(self, ring);
    else if (self->rings.size > MAX_RINGS_BYTES)
        return;
    else if (hc_span_is(kind, "file") && hc_span_call_number(&ring, &number))
        hc_buffer_printf(&self->rings, "%s " HC_NUMBER_FORMAT "\n",
                         hc_shortcut_fetch(&self->shortcut, number) ? "have" : "file", number);
    else if (hc_span_is(kind, "look"))
        hc_buffer_puts(&self->rings, "look\n");
}

static void on_stored(channel *self)
{
    hc_parcel *parcel = self->storing;
    if (!parcel || self->bulk.size)
        return;
    self->storing = NULL;
    if (self->storing_attachment)
        order_store(self, parcel, false);
    else
        hc_parcel_free(parcel);
}

static void on_swept(channel *self, hc_span words)
{
    uint64_t turn;
    if (!self->sweeping || !hc_span_number(&words, &turn))
        return;
    while (self->unconfirmed.first && self->unconfirmed.first->turn < turn)
        hc_parcel_free(hc_parcels_pop(&self->unconfirmed));
    self->retry = (hc_retry){.left = HC_RETRIES_PATIENT};
    self->sweeping = false;
    hc_loop_start_timer(&self->timer, on_timer, self->sweep_delay_ms);
    self->sweep_delay_ms += self->sweep_delay_ms / 2;
    if (self->sweep_delay_ms > SWEEP_IDLE_MS)
        self->sweep_delay_ms = SWEEP_IDLE_MS;
}

static void on_frame(channel *self, hc_frame frame)
{
    if (hc_span_is(frame.kind, "call")) {
        on_call(self, frame.words);
    } else if (hc_span_is(frame.kind, "hello") && !self->greeted) {
        self->greeted = true;
        hc_buffer_puts(&self->orders, "go\n");
        hc_loop_start_timer(&self->timer, on_timer, SWEEP_AFTER_OUTPUT_MS);
    } else if (hc_span_is(frame.kind, "ready")) {
        self->has_worked = true;
    } else if (hc_span_is(frame.kind, "stored")) {
        on_stored(self);
    } else if (hc_span_is(frame.kind, "swept")) {
        on_swept(self, frame.words);
    } else if (hc_span_is(frame.kind, "look") && !self->sweeping) {
        hc_loop_start_timer(&self->timer, on_timer, SWEEP_AFTER_CALL_MS);
    } else {
        hc_news news = hc_session_frame(self->session, frame);
        if (news == HC_NEWS_CALL && self->sweeping)
            self->sweep_delay_ms = SWEEP_AFTER_CALL_MS;
        else if (news == HC_NEWS_OUTPUT && self->sweep_delay_ms > SWEEP_AFTER_OUTPUT_MS)
            self->sweep_delay_ms = SWEEP_AFTER_OUTPUT_MS;
    }
}

static void on_readable(uv_poll_t *handle, int status, int events)
{
    (void)events;
    channel *self = ((relay_link *)handle->data)->channel;
    hc_buffer *input = &self->reader.input;
    if (!hc_buffer_reserve(input, READ_BYTES)) {
        hc_session_fail_memory(self->session);
        return;
    }
    ssize_t size = read(self->link->stream.from_guest, input->data + input->size, READ_BYTES);
    if (size < 0 && status == 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (size <= 0) {
        lose_relay(self, "closed");
        return;
    }
    hc_buffer_commit(input, (size_t)size);
    self->heard_ms = hc_now_ms();

    hc_frame frame;
    hc_frame_state state;
    while ((state = hc_frame_next(&self->reader, &frame)) == HC_FRAME_READY)
        on_frame(self, frame);
    if (state == HC_FRAME_BROKEN)
        lose_relay(self, "carried a frame that was too long or malformed");
    else
        flush(self);
}

static hc_status watch_link(channel *self, relay_link *link, hc_error **error)
{
    uv_loop_t *loop = &self->session->loop.uv;
    link->channel = self;
    link->readable.data = link->writable.data = link;
    int failure = uv_poll_init(loop, &link->readable, link->stream.from_guest);
    link->open_handles += !failure;
    if (!failure)
        failure = uv_poll_init(loop, &link->writable, link->stream.to_guest);
    link->open_handles += !failure;
    if (!failure)
        failure = uv_poll_start(&link->readable, UV_READABLE, on_readable);
    return failure ? hc_fail_errno(error, -failure, "cannot watch the stream") : HC_OK;
}

static void connect_relay(channel *self)
{
    hc_launch *launch = &self->session->launch;
    hc_buffer script = {0};
    hc_launch_relay_command(launch, HC_CHANNEL_STREAM, &script);
    hc_buffer_printf(&script, " %" PRIu64 " %s", ++self->generation,
                     self->shortcut.session ? ".speaker" : ".bell");
    relay_link *link = calloc(1, sizeof *link);
    hc_error *cause = NULL;
    hc_status status =
        link && !script.failed
            ? hc_sandbox_open_stream(launch->sandbox, script.data, hc_session_bound(self->session),
                                     &link->stream, &cause)
            : hc_fail_memory(&cause);
    hc_buffer_free(&script);
    if (link && status == HC_OK) {
        self->link = link;
        status = watch_link(self, link, &cause);
    } else {
        free(link);
    }
    if (status != HC_OK) {
        recover(self, cause);
        return;
    }
    hc_loop_start_timer(&self->timer, on_timer,
                        self->has_worked ? SILENCE_MS : GREETING_MS + 4 * self->session->launch_ms);
}

/* A closed stream says nothing of why. An exec does, if the sandbox is gone. */
static void reconnect(channel *self)
{
    hc_session *session = self->session;
    hc_frame_reader reply = hc_session_frame_reader(session);
    hc_error *cause = NULL;
    hc_bound bound = hc_bound_at_most(hc_session_bound(session), SILENCE_MS);
    hc_status status =
        self->retry.failures > 1 ? hc_launch_look(&session->launch, bound, &reply, &cause) : HC_OK;
    for (hc_frame frame; hc_frame_next(&reply, &frame) == HC_FRAME_READY;)
        hc_session_frame(session, frame);
    hc_buffer_free(&reply.input);
    if (status == HC_ERR_TIMEOUT)
        hc_error_context(&cause, HC_ERR_BACKEND_TIMEOUT, "the sandbox does not answer");
    if (status != HC_OK)
        recover(self, cause);
    else if (hc_session_is_serving(session))
        connect_relay(self);
}

static void on_timer(uv_timer_t *timer)
{
    channel *self = timer->data;
    if (!hc_session_is_serving(self->session))
        return;
    if (!self->link) {
        reconnect(self);
    } else if (!self->greeted) {
        self->generation += TRIES_BEFORE_FALLING_BACK;
        lose_relay(self, "carried no output");
    } else if (self->sweeping && hc_now_ms() - self->heard_ms > SILENCE_MS) {
        lose_relay(self, "fell silent");
    } else {
        self->sweeping = self->sweep_due = true;
        hc_loop_start_timer(timer, on_timer, SWEEP_AGAIN_MS);
        flush(self);
    }
}

static hc_status open_channel(hc_session *session, void **state, hc_error **error)
{
    channel *self = *state = malloc(sizeof *self);
    if (!self)
        return hc_fail_memory(error);
    *self = (channel){
        .session = session,
        .retry = {.left = HC_RETRIES_PATIENT},
        .reader = hc_session_frame_reader(session),
        .sweep_delay_ms = SWEEP_AFTER_OUTPUT_MS,
    };
    uv_timer_init(&session->loop.uv, &self->timer);
    self->timer.data = self;
    hc_shortcut_open(&self->shortcut, session, on_ring, self);
    self->has_worked = hc_shortcut_go_ahead(&self->shortcut);
    connect_relay(self);
    return HC_OK;
}

static void deliver(void *state, uint64_t number, hc_response *response)
{
    channel *self = state;
    hc_parcel *parcel = hc_parcels_take(&self->expected, number);
    if (!parcel)
        parcel = hc_parcel_new(number);
    if (!parcel) {
        hc_session_fail_memory(self->session);
        return;
    }
    hc_parcel_fill(parcel, response);
    if (hc_shortcut_answer(&self->shortcut, parcel)) {
        hc_parcel_free(parcel);
        return;
    }
    if (hc_shortcut_store(&self->shortcut, parcel)) {
        hc_buffer_free(&parcel->response.json);
        hc_buffer_free(&parcel->response.attachment);
    }
    hc_parcels_push(&self->queued, parcel);
    flush(self);
}

static void close_channel(void *state)
{
    channel *self = state;
    disconnect(self);
    hc_shortcut_close(&self->shortcut);
}

static void free_channel(void *state)
{
    channel *self = state;
    hc_buffer_free(&self->rings);
    hc_parcels_clear(&self->expected);
    hc_parcels_clear(&self->queued);
    free(self);
}

const hc_channel_ops hc_stream_channel = {
    .name = HC_CHANNEL_STREAM,
    .guest_needs = HC_HAS_FIFO | HC_HAS_CAT | HC_HAS_SLICING,
    .needs_stream = true,
    .open = open_channel,
    .deliver = deliver,
    .close = close_channel,
    .free = free_channel,
};
