#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bound.h"
#include "tests/support/ledger_fixture.h"

static hc_tool *shell_tool(const char *script, const char *directory)
{
    const char *const argv[] = {"sh", "-c", script, NULL};
    return hc_tool_new_command("sh", argv, directory);
}

TEST(a_commands_stdout_is_its_value)
{
    static const char *const cases[][2] = {
        {"cat", "{\"value\":{\"n\":18446744073709551616,\"s\":\"$(x)\\u0000\"}}"},
        {"read -r line && echo true", "{\"value\":true}"},
        {"printf '\\357\\273\\277[1,\\r\\n2]\\r\\n'", "{\"value\":[1,2]}"},
        {"true", "{\"value\":null}"},
        {"echo", "{\"value\":null}"},
        {"printf '\"%s\"' \"$(pwd -P)\"", "{\"value\":\"/\"}"},
    };
    for (size_t i = 0; i < HC_COUNT(cases); i++) {
        ledger_fixture *run = fixture_with_tool(shell_tool(cases[i][0], "/"), fixture_config());
        assert_string_equal(
            fixture_call(run, "sh", "{\"n\":18446744073709551616,\"s\":\"$(x)\\u0000\"}"),
            cases[i][1]);
        fixture_finish(run);
    }
}

TEST(a_commands_failure_tells_the_guest_little_and_the_log_the_rest)
{
    static const char *const cases[][4] = {
        {"echo secret >&2; echo '{\"error\":\"no row\"}'; exit 1", "failed", "no row", "secret"},
        {"echo secret; exit 3", "failed", "\"sh\" failed", "status 3"},
        {"kill -KILL $$", "failed", "\"sh\" failed", "status 137"},
        {"echo secret", "failed", "\"sh\" failed", "one JSON value"},
        {"yes", "limit", "larger", ""},
        {"echo '[[[]]]'", "limit", "deeper", ""},
    };
    hc_ledger_config limits = fixture_config();
    limits.nesting = 2;
    for (size_t i = 0; i < HC_COUNT(cases); i++) {
        log_collect();
        ledger_fixture *run = fixture_with_tool(shell_tool(cases[i][0], NULL), limits);
        const char *response = fixture_call(run, "sh", "{}");
        assert_refused(response, cases[i][1], cases[i][2]);
        assert_null(strstr(response, "secret"));
        assert_true(log_mentions(cases[i][3]));
        assert_int_equal(fixture_finish(run).failed, 1);
    }
}

TEST(a_missing_program_is_named_in_the_log)
{
    const char *const argv[] = {"hostcall-no-such-program", NULL};
    log_collect();
    ledger_fixture *run =
        fixture_with_tool(hc_tool_new_command("gone", argv, NULL), fixture_config());
    assert_refused(fixture_call(run, "gone", "{}"), "failed", "gone");
    assert_true(log_mentions(argv[0]));
    fixture_finish(run);
}

TEST(a_command_stops_at_its_own_timeout)
{
    hc_tool *tool = shell_tool("sleep 1000", NULL);
    hc_tool_set_timeout(tool, 0.05);
    ledger_fixture *run = fixture_with_tool(tool, fixture_config());
    assert_refused(fixture_call(run, "sh", "{}"), "timeout", "0.05 s");
    assert_int_equal(fixture_finish(run).unfinished, 0);
}

static ssize_t read_byte(int fd)
{
    char byte;
    assert_ok(hc_bound_wait(hc_within(FIXTURE_PATIENCE_SECONDS, NULL), fd, POLLIN, &test_error));
    return read(fd, &byte, 1);
}

TEST(a_timeout_or_the_runs_end_kills_the_commands_group)
{
    char folder[] = "/tmp/hostcall-test-XXXXXX";
    assert_non_null(mkdtemp(folder));
    char *fifo = hc_format("%s/alive", folder);
    assert_int_equal(mkfifo(fifo, 0600), 0);
    for (int by_timeout = 0; by_timeout < 2; by_timeout++) {
        /* The pipe ends only when the grandchild is gone. */
        int alive = open(fifo, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        hc_tool *tool = shell_tool("exec 3>alive; sleep 1000 & echo >&3; wait", folder);
        hc_tool_set_timeout(tool, 1000);
        ledger_fixture *run = fixture_with_tool(tool, fixture_config());
        fixture_send(run, "sh", "{}");
        assert_int_equal(read_byte(alive), 1);
        if (by_timeout)
            hc_ledger_expire(run->ledger, run->limits.deadline_ms);
        else
            hc_ledger_close(run->ledger);
        assert_int_equal(read_byte(alive), 0);
        assert_int_equal(fixture_finish(run).unfinished, 0);
        close(alive);
    }
    unlink(fifo);
    rmdir(folder);
    free(fifo);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_commands_stdout_is_its_value),
        cmocka_unit_test(a_commands_failure_tells_the_guest_little_and_the_log_the_rest),
        cmocka_unit_test(a_missing_program_is_named_in_the_log),
        cmocka_unit_test(a_command_stops_at_its_own_timeout),
        cmocka_unit_test(a_timeout_or_the_runs_end_kills_the_commands_group),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
