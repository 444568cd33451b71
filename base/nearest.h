/* The known name that an unknown one was most likely meant to be, for an error to suggest. */
#ifndef HC_BASE_NEAREST_H
#define HC_BASE_NEAREST_H

#include "base/buffer.h"

/* Start from the first two members, then offer each known name. */
typedef struct hc_nearest {
    const char *given;
    size_t given_size;
    const char *best; /* NULL while none is near */
    size_t best_size;
    size_t distance;
} hc_nearest;

void hc_nearest_offer(hc_nearest *nearest, const char *name, size_t size);
/* Whether the nearest name is a few edits away, rather than a part of the given one or the reverse.
 */
bool hc_nearest_is_typo(const hc_nearest *nearest);
/* Appends ` (did you mean "NAME"?)`, if a name is near. */
void hc_nearest_suggest(const hc_nearest *nearest, hc_buffer *out);

#endif
