#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "tests/support/check.h"
#include "tests/support/values.h"

/* From a block of the exact size, so that the sanitizer sees a read past the end. */
static hc_status try_reading(const char *text, size_t size, hc_error **error)
{
    char *exact = malloc(size + (size == 0));
    assert_non_null(exact);
    memcpy(exact, text, size);
    hc_value *value = NULL;
    hc_status status = hc_json_read(exact, size, HC_DEFAULT_NESTING, &value, error);
    assert_int_equal(value != NULL, status == HC_OK);
    hc_value_free(value);
    free(exact);
    return status;
}

static void repeat(hc_buffer *text, const char *piece, int times)
{
    for (int i = 0; i < times; i++)
        hc_buffer_puts(text, piece);
}

static void assert_reads_as(const char *json, const char *canonical)
{
    hc_value *value = value_from_text(json);
    assert_value_text(value, canonical);
    hc_value_free(value);
}

TEST(every_spelling_reads_as_its_exact_value)
{
    assert_reads_as(" [ 1 ,\t{ } ,\r\n[ ] , true,false,null ] ", "[1,{},[],true,false,null]");
    assert_reads_as("[-0,-0.0,1E2,1e-999,0e99999999999999999999]", "[0,-0.0,100.0,0.0,0.0]");
    assert_reads_as("\"\\/\\b\\u00E9\\ud83d\\ude00\"", "\"/\\b\u00e9\U0001f600\"");
    assert_reads_as("{\"a\\u0000b\":1,\"a\\u0000c\":2}", "{\"a\\u0000b\":1,\"a\\u0000c\":2}");
    assert_reads_as("[-9223372036854775809,18446744073709551616]",
                    "[-9223372036854775809,18446744073709551616]");
}

TEST(a_fault_is_named_with_its_place)
{
    static const char *const cases[][2] = {
        {"", "line 1, column 1: expected a value but found the end of the text at $"},
        {"{\"rows\":[0,\n {\"\u00e9 x\":NaN}]}", "line 2, column 9: a float that is not finite "
                                                 "(NaN or Infinity) at $.rows[1][\"\u00e9 x\"]"},
        {"{\"a\":[\",\\\"\",{}],\n \"\\u0061\":2}", "line 2, column 2: a duplicate key at $.a"},
        {"{\"\\u001b\":x}", "at $[\"\\u001b\"]"},
        {"-Infinity", "not finite"},
        {"[1e999]", "too large for a finite float at $[0]"},
        {"\"\\ud800\"", "lone surrogate"},
        {"\"\\udc00\\udc00\"", "lone surrogate"},
        {"\"\\ud800\\u0041\"", "lone surrogate"},
        {"\"\xc0\x80\"", "not valid UTF-8"},
        {"\"\xe0\x9f\xbf\"", "not valid UTF-8"},
        {"\"\xed\xa0\x80\"", "not valid UTF-8"},
        {"\"\xf4\x90\x80\x80\"", "not valid UTF-8"},
        {"\"a\nb\"", "control character"},
        {"\"\\x\"", "after a backslash"},
        {"\"\\u12g4\"", "hexadecimal"},
        {"[1,]", "expected a value but found ']'"},
        {"{\"a\":1,}", "expected a key"},
        {"{\"a\" 1}", "expected ':'"},
        {"[01]", "expected ',' or ']'"},
        {"1.", "expected a digit"},
        {"1e+", "expected a digit"},
        {"+1", "expected a value"},
        {"1 2", "nothing after the value"},
    };
    for (size_t i = 0; i < HC_COUNT(cases); i++)
        assert_fails(try_reading(cases[i][0], strlen(cases[i][0]), &test_error), HC_ERR_INVALID,
                     cases[i][1]);
}

TEST(text_that_is_cut_anywhere_is_refused)
{
    static const char text[] = "{\"a long key on the heap\":[-1.5e+3,true,false,null,"
                               "\"\\n\\ud83d\\ude00\U0001f600\"],\"b\":{}}";
    assert_ok(try_reading(text, sizeof text - 1, &test_error));
    for (size_t size = 0; size <= sizeof text; size++)
        if (size != sizeof text - 1)
            assert_int_equal(try_reading(text, size, NULL), HC_ERR_INVALID);
}

