#include <string.h>

#include "base/guest_path.h"
#include "tests/support/check.h"

TEST(cleaning_drops_only_empty_and_dot_segments)
{
    const char *const cases[][2] = {
        {"/", "/"}, {"//./", "/"}, {"/a//b/./c/", "/a/b/c"}, {"/.../..a/a b\n", "/.../..a/a b\n"}};
    for (size_t i = 0; i < HC_COUNT(cases); i++) {
        hc_buffer clean = {0};
        assert_ok(hc_guest_path_clean(cases[i][0], "the path", &clean, &test_error));
        assert_string_equal(clean.data, cases[i][1]);
        hc_buffer_free(&clean);
    }
}

TEST(a_refused_path_appends_nothing)
{
    char long_name[258] = "/";
    memset(long_name + 1, 'n', 256);
    char long_path[4097] = "";
    for (size_t i = 0; i < 4096; i++)
        long_path[i] = i % 2 ? 'n' : '/';
    const char *const cases[][2] = {{NULL, "absolute"},  {"", "absolute"},   {"a/b", "absolute"},
                                    {"/a/..", "\"..\""}, {long_name, "255"}, {long_path, "4095"}};
    for (size_t i = 0; i < HC_COUNT(cases); i++) {
        hc_buffer clean = {0};
        assert_fails(hc_guest_path_clean(cases[i][0], "the path", &clean, &test_error),
                     HC_ERR_INVALID, cases[i][1]);
        assert_int_equal(clean.size, 0);
        hc_buffer_free(&clean);
    }
}

TEST(below_means_strictly_below_by_whole_segments)
{
    assert_true(hc_guest_path_is_below("/a/b", "/a"));
    assert_true(hc_guest_path_is_below("/a", "/"));
    assert_false(hc_guest_path_is_below("/a", "/a"));
    assert_false(hc_guest_path_is_below("/", "/"));
    assert_false(hc_guest_path_is_below("/ab/c", "/a"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cleaning_drops_only_empty_and_dot_segments),
        cmocka_unit_test(a_refused_path_appends_nothing),
        cmocka_unit_test(below_means_strictly_below_by_whole_segments),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
