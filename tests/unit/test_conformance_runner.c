#include <hostcall/hostcall.h>

#include "sandbox/call.h"
#include "tests/support/check.h"
#include "tests/support/flawed_backend.h"
#include "tests/support/plain_sandbox.h"
#include "tests/support/runs.h"

static hc_sandbox *sandbox;
static hc_subject *subject;
static hc_report *report;

static void examine(hc_sandbox *examined)
{
    sandbox = examined;
    subject = hc_subject_new(sandbox);
}

static int release(void **state)
{
    (void)state;
    assert_nothing_left(sandbox);
    hc_report_free(report);
    report = NULL;
    hc_subject_free(subject);
    hc_sandbox_free(sandbox);
    return 0;
}

static hc_status run(const char *suite)
{
    hc_report_free(report);
    return hc_conformance_run(subject, suite, NULL, &report, &test_error);
}

TEST(a_run_reports_every_failed_probe)
{
    examine(flawed_sandbox_new(STAT_FOLLOWS_LINKS, false));
    assert_ok(run("files-out"));
    assert_int_equal(hc_report_count(report, HC_PROBE_FAILED), 3);
    assert_int_equal(hc_report_count(report, HC_PROBE_PASSED), 7);
}

TEST(a_subject_without_the_suites_capability_is_refused)
{
    examine(flawed_sandbox_new(FLAWLESS, false));
    sandbox->claims.capabilities = HC_CAP_EXEC;
    assert_fails(run("files-in"), HC_ERR_CAPABILITY, hc_capability_name(HC_CAP_FILES_IN));
    assert_fails(run("files-out"), HC_ERR_CAPABILITY, hc_capability_name(HC_CAP_FILES_OUT));
    assert_fails(run("files-delete"), HC_ERR_CAPABILITY, hc_capability_name(HC_CAP_FILES_DELETE));
    assert_fails(run("host-tools"), HC_ERR_CAPABILITY, hc_capability_name(HC_CAP_HOST_TOOLS));
    assert_fails(run("egress"), HC_ERR_EGRESS, "not allowlist");
    sandbox->claims.capabilities = 0;
    assert_fails(run("exec"), HC_ERR_CAPABILITY, hc_capability_name(HC_CAP_EXEC));
    assert_null(report);
}

TEST(a_probe_of_a_further_capability_is_skipped_and_reported)
{
    examine(flawed_sandbox_new(STAT_GIVES_NO_SIZE, false));
    sandbox->claims.capabilities = HC_CAP_EXEC | HC_CAP_FILES_OUT;
    assert_ok(run("files-out"));
    assert_int_equal(hc_report_count(report, HC_PROBE_SKIPPED), 2);
    assert_int_equal(hc_report_count(report, HC_PROBE_WEAKER), 1);
    assert_true(hc_report_conforms(report));
}

TEST(an_undeclared_remove_can_be_measured_and_stays_undeclared)
{
    examine(flawed_sandbox_new(REMOVE_FOLLOWS_LINKS, false));
    sandbox->claims.capabilities = HC_CAP_EXEC;
    assert_ok(hc_conformance_measure_files_delete(subject, NULL, &report, &test_error));
    assert_int_equal(hc_report_count(report, HC_PROBE_FAILED), 2);
    assert_int_equal(hc_report_count(report, HC_PROBE_PASSED), 5);
    assert_int_equal(hc_sandbox_capabilities(sandbox), HC_CAP_EXEC);
}

TEST(a_channel_that_the_backend_lacks_is_skipped)
{
    examine(plain_sandbox_new((plain_config){.flags = HC_EXEC_BINARY}));
    hc_subject_set_probe(subject, "stream/values");
    assert_ok(run("host-tools"));
    assert_int_equal(hc_report_outcome(report, 0), HC_PROBE_SKIPPED);
    assert_contains(hc_report_detail(report, 0), "no streaming exec");
    assert_false(hc_report_conforms(report));
}

TEST(a_text_only_exec_is_enough_in_every_shell)
{
    static const char *const suites[] = {"files-in", "files-out", "files-delete", "exec"};
    for (const char *const *shell = plain_shells; *shell; shell++) {
        if (shell != plain_shells)
            release(NULL);
        examine(plain_sandbox_new((plain_config){.shell = *shell, .exec_only = true}));
        for (size_t i = 0; i < HC_COUNT(suites); i++) {
            assert_ok(run(suites[i]));
            for (size_t j = 0; hc_report_probe(report, j); j++)
                if (hc_report_outcome(report, j) > HC_PROBE_WEAKER)
                    fail_msg("%s: %s %s: %s", *shell, suites[i], hc_report_probe(report, j),
                             hc_report_detail(report, j));
        }
    }
}

TEST(bad_settings_are_refused)
{
    examine(flawed_sandbox_new(FLAWLESS, false));
    assert_fails(run("files"), HC_ERR_INVALID, "choose from files-in, files-out");
    hc_subject_set_probe(subject, "nothing");
    assert_fails(run("exec"), HC_ERR_NOT_FOUND, "no probe 'nothing'");
    sandbox->claims.egress = HC_EGRESS_ALLOWLIST;
    assert_fails(hc_conformance_admit(subject, "egress", &test_error), HC_ERR_INVALID, "two http");
    hc_subject_set_egress_urls(subject, "http://localhost/", "file:///nothing");
    assert_fails(hc_conformance_admit(subject, "egress", &test_error), HC_ERR_INVALID, "two http");
    hc_subject_set_timeout(subject, 0);
    assert_fails(run("exec"), HC_ERR_INVALID, "above zero");
}

static hc_status cancel_after_a_write(void *cancel, const plain_event *event, hc_error **error)
{
    (void)error;
    if (event->op == PLAIN_WRITE && event->after)
        hc_cancel_request(cancel);
    return HC_OK;
}

TEST(a_cancelled_run_leaves_nothing)
{
    hc_cancel *cancel = hc_cancel_new();
    examine(plain_sandbox_new(
        (plain_config){.flags = HC_KEEPS_BOUNDS, .hook = cancel_after_a_write, .user = cancel}));
    assert_fails(hc_conformance_run(subject, "files-in", cancel, &report, &test_error),
                 HC_ERR_CANCELLED, "cancelled");
    hc_cancel_free(cancel);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_run_reports_every_failed_probe, release),
        cmocka_unit_test_teardown(a_subject_without_the_suites_capability_is_refused, release),
        cmocka_unit_test_teardown(a_probe_of_a_further_capability_is_skipped_and_reported, release),
        cmocka_unit_test_teardown(an_undeclared_remove_can_be_measured_and_stays_undeclared,
                                  release),
        cmocka_unit_test_teardown(a_channel_that_the_backend_lacks_is_skipped, release),
        cmocka_unit_test_teardown(a_text_only_exec_is_enough_in_every_shell, release),
        cmocka_unit_test_teardown(bad_settings_are_refused, release),
        cmocka_unit_test_teardown(a_cancelled_run_leaves_nothing, release),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
