/* Exact decimal arithmetic. A schema's numbers are decimal, and binary floats would round them. */
#include <math.h>
#include <stdlib.h>

#include "base/json_scalar.h"
#include "schema/compare.h"

enum { CONVERSION_STEPS = 16 };

/* sign × digits × 10^exponent, with no zero at either end of the digits. */
typedef struct decimal {
    int sign;
    const char *digits;
    long count;
    long exponent;
    char room[HC_JSON_NUMBER_ROOM + 1];
} decimal;

/* Leaves an optional minus sign and digits in `room`. */
static void spell_float(double number, decimal *out)
{
    out->room[hc_json_format_float(number, out->room)] = '\0';
    char *mark = strpbrk(out->room, "eE");
    if (mark) {
        out->exponent = strtol(mark + 1, NULL, 10);
        *mark = '\0';
    }
    char *point = strchr(out->room, '.');
    if (point) {
        out->exponent -= (long)strlen(point + 1);
        memmove(point, point + 1, strlen(point));
    }
}

static void read_decimal(const hc_value *number, decimal *out, hc_meter *meter)
{
    *out = (decimal){0};
    const char *text = hc_value_big_int(number);
    int64_t integer = 0;
    if (hc_value_int(number, &integer))
        hc_json_format_int(integer, out->room);
    else if (!text && isfinite(hc_value_float(number)))
        spell_float(hc_value_float(number), out);
    if (!text)
        text = out->room;
    out->digits = text + strspn(text, "-0");
    out->count = (long)strlen(out->digits);
    hc_meter_spend(meter, CONVERSION_STEPS + (uint64_t)out->count / HC_BYTES_PER_STEP);
    for (; out->count > 0 && out->digits[out->count - 1] == '0'; out->count--)
        out->exponent++;
    if (out->count > 0)
        out->sign = *text == '-' ? -1 : 1;
}

/* Whether a double tells the number from every other. */
static bool is_small(const hc_value *number)
{
    return !hc_value_big_int(number) && fabs(hc_value_float(number)) < 0x1p53;
}

static int compare_magnitudes(const decimal *a, const decimal *b)
{
    long longer = a->count + a->exponent - b->count - b->exponent;
    if (longer != 0)
        return longer > 0 ? 1 : -1;
    int order = memcmp(a->digits, b->digits, (size_t)(a->count < b->count ? a->count : b->count));
    return order ? order : (a->count > b->count) - (a->count < b->count);
}

int hc_number_compare(const hc_value *a, const hc_value *b, hc_meter *meter)
{
    if (is_small(a) && is_small(b))
        return (hc_value_float(a) > hc_value_float(b)) - (hc_value_float(a) < hc_value_float(b));
    decimal left;
    decimal right;
    read_decimal(a, &left, meter);
    read_decimal(b, &right, meter);
    if (left.sign != right.sign)
        return left.sign - right.sign;
    return left.sign * compare_magnitudes(&left, &right);
}

/* `rest` has one digit more than `divisor`. */
static void reduce(char *rest, const decimal *divisor)
{
    while (rest[0] > '0' || memcmp(rest + 1, divisor->digits, (size_t)divisor->count) >= 0) {
        int borrow = 0;
        for (long i = divisor->count; i > 0; i--) {
            int digit = rest[i] - divisor->digits[i - 1] - borrow;
            borrow = digit < 0;
            rest[i] = (char)('0' + digit + 10 * borrow);
        }
        rest[0] = (char)(rest[0] - borrow);
    }
}

static bool divides(const decimal *divisor, const decimal *number, hc_meter *meter)
{
    size_t width = (size_t)divisor->count;
    char *rest = calloc(width + 2, 1);
    if (!rest)
        return hc_meter_lack_memory(meter);
    memset(rest, '0', width + 1);
    long length = number->count + number->exponent - divisor->exponent;
    for (long i = 0; i < length && hc_meter_spend(meter, 1 + width / 2); i++) {
        memmove(rest, rest + 1, width);
        rest[width] = (char)(i < number->count ? number->digits[i] : '0');
        reduce(rest, divisor);
    }
    bool exact = strspn(rest, "0") > width;
    free(rest);
    return exact;
}

bool hc_number_is_multiple(const hc_value *number, const hc_value *divisor, hc_meter *meter)
{
    int64_t whole = 0;
    int64_t unit = 0;
    if (hc_value_int(number, &whole) && hc_value_int(divisor, &unit))
        return whole % unit == 0;
    decimal above;
    decimal below;
    read_decimal(number, &above, meter);
    read_decimal(divisor, &below, meter);
    return above.sign == 0 || (above.exponent >= below.exponent && divides(&below, &above, meter));
}

uint64_t hc_number_hash(const hc_value *number, hc_meter *meter)
{
    if (is_small(number)) {
        double real = hc_value_float(number) + 0.0; /* makes -0.0 positive */
        return hc_schema_hash_bytes(&real, sizeof real, HC_FLOAT);
    }
    decimal exact;
    read_decimal(number, &exact, meter);
    return hc_schema_hash_bytes(exact.digits, (size_t)exact.count,
                                (uint64_t)(exact.exponent * 4 + exact.sign));
}
