#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/bound.h"
#include "base/process.h"
#include "tests/support/check.h"

#define PATIENT hc_within(120, NULL)
#define SH(script) (&(hc_command){.argv = (const char *[]){"sh", "-c", script, NULL}})

enum { MIB = 1024 * 1024 };

static void clear(hc_capture *capture)
{
    hc_buffer_free(&capture->out);
    hc_buffer_free(&capture->err);
}

static void assert_runs(const hc_command *command, int exit_code, const char *out, const char *err)
{
    hc_capture capture = {.input = "in", .input_size = 2, .max_out = MIB, .max_err = MIB};
    assert_ok(hc_process_capture(command, &capture, PATIENT, &test_error));
    assert_int_equal(capture.exit_code, exit_code);
    assert_string_equal(hc_buffer_text(&capture.out), out);
    assert_string_equal(hc_buffer_text(&capture.err), err);
    clear(&capture);
}

static void assert_children_work(void)
{
    assert_runs(SH("cat; printf oops >&2; exit 7"), 7, "in", "oops");
    assert_runs(SH("kill -TERM $$"), 128 + SIGTERM, "", "");
    assert_runs(SH("kill -KILL $$"), 128 + SIGKILL, "", "");
    hc_process *process = NULL;
    hc_command absent = {.argv = (const char *[]){"hostcall-no-such-program", NULL}};
    assert_fails(hc_process_start(&absent, NULL, 0, &process, &test_error), HC_ERR_NOT_FOUND,
                 "hostcall-no-such-program");
    assert_ok(hc_process_start(SH("exec sleep 600"), NULL, 0, &process, &test_error));
    assert_fails(hc_process_wait(process, hc_within(0.01, NULL), NULL, &test_error), HC_ERR_TIMEOUT,
                 "");
    hc_process_free(process);
}

TEST(a_child_gives_its_output_and_exit_code)
{
    assert_children_work();
}

static void reap_all(int signal_number)
{
    (void)signal_number;
    int saved = errno;
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    errno = saved;
}

TEST(exit_codes_survive_a_host_that_ignores_or_reaps_children)
{
    void (*const handlers[])(int) = {SIG_IGN, reap_all};
    for (size_t i = 0; i < HC_COUNT(handlers); i++) {
        struct sigaction action = {.sa_handler = handlers[i]};
        sigaction(SIGCHLD, &action, NULL);
        assert_children_work();
        assert_true(signal(SIGCHLD, SIG_DFL) == handlers[i]);
    }
}

TEST(a_host_may_have_closed_its_standard_descriptors)
{
    int saved[3];
    for (int fd = 0; fd < 3; fd++) {
        saved[fd] = fcntl(fd, F_DUPFD_CLOEXEC, 10);
        close(fd);
    }
    hc_capture capture = {.input = "in", .input_size = 2, .max_out = MIB, .max_err = MIB};
    hc_status status = hc_process_capture(SH("cat; printf e >&2"), &capture, PATIENT, &test_error);
    for (int fd = 0; fd < 3; fd++) {
        dup2(saved[fd], fd);
        close(saved[fd]);
    }
    assert_ok(status);
    assert_string_equal(capture.out.data, "in");
    assert_string_equal(capture.err.data, "e");
    clear(&capture);
}

TEST(a_child_inherits_no_stray_descriptor_and_no_ignored_signal)
{
    assert_int_equal(dup2(STDERR_FILENO, 77), 77);
    assert_runs(SH("test -e /proc/$$/fd/1 && test ! -e /proc/$$/fd/77"), 0, "", "");
    close(77);
    (void)signal(SIGUSR1, SIG_IGN);
    assert_runs(SH("kill -USR1 $$"), 128 + SIGUSR1, "", "");
}

TEST(a_relative_program_is_found_from_the_childs_directory)
{
    hc_command command = {(const char *[]){"./env", NULL}, (const char *[]){"A=b", NULL},
                          "/usr/bin"};
    assert_runs(&command, 0, "A=b\n", "");
}

