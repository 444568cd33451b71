#include "transport/exchange.h"

#include <inttypes.h>

#include "base/bound.h"
#include "launcher/retry.h"

enum {
    /* An exec that takes this long is taken for lost, so that no call hangs on it. */
    LOST_AFTER_MS = 40000,
    /* What a response adds to a script, beyond its text. */
    ORDER_BYTES = 64,
    /* Of a capped reply: kept for the frames that end it, and for an engine's banner. */
    RESERVED_BYTES = 600
};

/* How many bytes of requests and output one reply may carry. */
static size_t reply_room(const hc_endpoint *endpoint)
{
    size_t room = endpoint->launch->settings.message_bytes + 1 + 64 * 1024;
    size_t cap = hc_sandbox_backend_ops(endpoint->launch->sandbox)->max_exec_output;
    if (cap == 0)
        return room;
    size_t usable = cap > RESERVED_BYTES ? (cap - RESERVED_BYTES) / 3 * 2 : 0;
    return usable < room ? usable : room;
}

/* A response is part of the script if it fits. Otherwise it is written first, and the script only
 * wakes its caller. */
static bool add_response(hc_exchange *exchange, hc_queued_response *entry, hc_buffer *script)
{
    hc_buffer json = {0};
    hc_buffer word = {0};
    if (hc_queued_response_append_ascii(entry, HC_MAX_SCRIPT_BYTES / 2, &json))
        hc_buffer_append_shell_word(&word, hc_buffer_text(&json));
    bool is_inline =
        word.size && word.size <= HC_MAX_SCRIPT_BYTES / 2 && !json.failed && !word.failed;
    bool fits = script->size + (is_inline ? word.size : 0) + ORDER_BYTES <= HC_MAX_SCRIPT_BYTES;
    if (fits && !is_inline)
        hc_run_files_write_response((hc_run_files){exchange->endpoint, exchange->bound,
                                                   HC_RETRIES_PATIENT, &exchange->error},
                                    entry);
    if (fits)
        hc_buffer_printf(script, " " HC_NUMBER_FORMAT " %s", entry->number,
                         is_inline ? word.data : "''");
    hc_buffer_free(&json);
    hc_buffer_free(&word);
    return fits;
}

static void write_script(hc_exchange *exchange, hc_buffer *script)
{
    const hc_launch *launch = exchange->endpoint->launch;
    const char *encoding = hc_launch_encoding(launch);
    hc_launch_relay_command(launch, HC_CHANNEL_EXCHANGE, script);
    hc_buffer_printf(script, " %" PRIu64 " %" PRIu64 " %" PRIu64 " %s %zu '%s'",
                     exchange->waits ? exchange->sequence : 0, exchange->have[HC_STDOUT],
                     exchange->have[HC_STDERR], encoding ? encoding : "none",
                     reply_room(exchange->endpoint), hc_buffer_text(&exchange->known));
    while (exchange->responses.first && !exchange->error &&
           add_response(exchange, exchange->responses.first, script))
        hc_queued_response_free(hc_response_queue_pop(&exchange->responses));
}

static hc_status run_once(hc_exchange *exchange, const hc_buffer *script)
{
    int64_t began = hc_now_ms();
    hc_bound bound = hc_bound_at_most(exchange->bound, LOST_AFTER_MS);
    hc_status status = hc_script_run(exchange->endpoint->launch->sandbox, script,
                                     2 * reply_room(exchange->endpoint) + HC_MAX_SCRIPT_BYTES,
                                     bound, &exchange->reply, &exchange->error);
    exchange->duration_ms = hc_now_ms() - began;
    if (status == HC_ERR_TIMEOUT && bound.deadline_ms < exchange->bound.deadline_ms)
        return hc_error_context(&exchange->error, HC_ERR_BACKEND_TIMEOUT, "an exec never returned");
    return status;
}

static void append_as_frame(hc_exchange *exchange, hc_buffer *frames, uint64_t number,
                            const char *kind, const char *suffix)
{
    hc_run_files files = {exchange->endpoint, exchange->bound, HC_RETRIES_PATIENT,
                          &exchange->error};
    hc_buffer bytes = {0};
    if (exchange->error || hc_run_files_read(files, hc_call_file(number, suffix), 0,
                                             exchange->reply.max_blob, &bytes) != HC_OK) {
        hc_buffer_free(&bytes);
        return;
    }
    hc_buffer_printf(frames, "\n%s %s " HC_NUMBER_FORMAT "\n", exchange->reply.mark, kind, number);
    hc_buffer_append(frames, bytes.data, bytes.size);
    hc_buffer_printf(frames, "\n%s end\n", exchange->reply.mark);
    hc_buffer_free(&bytes);
}

/* The relay names at most one such request in a reply, which bounds what is held here. */
static void fetch_bulky_request(hc_exchange *exchange)
{
    hc_frame_reader *reply = &exchange->reply;
    hc_span words = hc_frame_find(reply, "bulky");
    uint64_t number;
    if (!hc_span_call_number(&words, &number))
        return;
    hc_buffer frames = {0};
    if (hc_span_is(words, "attached"))
        append_as_frame(exchange, &frames, number, "attachment", "request.msgpack");
    append_as_frame(exchange, &frames, number, "request", "request.json");
    hc_buffer_append(&reply->input, frames.data, frames.size);
    if (frames.failed || reply->input.failed)
        hc_fail_memory(&exchange->error);
    hc_buffer_free(&frames);
}

void hc_exchange_run(hc_exchange *exchange)
{
    exchange->reply = hc_endpoint_frame_reader(exchange->endpoint);
    hc_buffer script = {0};
    write_script(exchange, &script);
    hc_retry retry = {.left = HC_RETRIES_PATIENT};
    if (!exchange->error) {
        while (
            hc_retry_again(&retry, run_once(exchange, &script), exchange->bound, &exchange->error))
            continue;
    }
    hc_buffer_free(&script);
    if (!exchange->error)
        fetch_bulky_request(exchange);
}

void hc_exchange_clear(hc_exchange *exchange)
{
    hc_buffer_free(&exchange->known);
    hc_response_queue_clear(&exchange->responses);
    hc_buffer_free(&exchange->reply.input);
    hc_error_clear(&exchange->error);
}
