/* Execs, streams and files in the bwrap sandbox, and how long it lives. */
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/bound.h"
#include "sandbox/agent/init_protocol.h"
#include "tests/support/bwrap.h"

enum { MANY = 200, LARGE = 1 << 20 };

static hc_status run(const char *script, size_t max_out, hc_bound bound)
{
    hc_exec_result result = {0};
    hc_status status =
        hc_sandbox_run(bwrap_box, script, NULL, 0, max_out, bound, &result, &test_error);
    hc_exec_result_clear(&result);
    return status;
}

static hc_stream open_stream(const char *script)
{
    hc_stream stream = {0};
    assert_ok(hc_sandbox_open_stream(bwrap_box, script, bwrap_patience(), &stream, &test_error));
    return stream;
}

/* The next byte, or -1 at the end. */
static int next_byte(int fd)
{
    unsigned char byte = 0;
    assert_ok(hc_bound_wait(bwrap_patience(), fd, POLLIN, &test_error));
    return read(fd, &byte, 1) == 1 ? byte : -1;
}

static void assert_process_ends(const char *pid_file)
{
    char *script = hc_format("read -r pid <%s && while kill -0 $pid; do sleep 0.01; done && "
                             "echo gone",
                             pid_file);
    assert_prints(script, "gone\n");
    free(script);
}

TEST(an_exec_carries_any_bytes_and_keeps_its_streams_apart)
{
    static char input[LARGE];
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof input; i++)
        input[i] = (char)test_random(&seed);
    hc_exec_result result = {0};
    assert_ok(hc_sandbox_run(bwrap_box, "cat; echo a >/dev/stderr; echo b >/dev/stderr; exit 7",
                             input, LARGE, LARGE, bwrap_patience(), &result, &test_error));
    assert_int_equal(result.exit_code, 7);
    assert_int_equal(result.out.size, LARGE);
    assert_memory_equal(result.out.data, input, LARGE);
    assert_string_equal(hc_buffer_text(&result.err), "a\nb\n");
    hc_exec_result_clear(&result);
}

TEST(a_signal_is_reported_as_128_plus_its_number)
{
    hc_exec_result *result = NULL;
    assert_ok(hc_sandbox_exec(bwrap_box, "kill -TERM $$", bwrap_patience(), &result, &test_error));
    assert_int_equal(hc_exec_result_exit_code(result), 143);
    hc_exec_result_free(result);
}

TEST(the_longest_promised_script_runs)
{
    char *script = hc_format("%*s", HC_MAX_SCRIPT_BYTES, "echo end");
    assert_prints(script, "end\n");
    free(script);
}

TEST(a_background_child_outlives_its_exec_and_is_reaped)
{
    assert_prints("sleep 1000 & echo $! >pid; echo started", "started\n");
    assert_prints("kill $(cat pid) && echo running", "running\n");
    assert_process_ends("pid");
}

TEST(an_exec_past_its_output_limit_loses_its_group)
{
    assert_fails(run("sleep 1000 & echo $! >pid; yes", 100, bwrap_patience()), HC_ERR_LIMIT, "");
    assert_process_ends("pid");
}

TEST(a_flood_on_stderr_does_not_fail_an_exec)
{
    assert_prints("head -c 40000000 /dev/zero >&2 && echo done", "done\n");
}

static void *cancel_once_started(void *cancel)
{
    hc_exec_result *result = NULL;
    (void)hc_sandbox_exec(bwrap_box, "until test -s pid; do sleep 0.01; done", bwrap_patience(),
                          &result, NULL);
    hc_exec_result_free(result);
    hc_cancel_request(cancel);
    return NULL;
}

TEST(a_cancelled_exec_loses_its_group_and_no_other)
{
    assert_prints("sleep 1000 & echo $! >other", "");
    hc_cancel *cancel = hc_cancel_new();
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, cancel_once_started, cancel), 0);
    assert_fails(run("sleep 1000 & echo $! >pid; wait", 100, hc_within(120, cancel)),
                 HC_ERR_CANCELLED, "");
    pthread_join(thread, NULL);
    hc_cancel_free(cancel);
    assert_process_ends("pid");
    assert_prints("kill -0 $(cat other) && echo running", "running\n");
}

TEST(an_exec_ends_at_its_deadline)
{
    assert_fails(run("sleep 1000", 100, hc_within(0.05, NULL)), HC_ERR_TIMEOUT, "");
}

TEST(a_guest_at_its_process_limit_can_still_be_sent_a_shell)
{
    assert_ok(bwrap_reopen_with("processes", "8"));
    assert_prints("for i in 1 2 3 4 5 6 7 8 9; do sleep 1000 & done; echo unlimited", "");
    hc_stream last_place = open_stream("exec cat");
    assert_prints("echo reached; sleep 1000 & echo unlimited", "reached\n");
    hc_stream_close(&last_place);
}

