#include "base/size.h"

#include <stdlib.h>
#include <string.h>

/* Not strcasecmp, which in a Turkish locale does not pair "I" with "i". */
static bool is_binary_suffix(const char *text)
{
    return (text[0] == 'i' || text[0] == 'I') && (text[1] == 'b' || text[1] == 'B') && !text[2];
}

/* `units` has both cases of each letter, from the smallest unit up. */
static bool parse_scaled(const char *text, const char *units, uint64_t *number)
{
    *number = 0;
    /* strtoull alone would take blanks and a minus sign. */
    const char *suffix = text + strspn(text, "0123456789");
    if (suffix == text)
        return false;
    unsigned shift = 0;
    if (*suffix) {
        const char *unit = strchr(units, *suffix);
        if (!unit || (suffix[1] && !is_binary_suffix(suffix + 1)))
            return false;
        shift = 10 * ((unsigned)(unit - units) / 2 + 1);
    }
    uint64_t digits = strtoull(text, NULL, 10);
    *number = digits > UINT64_MAX >> shift ? UINT64_MAX : digits << shift;
    return true;
}

bool hc_parse_count(const char *text, uint64_t *count)
{
    return parse_scaled(text, "", count);
}

bool hc_parse_size(const char *text, uint64_t *bytes)
{
    return parse_scaled(text, "kKmMgG", bytes);
}
