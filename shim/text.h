/* Names and descriptions in generated source, where they must stay text. */
#ifndef HC_SHIM_TEXT_H
#define HC_SHIM_TEXT_H

#include <hostcall/run.h>

#include "base/buffer.h"

/* A string literal that Python, JavaScript and JSON read alike. */
void hc_append_quoted(hc_buffer *out, const char *text, size_t size);
/* A literal for a string, number, boolean or null. */
void hc_append_scalar(hc_buffer *out, hc_language language, const hc_value *value);

typedef enum hc_prose { HC_PROSE_PLAIN, HC_PROSE_DOCSTRING, HC_PROSE_COMMENT } hc_prose;

/* Each line of `text` after `margin`, with nothing that could end a docstring or block comment. */
void hc_append_prose(hc_buffer *out, hc_prose place, const char *margin, const hc_buffer *text);
/* Also passes on a failed allocation. */
void hc_append_buffer(hc_buffer *out, const hc_buffer *more);

#endif