TEST(large_input_is_echoed_or_left_unread_without_sigpipe)
{
    (void)signal(SIGPIPE, SIG_DFL);
    char *input = calloc(1, MIB);
    hc_capture capture = {.input = input, .input_size = MIB, .max_out = MIB};
    assert_ok(hc_process_capture(SH("cat"), &capture, PATIENT, &test_error));
    assert_int_equal(capture.out.size, MIB);
    clear(&capture);
    assert_ok(hc_process_capture(SH("exec <&-; exit 3"), &capture, PATIENT, &test_error));
    assert_int_equal(capture.exit_code, 3);
    clear(&capture);
    free(input);

    int ends[2];
    assert_ok(hc_pipe_open(ends, &test_error));
    close(ends[0]);
    assert_int_equal(hc_write_quietly(ends[1], "x", 1), -1);
    assert_int_equal(errno, EPIPE);
    close(ends[1]);
}

TEST(too_much_stdout_fails_and_too_much_stderr_is_dropped)
{
    hc_capture capture = {.max_out = 4, .max_err = 2};
    assert_fails(hc_process_capture(SH("yes"), &capture, PATIENT, &test_error), HC_ERR_LIMIT, "4");
    assert_string_equal(capture.out.data, "y\ny\n");
    clear(&capture);
    assert_ok(hc_process_capture(SH("head -c 300000 /dev/zero >&2; echo end"), &capture, PATIENT,
                                 &test_error));
    assert_int_equal(capture.err.size, 2);
    assert_string_equal(capture.out.data, "end\n");
    clear(&capture);
}

TEST(a_grandchild_that_holds_the_pipes_neither_holds_the_call_nor_dies)
{
    hc_capture capture = {.max_out = MIB};
    assert_ok(hc_process_capture(SH("sleep 600 & echo $!"), &capture, PATIENT, &test_error));
    pid_t grandchild = (pid_t)strtol(capture.out.data, NULL, 10);
    assert_true(grandchild > 1);
    assert_int_equal(kill(grandchild, SIGKILL), 0);
    clear(&capture);
}

TEST(ends_group_kills_what_a_child_leaves)
{
    int ends[2];
    assert_ok(hc_pipe_open(ends, &test_error));
    char *script = hc_format("exec 3>/proc/%d/fd/%d; sleep 600 &", (int)getpid(), ends[1]);
    hc_capture capture = {.ends_group = true};
    assert_ok(hc_process_capture(SH(script), &capture, PATIENT, &test_error));
    assert_int_equal(capture.exit_code, 0);
    close(ends[1]);
    assert_ok(hc_bound_wait(PATIENT, ends[0], POLLIN, &test_error));
    close(ends[0]);
    clear(&capture);
    free(script);
}

TEST(freeing_a_child_kills_its_group)
{
    int ends[2];
    assert_ok(hc_pipe_open(ends, &test_error));
    hc_process *process = NULL;
    assert_ok(hc_process_start(SH("sleep 600 & printf x; wait"), (int[]){-1, ends[1]}, 2, &process,
                               &test_error));
    close(ends[1]);
    char byte = 0;
    assert_int_equal(read(ends[0], &byte, 1), 1);
    hc_process_free(process);
    assert_ok(hc_bound_wait(PATIENT, ends[0], POLLIN, &test_error));
    assert_int_equal(read(ends[0], &byte, 1), 0);
    close(ends[0]);
}

/* Last, because the filter cannot be taken off. */
TEST(children_work_without_pidfd)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_pidfd_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    struct sock_fprog filter = {HC_COUNT(rules), rules};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0)
        skip();
    assert_int_equal(syscall(SYS_pidfd_open, getpid(), 0), -1);
    assert_children_work();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_child_gives_its_output_and_exit_code),
        cmocka_unit_test(exit_codes_survive_a_host_that_ignores_or_reaps_children),
        cmocka_unit_test(a_host_may_have_closed_its_standard_descriptors),
        cmocka_unit_test(a_child_inherits_no_stray_descriptor_and_no_ignored_signal),
        cmocka_unit_test(a_relative_program_is_found_from_the_childs_directory),
        cmocka_unit_test(large_input_is_echoed_or_left_unread_without_sigpipe),
        cmocka_unit_test(too_much_stdout_fails_and_too_much_stderr_is_dropped),
        cmocka_unit_test(a_grandchild_that_holds_the_pipes_neither_holds_the_call_nor_dies),
        cmocka_unit_test(ends_group_kills_what_a_child_leaves),
        cmocka_unit_test(freeing_a_child_kills_its_group),
        cmocka_unit_test(children_work_without_pidfd),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
