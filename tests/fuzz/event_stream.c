/* Server-sent events are the same however reads divide them, and none passes the limit. */
#include "mcp/client/event_stream.h"

#include <inttypes.h>

#include "tests/fuzz/support/fuzz.h"

enum { MAX_EVENT_BYTES = 200 };

static hc_status note_message(const char *data, size_t size, void *seen)
{
    REQUIRE(size > 0 && size <= MAX_EVENT_BYTES);
    hc_buffer_printf(seen, "%zu:", size);
    hc_buffer_append(seen, data, size);
    return HC_OK;
}

static hc_buffer read_events(hc_span input, bool in_chunks)
{
    hc_buffer seen = {0};
    hc_event_stream stream = {
        .max_size = MAX_EVENT_BYTES, .on_message = note_message, .user = &seen};
    hc_status status = in_chunks ? HC_OK : hc_event_stream_feed(&stream, input.data, input.size);
    while (in_chunks && input.size && status == HC_OK) {
        hc_span chunk = fuzz_cut_chunk(&input);
        status = hc_event_stream_feed(&stream, chunk.data, chunk.size);
    }
    /* The id goes back to the server in a header. */
    const char *id = hc_buffer_text(&stream.last_id);
    REQUIRE(!strpbrk(id, "\r\n"));
    hc_buffer_printf(&seen, "%d %" PRId64 " %s", status, stream.retry_ms, id);
    hc_event_stream_free(&stream);
    return seen;
}

void fuzz_one(hc_span input)
{
    hc_buffer whole = read_events(input, false);
    hc_buffer divided = read_events(input, true);
    REQUIRE(fuzz_same_bytes(&whole, &divided));
    hc_buffer_free(&whole);
    hc_buffer_free(&divided);
}
