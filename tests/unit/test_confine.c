/* The public file primitives stay under the work root of a real file system. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sandbox/call.h"
#include "sandbox/files/confine.h"
#include "tests/support/check.h"
#include "tests/support/plain_sandbox.h"

#define PATIENT hc_within(120, NULL)

/* The work root is the current directory, with a secret beside it and links to that inside it. */
static hc_sandbox *open_planted(plain_config config)
{
    hc_sandbox *box = plain_sandbox_new(config);
    assert_int_equal(chdir(hc_sandbox_work_root(box)), 0);
    assert_ok(hc_sandbox_write(box, "dir/file", "inside", 6, PATIENT, &test_error));
    assert_ok(hc_sandbox_write(box, "file", "secret", 6, PATIENT, &test_error));
    assert_int_equal(mkdir("../runs2", S_IRWXU), 0);
    assert_int_equal(rename("file", "../runs2/file"), 0);
    assert_int_equal(symlink("../runs2", "out"), 0);
    assert_int_equal(symlink("../../runs2", "dir/out"), 0);
    assert_int_equal(symlink("../runs2/file", "leak"), 0);
    assert_int_equal(symlink("../runs2/new", "dangling"), 0);
    assert_int_equal(symlink("dir", "in"), 0);
    return box;
}

static void close_planted(hc_sandbox *box)
{
    char text[16] = "";
    FILE *secret = fopen("../runs2/file", "re");
    assert_non_null(secret);
    assert_non_null(fgets(text, sizeof text, secret));
    assert_int_equal(fclose(secret), 0);
    assert_string_equal(text, "secret");
    assert_int_equal(unlink("../runs2/file"), 0);
    assert_int_equal(rmdir("../runs2"), 0);
    assert_int_equal(chdir("/"), 0);
    hc_sandbox_free(box);
}

static void on_every_backend(void (*check)(hc_sandbox *box))
{
    hc_sandbox *box = open_planted((plain_config){.flags = HC_EXEC_BINARY});
    check(box);
    close_planted(box);
    for (const char *const *shell = plain_shells; *shell; shell++) {
        box = open_planted((plain_config){
            .shell = *shell, .exec_only = true, .programs = "ls head base64 mkdir rm find"});
        check(box);
        close_planted(box);
    }
}

static void assert_unusable(hc_sandbox *box, const char *path, hc_status status, const char *words)
{
    char *bytes = NULL;
    hc_listing *listing = NULL;
    assert_fails(hc_sandbox_read(box, path, 9, PATIENT, &bytes, NULL, &test_error), status, words);
    assert_fails(hc_sandbox_write(box, path, "x", 1, PATIENT, &test_error), status, words);
    assert_fails(hc_sandbox_list(box, path, 9, PATIENT, &listing, &test_error), status, words);
}

static void assert_refused(hc_sandbox *box, const char *path, hc_status status, const char *words)
{
    hc_file_info info;
    assert_unusable(box, path, status, words);
    assert_fails(hc_sandbox_stat(box, path, PATIENT, &info, &test_error), status, words);
    assert_fails(hc_sandbox_remove(box, path, true, PATIENT, &test_error), status, words);
}

static void check_refusals(hc_sandbox *box)
{
    char *sibling = hc_format("%s2/file", hc_sandbox_work_root(box));
    assert_refused(box, sibling, HC_ERR_NOT_CONFINED, "outside");
    free(sibling);
    assert_refused(box, "dir/../../runs2/file", HC_ERR_NOT_CONFINED, "\"..\"");
    assert_refused(box, "", HC_ERR_INVALID, "empty");
    assert_refused(box, "dir/out/file", HC_ERR_LINK, "dir/out\" is a symbolic link");
    assert_refused(box, "in/file", HC_ERR_LINK, "in\" is a symbolic link");
    assert_unusable(box, "leak", HC_ERR_LINK, "leak\"");
    assert_unusable(box, "dangling", HC_ERR_LINK, "dangling\"");
    assert_unusable(box, "out/.", HC_ERR_LINK, "out\"");
    assert_fails(hc_sandbox_write(box, "./", "x", 1, PATIENT, &test_error), HC_ERR_INVALID,
                 "itself");
    assert_fails(hc_sandbox_write(box, "dir/file/x", "x", 1, PATIENT, &test_error), HC_ERR_GUEST,
                 "not a directory");
}

