/* A channel's frames are the same however reads divide them, and neither a blob nor the output
 * that is kept passes its limit. */
#include <inttypes.h>

#include "tests/fuzz/support/fuzz.h"
#include "transport/endpoint.h"
#include "transport/output.h"

enum { SMALL_BLOB_BYTES = 24, OUTPUT_HEAD_BYTES = 8, OUTPUT_KEPT_BYTES = 16 };

/* Two spellings of one number would be two files for one call. */
static void check_call_number(hc_span words)
{
    hc_span rest = words;
    uint64_t number;
    if (!hc_span_call_number(&rest, &number))
        return;
    char *spelled = hc_format(HC_NUMBER_FORMAT, number);
    REQUIRE(hc_span_is(hc_span_word(&words), spelled));
    free(spelled);
}

static void keep_output(hc_frame frame, hc_output *output)
{
    uint64_t offset;
    hc_span_word(&frame.words);
    if (!hc_span_is(frame.kind, "output") || !hc_span_number(&frame.words, &offset))
        return;
    size_t before = output->kept.size;
    hc_span fresh = hc_output_add(output, offset, frame.blob, OUTPUT_HEAD_BYTES, OUTPUT_KEPT_BYTES);
    REQUIRE(output->kept.size == before + fresh.size && output->kept.size <= OUTPUT_KEPT_BYTES);
    REQUIRE(output->kept.size >= OUTPUT_HEAD_BYTES || hc_output_dropped(output) == 0);
}

static void note_frame(hc_frame frame, hc_buffer *seen)
{
    const hc_span parts[] = {frame.kind, frame.words, frame.blob};
    for (size_t i = 0; i < HC_COUNT(parts); i++) {
        hc_buffer_printf(seen, "%zu:", parts[i].size);
        hc_buffer_append(seen, parts[i].data, parts[i].size);
    }
}

static hc_buffer read_frames(hc_span input, size_t max_blob, bool in_chunks)
{
    hc_frame_reader reader = {.mark = "MARK", .max_blob = max_blob};
    hc_frame_state state = HC_FRAME_INCOMPLETE;
    hc_buffer seen = {0};
    hc_output output = {0};
    while (input.size && state != HC_FRAME_BROKEN) {
        hc_span chunk = in_chunks ? fuzz_cut_chunk(&input) : input;
        input.size = in_chunks ? input.size : 0;
        hc_buffer_append(&reader.input, chunk.data, chunk.size);
        check_call_number(hc_frame_find(&reader, "bulky"));
        for (hc_frame frame; (state = hc_frame_next(&reader, &frame)) == HC_FRAME_READY;) {
            REQUIRE(frame.blob.size <= max_blob);
            check_call_number(frame.words);
            keep_output(frame, &output);
            note_frame(frame, &seen);
        }
    }
    hc_buffer_printf(&seen, "%d", state);
    hc_buffer_free(&output.kept);
    hc_buffer_free(&reader.input);
    return seen;
}

void fuzz_one(hc_span input)
{
    hc_buffer whole = read_frames(input, input.size, false);
    hc_buffer divided = read_frames(input, input.size, true);
    REQUIRE(fuzz_same_bytes(&whole, &divided));
    hc_buffer limited = read_frames(input, SMALL_BLOB_BYTES, true);
    hc_buffer_free(&limited);
    hc_buffer_free(&divided);
    hc_buffer_free(&whole);
}
