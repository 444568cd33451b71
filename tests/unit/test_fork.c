#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fork.h"
#include "registry/journal/journal.h"
#include "tests/support/check.h"

enum { PATIENCE_MS = 120 * 1000, HIGH_FD = 1500 };

static bool is_pipe(int fd)
{
    struct stat file;
    return fstat(fd, &file) == 0 && S_ISFIFO(file.st_mode);
}

static void assert_succeeds(pid_t child)
{
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void assert_ends_although_a_fork_lives(int ends[2])
{
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0)
        _exit(pause());
    close(ends[1]);
    struct pollfd reader = {.fd = ends[0], .events = POLLIN};
    int ready = poll(&reader, 1, PATIENCE_MS);
    kill(child, SIGKILL);
    assert_int_equal(waitpid(child, NULL, 0), child);
    close(ends[0]);
    assert_int_equal(ready, 1);
    assert_true(reader.revents & POLLHUP);
}

TEST(a_fork_holds_no_private_pipe_or_socket_open)
{
    int ends[2];
    assert_int_equal(hc_private_pipe(ends), 0);
    assert_ends_although_a_fork_lives(ends);
    assert_int_equal(hc_private_socket_pair(ends), 0);
    assert_ends_although_a_fork_lives(ends);
}

TEST(a_high_descriptor_can_be_private)
{
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &limit), 0);
    if (limit.rlim_max <= HIGH_FD)
        skip();
    limit.rlim_cur = limit.rlim_max;
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &limit), 0);
    int ends[2];
    assert_int_equal(hc_private_pipe(ends), 0);
    assert_int_equal(dup2(ends[1], HIGH_FD), HIGH_FD);
    assert_int_equal(hc_make_private(HIGH_FD), 0);
    /* Recorded before the table grew, and still private. */
    pid_t child = fork();
    if (child == 0)
        _exit(is_pipe(ends[1]));
    assert_succeeds(child);
    close(ends[1]);
    assert_ends_although_a_fork_lives((int[]){ends[0], HIGH_FD});
}

TEST(a_pipe_of_the_hosts_that_takes_a_private_number_is_inherited)
{
    int ours[2];
    int hosts[2];
    assert_int_equal(hc_private_pipe(ours), 0);
    close(ours[0]);
    close(ours[1]);
    assert_int_equal(pipe(hosts), 0);
    assert_memory_equal(ours, hosts, sizeof ours);
    pid_t child = fork();
    if (child == 0)
        _exit(!is_pipe(hosts[0]) || !is_pipe(hosts[1]));
    assert_succeeds(child);
    close(hosts[0]);
    close(hosts[1]);
}

static void count(void *counter)
{
    ++*(int *)counter;
}

TEST(only_the_fork_gets_a_new_generation_and_runs_the_hooks_that_remain)
{
    int kept = 0;
    int removed = 0;
    hc_fork_hook hooks[2];
    hc_fork_hook_add(&hooks[0], count, &kept);
    hc_fork_hook_add(&hooks[1], count, &removed);
    hc_fork_hook_remove(&hooks[1]);
    unsigned before = hc_fork_generation();
    pid_t child = fork();
    if (child == 0)
        _exit(hc_fork_generation() == before || kept != 1 || removed != 0);
    hc_fork_hook_remove(&hooks[0]);
    assert_succeeds(child);
    assert_int_equal(hc_fork_generation(), before);
    assert_int_equal(kept, 0);
}

static int append_records(hc_journal *journal, int count)
{
    for (int i = 0; i < count; i++) {
        hc_buffer record = {0};
        hc_buffer_puts(&record, HC_RECORD_OPENING "\"type\":\"test\"");
        if (hc_journal_append(journal, &record, NULL) != HC_OK)
            return 1;
    }
    return 0;
}

static hc_status count_record(const hc_value *record, void *count, hc_error **error)
{
    (void)record, (void)error;
    ++*(int *)count;
    return HC_OK;
}

TEST(forks_that_share_a_journal_keep_its_chain_whole)
{
    enum { WORKERS = 3, RECORDS = 2000 };
    char path[] = "/tmp/hostcall-journal-XXXXXX";
    close(mkstemp(path));
    hc_journal *journal = NULL;
    assert_ok(hc_journal_open(path, 0, &journal, &test_error));
    pid_t workers[WORKERS];
    for (int i = 0; i < WORKERS; i++) {
        workers[i] = fork();
        if (workers[i] == 0)
            _exit(append_records(journal, RECORDS));
    }
    for (int i = 0; i < WORKERS; i++)
        assert_succeeds(workers[i]);
    hc_journal_free(journal);
    int count = 0;
    hc_status status = hc_journal_read(path, count_record, &count, NULL, &test_error);
    unlink(path);
    assert_ok(status);
    assert_int_equal(count, WORKERS * RECORDS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fork_holds_no_private_pipe_or_socket_open),
        cmocka_unit_test(a_high_descriptor_can_be_private),
        cmocka_unit_test(a_pipe_of_the_hosts_that_takes_a_private_number_is_inherited),
        cmocka_unit_test(only_the_fork_gets_a_new_generation_and_runs_the_hooks_that_remain),
        cmocka_unit_test(forks_that_share_a_journal_keep_its_chain_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
