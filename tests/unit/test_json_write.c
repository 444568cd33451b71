#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "tests/support/check.h"
#include "tests/support/values.h"

TEST(floats_are_shortest_and_look_like_floats)
{
    static const struct {
        double number;
        const char *text;
    } cases[] = {
        {1, "1.0"},
        {-0.0, "-0.0"},
        {0.1, "0.1"},
        {0.1 + 0.2, "0.30000000000000004"},
        {1.0 / 3, "0.3333333333333333"},
        {1e-4, "0.0001"},
        {1e-5, "1e-05"},
        {1e15, "1000000000000000.0"},
        {1e16, "1e+16"},
        {1e23, "1e+23"},
        {0x1p-44, "5.684341886080802e-14"},
        {DBL_TRUE_MIN, "5e-324"},
        {-DBL_MAX, "-1.7976931348623157e+308"},
    };
    for (size_t i = 0; i < HC_COUNT(cases); i++) {
        hc_value *value = hc_value_new_float(cases[i].number);
        assert_value_text(value, cases[i].text);
        hc_value_free(value);
    }
}

TEST(random_floats_come_back_exactly)
{
    uint64_t seed = 1;
    for (int i = 0; i < 20000; i++) {
        int span = i % 2 ? 60 : 1020;
        int exponent = (int)(test_random(&seed) % (uint64_t)(2 * span)) - span - DBL_MANT_DIG;
        double number = ldexp((double)(test_random(&seed) >> 11), exponent);
        hc_value *value = hc_value_new_float(number);
        char *json = NULL;
        assert_ok(hc_value_to_json(value, &json, NULL, &test_error));
        hc_value *back = value_from_text(json);
        assert_int_equal(hc_value_type(back), HC_FLOAT);
        assert_true(hc_value_float(back) == number);
        assert_true(strtod(json, NULL) == number);
        hc_value_free(value);
        hc_value_free(back);
        hc_free(json);
    }
}

TEST(ascii_output_escapes_all_that_is_not_printable_ascii)
{
    hc_value *string = hc_value_new_string("/\"\\\n\x01\x7f\u00e9\U0001f600");
    hc_buffer out = {0};
    assert_ok(hc_json_write(string, (hc_json_format){.ascii = true}, &out, &test_error));
    assert_string_equal(out.data, "\"/\\\"\\\\\\n\\u0001\\u007f\\u00e9\\ud83d\\ude00\"");
    hc_buffer_free(&out);
    hc_value_free(string);
}

TEST(bytes_without_an_attachment_are_base64)
{
    hc_value *array = hc_value_new_array();
    assert_ok(hc_value_append(array, hc_value_new_bytes(NULL, 0)));
    assert_ok(hc_value_append(array, hc_value_new_bytes("\0\xff\xfe!", 4)));
    assert_value_text(array, "[\"\",\"AP/+IQ==\"]");
    hc_value_free(array);
}

static void assert_member_refused(const char *key, hc_value *item, const char *words)
{
    hc_value *object = hc_value_new_object();
    assert_ok(hc_value_set(object, key, item));
    hc_buffer out = {0};
    hc_buffer_puts(&out, "before");
    assert_fails(hc_json_write(object, (hc_json_format){0}, &out, &test_error), HC_ERR_INVALID,
                 words);
    assert_string_equal(out.data, "before");
    hc_buffer_free(&out);
    hc_value_free(object);
}

TEST(what_cannot_cross_is_refused_with_its_path_and_leaves_no_text)
{
    assert_member_refused("a", hc_value_new_float(NAN), "Infinity) at $.a");
    assert_member_refused("a", hc_value_new_float(-INFINITY), "Infinity) at $.a");
    assert_member_refused("a", hc_value_new_string("\xed\xa0\x80"), "UTF-8 at $.a");
    assert_member_refused("\xff", hc_value_new_null(), "UTF-8 at $[\"\\xff\"]");
}

static hc_value *random_text(uint64_t *seed)
{
    static const char *const pieces[] = {"a",    "a few words", "\"",         "\\", "\n",
                                         "\x7f", "\u20ac",      "\U0010fffd", ""};
    hc_buffer text = {0};
    for (uint64_t left = test_random(seed) % 8; left > 0; left--) {
        const char *piece = pieces[test_random(seed) % HC_COUNT(pieces)];
        hc_buffer_append(&text, piece, piece[0] ? strlen(piece) : 1);
    }
    hc_value *value = hc_value_new_string_n(text.data, text.size);
    hc_buffer_free(&text);
    return value;
}

