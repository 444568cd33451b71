/* A sandbox with an allowlist from C, and its records when memory runs out. */
#include "sandbox/gateway.h"
#include "tests/support/bwrap.h"
#include "tests/support/census.h"
#include "tests/support/countdown.h"
#include "tests/support/runs.h"

static hc_status open_allowing(const char *host, hc_sandbox **sandbox, hc_error **error)
{
    hc_sandbox_options *options = hc_sandbox_options_new();
    if (!options)
        return HC_ERR_NO_MEMORY;
    hc_sandbox_options_set_egress(options, HC_EGRESS_ALLOWLIST);
    hc_sandbox_options_allow_host(options, host);
    hc_status status = hc_sandbox_open("bwrap", options, bwrap_patience(), sandbox, error);
    hc_sandbox_options_free(options);
    return status;
}

TEST(a_result_has_the_decisions_of_its_own_run)
{
    hc_sandbox *sandbox = NULL;
    assert_fails(open_allowing(NULL, &sandbox, &test_error), HC_ERR_INVALID, "cannot allow");
    assert_ok(open_allowing("a.invalid", &sandbox, &test_error));
    test_host host;
    test_host_open(&host, sandbox, HC_CHANNEL_AUTO);
    hc_result *result = test_host_run(&host, "import os; os.system('curl -s b.invalid')");
    uint64_t omitted = 1;
    const hc_value *decisions = hc_result_egress(result, &omitted);
    assert_int_equal(hc_value_count(decisions), 1);
    assert_int_equal(omitted, 0);
    assert_string_equal(hc_value_string(hc_value_get(hc_value_at(decisions, 0), "host"), NULL),
                        "b.invalid");
    hc_result_free(result);
    result = test_host_run(&host, "pass");
    assert_null(hc_result_egress(result, NULL));
    hc_result_free(result);
    test_host_close(&host);
}

TEST(opening_survives_each_failed_allocation)
{
    hc_sandbox *sandbox = NULL;
    assert_ok(open_allowing("a.invalid", &sandbox, &test_error));
    hc_sandbox_free(sandbox);
    size_t descriptors = census_descriptors();
    bool failed = true;
    for (long nth = 0; failed; nth++) {
        sandbox = NULL;
        countdown_start(&allocations, nth, false);
        hc_status status = open_allowing("a.invalid", &sandbox, NULL);
        failed = countdown_stop(&allocations);
        assert_true(status == HC_OK || (failed && !sandbox));
        if (sandbox)
            assert_string_equal(hc_gateway_hosts(hc_sandbox_gateway(sandbox)), "a.invalid");
        hc_sandbox_free(sandbox);
        assert_int_equal(census_descriptors(), descriptors);
    }
}

TEST(a_decision_that_the_log_cannot_keep_is_counted)
{
    static const char *const hosts[] = {"a.invalid", "b.invalid", "a.invalid"};
    bool failed = true;
    for (long nth = 0; failed; nth++) {
        hc_egress_log log = {0};
        countdown_start(&allocations, nth, false);
        for (size_t i = 0; i < sizeof hosts / sizeof *hosts; i++)
            hc_egress_log_add(&log, &(hc_egress_entry){.decision = {.host = hosts[i]}, .count = 1});
        failed = countdown_stop(&allocations);
        uint64_t kept = 0;
        for (size_t i = 0; i < log.count; i++)
            kept += log.entries[i].count;
        assert_int_equal(kept, failed ? 2 : 3);
        assert_int_equal(log.omitted, failed);
        hc_egress_log_clear(&log);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_result_has_the_decisions_of_its_own_run),
        cmocka_unit_test(opening_survives_each_failed_allocation),
        cmocka_unit_test(a_decision_that_the_log_cannot_keep_is_counted),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
