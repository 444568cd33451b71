/* Each probe passes on a sound backend, and fails on one with the mistake that it looks for. */
#include <hostcall/hostcall.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "conformance/suites.h"
#include "tests/support/check.h"
#include "tests/support/flawed_backend.h"
#include "tests/support/private_network.h"
#include "tests/support/runs.h"

typedef struct broken_case {
    const char *suite;
    const char *probe;
    const char *words; /* of the failure's detail */
    flaw mistake;
    const char *const *allowlist; /* for egress */
} broken_case;

static const char *const no_host[] = {NULL};
static const char *const first_host[] = {FIRST_HOST, NULL};
static const char *const both_hosts[] = {FIRST_HOST, SECOND_HOST, NULL};

static const broken_case cases[] = {
    {"files-in", "bytes", "other bytes", WRITE_STOPS_AT_NUL, NULL},
    {"files-in", "text", "other text", WRITE_DROPS_LAST_NEWLINE, NULL},
    {"files-in", "empty-file", "no empty file", WRITE_IGNORES_EMPTY, NULL},
    {"files-in", "names", "not under the name", PATHS_END_AT_SPACE, NULL},
    {"files-in", "overwrite", "old content", WRITE_KEEPS_OLD_TAIL, NULL},
    {"files-in", "parents", "write failed", WRITE_MAKES_NO_PARENTS, NULL},
    {"files-in", "linked-target", "a write to a link", STAT_FOLLOWS_LINKS, NULL},
    {"files-in", "escapes", "below a link was not refused", STAT_FOLLOWS_LINKS, NULL},
    {"files-out", "bytes", "read gave 0 bytes", READ_STOPS_AT_NUL, NULL},
    {"files-out", "ranges", "offset 1000", READ_IGNORES_OFFSET, NULL},
    {"files-out", "names", "is absent", PATHS_END_AT_SPACE, NULL},
    {"files-out", "types", "'fifo' a regular file", STAT_CALLS_FIFOS_REGULAR, NULL},
    {"files-out", "sizes", "512 bytes for 5", STAT_ROUNDS_SIZES, NULL},
    {"files-out", "absent", "absent file was not refused", READ_OF_ABSENT_IS_EMPTY, NULL},
    {"files-out", "linked-target", "but it is a link", STAT_FOLLOWS_LINKS, NULL},
    {"files-out", "escapes", "below a link was not refused", STAT_FOLLOWS_LINKS, NULL},
    {"files-out", "list", "7 entries of 8", LIST_HIDES_DOT_FILES, NULL},
    {"files-out", "list-of-link", "was not refused", STAT_FOLLOWS_LINKS, NULL},
    {"files-delete", "file", "still there", REMOVE_DOES_NOTHING, NULL},
    {"files-delete", "absent", "404", ABSENCE_IS_AN_ERROR, NULL},
    {"files-delete", "tree", "still there", REMOVE_DOES_NOTHING, NULL},
    {"files-delete", "directory", "was not refused", DIRECTORIES_PASS_FOR_FILES, NULL},
    {"files-delete", "linked-target", "not named have changed", REMOVE_FOLLOWS_LINKS, NULL},
    {"files-delete", "link-in-tree", "not named have changed", REMOVE_FOLLOWS_LINKS, NULL},
    {"files-delete", "escapes", "below a link was not refused", STAT_FOLLOWS_LINKS, NULL},
    {"host-tools", "values", "came back changed", TILDES_COME_BACK_CHANGED, NULL},
    {"host-tools", "large-values", "came back changed", TILDES_COME_BACK_CHANGED, NULL},
    {"host-tools", "refusal", "the refusal came as", TILDES_COME_BACK_CHANGED, NULL},
    {"host-tools", "concurrent", "an answer was lost", TILDES_COME_BACK_CHANGED, NULL},
    {"host-tools", "output", "!out", TILDES_COME_BACK_CHANGED, NULL},
    {"host-tools", "stop", "files were not removed", RUNS_CANNOT_BE_REMOVED, NULL},
    {"egress", "allowed", "did not answer", FLAWLESS, no_host},
    {"egress", "denied", "did not answer", FLAWLESS, no_host},
    {"egress", "denied", "answered 200", FLAWLESS, both_hosts},
    {"exec", "exit-codes", "42 was reported as 1", EXEC_FLATTENS_EXIT_CODES, NULL},
    {"exec", "signals", "137 was reported as 9", EXEC_GIVES_BARE_SIGNALS, NULL},
    {"exec", "streams", "on stderr", EXEC_MERGES_STREAMS, NULL},
    {"exec", "quoting", "[a b]", EXEC_SQUEEZES_SPACES, NULL},
    {"exec", "large-output", "65536 bytes", EXEC_CUTS_OUTPUT, NULL},
    {"exec", "binary-output", "has 1 bytes", EXEC_STOPS_AT_NUL, NULL},
    {"exec", "input", "read 0 bytes", EXEC_DROPS_INPUT, NULL},
    {"exec", "working-directory", "did not last", EXEC_FORGETS_FILES, NULL},
    {"exec", "background", "ended with its exec", EXEC_KILLS_CHILDREN, NULL},
    {"exec", "deadline", "was not refused", EXEC_HIDES_TIMEOUTS, NULL},
};