static hc_value *random_value(uint64_t *seed, int depth)
{
    uint64_t draw = test_random(seed);
    switch (test_random(seed) % (depth > 0 ? 10 : 4)) {
    case 0:
        return draw % 3 ? hc_value_new_bool(draw % 2) : hc_value_new_null();
    case 1:
        return hc_value_new_int((int64_t)draw);
    case 2:
        return hc_value_new_bytes(&draw, draw % sizeof draw);
    case 3:
        return random_text(seed);
    default:
        break;
    }
    hc_value *container = draw % 2 ? hc_value_new_array() : hc_value_new_object();
    for (uint64_t left = draw / 2 % 6; left > 0; left--) {
        hc_value *name = random_text(seed);
        size_t size;
        const char *key = hc_value_string(name, &size);
        hc_value *item = random_value(seed, depth - 1);
        assert_ok(draw % 2 ? hc_value_append(container, item)
                           : hc_value_set_n(container, key, size, item));
        hc_value_free(name);
    }
    return container;
}

static void assert_same_text(const char *left, size_t left_size, const char *right,
                             size_t right_size)
{
    assert_int_equal(left_size, right_size);
    assert_memory_equal(left, right, left_size);
}

static void assert_same(const hc_value *left, const hc_value *right)
{
    assert_int_equal(hc_value_type(left), hc_value_type(right));
    assert_int_equal(hc_value_bool(left), hc_value_bool(right));
    int64_t numbers[2] = {0, 0};
    assert_int_equal(hc_value_int(left, &numbers[0]), hc_value_int(right, &numbers[1]));
    assert_true(numbers[0] == numbers[1]);
    size_t sizes[2];
    const char *strings[] = {hc_value_string(left, &sizes[0]), hc_value_string(right, &sizes[1])};
    assert_same_text(strings[0], sizes[0], strings[1], sizes[1]);
    const char *bytes[] = {hc_value_bytes(left, &sizes[0]), hc_value_bytes(right, &sizes[1])};
    assert_same_text(bytes[0], sizes[0], bytes[1], sizes[1]);
    assert_int_equal(hc_value_count(left), hc_value_count(right));
    for (size_t i = 0; i < hc_value_count(left); i++) {
        const char *keys[] = {hc_value_key_at(left, i, &sizes[0]),
                              hc_value_key_at(right, i, &sizes[1])};
        assert_same_text(keys[0], sizes[0], keys[1], sizes[1]);
        assert_same(hc_value_at(left, i), hc_value_at(right, i));
    }
}

TEST(random_values_cross_exactly_and_fit_a_limit_of_their_own_size)
{
    uint64_t seed = 2;
    for (int i = 0; i < 2000; i++) {
        hc_value *value = random_value(&seed, 4);
        hc_buffer text = {0};
        hc_buffer attachment = {0};
        hc_json_format format = {.ascii = i % 2, .attachment = &attachment};
        assert_ok(hc_json_write(value, format, &text, &test_error));
        hc_value *back = value_from_text(text.data);
        if (attachment.size > 0)
            assert_ok(hc_json_attach(back, attachment.data, attachment.size, &test_error));
        assert_same(value, back);

        format.max_size = text.size + attachment.size;
        assert_ok(hc_json_write(value, format, &text, &test_error));
        format.max_size--;
        assert_fails(hc_json_write(value, format, &text, &test_error), HC_ERR_LIMIT, "limit");
        assert_int_equal(text.size + attachment.size, 2 * (format.max_size + 1));
        hc_buffer_free(&text);
        hc_buffer_free(&attachment);
        hc_value_free(value);
        hc_value_free(back);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(floats_are_shortest_and_look_like_floats),
        cmocka_unit_test(random_floats_come_back_exactly),
        cmocka_unit_test(ascii_output_escapes_all_that_is_not_printable_ascii),
        cmocka_unit_test(bytes_without_an_attachment_are_base64),
        cmocka_unit_test(what_cannot_cross_is_refused_with_its_path_and_leaves_no_text),
        cmocka_unit_test(random_values_cross_exactly_and_fit_a_limit_of_their_own_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
