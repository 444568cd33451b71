/* Text that a Windows editor or shell saved as UTF-16. */
#ifndef HC_BASE_UTF16_H
#define HC_BASE_UTF16_H

#include "base/buffer.h"

/* If `text` is UTF-16, appends it as UTF-8 and returns true. A byte order mark is kept. A lone
 * surrogate becomes bad UTF-8, so that whoever parses the text reports it with its place. */
bool hc_convert_utf16(const char *text, size_t size, hc_buffer *converted);

#endif
