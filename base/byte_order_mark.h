/* The mark that some editors and tools put before UTF-8, and that strict JSON refuses. */
#ifndef HC_BASE_BYTE_ORDER_MARK_H
#define HC_BASE_BYTE_ORDER_MARK_H

#include <string.h>

static inline const char *hc_skip_byte_order_mark(const char *text, size_t *size)
{
    static const char mark[] = {'\xEF', '\xBB', '\xBF'};
    if (*size < sizeof mark || memcmp(text, mark, sizeof mark) != 0)
        return text;
    *size -= sizeof mark;
    return text + sizeof mark;
}

#endif
