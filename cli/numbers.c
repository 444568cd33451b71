#include "numbers.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Returns 0 for text that is not digits and, at most, one of `units`. Saturates. */
static uint64_t read_scaled(const char *text, const char *units)
{
    if (!isdigit((unsigned char)text[0]))
        return 0;
    char *end;
    uint64_t number = strtoull(text, &end, 10);
    if (!*end)
        return number;
    const char *unit = strchr(units, toupper((unsigned char)*end));
    if (!unit || (end[1] && strcmp(end + 1, "iB") != 0))
        return 0;
    unsigned shift = 10 * (unsigned)(unit - units + 1);
    return number > UINT64_MAX >> shift ? UINT64_MAX : number << shift;
}

static hc_status parse_scaled(const char *text, const char *units, const char *example,
                              uint64_t *number, hc_error **error)
{
    *number = read_scaled(text, units);
    if (*number == 0)
        return hc_fail(error, HC_ERR_INVALID,
                       "'%s' is not a whole number above zero; give one such as %s", text, example);
    if (*number > INT64_MAX)
        return hc_fail(error, HC_ERR_INVALID, "'%s' is too large; give a number below 2^63", text);
    return HC_OK;
}

hc_status parse_count(const char *text, uint64_t *count, hc_error **error)
{
    return parse_scaled(text, "", "100", count, error);
}

hc_status parse_size(const char *text, uint64_t *bytes, hc_error **error)
{
    return parse_scaled(text, "KMG", "65536 or 4M", bytes, error);
}

hc_status parse_seconds(const char *text, double *seconds, hc_error **error)
{
    char *end;
    *seconds = strtod(text, &end);
    if (*end || !isfinite(*seconds) || *seconds <= 0)
        return hc_fail(error, HC_ERR_INVALID,
                       "'%s' is not a finite number of seconds above zero; give one such as 30",
                       text);
    return HC_OK;
}
