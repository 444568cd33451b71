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
static size_t reply_room(const hc_session *session)
{
    size_t room = hc_session_limit(session, HC_LIMIT_MESSAGE_BYTES) + 1 + 64 * 1024;
    size_t cap = hc_sandbox_backend_ops(session->launch.sandbox)->max_exec_output;
    if (cap == 0)
        return room;
    size_t usable = cap > RESERVED_BYTES ? (cap - RESERVED_BYTES) / 3 * 2 : 0;
    return usable < room ? usable : room;
}

/* A response rides in the script if it fits. Otherwise it is written first, and only rung for. */
static bool add_response(hc_trip *trip, hc_parcel *parcel, hc_buffer *script)
{
    hc_buffer json = {0};
    hc_buffer word = {0};
    if (hc_parcel_append_ascii(parcel, HC_MAX_SCRIPT_BYTES / 2, &json))
        hc_buffer_append_shell_word(&word, hc_buffer_text(&json));
    bool rides = word.size && word.size <= HC_MAX_SCRIPT_BYTES / 2 && !json.failed && !word.failed;
    bool fits = script->size + (rides ? word.size : 0) + ORDER_BYTES <= HC_MAX_SCRIPT_BYTES;
    if (fits && !rides)
        hc_run_files_write_response(
            (hc_run_files){trip->session, trip->bound, HC_RETRIES_PATIENT, &trip->error}, parcel);
    if (fits)
        hc_buffer_printf(script, " " HC_NUMBER_FORMAT " %s", parcel->number,
                         rides ? word.data : "''");
    hc_buffer_free(&json);
    hc_buffer_free(&word);
    return fits;
}

static void write_script(hc_trip *trip, hc_buffer *script)
{
    const hc_launch *launch = &trip->session->launch;
    const char *encoding = hc_launch_encoding(launch);
    hc_launch_relay_command(launch, HC_CHANNEL_EXCHANGE, script);
    hc_buffer_printf(script, " %" PRIu64 " %" PRIu64 " %" PRIu64 " %s %zu '%s'",
                     trip->waits ? trip->turn : 0, trip->have[HC_STDOUT], trip->have[HC_STDERR],
                     encoding ? encoding : "none", reply_room(trip->session),
                     hc_buffer_text(&trip->known));
    while (trip->parcels.first && !trip->error && add_response(trip, trip->parcels.first, script))
        hc_parcel_free(hc_parcels_pop(&trip->parcels));
}

static hc_status run_once(hc_trip *trip, const hc_buffer *script)
{
    int64_t began = hc_now_ms();
    hc_bound bound = hc_bound_at_most(trip->bound, LOST_AFTER_MS);
    hc_status status = hc_script_run(trip->session->launch.sandbox, script,
                                     2 * reply_room(trip->session) + HC_MAX_SCRIPT_BYTES, bound,
                                     &trip->reply, NULL, &trip->error);
    trip->duration_ms = hc_now_ms() - began;
    if (status == HC_ERR_TIMEOUT && bound.deadline_ms < trip->bound.deadline_ms)
        return hc_error_context(&trip->error, HC_ERR_BACKEND_TIMEOUT, "an exec never returned");
    return status;
}

static void append_as_frame(hc_trip *trip, hc_buffer *frames, uint64_t number, const char *kind,
                            const char *suffix)
{
    hc_run_files files = {trip->session, trip->bound, HC_RETRIES_PATIENT, &trip->error};
    hc_buffer bytes = {0};
    if (trip->error || hc_run_files_read(files, hc_call_file(number, suffix), 0,
                                         trip->reply.max_blob, &bytes) != HC_OK) {
        hc_buffer_free(&bytes);
        return;
    }
    hc_buffer_printf(frames, "\n%s %s " HC_NUMBER_FORMAT "\n", trip->reply.mark, kind, number);
    hc_buffer_append(frames, bytes.data, bytes.size);
    hc_buffer_printf(frames, "\n%s end\n", trip->reply.mark);
    hc_buffer_free(&bytes);
}

/* The relay names at most one such request in a reply, which bounds what is held here. */
static void fetch_bulky_request(hc_trip *trip)
{
    hc_frame_reader *reply = &trip->reply;
    hc_span words = hc_frame_find(reply, "bulky");
    uint64_t number;
    if (!hc_span_call_number(&words, &number))
        return;
    hc_buffer frames = {0};
    if (hc_span_is(words, "attached"))
        append_as_frame(trip, &frames, number, "attachment", "request.msgpack");
    append_as_frame(trip, &frames, number, "request", "request.json");
    hc_buffer_append(&reply->input, frames.data, frames.size);
    if (frames.failed || reply->input.failed)
        hc_fail_memory(&trip->error);
    hc_buffer_free(&frames);
}

void hc_trip_make(hc_trip *trip)
{
    trip->reply = hc_session_frame_reader(trip->session);
    hc_buffer script = {0};
    write_script(trip, &script);
    hc_retry retry = {.left = HC_RETRIES_PATIENT};
    if (!trip->error) {
        while (hc_retry_again(&retry, run_once(trip, &script), trip->bound, &trip->error))
            continue;
    }
    hc_buffer_free(&script);
    if (!trip->error)
        fetch_bulky_request(trip);
}

void hc_trip_clear(hc_trip *trip)
{
    hc_buffer_free(&trip->known);
    hc_parcels_clear(&trip->parcels);
    hc_buffer_free(&trip->reply.input);
    hc_error_clear(&trip->error);
}