TEST(two_hundred_streams_are_served_at_once)
{
    static hc_stream streams[MANY];
    for (size_t i = 0; i < MANY; i++)
        streams[i] = open_stream("exec cat");
    for (size_t i = 0; i < MANY; i++)
        assert_int_equal(write(streams[i].to_guest, &(unsigned char){i}, 1), 1);
    for (size_t i = 0; i < MANY; i++) {
        assert_int_equal(next_byte(streams[i].from_guest), i);
        hc_stream_close(&streams[i]);
    }
}

/* Each exec ends only once all have started. */
static void *meet_the_others(void *exit_code)
{
    hc_exec_result *result = NULL;
    if (hc_sandbox_exec(bwrap_box, "exec 3<>gate; echo >>arrived; read -r _ <&3", bwrap_patience(),
                        &result, NULL) == HC_OK)
        *(int *)exit_code = hc_exec_result_exit_code(result);
    hc_exec_result_free(result);
    return NULL;
}

TEST(execs_from_many_threads_run_at_once)
{
    pthread_t threads[50];
    int exit_codes[HC_COUNT(threads)];
    assert_prints("mkfifo gate; : >arrived", "");
    for (size_t i = 0; i < HC_COUNT(threads); i++) {
        exit_codes[i] = -1;
        assert_int_equal(pthread_create(&threads[i], NULL, meet_the_others, &exit_codes[i]), 0);
    }
    assert_prints("until test $(wc -l <arrived) = 50; do sleep 0.01; done; cat arrived >gate", "");
    for (size_t i = 0; i < HC_COUNT(threads); i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(exit_codes[i], 0);
    }
}

TEST(closing_a_stream_ends_its_shell)
{
    hc_stream stream = open_stream("echo $$ >pid; echo; exec sleep 1000");
    assert_int_equal(next_byte(stream.from_guest), '\n');
    hc_stream_close(&stream);
    assert_process_ends("pid");
}

static hc_status write_text(const char *path, const char *text)
{
    return hc_sandbox_write_raw(bwrap_box, path, text, strlen(text), bwrap_patience(), &test_error);
}

static hc_status read_part(const char *path, hc_buffer *bytes)
{
    return hc_sandbox_read_raw(bwrap_box, path, 2, 3, bwrap_patience(), bytes, &test_error);
}

static hc_file_info examine(const char *path)
{
    hc_file_info info = {0};
    assert_ok(hc_sandbox_stat_raw(bwrap_box, path, bwrap_patience(), &info, &test_error));
    return info;
}

TEST(a_written_file_and_its_parents_belong_to_the_guest)
{
    assert_ok(write_text("/workspace/a/b/file", "something longer"));
    assert_ok(write_text("/workspace/a/b/file", "abcdefg"));
    assert_prints("stat -c %U a a/b/file; cat a/b/file", "guest\nguest\nabcdefg");
    assert_int_equal(examine("/workspace/a/b/file").size, 7);
    hc_buffer bytes = {0};
    assert_ok(read_part("/workspace/a/b/file", &bytes));
    assert_string_equal(hc_buffer_text(&bytes), "cde");
    hc_buffer_free(&bytes);
}

TEST(only_regular_files_are_read_and_no_link_is_written_through)
{
    static const struct {
        const char *path;
        hc_file_type type;
    } others[] = {{"/workspace/link", HC_FILE_LINK},
                  {"/workspace/fifo", HC_FILE_OTHER},
                  {"/workspace/folder", HC_FILE_DIRECTORY},
                  {"/proc/self/comm", HC_FILE_REGULAR}};
    assert_prints("echo kept >file; ln -s file link; mkfifo fifo; mkdir folder", "");
    hc_buffer bytes = {0};
    for (size_t i = 0; i < HC_COUNT(others); i++) {
        assert_int_equal(examine(others[i].path).type, others[i].type);
        assert_fails(read_part(others[i].path, &bytes), HC_ERR_GUEST, others[i].path);
    }
    assert_ok(write_text("/workspace/link", "1"));
    assert_ok(write_text("/workspace/fifo", "2"));
    assert_fails(write_text("/workspace/folder", "3"), HC_ERR_GUEST, "folder");
    assert_fails(write_text("/proc/self/comm", "4"), HC_ERR_GUEST, "comm");
    assert_prints("cat link fifo file", "12kept\n");
    assert_int_equal(examine("/workspace/file/below").type, HC_FILE_ABSENT);
    assert_fails(read_part("/workspace/absent", &bytes), HC_ERR_NOT_FOUND, "absent");
    hc_buffer_free(&bytes);
}

TEST(files_are_opened_with_the_guests_root_and_rights)
{
    assert_prints("ln -s / up; echo secret >shut; chmod 0 shut", "");
    assert_int_equal(examine("/workspace/up/var").type, HC_FILE_ABSENT);
    hc_buffer bytes = {0};
    assert_fails(read_part("/workspace/shut", &bytes), HC_ERR_GUEST, "Permission denied");
    hc_buffer_free(&bytes);
}

