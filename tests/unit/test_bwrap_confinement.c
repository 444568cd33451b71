/* What a guest of the bwrap sandbox can see and use, and the settings that change it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/bwrap.h"

TEST(the_guest_has_no_privileges_and_can_gain_none)
{
    assert_prints("id -un; grep -E '^(Cap(Prm|Eff|Bnd)|NoNewPrivs)' /proc/self/status | cut -f2",
                  "guest\n0000000000000000\n0000000000000000\n0000000000000000\n1\n");
    assert_prints("unshare --user true; echo $?", "1\n");
}

TEST(the_guest_is_never_the_hosts_root)
{
    assert_prints("stat -c %U /usr", "nobody\n");
    if (getuid() == 0)
        assert_prints("id -G", "1000\n");
}

TEST(the_root_shows_no_home_and_no_secret)
{
    assert_prints("for p in /usr /home /root /var /run /sys /etc/shadow /etc/ssh /etc/ssl; do "
                  "test -e $p && echo $p; done; cut -d: -f1 /etc/passwd",
                  "/usr\nguest\nnobody\n");
}

TEST(only_the_three_bounded_directories_are_writable)
{
    assert_prints("for d in / /usr /etc /dev /dev/shm /tmp /workspace; do "
                  "touch $d/probe && echo $d $(($(stat -f -c '%b * %S' $d) >> 20)); done",
                  "/dev/shm 64\n/tmp 512\n/workspace 512\n");
}

TEST(a_shell_inherits_no_environment_and_no_descriptor)
{
    assert_prints("tr '\\0' ' ' </proc/$$/environ",
                  "PATH=/usr/local/bin:/usr/bin:/bin HOME=/tmp LANG=C.UTF-8 ");
    assert_prints("ls /proc/$$/fd; :", "0\n1\n2\n");
}

TEST(the_first_process_is_closed_to_the_guest)
{
    assert_prints("ls /proc/1/fd || echo closed; kill -KILL 1; kill -STOP 1", "closed\n");
    assert_prints("echo alive", "alive\n");
}

TEST(only_unrestricted_egress_shares_the_hosts_network)
{
    char host[64] = "";
    assert_true(readlink("/proc/self/ns/net", host, sizeof host - 1) > 0);
    assert_string_not_equal(bwrap_output("readlink -n /proc/self/ns/net"), host);
    hc_sandbox_options *options = hc_sandbox_options_new();
    hc_sandbox_options_set_egress(options, HC_EGRESS_UNRESTRICTED);
    assert_ok(bwrap_reopen(options));
    assert_prints("readlink -n /proc/self/ns/net", host);
}

TEST(python_and_node_run_under_the_default_limits)
{
    assert_prints("python3 -c 'import multiprocessing as m; print(m.Pool(2).map(abs, [-1]))'",
                  "[1]\n");
    assert_prints("node -p '6 * 7'", "42\n");
}

TEST(settings_become_hard_limits)
{
    hc_sandbox_options *options = hc_sandbox_options_new();
    hc_sandbox_options_set(options, "processes", "300");
    hc_sandbox_options_set(options, "cpu-seconds", "77");
    assert_ok(bwrap_reopen(options));
    assert_prints("prlimit --noheadings --raw -o HARD --nproc --cpu --core", "300\n78\n0\n");
}

TEST(a_full_workspace_refuses_the_hosts_writes_too)
{
    assert_ok(bwrap_reopen_with("workspace", "1m"));
    assert_prints("head -c 2000000 /dev/zero >big; wc -c <big", "1048576\n");
    assert_fails(hc_sandbox_write(bwrap_box, "/workspace/x", "x", 1, bwrap_patience(), &test_error),
                 HC_ERR_GUEST, "No space left");
}

TEST(a_share_is_readable_and_not_writable)
{
    char directory[] = "/tmp/hostcall share.XXXXXX";
    assert_non_null(mkdtemp(directory));
    assert_int_equal(chmod(directory, 0777), 0);
    assert_ok(bwrap_reopen_with("share", directory));
    const char *output = bwrap_output("cd /tmp/hostcall*/ && ls -a && touch x 2>&1");
    assert_int_equal(rmdir(directory), 0);
    assert_contains(output, ".\n..\n");
    assert_contains(output, "Read-only");
}

TEST(a_share_in_a_private_directory_is_shown)
{
    if (getuid() != 0)
        skip();
    char directory[] = "/tmp/hostcall-private.XXXXXX";
    assert_non_null(mkdtemp(directory));
    char inner[64];
    snprintf(inner, sizeof inner, "%s/inner", directory);
    assert_int_equal(mkdir(inner, 0755), 0);
    hc_status status = bwrap_reopen_with("share", inner);
    assert_int_equal(rmdir(inner) | rmdir(directory), 0);
    assert_int_equal(status, HC_OK);
}

