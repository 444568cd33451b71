/* Native and derived file primitives keep the same promises, in every guest shell. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sandbox/files/tree.h"
#include "tests/support/check.h"
#include "tests/support/plain_sandbox.h"

#define PATIENT hc_within(120, NULL)

enum { BOTH = HC_EXEC_STDIN | HC_EXEC_BINARY, SAMPLE_BYTES = 140000 };

/* Valid until the next call. */
static const char *at(const hc_sandbox *box, const char *name)
{
    static char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%s", hc_sandbox_work_root(box), name);
    return path;
}

static void on_every_backend(void (*check)(hc_sandbox *box))
{
    for (const char *const *shell = plain_shells; *shell; shell++) {
        const plain_config configs[] = {
            {.exec_only = false},
            {.exec_only = true, .flags = BOTH},
            {.exec_only = true, .flags = HC_EXEC_STDIN, .max_exec_output = 80000},
            {.exec_only = true, .flags = HC_EXEC_BINARY, .max_exec_output = 70016},
            {.exec_only = true}};
        for (size_t i = 0; i < HC_COUNT(configs); i++) {
            plain_config config = configs[i];
            config.shell = *shell;
            config.programs = "ls head tail base64 cat mkdir rm chmod";
            hc_sandbox *box = plain_sandbox_new(config);
            check(box);
            hc_sandbox_free(box);
        }
    }
}

static void assert_round_trip(hc_sandbox *box, const char *name, const char *bytes, size_t size)
{
    assert_ok(hc_sandbox_write(box, at(box, name), bytes, size, PATIENT, &test_error));
    char *back = NULL;
    size_t back_size = 1;
    assert_ok(hc_sandbox_read(box, at(box, name), size, PATIENT, &back, &back_size, &test_error));
    assert_int_equal(back_size, size);
    assert_memory_equal(back, bytes, size);
    hc_free(back);
}

static void check_content(hc_sandbox *box)
{
    static char sample[SAMPLE_BYTES];
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof sample; i++)
        sample[i] = (char)test_random(&seed);
    const char *name = "new/-it's \"$(a)\" `b` *\\\n/caf\xc3\xa9";
    assert_round_trip(box, name, sample, sizeof sample);

    hc_file_info info;
    assert_ok(hc_sandbox_stat(box, at(box, name), PATIENT, &info, &test_error));
    assert_int_equal(info.type, HC_FILE_REGULAR);
    assert_int_equal(info.size, sizeof sample);
    hc_buffer tail = {0};
    assert_ok(hc_sandbox_read_raw(box, at(box, name), sizeof sample - 5, SIZE_MAX, PATIENT, &tail,
                                  &test_error));
    assert_int_equal(tail.size, 5);
    assert_memory_equal(tail.data, sample + sizeof sample - 5, 5);
    hc_buffer_free(&tail);
    char *bytes = NULL;
    assert_fails(hc_sandbox_read(box, at(box, name), 9, PATIENT, &bytes, NULL, &test_error),
                 HC_ERR_LIMIT, "over 9 bytes");

    assert_round_trip(box, name, " .\n\n", 4);
    assert_round_trip(box, name, "", 0);
}

TEST(any_bytes_cross_under_any_name)
{
    on_every_backend(check_content);
}

static void check_odd_files(hc_sandbox *box)
{
    assert_round_trip(box, "target", "kept", 4);
    assert_int_equal(mkfifo(at(box, "fifo"), S_IRWXU), 0);
    assert_int_equal(symlink("target", at(box, "link")), 0);
    assert_int_equal(mkdir(at(box, "folder"), S_IRWXU), 0);
    const struct {
        const char *name;
        hc_file_type type;
    } cases[] = {{"fifo", HC_FILE_OTHER},
                 {"link", HC_FILE_LINK},
                 {"folder", HC_FILE_DIRECTORY},
                 {"target/absent", HC_FILE_ABSENT}};
    for (size_t i = 0; i < HC_COUNT(cases); i++) {
        const char *path = at(box, cases[i].name);
        hc_file_info info;
        assert_ok(hc_sandbox_stat(box, path, PATIENT, &info, &test_error));
        assert_int_equal(info.type, cases[i].type);
        hc_buffer bytes = {0};
        bool absent = info.type == HC_FILE_ABSENT;
        assert_fails(hc_sandbox_read_raw(box, path, 0, 9, PATIENT, &bytes, &test_error),
                     absent ? HC_ERR_NOT_FOUND : HC_ERR_GUEST,
                     absent ? "no such file" : "not a regular file");
    }
    assert_round_trip(box, "fifo", "a", 1);
    assert_ok(hc_sandbox_write_raw(box, at(box, "link"), "b", 1, PATIENT, &test_error));
    struct stat target;
    assert_int_equal(stat(at(box, "target"), &target), 0);
    assert_int_equal(target.st_size, 4);
    assert_fails(hc_sandbox_write_raw(box, at(box, "folder"), "c", 1, PATIENT, &test_error),
                 HC_ERR_GUEST, "directory");
}

