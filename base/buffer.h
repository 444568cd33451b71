/* Growable bytes, always NUL-terminated. Start from {0}. After a failed allocation `failed` stays
 * set and appends do nothing, so a run of them needs one check at its end. */
#ifndef HC_BASE_BUFFER_H
#define HC_BASE_BUFFER_H

#include <stdarg.h>

#include "base/error.h"

typedef struct hc_buffer {
    char *data;
    size_t size;
    size_t capacity;
    bool failed;
} hc_buffer;

/* Makes room for `extra` more bytes at data + size; hc_buffer_commit counts those written. */
bool hc_buffer_reserve(hc_buffer *buffer, size_t extra);
void hc_buffer_commit(hc_buffer *buffer, size_t written);

void hc_buffer_append(hc_buffer *buffer, const void *bytes, size_t size);
void hc_buffer_puts(hc_buffer *buffer, const char *text);
void hc_buffer_putc(hc_buffer *buffer, char byte);
void hc_buffer_printf(hc_buffer *buffer, const char *format, ...) HC_PRINTF(2);
void hc_buffer_vprintf(hc_buffer *buffer, const char *format, va_list arguments);
/* Quotes untrusted text: valid UTF-8 with control and direction characters and bad bytes escaped,
 * cut with "..." after about `max_size` bytes of input. */
void hc_buffer_append_printable(hc_buffer *buffer, const char *bytes, size_t size, size_t max_size);
/* Appends at most about `most` bytes: the head and the tail, with a line between them. */
void hc_append_abridged(hc_buffer *out, const char *bytes, size_t size, size_t most);
/* One sh word that expands to exactly `text`. */
void hc_buffer_append_shell_word(hc_buffer *buffer, const char *text);
/* The same for an argument that a person reads: it is quoted only if it must be. */
void hc_buffer_append_shell_argument(hc_buffer *buffer, const char *text);

/* Never NULL. */
const char *hc_buffer_text(const hc_buffer *buffer);
void hc_buffer_drop_front(hc_buffer *buffer, size_t size);
void hc_buffer_truncate(hc_buffer *buffer, size_t size);
/* These three leave the buffer empty. The first returns NULL if any allocation failed. */
char *hc_buffer_take(hc_buffer *buffer, size_t *size);
hc_buffer hc_buffer_move(hc_buffer *buffer);
void hc_buffer_free(hc_buffer *buffer);

/* A new string, or NULL for want of memory. */
char *hc_format(const char *format, ...) HC_PRINTF(1);

#endif
