/* A line of JSON, then its MessagePack attachment. Bytes replace only nulls, and survive writing
 * and reading again. */
#include "tests/fuzz/support/fuzz.h"

static void check_round_trip(const hc_value *value, const hc_value *without_bytes)
{
    hc_buffer text = {0};
    hc_buffer attachment = {0};
    hc_json_format format = {.attachment = &attachment};
    REQUIRE(hc_json_write(value, format, &text, NULL) == HC_OK);
    hc_value *again = fuzz_value((hc_span){text.data, text.size});
    REQUIRE(again && fuzz_same_value(again, without_bytes));
    if (attachment.size)
        REQUIRE(hc_json_attach(again, attachment.data, attachment.size, NULL) == HC_OK);
    REQUIRE(fuzz_same_value(again, value));
    hc_value_free(again);
    hc_buffer_free(&text);
    hc_buffer_free(&attachment);
}

void fuzz_one(hc_span input)
{
    hc_value *value = fuzz_value(fuzz_cut(&input, '\n'));
    if (!value)
        return;
    hc_value *without_bytes = hc_value_copy(value);
    hc_error *error = NULL;
    if (fuzz_succeeded(hc_json_attach(value, input.data, input.size, &error), &error))
        check_round_trip(value, without_bytes);
    hc_value_free(without_bytes);
    hc_value_free(value);
}
