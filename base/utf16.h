/* Windows editors and PowerShell save text as UTF-16, always with a byte order mark. Everything
 * else is taken as UTF-8: no encoding is guessed. */
#ifndef HC_BASE_UTF16_H
#define HC_BASE_UTF16_H

#include "base/buffer.h"

/* Ends the message for text with a zero byte, which UTF-16 has in every ASCII character. */
#define HC_ZERO_BYTE_ADVICE                                                                        \
    "holds a zero byte, so it is UTF-16 without a byte order mark or is not text; save it as "     \
    "UTF-8"

/* Converts `text` to UTF-8 in place if it starts with a UTF-16 byte order mark. The mark is
 * converted too. `subject` starts an error's message, as in "the program". */
hc_status hc_convert_utf16(hc_buffer *text, const char *subject, hc_error **error);

#endif