TEST(bad_settings_are_refused_by_name)
{
    static const char *const bad[][2] = {
        {"colour", "red"},      {"workspace", "0"},  {"workspace", "512"},
        {"workspace", "1mb"},   {"memory", "-1"},    {"memory", "99999999999999999999g"},
        {"memory", ""},         {"processes", "1k"}, {"processes", "0"},
        {"cpu-seconds", "inf"}, {"share", "/"},      {"share", "/no/such/directory"},
    };
    for (size_t i = 0; i < HC_COUNT(bad); i++)
        assert_fails(bwrap_reopen_with(bad[i][0], bad[i][1]), HC_ERR_INVALID, bad[i][0]);
}

static hc_status reopen_at(const char *work_root)
{
    hc_sandbox_options *options = hc_sandbox_options_new();
    hc_sandbox_options_set_work_root(options, work_root);
    return bwrap_reopen(options);
}

TEST(the_work_root_can_be_anywhere_but_among_the_system_files)
{
    assert_ok(reopen_at("/tmp/it's $here/"));
    assert_prints("touch x && pwd", "/tmp/it's $here\n");
    assert_fails(reopen_at("/usr/work"), HC_ERR_INVALID, "work root");
    assert_fails(reopen_at("/"), HC_ERR_INVALID, "work root");
}

static hc_status reopen_with_path(const char *path)
{
    const char *current = getenv("PATH");
    char *saved = hc_format("%s", current ? current : "/usr/bin:/bin");
    setenv("PATH", path, 1);
    hc_status status = bwrap_reopen(NULL);
    setenv("PATH", saved, 1);
    free(saved);
    return status;
}

static hc_status reopen_with_fake_bwrap(const char *script)
{
    char directory[] = "/tmp/hostcall-fake.XXXXXX";
    assert_non_null(mkdtemp(directory));
    char path[64];
    snprintf(path, sizeof path, "%s/bwrap", directory);
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    fprintf(file, "#!/bin/sh\nPATH=/usr/local/bin:/usr/bin:/bin\n%s\n", script);
    assert_int_equal(fclose(file) | chmod(path, 0755) | chmod(directory, 0755), 0);
    hc_status status = reopen_with_path(directory);
    assert_int_equal(unlink(path) | rmdir(directory), 0);
    return status;
}

TEST(a_missing_bubblewrap_is_explained)
{
    assert_fails(reopen_with_path("/no/such/directory"), HC_ERR_UNSUPPORTED,
                 "apt install bubblewrap");
}

TEST(bubblewraps_complaint_reaches_the_error_without_control_characters)
{
    assert_fails(reopen_with_fake_bwrap("printf 'bad \\033[2J share' >&2; exit 1"),
                 HC_ERR_UNSUPPORTED, "(bad \\u001b[2J share)");
}

TEST(missing_user_namespaces_are_explained)
{
    assert_fails(reopen_with_fake_bwrap("exec bwrap --unshare-user --disable-userns --dev-bind / / "
                                        "bwrap --unshare-user --ro-bind / / true"),
                 HC_ERR_UNSUPPORTED, "needs unprivileged user namespaces");
}

TEST(a_bubblewrap_that_cannot_forbid_nesting_still_serves)
{
    assert_ok(reopen_with_fake_bwrap(
        "case $* in *--disable-userns*) echo 'bwrap: Unknown option --disable-userns' >&2; exit 1;;"
        " esac; exec bwrap \"$@\""));
    assert_prints("id -un", "guest\n");
    assert_prints("unshare --user true; echo $?", "1\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BWRAP_TEST(the_guest_has_no_privileges_and_can_gain_none),
        BWRAP_TEST(the_guest_is_never_the_hosts_root),
        BWRAP_TEST(the_root_shows_no_home_and_no_secret),
        BWRAP_TEST(only_the_three_bounded_directories_are_writable),
        BWRAP_TEST(a_shell_inherits_no_environment_and_no_descriptor),
        BWRAP_TEST(the_first_process_is_closed_to_the_guest),
        BWRAP_TEST(only_unrestricted_egress_shares_the_hosts_network),
        BWRAP_TEST(python_and_node_run_under_the_default_limits),
        BWRAP_TEST(settings_become_hard_limits),
        BWRAP_TEST(a_full_workspace_refuses_the_hosts_writes_too),
        BWRAP_TEST(a_share_is_readable_and_not_writable),
        BWRAP_TEST(a_share_in_a_private_directory_is_shown),
        BWRAP_TEST(bad_settings_are_refused_by_name),
        BWRAP_TEST(the_work_root_can_be_anywhere_but_among_the_system_files),
        BWRAP_TEST(a_missing_bubblewrap_is_explained),
        BWRAP_TEST(bubblewraps_complaint_reaches_the_error_without_control_characters),
        BWRAP_TEST(missing_user_namespaces_are_explained),
        BWRAP_TEST(a_bubblewrap_that_cannot_forbid_nesting_still_serves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
