/* The host's remarks on a run, such as a promise that this guest weakens. Start from {0}. */
#ifndef HC_TRANSPORT_NOTES_H
#define HC_TRANSPORT_NOTES_H

#include <hostcall/value.h>

#include "base/buffer.h"

typedef struct hc_notes {
    hc_value *texts;
    bool one_lost; /* for want of memory */
} hc_notes;

/* Also goes to the log. */
void hc_notes_add(hc_notes *notes, const char *format, ...) HC_PRINTF(2);
/* NULL past the last. */
const char *hc_notes_at(const hc_notes *notes, size_t index);
void hc_notes_clear(hc_notes *notes);

#endif
