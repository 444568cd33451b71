/* What is read as JSON survives writing and reading again, in each format. */
#include "tests/fuzz/support/fuzz.h"

static hc_status write_status(const hc_value *value, hc_json_format format)
{
    hc_buffer text = {0};
    hc_status status = hc_json_write(value, format, &text, NULL);
    hc_buffer_free(&text);
    return status;
}

static void check_round_trip(const hc_value *value, bool ascii)
{
    hc_buffer text = {0};
    REQUIRE(hc_json_write(value, (hc_json_format){.ascii = ascii}, &text, NULL) == HC_OK);
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        REQUIRE(byte >= ' ' && (!ascii || byte <= '~'));
    }
    hc_value *again = fuzz_value((hc_span){text.data, text.size});
    REQUIRE(again && fuzz_same_value(value, again));

    hc_json_format capped = {.ascii = ascii, .max_size = text.size};
    REQUIRE(write_status(value, capped) == HC_OK);
    capped.max_size--;
    REQUIRE(capped.max_size == 0 || write_status(value, capped) == HC_ERR_LIMIT);
    hc_value_free(again);
    hc_buffer_free(&text);
}

void fuzz_one(hc_span input)
{
    hc_value *value = fuzz_value(input);
    if (!value)
        return;
    hc_value *copy = hc_value_copy(value);
    REQUIRE(fuzz_same_value(value, copy));
    hc_value_free(value);
    check_round_trip(copy, false);
    check_round_trip(copy, true);
    hc_value_free(copy);
}
