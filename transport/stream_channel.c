/* The stream channel: a relay stays in the guest, and talks over its exec's stdin and stdout.
 *
 * The host writes commands (answer, store, scan), and reads frames. A scan has the relay look for
 * output and stray requests. Its echo also confirms every response that was sent before it, so if
 * the stream drops, a new relay is sent just those that may not have arrived. */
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
    /* The relay reads a command a byte at a time; past this, a `store` is cheaper. */
    MAX_INLINE_BYTES = 3000,
    MAX_FORWARDED_BYTES = 64 * 1024,
    READ_BYTES = 64 * 1024,
    /* Scans slow down while they find nothing. */
    SCAN_AFTER_CALL_MS = 5,
    SCAN_AFTER_OUTPUT_MS = 40,
    SCAN_IDLE_MS = 500,
    SCAN_AGAIN_MS = 2000,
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
    hc_endpoint *endpoint;
    relay_link *link;
    uint64_t generation;
    hc_retry retry;
    hc_frame_reader reader;
    int64_t active_ms;
    bool greeted;
    bool has_worked; /* the go-ahead was given, so it is too late for another channel */

    hc_response_queue expected; /* calls that came inline, whose callers named a FIFO */
    hc_response_queue queued;
    hc_response_queue unconfirmed; /* sent again if the relay is lost */
    hc_queued_response *storing;   /* nothing more is sent until the relay has stored it */
    bool storing_attachment;
    hc_direct_io direct;
    hc_buffer forwarded; /* read by direct I/O, for the relay to act on */
    hc_buffer commands;
    hc_span bulk; /* follows the commands */

    uv_timer_t timer;
    int64_t scan_delay_ms;
    uint64_t scan; /* of the latest scan, whose echo confirms all that was sent before it */
    bool scan_due;
    bool scanning;
    bool idle;
} channel;