TEST(links_are_not_followed_and_fifos_do_not_block)
{
    on_every_backend(check_odd_files);
}

TEST(each_derived_operation_is_one_exec_after_the_walk)
{
    for (unsigned flags = 0; flags <= BOTH; flags++) {
        hc_sandbox *box = plain_sandbox_new((plain_config){.exec_only = true, .flags = flags});
        hc_sandbox *meter = hc_sandbox_meter(box);
        assert_round_trip(meter, "a/b", "text", 4);
        assert_int_equal(hc_sandbox_op_count(meter), 4);
        hc_sandbox_free(box);
        hc_sandbox_free(meter);
    }
}

TEST(a_missing_guest_program_is_named)
{
    hc_sandbox *box = plain_sandbox_new((plain_config){.exec_only = true, .programs = "rm"});
    assert_fails(hc_sandbox_write(box, at(box, "a"), "a", 1, PATIENT, &test_error), HC_ERR_GUEST,
                 "no base64");
    hc_sandbox_free(box);
}

static void check_removal(hc_sandbox *box)
{
    assert_round_trip(box, "outside/file", "kept", 4);
    assert_int_equal(chmod(at(box, "outside"), 0500), 0);
    assert_round_trip(box, "run/locked/deep/file", "x", 1);
    assert_int_equal(symlink("../../outside", at(box, "run/locked/link")), 0);
    assert_int_equal(symlink("outside", at(box, "link")), 0);
    assert_int_equal(chmod(at(box, "run/locked/deep"), 0), 0);
    assert_int_equal(chmod(at(box, "run/locked"), 0), 0);
    const char *const names[] = {"run", "link", "absent"};
    struct stat status;
    for (size_t i = 0; i < HC_COUNT(names); i++) {
        assert_ok(hc_sandbox_remove_tree(box, at(box, names[i]), PATIENT, &test_error));
        assert_int_equal(lstat(at(box, names[i]), &status), -1);
    }
    assert_int_equal(access(at(box, "outside/file"), F_OK), 0);
    assert_int_equal(stat(at(box, "outside"), &status), 0);
    assert_int_equal(status.st_mode & ACCESSPERMS, 0500);
}

TEST(removal_takes_unreadable_folders_and_follows_no_link)
{
    on_every_backend(check_removal);
}

TEST(removal_refuses_a_stray_path_and_reports_what_is_left)
{
    hc_sandbox *box = plain_sandbox_new((plain_config){.programs = ""});
    assert_round_trip(box, "run/file", "x", 1);
    const char *const strays[] = {"", "run/", "./run", "run/../run"};
    for (size_t i = 0; i < HC_COUNT(strays); i++)
        assert_fails(hc_sandbox_remove_tree(box, at(box, strays[i]), PATIENT, &test_error),
                     HC_ERR_INVALID, "remove");
    assert_fails(hc_sandbox_remove_tree(box, hc_sandbox_work_root(box), PATIENT, &test_error),
                 HC_ERR_INVALID, "under the work root");
    assert_fails(hc_sandbox_remove_tree(box, at(box, "run"), PATIENT, &test_error),
                 HC_ERR_NOT_RECLAIMED, "rm");
    hc_sandbox_free(box);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_bytes_cross_under_any_name),
        cmocka_unit_test(links_are_not_followed_and_fifos_do_not_block),
        cmocka_unit_test(each_derived_operation_is_one_exec_after_the_walk),
        cmocka_unit_test(a_missing_guest_program_is_named),
        cmocka_unit_test(removal_takes_unreadable_folders_and_follows_no_link),
        cmocka_unit_test(removal_refuses_a_stray_path_and_reports_what_is_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
