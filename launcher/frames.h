/* Reads what guest scripts print: lines that start with the run's mark, some followed by a blob.
 * Everything else, such as an engine's banner, is skipped. */
#ifndef HC_LAUNCHER_FRAMES_H
#define HC_LAUNCHER_FRAMES_H

#include "base/buffer.h"

typedef struct hc_span {
    const char *data;
    size_t size;
} hc_span;

/* Borrowed from the reader until its next call. */
typedef struct hc_frame {
    hc_span kind;
    hc_span words;
    hc_span blob;
} hc_frame;

/* Start from {.mark, .max_blob}, append to `input`, and free `input` at the end. */
typedef struct hc_frame_reader {
    const char *mark;
    size_t max_blob;
    hc_buffer input;
    size_t consumed;
    size_t searched; /* how much of an unfinished blob holds no end line */
} hc_frame_reader;

typedef enum hc_frame_state { HC_FRAME_READY, HC_FRAME_INCOMPLETE, HC_FRAME_BROKEN } hc_frame_state;

hc_frame_state hc_frame_next(hc_frame_reader *reader, hc_frame *frame);

/* The words of the first frame of this kind in a whole reply, which is left unread. */
hc_span hc_frame_find(const hc_frame_reader *reader, const char *kind);

bool hc_span_is(hc_span span, const char *text);
/* Cut the first word off `words`. A number has at most 18 digits. */
hc_span hc_span_word(hc_span *words);
bool hc_span_number(hc_span *words, uint64_t *number);

#endif
