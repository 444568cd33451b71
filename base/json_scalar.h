/* What the JSON reader and writer share: numbers, strings and the names of faults. Nothing here
 * depends on the locale. */
#ifndef HC_BASE_JSON_SCALAR_H
#define HC_BASE_JSON_SCALAR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/json.h"

enum { HC_JSON_NUMBER_ROOM = 32 };

/* The short escapes, and the bytes that they stand for. */
#define HC_JSON_ESCAPE_LETTERS "\"\\bfnrt/"
#define HC_JSON_ESCAPED_BYTES "\"\\\b\f\n\r\t/"

#define HC_JSON_TOO_MANY_DIGITS "an integer of more than 4300 digits"
#define HC_JSON_NOT_FINITE "a float that is not finite (NaN or Infinity)"
#define HC_JSON_NOT_UTF8 "text that is not valid UTF-8"
#define HC_JSON_TOO_DEEP "nesting deeper than %u levels"

/* Both directions recurse, so no caller may ask for more than HC_MAX_NESTING. */
static inline unsigned hc_json_nesting_limit(unsigned asked)
{
    return asked == 0 || asked > HC_MAX_NESTING ? HC_MAX_NESTING : asked;
}

/* The float nearest to a well-formed JSON number; infinite if that is too large. */
double hc_json_parse_float(const char *text, size_t size);
/* These need HC_JSON_NUMBER_ROOM bytes at `out`, add no NUL, and return the size. */
size_t hc_json_format_int(int64_t number, char *out);
/* The fewest digits that read back as the finite `number`, with a point or an exponent. */
size_t hc_json_format_float(double number, char *out);

/* Skips printable ASCII other than the quote and the backslash, eight bytes at a time. */
static inline const char *hc_json_skip_plain(const char *at, const char *end)
{
    const uint64_t ones = 0x0101010101010101;
    for (uint64_t word; end - at >= (ptrdiff_t)sizeof word; at += sizeof word) {
        memcpy(&word, at, sizeof word);
        uint64_t special = (word - ones * ' ') | (word + ones) | word |
                           ((word ^ (ones * '"')) - ones) | ((word ^ (ones * '\\')) - ones);
        if (special & (ones * 0x80))
            break;
    }
    while (at < end && *at >= ' ' && *at <= '~' && *at != '"' && *at != '\\')
        at++;
    return at;
}

#endif
