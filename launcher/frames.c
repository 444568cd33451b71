#include "launcher/frames.h"

#include <sodium.h>
#include <stdio.h>
#include <string.h>

enum { MAX_LINE_BYTES = 8192, MAX_DIGITS = 18, KEPT_CAPACITY = 256 * 1024 };

bool hc_span_is(hc_span span, const char *text)
{
    return span.size == strlen(text) && memcmp(span.data, text, span.size) == 0;
}

hc_span hc_span_word(hc_span *words)
{
    hc_span word = *words;
    const char *space = words->size ? memchr(words->data, ' ', words->size) : NULL;
    if (space) {
        word.size = (size_t)(space - words->data);
        *words = (hc_span){space + 1, words->size - word.size - 1};
    } else {
        words->size = 0;
    }
    return word;
}

bool hc_span_number(hc_span *words, uint64_t *number)
{
    hc_span word = hc_span_word(words);
    *number = 0;
    if (word.size == 0 || word.size > MAX_DIGITS)
        return false;
    for (size_t i = 0; i < word.size; i++) {
        if (word.data[i] < '0' || word.data[i] > '9')
            return false;
        *number = *number * 10 + (uint64_t)(word.data[i] - '0');
    }
    return true;
}

static bool has_blob(hc_span kind)
{
    return hc_span_is(kind, "request") || hc_span_is(kind, "attachment") ||
           hc_span_is(kind, "output");
}

static hc_frame_state await_more(hc_frame_reader *reader)
{
    hc_buffer_drop_front(&reader->input, reader->consumed);
    reader->consumed = 0;
    if (reader->input.size == 0 && reader->input.capacity > KEPT_CAPACITY)
        hc_buffer_free(&reader->input);
    return HC_FRAME_INCOMPLETE;
}

static bool cut_suffix(hc_span *span, const char *suffix)
{
    size_t size = strlen(suffix);
    if (span->size < size || memcmp(span->data + span->size - size, suffix, size) != 0)
        return false;
    span->size -= size;
    return true;
}

static hc_frame_state read_blob(hc_frame_reader *reader, size_t offset, bool encoded,
                                hc_frame *frame)
{
    char end_line[64];
    size_t end_size = (size_t)snprintf(end_line, sizeof end_line, "\n%s end", reader->mark);
    char *start = reader->input.data + offset;
    size_t size = reader->input.size - offset;
    const char *end = memmem(start + reader->searched, size - reader->searched, end_line, end_size);
    if (!end) {
        reader->searched = size > end_size ? size - end_size : 0;
        return reader->searched > reader->max_blob * (encoded ? 2 : 1) ? HC_FRAME_BROKEN
                                                                       : await_more(reader);
    }
    size = (size_t)(end - start);
    reader->searched = 0;
    reader->consumed = offset + size + end_size;
    /* Decoded where it lies, as it only gets shorter. */
    if (encoded && sodium_base642bin((unsigned char *)start, size, start, size, "\r\n", &size, NULL,
                                     sodium_base64_VARIANT_ORIGINAL) != 0)
        return HC_FRAME_BROKEN;
    frame->blob = (hc_span){start, size};
    return size > reader->max_blob ? HC_FRAME_BROKEN : HC_FRAME_READY;
}

hc_span hc_frame_find(const hc_frame_reader *reader, const char *kind)
{
    char start[64];
    size_t size = (size_t)snprintf(start, sizeof start, "%s %s ", reader->mark, kind);
    const char *found = memmem(hc_buffer_text(&reader->input), reader->input.size, start, size);
    return found ? (hc_span){found + size, strcspn(found + size, "\r\n")} : (hc_span){"", 0};
}

hc_frame_state hc_frame_next(hc_frame_reader *reader, hc_frame *frame)
{
    size_t mark_size = strlen(reader->mark);
    while (reader->consumed < reader->input.size) {
        const char *line = reader->input.data + reader->consumed;
        size_t left = reader->input.size - reader->consumed;
        const char *newline = memchr(line, '\n', left);
        if (!newline) {
            if (left > MAX_LINE_BYTES)
                reader->consumed += left - MAX_LINE_BYTES / 2;
            break;
        }
        /* Noise without a newline may come before the mark. */
        const char *mark = memmem(line, (size_t)(newline - line), reader->mark, mark_size);
        if (mark && mark[mark_size] == ' ') {
            const char *words = mark + mark_size + 1;
            *frame = (hc_frame){.words = {words, (size_t)(newline - words)}};
            if (newline[-1] == '\r')
                frame->words.size--;
            frame->kind = hc_span_word(&frame->words);
            size_t next_line = (size_t)(newline + 1 - reader->input.data);
            bool encoded = cut_suffix(&frame->kind, ":base64");
            if (has_blob(frame->kind))
                return read_blob(reader, next_line, encoded, frame);
            reader->consumed = next_line;
            return HC_FRAME_READY;
        }
        reader->consumed += (size_t)(newline - line) + 1;
    }
    return await_more(reader);
}