TEST(an_integer_may_have_4300_digits_and_no_more)
{
    hc_buffer text = {0};
    hc_buffer_putc(&text, '-');
    repeat(&text, "7", HC_MAX_INT_DIGITS);
    assert_reads_as(text.data, text.data);
    hc_buffer_putc(&text, '7');
    assert_fails(try_reading(text.data, text.size, &test_error), HC_ERR_INVALID, "4300 digits");
    hc_value *built = hc_value_new_big_int(text.data);
    assert_fails(hc_json_write(built, (hc_json_format){0}, &text, &test_error), HC_ERR_INVALID,
                 "4300 digits");
    hc_value_free(built);
    hc_buffer_free(&text);
}

TEST(a_distant_digit_breaks_a_tie_between_floats)
{
    hc_buffer text = {0};
    hc_buffer_puts(&text, "9007199254740993.");
    repeat(&text, "0", 2000);
    assert_reads_as(text.data, "9007199254740992.0");
    hc_buffer_puts(&text, "10");
    assert_reads_as(text.data, "9007199254740994.0");
    hc_buffer_free(&text);
}

TEST(nesting_may_reach_the_limit_and_no_more)
{
    hc_buffer text = {0};
    repeat(&text, "[", HC_DEFAULT_NESTING + 1);
    repeat(&text, "]", HC_DEFAULT_NESTING + 1);
    assert_ok(try_reading(text.data + 1, text.size - 2, &test_error));
    assert_fails(try_reading(text.data, text.size, &test_error), HC_ERR_LIMIT,
                 "column 101: nesting deeper than 100 levels");
    hc_buffer_free(&text);
}

TEST(a_large_object_keeps_its_neighbours_and_refuses_a_duplicate)
{
    hc_buffer text = {0};
    hc_buffer_puts(&text, "[\"a neighbour on the heap\",{");
    for (int i = 0; i < 100000; i++)
        hc_buffer_printf(&text, "\"k%d\":%d,", i, i);
    size_t size = text.size;
    hc_buffer_puts(&text, "\"last\":0},2]");
    assert_reads_as(text.data, text.data);
    hc_buffer_truncate(&text, size);
    hc_buffer_puts(&text, "\"k777\":0},2]");
    assert_fails(try_reading(text.data, text.size, &test_error), HC_ERR_INVALID,
                 "duplicate key at $[1].k777");
    hc_buffer_free(&text);
}

TEST(a_chain_of_lone_items_is_copied_grown_and_freed_whole)
{
    for (int depth = 1; depth < 8; depth++) {
        hc_buffer text = {0};
        repeat(&text, "[", depth);
        hc_buffer_puts(&text, "\"a string that is too long to be inline\"");
        repeat(&text, "]", depth);
        hc_value *value = value_from_text(text.data);
        hc_value *copy = hc_value_copy(value);
        assert_ok(hc_value_append(value, hc_value_new_int(1)));
        assert_value_text(copy, text.data);
        hc_buffer_truncate(&text, text.size - 1);
        hc_buffer_puts(&text, ",1]");
        assert_value_text(value, text.data);
        hc_value_free(value);
        hc_value_free(copy);
        hc_buffer_free(&text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_reads_as_its_exact_value),
        cmocka_unit_test(a_fault_is_named_with_its_place),
        cmocka_unit_test(text_that_is_cut_anywhere_is_refused),
        cmocka_unit_test(an_integer_may_have_4300_digits_and_no_more),
        cmocka_unit_test(a_distant_digit_breaks_a_tie_between_floats),
        cmocka_unit_test(nesting_may_reach_the_limit_and_no_more),
        cmocka_unit_test(a_large_object_keeps_its_neighbours_and_refuses_a_duplicate),
        cmocka_unit_test(a_chain_of_lone_items_is_copied_grown_and_freed_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
