#include <string.h>

#include "base/buffer.h"
#include "tests/support/check.h"
#include "tests/support/values.h"

TEST(readers_accept_null_and_the_wrong_type)
{
    hc_value *number = hc_value_new_int(1);
    const hc_value *others[] = {NULL, number};
    for (size_t i = 0; i < HC_COUNT(others); i++) {
        size_t size = 1;
        assert_false(hc_value_bool(others[i]));
        assert_null(hc_value_string(others[i], &size));
        assert_int_equal(size, 0);
        assert_null(hc_value_bytes(others[i], NULL));
        assert_null(hc_value_big_int(others[i]));
        assert_int_equal(hc_value_count(others[i]), 0);
        assert_null(hc_value_at(others[i], 0));
        assert_null(hc_value_key_at(others[i], 0, NULL));
        assert_null(hc_value_get(others[i], "a"));
    }
    hc_value_free(number);
}

TEST(strings_of_every_size_keep_their_bytes_and_end_in_nul)
{
    static const char text[] = "with\0a NUL and more than fits in a node";
    for (size_t size = 0; size < sizeof text; size++) {
        hc_value *string = hc_value_new_string_n(text, size);
        size_t kept;
        const char *bytes = hc_value_string(string, &kept);
        assert_int_equal(kept, size);
        assert_memory_equal(bytes, text, size);
        assert_int_equal(bytes[size], '\0');
        hc_value_free(string);
    }
}

TEST(an_integer_is_big_only_when_it_does_not_fit)
{
    int64_t number = 0;
    hc_value *fits = hc_value_new_big_int("-0009223372036854775808");
    assert_true(hc_value_int(fits, &number));
    assert_true(number == INT64_MIN);
    hc_value *big = hc_value_new_big_int("9223372036854775808");
    assert_int_equal(hc_value_type(big), HC_INT);
    assert_false(hc_value_int(big, &number));
    assert_string_equal(hc_value_big_int(big), "9223372036854775808");
    assert_true(hc_value_float(big) == 0x1p63);
    const char *bad[] = {NULL, "", "-", "1.0", "1e3", " 1", "--1"};
    for (size_t i = 0; i < HC_COUNT(bad); i++)
        assert_null(hc_value_new_big_int(bad[i]));
    hc_value_free(fits);
    hc_value_free(big);
}

TEST(a_lossy_string_replaces_each_broken_sequence)
{
    static const char bytes[] = "a\xff\xc3\xa9\xe2\x82z\xf0\x9f";
    hc_value *string = hc_value_new_string_lossy(bytes, sizeof bytes - 1);
    assert_string_equal(hc_value_string(string, NULL), "a\ufffd\u00e9\ufffdz\ufffd");
    hc_value_free(string);
}

TEST(a_refused_insertion_takes_the_item_and_changes_nothing)
{
    hc_value *array = hc_value_new_array();
    assert_int_equal(hc_value_append(NULL, hc_value_new_null()), HC_ERR_NO_MEMORY);
    assert_int_equal(hc_value_append(array, NULL), HC_ERR_NO_MEMORY);
    assert_int_equal(hc_value_set(array, "a", hc_value_new_null()), HC_ERR_INVALID);
    assert_int_equal(hc_value_append(array, array), HC_ERR_INVALID);
    assert_value_text(array, "[]");
    hc_value_free(array);
}

TEST(a_parsed_value_can_be_changed_without_changing_its_copy)
{
    hc_value *object = value_from_text("{\"a\":[1],\"b\":\"c\",\"d\":3}");
    hc_value *copy = hc_value_copy(object);
    hc_value *array = value_from_text("[1,2,3]");
    assert_ok(hc_value_append(array, hc_value_new_int(4)));
    assert_ok(hc_value_append(array, hc_value_new_int(5)));
    assert_ok(hc_value_set(object, "a", array));
    const char *borrowed = hc_value_string(hc_value_get(object, "b"), NULL);
    assert_ok(hc_value_set(object, borrowed, hc_value_new_bool(true)));
    assert_value_text(object, "{\"a\":[1,2,3,4,5],\"b\":\"c\",\"d\":3,\"c\":true}");
    hc_value_free(object);
    assert_value_text(copy, "{\"a\":[1],\"b\":\"c\",\"d\":3}");
    hc_value_free(copy);
}

static void set_numbered_keys(hc_value *object, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        assert_ok(hc_value_set_n(object, (char[]){'k', (char)(i & 127), (char)(i >> 7 & 127)}, 3,
                                 hc_value_new_int(i)));
}

static void assert_numbered_keys(const hc_value *object, int64_t count)
{
    assert_int_equal(hc_value_count(object), count);
    assert_null(hc_value_get(object, "k"));
    for (int64_t i = 0; i < count; i++) {
        size_t size;
        int64_t number = -1;
        const char *key = hc_value_key_at(object, (size_t)i, &size);
        assert_true(hc_value_int(hc_value_get_n(object, key, size), &number));
        assert_int_equal(number, i);
    }
}

TEST(objects_of_every_size_find_their_keys_when_built_parsed_copied_and_grown)
{
    for (int64_t count = 0; count < 10000; count += count < 140 ? 1 : count) {
        hc_value *built = hc_value_new_object();
        set_numbered_keys(built, count);
        char *json = NULL;
        assert_ok(hc_value_to_json(built, &json, NULL, &test_error));
        hc_value *parsed = value_from_text(json);
        hc_value *objects[] = {built, parsed, hc_value_copy(built), hc_value_copy(parsed)};
        for (size_t i = 0; i < HC_COUNT(objects); i++) {
            assert_numbered_keys(objects[i], count);
            set_numbered_keys(objects[i], count + 3);
            assert_numbered_keys(objects[i], count + 3);
            hc_value_free(objects[i]);
        }
        hc_free(json);
    }
}

TEST(a_very_deep_value_is_copied_and_freed_but_not_written)
{
    enum { DEPTH = 300000 };
    hc_value *value = hc_value_new_null();
    for (int i = 0; i < DEPTH; i++) {
        hc_value *outer = hc_value_new_array();
        assert_ok(hc_value_append(outer, value));
        assert_ok(hc_value_append(outer, hc_value_new_string("a sibling on the heap")));
        value = outer;
    }
    hc_value *copy = hc_value_copy(value);
    hc_value_free(value);
    int depth = 0;
    for (const hc_value *at = copy; (at = hc_value_at(at, 0));)
        depth++;
    assert_int_equal(depth, DEPTH);
    char *json = NULL;
    assert_fails(hc_value_to_json(copy, &json, NULL, &test_error), HC_ERR_LIMIT,
                 "deeper than 1000 levels at $[0][0][0][0][0][...][0][0][0][0][0]");
    hc_value_free(copy);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(readers_accept_null_and_the_wrong_type),
        cmocka_unit_test(strings_of_every_size_keep_their_bytes_and_end_in_nul),
        cmocka_unit_test(an_integer_is_big_only_when_it_does_not_fit),
        cmocka_unit_test(a_lossy_string_replaces_each_broken_sequence),
        cmocka_unit_test(a_refused_insertion_takes_the_item_and_changes_nothing),
        cmocka_unit_test(a_parsed_value_can_be_changed_without_changing_its_copy),
        cmocka_unit_test(objects_of_every_size_find_their_keys_when_built_parsed_copied_and_grown),
        cmocka_unit_test(a_very_deep_value_is_copied_and_freed_but_not_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