/* The hardening suite's own test does the same for its probes. */
static bool is_proved_here(const hc_suite *suite)
{
    return strcmp(suite->name, "hardening") != 0;
}

static hc_report *run(hc_sandbox *sandbox, const char *suite, const char *probe,
                      const char *allowed_url)
{
    hc_subject *subject = hc_subject_new(sandbox);
    hc_subject_set_probe(subject, probe);
    hc_subject_set_egress_urls(subject, allowed_url, "http://" SECOND_HOST "/");
    hc_report *report = NULL;
    assert_ok(hc_conformance_run(subject, suite, NULL, &report, &test_error));
    hc_subject_free(subject);
    return report;
}

static void assert_case_fails(const broken_case *broken, const char *variant)
{
    hc_sandbox *sandbox = broken->allowlist ? allowlist_sandbox_new(broken->allowlist)
                                            : flawed_sandbox_new(broken->mistake, false);
    char *name = hc_format("%s%s%s", variant ? variant : "", variant ? "/" : "", broken->probe);
    hc_report *report = run(sandbox, broken->suite, name, "http://" FIRST_HOST "/");
    const char *detail = hc_report_detail(report, 0);
    if (hc_report_outcome(report, 0) != HC_PROBE_FAILED || !strstr(detail, broken->words))
        fail_msg("%s %s: %s: %s", broken->suite, name,
                 hc_probe_outcome_name(hc_report_outcome(report, 0)), detail);
    assert_false(hc_report_conforms(report));
    if (broken->mistake != RUNS_CANNOT_BE_REMOVED)
        assert_nothing_left(sandbox);
    if (broken->allowlist)
        private_network_close();
    hc_report_free(report);
    free(name);
    hc_sandbox_free(sandbox);
}

static void assert_probe_can_fail(const hc_suite *suite, const char *probe)
{
    size_t found = 0;
    for (const broken_case *broken = cases; broken < cases + HC_COUNT(cases); broken++) {
        if (strcmp(broken->suite, suite->name) != 0 || strcmp(broken->probe, probe) != 0)
            continue;
        found++;
        if (!suite->variant)
            assert_case_fails(broken, NULL);
        for (size_t i = 0; suite->variant && suite->variant(i); i++)
            assert_case_fails(broken, suite->variant(i));
    }
    if (!found)
        fail_msg("%s %s has no broken backend to fail against", suite->name, probe);
}

TEST(every_probe_fails_against_a_backend_with_its_mistake)
{
    for (size_t i = 0; hc_suite_at(i); i++) {
        const hc_suite *suite = hc_suite_at(i);
        for (size_t j = 0; is_proved_here(suite) && j < suite->probe_count; j++)
            assert_probe_can_fail(suite, suite->probes[j].name);
    }
}

TEST(the_same_backend_without_a_mistake_passes_every_probe)
{
    hc_sandbox *sandbox = allowlist_sandbox_new(first_host);
    for (size_t i = 0; hc_suite_at(i); i++) {
        if (!is_proved_here(hc_suite_at(i)))
            continue;
        hc_report *report = run(sandbox, hc_conformance_suite(i), NULL, "http://" FIRST_HOST "/");
        for (size_t j = 0; hc_report_probe(report, j); j++)
            if (hc_report_outcome(report, j) > HC_PROBE_WEAKER)
                fail_msg("%s: %s", hc_report_probe(report, j), hc_report_detail(report, j));
        assert_true(hc_report_conforms(report));
        hc_report_free(report);
    }
    assert_nothing_left(sandbox);
    assert_int_equal(private_network_close(), 0);
    hc_sandbox_free(sandbox);
}

TEST(the_egress_suite_follows_no_redirect)
{
    hc_sandbox *sandbox = allowlist_sandbox_new(both_hosts);
    hc_report *report = run(sandbox, "egress", "allowed", "http://" FIRST_HOST "/moved");
    assert_contains(hc_report_detail(report, 0), "302");
    assert_int_equal(private_network_close(), 0);
    hc_report_free(report);
    hc_sandbox_free(sandbox);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_probe_fails_against_a_backend_with_its_mistake),
        cmocka_unit_test(the_same_backend_without_a_mistake_passes_every_probe),
        cmocka_unit_test(the_egress_suite_follows_no_redirect),
    };
    return cmocka_run_group_tests(tests, enter_user_namespace, NULL);
}
