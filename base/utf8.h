/* Decoding UTF-8 inline, for loops over whole values. */
#ifndef HC_BASE_UTF8_H
#define HC_BASE_UTF8_H

#include <stddef.h>
#include <stdint.h>

enum { HC_UTF8_BAD = -1 };

/* Returns the width of the first of `size` > 0 bytes' characters. Overlong forms and surrogates
 * are HC_UTF8_BAD, and the width is then what Unicode replaces with one U+FFFD. */
static inline size_t hc_utf8_decode(const char *text, size_t size, int32_t *character)
{
    const unsigned char *bytes = (const unsigned char *)text;
    unsigned char lead = bytes[0];
    *character = lead < 0x80 ? lead : HC_UTF8_BAD;
    if (lead < 0xc2 || lead > 0xf4)
        return 1;
    size_t width = 2 + (size_t)(lead >= 0xe0) + (size_t)(lead >= 0xf0);
    int lowest = 0x80 + (lead == 0xe0 ? 0x20 : 0) + (lead == 0xf0 ? 0x10 : 0);
    int highest = 0xbf - (lead == 0xed ? 0x20 : 0) - (lead == 0xf4 ? 0x30 : 0);
    int32_t decoded = lead & (0x7f >> width);
    for (size_t i = 1; i < width; i++) {
        if (i == size || bytes[i] < lowest || bytes[i] > highest)
            return i;
        decoded = decoded << 6 | (bytes[i] & 0x3f);
        lowest = 0x80;
        highest = 0xbf;
    }
    *character = decoded;
    return width;
}

#endif
