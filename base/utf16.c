#include "base/utf16.h"

#include <utf8proc.h>

static int32_t unit_at(const char *text, size_t at, bool big_endian)
{
    const unsigned char *bytes = (const unsigned char *)text + at;
    return bytes[!big_endian] << 8 | bytes[big_endian];
}

bool hc_convert_utf16(const char *text, size_t size, hc_buffer *converted)
{
    if (size < 2 || size % 2 != 0)
        return false;
    /* Without a mark, UTF-16 shows by the zero byte of its first character, which is ASCII. */
    int32_t first = unit_at(text, 0, true);
    bool big_endian = first == 0xfeff || first < 0x100;
    if (!big_endian && first != 0xfffe && (first & 0xff) != 0)
        return false;
    for (size_t at = 0; at < size; at += 2) {
        int32_t character = unit_at(text, at, big_endian);
        int32_t next = at + 2 < size ? unit_at(text, at + 2, big_endian) : 0;
        if ((character & 0xfc00) == 0xd800 && (next & 0xfc00) == 0xdc00) {
            character = 0x10000 + ((character - 0xd800) << 10) + (next - 0xdc00);
            at += 2;
        }
        utf8proc_uint8_t bytes[4];
        hc_buffer_append(converted, bytes, (size_t)utf8proc_encode_char(character, bytes));
    }
    return true;
}
