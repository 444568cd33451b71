/* What a schema says and a type cannot: descriptions, formats, ranges and defaults. Each value that
 * has any gets a line, such as `legs[].stops: How many. (>= 0, <= 9, default 1)`. */
#ifndef HC_SHIM_NOTES_H
#define HC_SHIM_NOTES_H

#include <hostcall/run.h>

#include "base/buffer.h"

enum { HC_MAX_NOTE_DEPTH = 16 };

/* Start from the first four members, and end with hc_notes_finish. */
typedef struct hc_notes {
    hc_buffer *out;       /* gets plain text, which the caller escapes */
    hc_language language; /* whose literals to write */
    unsigned max_depth;   /* 1 is a parameter, 2 its members or items; at most HC_MAX_NOTE_DEPTH */
    size_t max_text;      /* the bytes of one description, pattern or default */

    const hc_value *root;
    hc_buffer path;
    hc_value *described; /* maps an object's properties, as JSON, to the path that has its notes */
    const hc_value *ancestors[HC_MAX_NOTE_DEPTH];
    unsigned visits;
} hc_notes;

/* The lines for `schema`, which lies in `root`, and for all within it. */
void hc_notes_write(hc_notes *notes, const hc_value *root, const hc_value *schema,
                    const char *name);
void hc_notes_finish(hc_notes *notes);

#endif