TEST(escapes_links_and_the_root_are_refused)
{
    on_every_backend(check_refusals);
}

TEST(a_link_above_a_given_directory_is_refused)
{
    hc_sandbox *box = open_planted((plain_config){0});
    hc_file_info info;
    assert_ok(hc_confined_stat(box, "dir", "file", PATIENT, &info, &test_error));
    assert_int_equal(info.size, 6);
    char *path = hc_format("%s/leak", hc_sandbox_work_root(box));
    assert_fails(hc_confined_stat(box, "dir", path, PATIENT, &info, &test_error),
                 HC_ERR_NOT_CONFINED, "outside");
    free(path);
    assert_fails(hc_confined_stat(box, "in/work", "file", PATIENT, &info, &test_error), HC_ERR_LINK,
                 "in\"");
    assert_int_equal(rename("../runs", "../moved"), 0);
    assert_int_equal(symlink("runs2", "../runs"), 0);
    assert_refused(box, "file", HC_ERR_LINK, "runs\"");
    assert_refused(box, ".", HC_ERR_LINK, "runs\"");
    close_planted(box);
}

TEST(the_walk_is_one_exec_at_any_depth)
{
    hc_sandbox *box = plain_sandbox_new((plain_config){.exec_only = true});
    assert_ok(hc_sandbox_write(box, "a/b c/\n/*/..e/f", "xy", 2, PATIENT, &test_error));
    hc_sandbox *meter = hc_sandbox_meter(box);
    hc_file_info info;
    assert_ok(hc_sandbox_stat(meter, "a/b c/\n/*/..e/f", PATIENT, &info, &test_error));
    assert_int_equal(info.size, 2);
    assert_int_equal(hc_sandbox_op_count(meter), 1);
    hc_sandbox_free(meter);
    hc_sandbox_free(box);
}

static void check_listing(hc_sandbox *box)
{
    const char *const names[] = {" *", "-\nend\n", "..a", "file", "out", "\xff"};
    const hc_file_type types[] = {HC_FILE_DIRECTORY, HC_FILE_OTHER, HC_FILE_DIRECTORY,
                                  HC_FILE_REGULAR,   HC_FILE_LINK,  HC_FILE_DIRECTORY};
    assert_int_equal(mkdir("dir/ *", S_IRWXU) | mkdir("dir/..a", S_IRWXU) |
                         mkdir("dir/\xff", S_IRWXU) | mkfifo("dir/-\nend\n", S_IRWXU),
                     0);
    hc_listing *listing = NULL;
    assert_ok(hc_sandbox_list(box, "dir", HC_COUNT(names), PATIENT, &listing, &test_error));
    assert_int_equal(hc_listing_count(listing), HC_COUNT(names));
    for (size_t i = 0; i < HC_COUNT(names); i++) {
        assert_string_equal(hc_listing_name(listing, i), names[i]);
        assert_int_equal(hc_listing_type(listing, i), types[i]);
    }
    assert_null(hc_listing_name(listing, HC_COUNT(names)));
    hc_listing_free(listing);
    assert_ok(hc_sandbox_list(box, "dir/..a", 0, PATIENT, &listing, &test_error));
    assert_int_equal(hc_listing_count(listing), 0);
    hc_listing_free(listing);
    assert_fails(hc_sandbox_list(box, "dir", 5, PATIENT, &listing, &test_error), HC_ERR_LIMIT,
                 "over 5 entries");
    assert_fails(hc_sandbox_list(box, "dir/file", 9, PATIENT, &listing, &test_error), HC_ERR_GUEST,
                 "not a directory");
    assert_fails(hc_sandbox_list(box, "none", 9, PATIENT, &listing, &test_error), HC_ERR_NOT_FOUND,
                 "absent");
}

TEST(a_listing_carries_any_name)
{
    on_every_backend(check_listing);
}