static void on_writable(uv_poll_t *handle, int status, int events);
static void on_timer(uv_timer_t *timer);
static void connect_relay(channel *self);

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
        hc_response_queue_push(&self->unconfirmed, self->storing);
    hc_response_queue_put_back(&self->queued, &self->unconfirmed);
    self->storing = NULL;
    self->bulk = (hc_span){0};
    self->scanning = self->greeted = false;
    hc_buffer_free(&self->commands);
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
    if (hopeless && hc_endpoint_is_serving(self->endpoint) &&
        self->endpoint->fall_back(self->endpoint, hc_error_message(cause))) {
        hc_error_free(cause);
        return;
    }
    int64_t delay = hc_retry_delay_ms(&self->retry, hc_error_status(cause));
    if (delay < 0) {
        hc_endpoint_fail(self->endpoint, cause);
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

static void queue_store(channel *self, hc_queued_response *entry, bool attachment)
{
    const hc_buffer *body = attachment ? &entry->response.attachment : &entry->response.json;
    hc_buffer_printf(&self->commands, "store " HC_NUMBER_FORMAT " %s %s %zu\n", entry->number,
                     entry->reply_fifo, attachment ? "msgpack" : "json", body->size);
    self->bulk = (hc_span){body->data, body->size};
    self->storing = entry;
    self->storing_attachment = attachment;
}

/* An empty response has been stored already, and its caller is only woken. */
static void queue_answer(channel *self, hc_queued_response *entry)
{
    size_t before = self->commands.size;
    hc_buffer_printf(&self->commands, "answer " HC_NUMBER_FORMAT " %s ", entry->number,
                     entry->reply_fifo);
    if (!hc_queued_response_append_ascii(entry, MAX_INLINE_BYTES, &self->commands)) {
        hc_buffer_truncate(&self->commands, before);
        queue_store(self, entry, entry->response.attachment.size > 0);
        return;
    }
    hc_buffer_putc(&self->commands, '\n');
    entry->scan = self->scan;
    hc_response_queue_push(&self->unconfirmed, entry);
}

static void queue_scan(channel *self)
{
    hc_buffer_printf(&self->commands, "scan %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", ++self->scan,
                     hc_endpoint_offset(self->endpoint, HC_STDOUT),
                     hc_endpoint_offset(self->endpoint, HC_STDERR));
    self->scan_due = false;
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
    if (self->generation == 0 && (self->forwarded.size || self->queued.first) &&
        hc_endpoint_is_serving(self->endpoint))
        connect_relay(self);
    if (!self->greeted)
        return;
    /* Notifications are capped where they wait, so they stay there while the relay is busy. */
    if (self->forwarded.size && !self->storing && !self->commands.size) {
        hc_buffer_append(&self->commands, self->forwarded.data, self->forwarded.size);
        hc_buffer_free(&self->forwarded);
    }
    if (self->scan_due && !self->storing)
        queue_scan(self);
    while (self->queued.first && !self->storing)
        queue_answer(self, hc_response_queue_pop(&self->queued));
    if (self->commands.failed) {
        hc_endpoint_fail_memory(self->endpoint);
        return;
    }
    int fd = self->link->stream.to_guest;
    hc_span commands = {self->commands.data, self->commands.size};
    bool connected = write_some(fd, &commands) && (commands.size || write_some(fd, &self->bulk));
    hc_buffer_drop_front(&self->commands, self->commands.size - commands.size);
    if (!connected)
        lose_relay(self, "closed");
    else if (commands.size || self->bulk.size)
        uv_poll_start(&self->link->writable, UV_WRITABLE, on_writable);
    else if (uv_is_active((uv_handle_t *)&self->link->writable))
        uv_poll_stop(&self->link->writable);
}

static void on_writable(uv_poll_t *handle, int status, int events)
{
    (void)status;
    (void)events;
    channel *self = ((relay_link *)handle->data)->channel;
    self->active_ms = hc_now_ms();
    flush(self);
}

static bool is_fifo_name(hc_span name)
{
    for (size_t i = 0; i < name.size; i++) {
        if (!name.data[i] || !strchr("0123456789abcdef", name.data[i]))
            return false;
    }
    return name.size > 0 && name.size < sizeof((hc_queued_response *)NULL)->reply_fifo;
}

/* NUMBER REPLY_FIFO SIZE JSON. A torn one is dropped, and its caller falls back to a file. */
static void on_call(channel *self, hc_span words)
{
    uint64_t number;
    uint64_t size;
    self->has_worked = true;
    if (!hc_span_call_number(&words, &number))
        return;
    hc_span fifo = hc_span_word(&words);
    if (!is_fifo_name(fifo) || !hc_span_number(&words, &size) || size != words.size ||
        !self->endpoint->events->on_request(self->endpoint->owner, number,
                                            hc_endpoint_parse(self->endpoint, number, words)))
        return;
    hc_queued_response *entry = hc_queued_response_new(number);
    if (!entry) {
        hc_endpoint_fail_memory(self->endpoint);
        return;
    }
    memcpy(entry->reply_fifo, fifo.data, fifo.size);
    entry->reply_fifo[fifo.size] = '\0';
    hc_response_queue_push(&self->expected, entry);
}

/* A notification that is dropped here is made up for by the next scan. */
static void on_notification(void *state, hc_span notification)
{
    channel *self = state;
    hc_span kind = hc_span_word(&notification);
    uint64_t number;
    if (kind.size == 0)
        flush(self);
    else if (hc_span_is(kind, "call"))
        on_call(self, notification);
    else if (self->forwarded.size > MAX_FORWARDED_BYTES)
        return;
    else if (hc_span_is(kind, "file") && hc_span_call_number(&notification, &number))
        hc_buffer_printf(&self->forwarded, "%s " HC_NUMBER_FORMAT "\n",
                         hc_direct_io_fetch(&self->direct, number) ? "have" : "file", number);
    else if (hc_span_is(kind, "look") && !hc_direct_io_take_exit(&self->direct))
        hc_buffer_puts(&self->forwarded, "look\n");
}

static void on_stored(channel *self)
{
    hc_queued_response *entry = self->storing;
    if (!entry || self->bulk.size)
        return;
    self->storing = NULL;
    if (self->storing_attachment)
        queue_store(self, entry, false);
    else
        hc_queued_response_free(entry);
}

static void on_scanned(channel *self, hc_span words)
{
    uint64_t scan;
    if (!self->scanning || !hc_span_number(&words, &scan))
        return;
    while (self->unconfirmed.first && self->unconfirmed.first->scan < scan)
        hc_queued_response_free(hc_response_queue_pop(&self->unconfirmed));
    self->retry = (hc_retry){.left = HC_RETRIES_PATIENT};
    self->scanning = false;
    hc_loop_start_timer(&self->timer, on_timer, self->scan_delay_ms);
    self->scan_delay_ms += self->scan_delay_ms / 2;
    if (self->scan_delay_ms > SCAN_IDLE_MS)
        self->scan_delay_ms = SCAN_IDLE_MS;
}

static void on_frame(channel *self, hc_frame frame)
{
    if (hc_span_is(frame.kind, "call")) {
        on_call(self, frame.words);
    } else if (hc_span_is(frame.kind, "hello") && !self->greeted) {
        self->greeted = true;
        hc_buffer_puts(&self->commands, "go\n");
        hc_loop_start_timer(&self->timer, on_timer,
                            self->has_worked ? SCAN_AFTER_CALL_MS : SCAN_AFTER_OUTPUT_MS);
    } else if (hc_span_is(frame.kind, "ready")) {
        self->has_worked = true;
    } else if (hc_span_is(frame.kind, "stored")) {
        on_stored(self);
    } else if (hc_span_is(frame.kind, "scanned")) {
        on_scanned(self, frame.words);
    } else if (hc_span_is(frame.kind, "look") && !self->scanning) {
        hc_loop_start_timer(&self->timer, on_timer, SCAN_AFTER_CALL_MS);
    } else {
        hc_activity activity = hc_endpoint_take_frame(self->endpoint, frame);
        if (activity == HC_ACTIVITY_CALL && self->scanning)
            self->scan_delay_ms = SCAN_AFTER_CALL_MS;
        else if (activity == HC_ACTIVITY_OUTPUT && self->scan_delay_ms > SCAN_AFTER_OUTPUT_MS)
            self->scan_delay_ms = SCAN_AFTER_OUTPUT_MS;
    }
}

static void on_readable(uv_poll_t *handle, int status, int events)
{
    (void)events;
    channel *self = ((relay_link *)handle->data)->channel;
    hc_buffer *input = &self->reader.input;
    if (!hc_buffer_reserve(input, READ_BYTES)) {
        hc_endpoint_fail_memory(self->endpoint);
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
    self->active_ms = hc_now_ms();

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
    uv_loop_t *loop = &self->endpoint->loop->uv;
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
    const hc_launch *launch = self->endpoint->launch;
    hc_buffer script = {0};
    hc_launch_relay_command(launch, HC_CHANNEL_STREAM, &script);
    hc_buffer_printf(&script, " %" PRIu64 " %s", ++self->generation,
                     self->direct.endpoint ? ".relay" : ".requests");
    relay_link *link = calloc(1, sizeof *link);
    hc_error *cause = NULL;
    hc_status status =
        link && !script.failed
            ? hc_sandbox_open_stream(launch->sandbox, script.data,
                                     hc_endpoint_bound(self->endpoint), &link->stream, &cause)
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
                        self->has_worked ? SILENCE_MS
                                         : GREETING_MS + 4 * self->endpoint->launch_ms);
}

/* A closed stream says nothing of why. An exec does, if the sandbox is gone. */
static void reconnect(channel *self)
{
    hc_endpoint *endpoint = self->endpoint;
    hc_frame_reader reply = hc_endpoint_frame_reader(endpoint);
    hc_error *cause = NULL;
    hc_bound bound = hc_bound_at_most(hc_endpoint_bound(endpoint), SILENCE_MS);
    hc_status status =
        self->retry.failures > 1 ? hc_launch_look(endpoint->launch, bound, &reply, &cause) : HC_OK;
    hc_endpoint_take_frames(endpoint, &reply);
    hc_buffer_free(&reply.input);
    if (status == HC_ERR_TIMEOUT)
        hc_error_context(&cause, HC_ERR_BACKEND_TIMEOUT, "the sandbox does not answer");
    if (status != HC_OK)
        recover(self, cause);
    else if (hc_endpoint_is_serving(endpoint))
        connect_relay(self);
}

static void on_timer(uv_timer_t *timer)
{
    channel *self = timer->data;
    if (!hc_endpoint_is_serving(self->endpoint))
        return;
    if (!self->link) {
        reconnect(self);
    } else if (!self->greeted) {
        self->generation += TRIES_BEFORE_FALLING_BACK;
        lose_relay(self, "carried no output");
    } else if (self->scanning && hc_now_ms() - self->active_ms > SILENCE_MS) {
        lose_relay(self, "fell silent");
    } else if (!self->idle || self->scanning || self->unconfirmed.first || self->retry.failures) {
        if (!self->scanning)
            self->active_ms = hc_now_ms();
        self->scanning = self->scan_due = true;
        hc_loop_start_timer(timer, on_timer, SCAN_AGAIN_MS);
        flush(self);
    }
}

static hc_status open_channel(hc_endpoint *endpoint, void **state, hc_error **error)
{
    channel *self = *state = malloc(sizeof *self);
    if (!self)
        return hc_fail_memory(error);
    *self = (channel){
        .endpoint = endpoint,
        .retry = {.left = HC_RETRIES_PATIENT},
        .reader = hc_endpoint_frame_reader(endpoint),
        .scan_delay_ms = SCAN_AFTER_OUTPUT_MS,
    };
    uv_timer_init(&endpoint->loop->uv, &self->timer);
    self->timer.data = self;
    hc_direct_io_open(&self->direct, endpoint, on_notification, self);
    self->has_worked = hc_direct_io_go_ahead(&self->direct);
    /* With direct I/O, a short run is over before it needs a relay. */
    if (self->has_worked)
        hc_loop_start_timer(&self->timer, on_timer, SCAN_AFTER_OUTPUT_MS);
    else
        connect_relay(self);
    return HC_OK;
}

static void deliver(void *state, uint64_t number, hc_response *response)
{
    channel *self = state;
    hc_queued_response *entry = hc_response_queue_take(&self->expected, number);
    if (!entry)
        entry = hc_queued_response_new(number);
    if (!entry) {
        hc_endpoint_fail_memory(self->endpoint);
        return;
    }
    hc_queued_response_fill(entry, response);
    if (hc_direct_io_answer(&self->direct, entry)) {
        hc_queued_response_free(entry);
        return;
    }
    if (hc_direct_io_store(&self->direct, entry)) {
        hc_buffer_free(&entry->response.json);
        hc_buffer_free(&entry->response.attachment);
    }
    hc_response_queue_push(&self->queued, entry);
    flush(self);
}

static void set_idle(void *state, bool idle)
{
    channel *self = state;
    self->idle = idle;
    if (!idle && !uv_is_active((uv_handle_t *)&self->timer))
        hc_loop_start_timer(&self->timer, on_timer, SCAN_AFTER_OUTPUT_MS);
}

static void close_channel(void *state)
{
    channel *self = state;
    disconnect(self);
    hc_direct_io_close(&self->direct);
}

static void free_channel(void *state)
{
    channel *self = state;
    hc_buffer_free(&self->forwarded);
    hc_response_queue_clear(&self->expected);
    hc_response_queue_clear(&self->queued);
    free(self);
}

const hc_channel_ops hc_stream_channel = {
    .name = HC_CHANNEL_STREAM,
    .guest_needs = HC_HAS_FIFO | HC_HAS_CAT | HC_HAS_SLICING,
    .needs_stream = true,
    .open = open_channel,
    .deliver = deliver,
    .set_idle = set_idle,
    .close = close_channel,
    .free = free_channel,
};
