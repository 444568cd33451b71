#include "tests/support/runs.h"

#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/buffer.h"
#include "tests/support/check.h"

static void echo(hc_call *call, void *user)
{
    ((test_host *)user)->calls++;
    hc_call_return(call, hc_value_copy(hc_call_arguments(call)));
}

static void cancel(hc_call *call, void *user)
{
    hc_cancel_request(((test_host *)user)->cancel);
    hc_call_return(call, hc_value_new_null());
}

void test_host_open(test_host *host, hc_sandbox *sandbox, hc_channel channel)
{
    *host = (test_host){sandbox, hc_registry_new(), hc_run_options_new(), hc_cancel_new(), 0};
    assert_ok(hc_registry_add(host->registry, hc_tool_new("echo", echo, host), &test_error));
    assert_ok(hc_registry_add(host->registry, hc_tool_new("cancel", cancel, host), &test_error));
    hc_run_options_set_interpreter(host->options, "/usr/bin/python3");
    hc_run_options_set_channel(host->options, channel);
}

void test_host_close(test_host *host)
{
    hc_sandbox_free(host->sandbox);
    hc_registry_free(host->registry);
    hc_run_options_free(host->options);
    hc_cancel_free(host->cancel);
}

hc_result *test_host_run(test_host *host, const char *code)
{
    hc_result *result = NULL;
    assert_ok(hc_run_code(host->sandbox, host->registry, code, strlen(code), host->options,
                          host->cancel, &result, &test_error));
    return result;
}

void assert_run_prints(test_host *host, const char *code, const char *expected)
{
    hc_result *result = test_host_run(host, code);
    assert_string_equal(hc_error_message(hc_result_error(result)), "");
    assert_string_equal(hc_result_output(result, HC_STDERR, NULL), "");
    assert_string_equal(hc_result_output(result, HC_STDOUT, NULL), expected);
    assert_int_equal(hc_result_exit_code(result), 0);
    assert_true(hc_result_stop_confirmed(result));
    assert_true(hc_result_reclaimed(result));
    hc_result_free(result);
}

size_t count_files_and_processes(const char *work_root)
{
    char *pattern = hc_format("%s/*", work_root);
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    size_t count = found.gl_pathc;
    globfree(&found);

    glob("/proc/[0-9]*/cwd", 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char directory[PATH_MAX] = "";
        if (readlink(found.gl_pathv[i], directory, sizeof directory - 1) > 0)
            count += strncmp(directory, pattern, strlen(pattern) - 1) == 0;
    }
    globfree(&found);
    free(pattern);
    return count;
}

void assert_nothing_left(const hc_sandbox *sandbox)
{
    /* A launcher that was never chosen exits by itself, a moment after the run. */
    const char *root = hc_sandbox_work_root(sandbox);
    for (int tries = 0; tries < 300 && count_files_and_processes(root); tries++)
        usleep(20 * 1000);
    assert_int_equal(count_files_and_processes(root), 0);
}
