#include "base/json_scalar.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    /* No halfway point between floats has more digits, so later ones only break a tie. */
    MAX_DECISIVE_DIGITS = 800,
    MAX_EXACT_POWER = 22,
    SMALLEST_PLAIN_POWER = -4,
    LARGEST_PLAIN_POWER = 15,
};

static const double powers_of_ten[MAX_EXACT_POWER + 1] = {
    1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

/* digits * 10^exponent */
typedef struct decimal {
    int64_t digits;
    int exponent;
} decimal;

size_t hc_json_format_int(int64_t number, char *out)
{
    char text[HC_JSON_NUMBER_ROOM];
    size_t at = sizeof text;
    uint64_t magnitude = number < 0 ? 0 - (uint64_t)number : (uint64_t)number;
    do {
        text[--at] = (char)('0' + magnitude % 10);
        magnitude /= 10;
    } while (magnitude > 0);
    if (number < 0)
        text[--at] = '-';
    memcpy(out, text + at, sizeof text - at);
    return sizeof text - at;
}

/* `digits` has room for an exponent. strtod never sees a point, which the locale would spell. */
static double scale_digits(char *digits, size_t count, int64_t exponent)
{
    if (FLT_EVAL_METHOD == 0 && count <= DBL_DIG && llabs(exponent) <= MAX_EXACT_POWER) {
        int64_t whole = 0;
        for (size_t i = 0; i < count; i++)
            whole = whole * 10 + (digits[i] - '0');
        /* Both operands are exact, so the one rounding is the right one. */
        return exponent < 0 ? (double)whole / powers_of_ten[-exponent]
                            : (double)whole * powers_of_ten[exponent];
    }
    digits[count++] = 'e';
    digits[count + hc_json_format_int(exponent, digits + count)] = '\0';
    return strtod(digits, NULL);
}

/* Saturates far beyond what the digits of any text could make up for. */
static int64_t parse_exponent(const char *at, const char *end)
{
    bool negative = *at == '-';
    int64_t exponent = 0;
    for (at += negative || *at == '+'; at < end && exponent < INT64_MAX / 100; at++)
        exponent = exponent * 10 + (*at - '0');
    return negative ? -exponent : exponent;
}

double hc_json_parse_float(const char *text, size_t size)
{
    char digits[MAX_DECISIVE_DIGITS + 2 * HC_JSON_NUMBER_ROOM];
    size_t count = 0;
    int64_t exponent = 0;
    bool in_fraction = false;
    const char *end = text + size;
    const char *at = text + (*text == '-');
    for (; at < end && *at != 'e' && *at != 'E'; at++) {
        if (*at == '.') {
            in_fraction = true;
            continue;
        }
        exponent -= in_fraction;
        if (count > MAX_DECISIVE_DIGITS) {
            exponent++;
            if (*at != '0')
                digits[MAX_DECISIVE_DIGITS] = '1';
        } else if (count > 0 || *at != '0') {
            digits[count++] = *at;
        }
    }
    if (at < end)
        exponent += parse_exponent(at + 1, end);
    double magnitude = count > 0 ? scale_digits(digits, count, exponent) : 0;
    return *text == '-' ? -magnitude : magnitude;
}

/* Exact integer arithmetic for everyday magnitudes, many times faster than printf. */
static bool shorten_quickly(double number, decimal *shortest)
{
#ifdef __SIZEOF_INT128__
    if (number < 1e-4 || number >= 1e15)
        return false;
    int binary_exponent;
    uint64_t mantissa = (uint64_t)(frexp(number, &binary_exponent) * 0x1p53);
    int shift = DBL_MANT_DIG - binary_exponent;
    int places = DBL_DIG - 1 - SMALLEST_PLAIN_POWER;
    __uint128_t scale = (uint64_t)powers_of_ten[places];
    for (; (mantissa * scale) >> shift >= (uint64_t)powers_of_ten[DBL_DIG]; places--)
        scale = (uint64_t)scale / 10;
    for (int count = DBL_DIG; count <= DBL_DECIMAL_DIG; count++, places++, scale *= 10) {
        __uint128_t one = (__uint128_t)1 << shift;
        __uint128_t digits = (mantissa * scale) >> shift;
        __uint128_t distance = (mantissa * scale) & (one - 1);
        if (2 * distance + (digits & 1) > one) {
            digits++;
            distance = one - distance;
        }
        /* In these units the next float is `scale` away. */
        if (2 * distance < scale) {
            *shortest = (decimal){(int64_t)digits, -places};
            return true;
        }
    }
#else
    (void)number;
    (void)shortest;
#endif
    return false;
}

static decimal round_to_digits(double number, int count)
{
    char text[2 * HC_JSON_NUMBER_ROOM] = "";
    (void)snprintf(text, sizeof text, "%.*e", count - 1, number);
    decimal rounded = {0, 0};
    const char *at = text;
    for (; *at != 'e'; at++)
        if (*at >= '0' && *at <= '9')
            rounded.digits = rounded.digits * 10 + (*at - '0');
    rounded.exponent = (int)parse_exponent(at + 1, at + strlen(at)) - (count - 1);
    return rounded;
}

static bool reads_back(decimal candidate, double number)
{
    char digits[2 * HC_JSON_NUMBER_ROOM];
    size_t count = hc_json_format_int(candidate.digits, digits);
    return scale_digits(digits, count, candidate.exponent) == number;
}

static decimal shorten_by_trial(double number)
{
    int binary_exponent;
    bool power_of_two = frexp(number, &binary_exponent) == 0.5;
    for (int count = number < DBL_MIN ? 1 : DBL_DIG; count < DBL_DECIMAL_DIG; count++) {
        decimal candidate = round_to_digits(number, count);
        if (reads_back(candidate, number))
            return candidate;
        /* Floats lie twice as far apart above a power of two, so a farther decimal may do. */
        candidate.digits++;
        if (power_of_two && reads_back(candidate, number))
            return candidate;
    }
    return round_to_digits(number, DBL_DECIMAL_DIG);
}

/* `power` is that of the first digit. */
static char *put_plain(char *out, const char *digits, int count, int power)
{
    int last_power = power - count + 1 < -1 ? power - count + 1 : -1;
    for (int place = power > 0 ? power : 0; place >= last_power; place--) {
        int index = power - place;
        *out++ = (char)(index >= 0 && index < count ? digits[index] : '0');
        if (place == 0)
            *out++ = '.';
    }
    return out;
}

static char *put_scientific(char *out, const char *digits, int count, int power)
{
    for (int i = 0; i < count; i++) {
        if (i == 1)
            *out++ = '.';
        *out++ = digits[i];
    }
    *out++ = 'e';
    *out++ = power < 0 ? '-' : '+';
    if (abs(power) < 10)
        *out++ = '0';
    return out + hc_json_format_int(abs(power), out);
}

size_t hc_json_format_float(double number, char *out)
{
    decimal shortest = {0, 0};
    if (number != 0 && !shorten_quickly(fabs(number), &shortest))
        shortest = shorten_by_trial(fabs(number));
    for (; shortest.digits != 0 && shortest.digits % 10 == 0; shortest.digits /= 10)
        shortest.exponent++;
    char digits[HC_JSON_NUMBER_ROOM];
    int count = (int)hc_json_format_int(shortest.digits, digits);
    int power = shortest.exponent + count - 1;
    char *end = out;
    if (signbit(number))
        *end++ = '-';
    if (power < SMALLEST_PLAIN_POWER || power > LARGEST_PLAIN_POWER)
        end = put_scientific(end, digits, count, power);
    else
        end = put_plain(end, digits, count, power);
    return (size_t)(end - out);
}
