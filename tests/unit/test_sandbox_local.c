#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bound.h"
#include "sandbox/sandbox.h"
#include "tests/support/check.h"

#define PATIENT hc_within(120, NULL)

static hc_sandbox_options *opted_down(void)
{
    hc_sandbox_options *options = hc_sandbox_options_new();
    hc_sandbox_options_set_min_isolation(options, HC_ISOLATION_OS_PROCESS);
    hc_sandbox_options_set_egress(options, HC_EGRESS_UNRESTRICTED);
    return options;
}

static hc_sandbox *open_local(const char *work_root)
{
    hc_sandbox_options *options = opted_down();
    hc_sandbox_options_set_work_root(options, work_root);
    hc_sandbox *box = NULL;
    assert_ok(hc_sandbox_open("local", options, PATIENT, &box, &test_error));
    hc_sandbox_options_free(options);
    return box;
}

/* Frees `options`. */
static void assert_refused(const char *name, hc_sandbox_options *options, hc_status status,
                           const char *words)
{
    hc_sandbox *box = NULL;
    assert_fails(hc_sandbox_open(name, options, PATIENT, &box, &test_error), status, words);
    assert_null(box);
    hc_sandbox_options_free(options);
}

TEST(a_sandbox_weaker_than_asked_for_is_refused)
{
    assert_refused("local", NULL, HC_ERR_ISOLATION,
                   "os_process isolation, which is below the floor of container");
    hc_sandbox_options *options = opted_down();
    hc_sandbox_options_set_egress(options, HC_EGRESS_CLOSED);
    assert_refused("local", options, HC_ERR_EGRESS, "closed egress, only unrestricted");
}

TEST(a_bad_name_or_setting_is_refused)
{
    assert_refused("loc", opted_down(), HC_ERR_INVALID, "local");
    assert_refused("local:x", opted_down(), HC_ERR_INVALID, "after its name");
    hc_sandbox_options *options = opted_down();
    hc_sandbox_options_set(options, "colour", "red");
    assert_refused("local", options, HC_ERR_INVALID, "colour");
    options = opted_down();
    hc_sandbox_options_set_work_root(options, "runs");
    assert_refused("local", options, HC_ERR_INVALID, "absolute");
}

TEST(declarations_parse_back_from_their_names)
{
    hc_isolation isolation = HC_ISOLATION_NONE;
    assert_ok(hc_isolation_parse(hc_isolation_name(HC_ISOLATION_VM), &isolation, &test_error));
    assert_int_equal(isolation, HC_ISOLATION_VM);
    hc_egress egress = HC_EGRESS_CLOSED;
    assert_ok(hc_egress_parse("unrestricted", &egress, &test_error));
    assert_int_equal(egress, HC_EGRESS_UNRESTRICTED);
    assert_fails(hc_isolation_parse("high", &isolation, &test_error), HC_ERR_INVALID, "microvm");
    assert_fails(hc_egress_parse("", &egress, &test_error), HC_ERR_INVALID, "closed");
}

TEST(the_guest_sees_only_allowed_variables)
{
    setenv("TZ", "UTC", 1);
    setenv("TZ_SECRET", "hidden", 1);
    hc_sandbox *box = open_local(NULL);
    hc_exec_result *result = NULL;
    assert_ok(hc_sandbox_exec(box, "echo $TZ ${TZ_SECRET-unset}; echo note >&2; exit 3", PATIENT,
                              &result, &test_error));
    assert_string_equal(hc_exec_result_output(result, HC_STDOUT, NULL), "UTC unset\n");
    assert_string_equal(hc_exec_result_output(result, HC_STDERR, NULL), "note\n");
    assert_int_equal(hc_exec_result_exit_code(result), 3);
    hc_exec_result_free(result);
    hc_sandbox_free(box);
}

TEST(only_a_private_work_root_is_removed)
{
    hc_sandbox *box = open_local(NULL);
    char *root = strdup(hc_sandbox_work_root(box));
    char *file = hc_format("%s/a/b", root);
    struct stat status;
    assert_int_equal(stat(root, &status), 0);
    assert_int_equal(status.st_mode & ACCESSPERMS, S_IRWXU);

    hc_sandbox *lodger = open_local(root);
    assert_ok(hc_sandbox_write(lodger, file, "x", 1, PATIENT, &test_error));
    assert_false(hc_sandbox_dispose(lodger));
    hc_sandbox_free(lodger);
    assert_int_equal(access(file, F_OK), 0);

    hc_sandbox_free(box);
    assert_int_equal(access(root, F_OK), -1);
    free(file);
    free(root);
}

TEST(a_stream_stays_open_both_ways_and_closes_while_its_script_runs)
{
    hc_sandbox *box = open_local(NULL);
    hc_stream stream;
    assert_ok(hc_sandbox_open_stream(box, "read -r line; echo \"got $line\"; sleep 6000", PATIENT,
                                     &stream, &test_error));
    char reply[16] = "";
    assert_int_equal(read(stream.from_guest, reply, sizeof reply), -1);
    assert_int_equal(write(stream.to_guest, "it\n", 3), 3);
    assert_ok(hc_bound_wait(PATIENT, stream.from_guest, POLLIN, &test_error));
    assert_int_equal(read(stream.from_guest, reply, sizeof reply), 7);
    assert_string_equal(reply, "got it\n");
    hc_stream_close(&stream);
    hc_sandbox_free(box);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sandbox_weaker_than_asked_for_is_refused),
        cmocka_unit_test(a_bad_name_or_setting_is_refused),
        cmocka_unit_test(declarations_parse_back_from_their_names),
        cmocka_unit_test(the_guest_sees_only_allowed_variables),
        cmocka_unit_test(only_a_private_work_root_is_removed),
        cmocka_unit_test(a_stream_stays_open_both_ways_and_closes_while_its_script_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
