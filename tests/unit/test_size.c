#include "base/size.h"
#include "sandbox/backends/settings.h"
#include "tests/support/check.h"

TEST(every_spelling_of_a_size_means_a_power_of_1024)
{
    static const struct {
        const char *text;
        uint64_t bytes;
    } cases[] = {
        {"0", 0},
        {"010", 10},
        {"2k", 2048},
        {"2K", 2048},
        {"2kiB", 2048},
        {"4m", 4 << 20},
        {"4MiB", 4 << 20},
        {"1g", 1 << 30},
        {"1GIB", 1 << 30},
        {"99999999999G", UINT64_MAX},
        {"99999999999999999999", UINT64_MAX},
    };
    for (size_t i = 0; i < HC_COUNT(cases); i++) {
        uint64_t bytes;
        assert_true(hc_parse_size(cases[i].text, &bytes));
        assert_int_equal(bytes, cases[i].bytes);
    }
}

TEST(anything_else_is_no_size)
{
    static const char *const cases[] = {"",     "M",   "-1",  "+1",  " 1",    "1 ",
                                        "1.5G", "1MB", "1Mi", "1iB", "1MiBs", "0x10"};
    uint64_t number;
    for (size_t i = 0; i < HC_COUNT(cases); i++)
        assert_false(hc_parse_size(cases[i], &number));
    assert_false(hc_parse_count("1k", &number));
}

TEST(a_sandbox_setting_takes_the_same_spellings)
{
    uint64_t bytes;
    hc_backend_setting setting = {.key = "memory", .value = "4GiB"};
    assert_ok(hc_setting_size("bwrap", &setting, 16, &bytes, &test_error));
    assert_int_equal(bytes, UINT64_C(4) << 30);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_of_a_size_means_a_power_of_1024),
        cmocka_unit_test(anything_else_is_no_size),
        cmocka_unit_test(a_sandbox_setting_takes_the_same_spellings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
