#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "tests/support/check.h"
#include "tests/support/values.h"

#define BYTES(literal) literal, sizeof(literal) - 1

/* [[["k", 1], b"hi"]] */
#define ONE_ENTRY "\x91\x92\x92\xa1k\x01\xc4\x02hi"

static hc_status try_attaching(const char *attachment, size_t size)
{
    hc_value *root = value_from_text("{\"k\":[0,null]}");
    char *exact = malloc(size + (size == 0));
    assert_non_null(exact);
    memcpy(exact, attachment, size);
    hc_status status = hc_json_attach(root, exact, size, &test_error);
    if (status == HC_OK)
        assert_value_text(root, "{\"k\":[0,\"aGk=\"]}");
    free(exact);
    hc_value_free(root);
    return status;
}

TEST(bytes_are_written_as_null_and_an_entry_with_their_path)
{
    hc_value *root = value_from_text("{\"k\":[0,null]}");
    hc_buffer text = {0};
    hc_buffer attachment = {0};
    hc_json_format format = {.attachment = &attachment};
    assert_ok(hc_json_write(root, format, &text, &test_error));
    assert_int_equal(attachment.size, 0);
    assert_ok(hc_json_attach(root, BYTES(ONE_ENTRY), &test_error));
    hc_buffer_truncate(&text, 0);
    assert_ok(hc_json_write(root, format, &text, &test_error));
    assert_string_equal(text.data, "{\"k\":[0,null]}");
    assert_int_equal(attachment.size, sizeof ONE_ENTRY - 1);
    assert_memory_equal(attachment.data, ONE_ENTRY, attachment.size);
    hc_buffer_free(&text);
    hc_buffer_free(&attachment);
    hc_value_free(root);
}

TEST(the_widest_encodings_are_read_too)
{
    assert_ok(try_attaching(BYTES("\xdd\0\0\0\x01\xdc\0\x02\xdd\0\0\0\x02\xdb\0\0\0\x01k"
                                  "\xcf\0\0\0\0\0\0\0\x01\xc6\0\0\0\x02hi")));
}

TEST(an_attachment_that_is_cut_or_padded_is_refused)
{
    for (size_t size = 0; size <= sizeof ONE_ENTRY; size++)
        if (size != sizeof ONE_ENTRY - 1)
            assert_fails(try_attaching(ONE_ENTRY, size), HC_ERR_INVALID, "cut short");
}

TEST(declared_lengths_are_not_trusted)
{
    assert_fails(try_attaching(BYTES("\xdd\xff\xff\xff\xff")), HC_ERR_INVALID, "cut short");
    assert_fails(try_attaching(BYTES("\x91\x92\x92\xa1k\x01\xc6\xff\xff\xff\xff")), HC_ERR_INVALID,
                 "cut short");
}

TEST(a_path_must_name_a_null_once)
{
    assert_fails(try_attaching(BYTES("\x91\x92\x92\xa1k\x02\xc4\0")), HC_ERR_INVALID,
                 "does not exist at $.k[2]");
    assert_fails(try_attaching(BYTES("\x91\x92\x91\0\xc4\0")), HC_ERR_INVALID,
                 "does not exist at $[0]");
    assert_fails(try_attaching(BYTES("\x91\x92\x92\xa1k\0\xc4\0")), HC_ERR_INVALID,
                 "not null at $.k[0]");
    assert_fails(try_attaching(BYTES("\x92\x92\x92\xa1k\x01\xc4\0\x92\x92\xa1k\x01\xc4\0")),
                 HC_ERR_INVALID, "not null at $.k[1]");
}

TEST(many_entries_reach_their_own_members)
{
    hc_value *object = hc_value_new_object();
    for (int i = 0; i < 70000; i++) {
        char *key = hc_format("%d", i);
        assert_ok(hc_value_set(object, key, hc_value_new_bytes(&i, sizeof i)));
        free(key);
    }
    hc_buffer text = {0};
    hc_buffer attachment = {0};
    assert_ok(
        hc_json_write(object, (hc_json_format){.attachment = &attachment}, &text, &test_error));
    hc_value_free(object);
    object = value_from_text(text.data);
    assert_ok(hc_json_attach(object, attachment.data, attachment.size, &test_error));
    for (int i = 0; i < 70000; i++)
        assert_memory_equal(hc_value_bytes(hc_value_at(object, (size_t)i), NULL), &i, sizeof i);
    hc_buffer_free(&text);
    hc_buffer_free(&attachment);
    hc_value_free(object);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bytes_are_written_as_null_and_an_entry_with_their_path),
        cmocka_unit_test(the_widest_encodings_are_read_too),
        cmocka_unit_test(an_attachment_that_is_cut_or_padded_is_refused),
        cmocka_unit_test(declared_lengths_are_not_trusted),
        cmocka_unit_test(a_path_must_name_a_null_once),
        cmocka_unit_test(many_entries_reach_their_own_members),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