static void *dispose_once_started(void *stream)
{
    (void)hc_bound_wait(bwrap_patience(), ((hc_stream *)stream)->from_guest, POLLIN, NULL);
    hc_sandbox_dispose(bwrap_box);
    return NULL;
}

TEST(disposal_ends_detached_processes_and_running_execs)
{
    hc_stream stream = open_stream("setsid sh -c 'until test -e go; do sleep 0.01; done; echo; "
                                   "exec sleep 1000' &");
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, dispose_once_started, &stream), 0);
    assert_fails(run(": >go; sleep 1000", 100, bwrap_patience()), HC_ERR_SANDBOX_GONE, "");
    pthread_join(thread, NULL);
    assert_int_equal(next_byte(stream.from_guest), '\n');
    assert_int_equal(next_byte(stream.from_guest), -1);
    hc_stream_close(&stream);
}

TEST(the_sandbox_does_not_take_the_place_of_a_closed_standard_stream)
{
    bwrap_tear_down(NULL);
    int saved = dup(STDIN_FILENO);
    close(STDIN_FILENO);
    assert_ok(bwrap_reopen(NULL));
    assert_prints("echo served", "served\n");
    assert_int_equal(close(STDIN_FILENO), -1);
    if (saved >= 0)
        assert_int_equal(dup2(saved, STDIN_FILENO) | close(saved), 0);
}

static void *open_on_thread(void *status)
{
    *(hc_status *)status = bwrap_reopen(NULL);
    return NULL;
}

TEST(the_sandbox_outlives_the_thread_that_opened_it)
{
    hc_status status = HC_ERR_INVALID;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, open_on_thread, &status), 0);
    pthread_join(thread, NULL);
    assert_int_equal(status, HC_OK);
    assert_prints("echo alive", "alive\n");
}

/* Sends the stdout of a detached guest process over `socket`, and dies without cleaning up. */
static void be_a_dying_host(int socket)
{
    hc_stream stream;
    struct iovec part = {"x", 1};
    if (bwrap_reopen(NULL) == HC_OK &&
        hc_sandbox_open_stream(bwrap_box, "setsid sh -c 'echo; exec sleep 1000' &",
                               bwrap_patience(), &stream, NULL) == HC_OK &&
        hc_bound_wait(bwrap_patience(), stream.from_guest, POLLIN, NULL) == HC_OK)
        hc_init_send(socket, &part, 1, &stream.from_guest, 1);
    raise(SIGKILL);
}

TEST(the_sandbox_dies_with_the_host)
{
    int ends[2];
    bwrap_tear_down(NULL);
    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends), 0);
    pid_t host = fork();
    if (host == 0)
        be_a_dying_host(ends[1]);
    assert_int_equal(waitpid(host, NULL, 0), host);
    char byte = 0;
    int fds[HC_INIT_MAX_FDS];
    assert_int_equal(hc_init_receive(ends[0], &byte, 1, fds), 1);
    assert_int_equal(next_byte(fds[0]), '\n');
    assert_int_equal(next_byte(fds[0]), -1);
    assert_int_equal(close(fds[0]) | close(ends[0]) | close(ends[1]), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BWRAP_TEST(an_exec_carries_any_bytes_and_keeps_its_streams_apart),
        BWRAP_TEST(a_signal_is_reported_as_128_plus_its_number),
        BWRAP_TEST(the_longest_promised_script_runs),
        BWRAP_TEST(a_background_child_outlives_its_exec_and_is_reaped),
        BWRAP_TEST(an_exec_past_its_output_limit_loses_its_group),
        BWRAP_TEST(a_flood_on_stderr_does_not_fail_an_exec),
        BWRAP_TEST(a_cancelled_exec_loses_its_group_and_no_other),
        BWRAP_TEST(an_exec_ends_at_its_deadline),
        BWRAP_TEST(a_guest_at_its_process_limit_can_still_be_sent_a_shell),
        BWRAP_TEST(two_hundred_streams_are_served_at_once),
        BWRAP_TEST(execs_from_many_threads_run_at_once),
        BWRAP_TEST(closing_a_stream_ends_its_shell),
        BWRAP_TEST(a_written_file_and_its_parents_belong_to_the_guest),
        BWRAP_TEST(only_regular_files_are_read_and_no_link_is_written_through),
        BWRAP_TEST(files_are_opened_with_the_guests_root_and_rights),
        BWRAP_TEST(disposal_ends_detached_processes_and_running_execs),
        BWRAP_TEST(the_sandbox_does_not_take_the_place_of_a_closed_standard_stream),
        BWRAP_TEST(the_sandbox_outlives_the_thread_that_opened_it),
        BWRAP_TEST(the_sandbox_dies_with_the_host),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