TEST(a_long_listing_crosses_an_exec_that_cuts_its_output)
{
    enum { COUNT = 60 };
    hc_sandbox *box = open_planted((plain_config){.max_exec_output = 4096});
    for (int i = 0; i < COUNT; i++) {
        char name[PATH_MAX];
        (void)snprintf(name, sizeof name, "dir/%0255d", i);
        assert_int_equal(mkdir(name, S_IRWXU), 0);
    }
    hc_listing *listing = NULL;
    assert_ok(hc_sandbox_list(box, "dir", SIZE_MAX, PATIENT, &listing, &test_error));
    assert_int_equal(hc_listing_count(listing), COUNT + 2);
    hc_listing_free(listing);
    assert_fails(hc_sandbox_list(box, "dir", 1, PATIENT, &listing, &test_error), HC_ERR_LIMIT,
                 "over 1 ");
    close_planted(box);
}

static void check_removal(hc_sandbox *box)
{
    assert_fails(hc_sandbox_remove(box, ".", true, PATIENT, &test_error), HC_ERR_INVALID, "itself");
    assert_fails(hc_sandbox_remove(box, "dir", false, PATIENT, &test_error), HC_ERR_INVALID,
                 "recursive");
    const struct {
        const char *path;
        bool recursive;
    } cases[] = {{"leak", false}, {"in", false},      {"out/", true},
                 {"dir", true},   {"dangling", true}, {"none/none", false}};
    for (size_t i = 0; i < HC_COUNT(cases); i++)
        assert_ok(hc_sandbox_remove(box, cases[i].path, cases[i].recursive, PATIENT, &test_error));
    hc_listing *listing = NULL;
    assert_ok(hc_sandbox_list(box, ".", 0, PATIENT, &listing, &test_error));
    hc_listing_free(listing);
}

TEST(removal_takes_links_and_never_their_targets)
{
    on_every_backend(check_removal);
}

TEST(an_undeclared_primitive_is_refused)
{
    hc_sandbox *box = open_planted((plain_config){0});
    box->claims.capabilities = HC_CAP_EXEC;
    assert_refused(box, "dir/file", HC_ERR_CAPABILITY, "files_");
    close_planted(box);
}

/* What the kernel's own view of `path` says that the walk must answer. */
static hc_status expected_status(char *path)
{
    if (strstr(path, "/../"))
        return HC_ERR_NOT_CONFINED;
    for (char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        struct stat status;
        *slash = '\0';
        bool is_link = lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
        *slash = '/';
        if (is_link)
            return HC_ERR_LINK;
    }
    return HC_OK;
}

static void random_path(uint64_t *seed, hc_buffer *path)
{
    static const char *const names[] = {"dir", "dir", "dir", "new",  "...",  ".",        "",
                                        "..",  "out", "in",  "a\nb", "leak", "dangling", "runs2"};
    hc_buffer_puts(path, "./");
    for (uint64_t depth = test_random(seed) % 4; depth > 0; depth--)
        hc_buffer_printf(path, "%s/", names[test_random(seed) % HC_COUNT(names)]);
    hc_buffer_puts(path, "file");
}

static void check_random_paths(plain_config config, uint64_t seed, int rounds)
{
    hc_sandbox *box = open_planted(config);
    for (int round = 0; round < rounds; round++) {
        hc_buffer path = {0};
        random_path(&seed, &path);
        hc_status expected = expected_status(path.data);
        if (expected == HC_OK) {
            assert_ok(hc_sandbox_write(box, path.data, "x", 1, PATIENT, &test_error));
            char real[PATH_MAX];
            assert_non_null(realpath(path.data, real));
            assert_contains(real, "/runs/");
            assert_ok(hc_sandbox_remove(box, path.data, false, PATIENT, &test_error));
            assert_int_equal(access(real, F_OK), -1);
        } else {
            assert_refused(box, path.data, expected, "");
        }
        hc_buffer_free(&path);
    }
    close_planted(box);
}

TEST(no_path_reaches_outside_and_no_plain_path_is_refused)
{
    check_random_paths((plain_config){0}, 1, 400);
    check_random_paths((plain_config){.exec_only = true}, 2, 80);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(escapes_links_and_the_root_are_refused),
        cmocka_unit_test(a_link_above_a_given_directory_is_refused),
        cmocka_unit_test(the_walk_is_one_exec_at_any_depth),
        cmocka_unit_test(a_listing_carries_any_name),
        cmocka_unit_test(a_long_listing_crosses_an_exec_that_cuts_its_output),
        cmocka_unit_test(removal_takes_links_and_never_their_targets),
        cmocka_unit_test(an_undeclared_primitive_is_refused),
        cmocka_unit_test(no_path_reaches_outside_and_no_plain_path_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
