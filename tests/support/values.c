#include "tests/support/values.h"

#include <string.h>

#include "tests/support/check.h"

hc_value *value_from_text(const char *json)
{
    hc_value *value = NULL;
    assert_ok(hc_value_from_json(json, strlen(json), &value, &test_error));
    return value;
}

void assert_value_text(const hc_value *value, const char *json)
{
    char *written = NULL;
    assert_ok(hc_value_to_json(value, &written, NULL, &test_error));
    assert_string_equal(written, json);
    hc_free(written);
}
