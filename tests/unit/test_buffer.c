#include <string.h>

#include "base/buffer.h"
#include "tests/support/check.h"

TEST(untrusted_text_is_escaped_and_cut)
{
    hc_buffer text = {0};
    const char hostile[] = "a\x1b[2J\n\xff\xe2\x80\xae\xc3\xa9 and more";
    hc_buffer_append_printable(&text, hostile, strlen(hostile), 12);
    assert_string_equal(text.data, "a\\u001b[2J\\n\\xff\\u202e\xc3\xa9...");
    hc_buffer_free(&text);
}

TEST(a_shell_word_keeps_its_quotes)
{
    hc_buffer text = {0};
    hc_buffer_append_shell_word(&text, "it's $HOME");
    assert_string_equal(text.data, "'it'\\''s $HOME'");
    hc_buffer_free(&text);
}

TEST(a_failed_buffer_yields_nothing)
{
    hc_buffer text = {0};
    hc_buffer_puts(&text, "half");
    assert_false(hc_buffer_reserve(&text, SIZE_MAX));
    hc_buffer_puts(&text, "more");
    assert_null(hc_buffer_take(&text, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(untrusted_text_is_escaped_and_cut),
        cmocka_unit_test(a_shell_word_keeps_its_quotes),
        cmocka_unit_test(a_failed_buffer_yields_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
