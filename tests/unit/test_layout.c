#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "launcher/launch.h"
#include "launcher/stop.h"
#include "tests/support/check.h"
#include "tests/support/plain_sandbox.h"
#include "tests/support/runs.h"

static void assert_refused(const char *parent, const char *program, const char *words)
{
    hc_layout *layout;
    assert_fails(hc_guest_run_layout(parent, HC_PYTHON, program, &layout, &test_error),
                 HC_ERR_INVALID, words);
}

TEST(a_layout_refuses_what_would_break_a_run)
{
    assert_refused("relative", NULL, "parent");
    assert_refused("/a/../b", NULL, "parent");
    assert_refused("/a:b", NULL, "colon");
    assert_refused("/w", "sub/main.py", "one file name");
    assert_refused("/w", ".go", "one file name");
    assert_refused("/w", "program_exit_code", "file of the transport");
    assert_refused("/w", "host_tools.py", "shadow");
    assert_refused("/w", "json.cpython-311.so", "shadow");
    assert_refused("/w", "sitecustomize.py", "shadow");
}

TEST(each_layout_is_a_fresh_pair_of_directories)
{
    hc_layout *first;
    hc_layout *second;
    assert_ok(hc_guest_run_layout("/w//x/", HC_PYTHON, "jsonify.py", &first, &test_error));
    assert_ok(hc_guest_run_layout("/w/x", HC_PYTHON, NULL, &second, &test_error));
    assert_contains(hc_layout_run_dir(first), "/w/x/hostcall-");
    assert_string_not_equal(hc_layout_run_dir(first), hc_layout_run_dir(second));
    size_t root = strlen(hc_layout_run_dir(first));
    assert_string_equal(hc_layout_work_dir(first) + root, "/work");
    assert_string_equal(hc_layout_program_path(first) + root, "/host_tools/jsonify.py");
    hc_layout_free(first);
    hc_layout_free(second);
}

TEST(the_module_path_keeps_only_absolute_entries_outside_the_run)
{
    test_host host;
    test_host_open(&host, plain_sandbox_new((plain_config){0}), HC_CHANNEL_AUTO);
    hc_layout *layout;
    assert_ok(hc_guest_run_layout(hc_sandbox_work_root(host.sandbox), HC_PYTHON, NULL, &layout,
                                  &test_error));
    const char *run = hc_layout_run_dir(layout);
    char *path =
        hc_format(":.:lib:/opt/*:%s/work:/x/../y:/x//y:/proc/self/cwd:%s-2:/ok/", run, run);
    char *expected = hc_format("%s/host_tools:/opt/*:%s-2:/ok/ 1\n", run, run);
    hc_run_options_set_env(host.options, "PYTHONPATH", path);
    const char code[] = "import os, sys; print(os.environ['PYTHONPATH'], sys.flags.no_user_site)";
    hc_bound bound = hc_within(60, NULL);
    assert_ok(hc_sandbox_write(host.sandbox, hc_layout_program_path(layout), code, strlen(code),
                               bound, &test_error));
    hc_result *result;
    assert_ok(hc_dispatch_over_exec(host.sandbox, host.registry, layout, host.options, NULL,
                                    &result, &test_error));
    assert_string_equal(hc_result_output(result, HC_STDOUT, NULL), expected);

    hc_file_info info;
    assert_ok(hc_sandbox_stat(host.sandbox, hc_layout_work_dir(layout), bound, &info, &test_error));
    assert_int_equal(info.type, HC_FILE_DIRECTORY);
    assert_ok(hc_sandbox_stat(host.sandbox, layout->tools_dir, bound, &info, &test_error));
    assert_int_equal(info.type, HC_FILE_ABSENT);
    assert_ok(hc_reclaim_run(host.sandbox, layout, bound, &test_error));
    assert_nothing_left(host.sandbox);
    free(path);
    free(expected);
    hc_result_free(result);
    hc_layout_free(layout);
    test_host_close(&host);
}

TEST(a_pid_that_was_reused_is_not_signalled)
{
    hc_sandbox *sandbox = plain_sandbox_new((plain_config){0});
    hc_bound bound = hc_within(60, NULL);
    hc_exec_result *bystander;
    assert_ok(hc_sandbox_exec(sandbox, "setsid sleep 600 >/dev/null 2>&1 & printf $!", bound,
                              &bystander, &test_error));
    const char *pid = hc_exec_result_output(bystander, HC_STDOUT, NULL);

    hc_layout *layout;
    assert_ok(hc_guest_run_layout("/nowhere", HC_PYTHON, NULL, &layout, &test_error));
    hc_launch launch = {sandbox, layout, .settings.output_kept = 1024, .started = 1};
    launch.pid = launch.group = strtoull(pid, NULL, 10);
    hc_stop_report report;
    hc_frame_reader reply;
    assert_ok(hc_launch_stop(&launch, (uint64_t[]){0, 0}, bound, &report, &reply, &test_error));
    assert_int_equal(report.signal, HC_SIGNAL_NOT_NEEDED);

    char *script = hc_format("grep -q '^State:.[RSD]' /proc/%s/status && kill %s", pid, pid);
    hc_exec_result *alive;
    assert_ok(hc_sandbox_exec(sandbox, script, bound, &alive, &test_error));
    assert_int_equal(hc_exec_result_exit_code(alive), 0);
    free(script);
    hc_exec_result_free(alive);
    hc_exec_result_free(bystander);
    hc_buffer_free(&reply.input);
    hc_layout_free(layout);
    hc_sandbox_free(sandbox);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_layout_refuses_what_would_break_a_run),
        cmocka_unit_test(each_layout_is_a_fresh_pair_of_directories),
        cmocka_unit_test(the_module_path_keeps_only_absolute_entries_outside_the_run),
        cmocka_unit_test(a_pid_that_was_reused_is_not_signalled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
