#include <string.h>

#include "run/options.h"
#include "tests/support/check.h"

static hc_status set(hc_run_options *options, const char *name, const char *json)
{
    hc_value *value = NULL;
    assert_ok(hc_value_from_json(json, strlen(json), &value, &test_error));
    hc_status status = hc_run_options_set(options, name, value, &test_error);
    hc_value_free(value);
    return status;
}

TEST(each_name_sets_its_own_limit_from_a_number_or_text)
{
    static const char *const run[] = {"calls",   "parallel",    "message_bytes", "response_bytes",
                                      "nesting", "output_kept", "output_stop"};
    static const char *const transfer[] = {"file_bytes", "total_file_bytes", "files"};
    hc_run_options *options = hc_run_options_new();
    for (size_t i = 0; i < HC_COUNT(run); i++) {
        assert_ok(set(options, run[i], "7"));
        assert_int_equal(options->limits[i], 7);
        assert_ok(set(options, run[i], "\"8\""));
        assert_int_equal(options->limits[i], 8);
    }
    for (size_t i = 0; i < HC_COUNT(transfer); i++) {
        assert_ok(set(options, transfer[i], "7"));
        assert_int_equal(hc_outputs_limit(&options->outputs, (hc_transfer_limit)i), 7);
    }
    assert_ok(set(options, "output_kept", "\"4MiB\""));
    assert_int_equal(options->limits[HC_LIMIT_OUTPUT_KEPT], 4 << 20);
    assert_ok(set(options, "timeout", "\"1.5\""));
    assert_ok(set(options, "approval_timeout", "3"));
    assert_true(options->timeout == 1.5 && options->approval_timeout == 3);
    hc_run_options_free(options);
}

TEST(a_bad_value_is_reported_at_once_and_leaves_the_options_usable)
{
    static const char *const cases[][3] = {
        {"colour", "1", "no run option \"colour\""},
        {"calls", "-1", "above zero"},
        {"calls", "\"1K\"", "whole number"},
        {"calls", "1.5", "whole number"},
        {"nesting", "5000", "nesting must be from 1"},
        {"timeout", "true", "seconds"},
        {"timeout", "0", "above zero"},
        {"language", "\"sh\\u0000\"", "null character"},
        {"language", "\"cobol\"", "use python, javascript, sh, typescript, bash or shell"},
        {"env", "[]", "object"},
        {"env", "{\"A\":1}", "needs a value"},
        {"env", "{\"A\\u0000\":\"\"}", "null character"},
    };
    hc_run_options *options = hc_run_options_new();
    for (size_t i = 0; i < HC_COUNT(cases); i++) {
        assert_fails(set(options, cases[i][0], cases[i][1]), HC_ERR_INVALID, cases[i][2]);
        assert_null(options->fault);
    }
    hc_run_options_free(options);
}

TEST(a_fault_of_an_earlier_setter_is_kept)
{
    hc_run_options *options = hc_run_options_new();
    hc_run_options_set_timeout(options, -1);
    assert_ok(set(options, "calls", "1"));
    assert_contains(hc_error_message(options->fault), "timeout");
    hc_run_options_free(options);
}

TEST(only_a_known_extension_chooses_the_language)
{
    hc_run_options *options = hc_run_options_new();
    assert_ok(set(options, "language_of_file", "\"a.sh/b\""));
    assert_int_equal(options->language, HC_PYTHON);
    assert_ok(set(options, "language_of_file", "\"a.py.mjs\""));
    assert_int_equal(options->language, HC_JAVASCRIPT);
    hc_run_options_free(options);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_name_sets_its_own_limit_from_a_number_or_text),
        cmocka_unit_test(a_bad_value_is_reported_at_once_and_leaves_the_options_usable),
        cmocka_unit_test(a_fault_of_an_earlier_setter_is_kept),
        cmocka_unit_test(only_a_known_extension_chooses_the_language),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
