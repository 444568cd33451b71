/* The in-memory sandbox answers from its script, and its files behave as real ones. */
#include <hostcall/testing.h>
#include <string.h>

#include "base/buffer.h"
#include "tests/support/check.h"
#include "tests/support/plain_sandbox.h"

#define PATIENT hc_within(120, NULL)

static hc_sandbox *open_box(hc_fake *fake)
{
    hc_sandbox *box = NULL;
    assert_ok(hc_fake_open(fake, NULL, &box, &test_error));
    return box;
}

static void assert_result(hc_exec_result *result, int exit_code, const char *out, const char *err)
{
    assert_int_equal(hc_exec_result_exit_code(result), exit_code);
    assert_string_equal(hc_exec_result_output(result, HC_STDOUT, NULL), out);
    assert_string_equal(hc_exec_result_output(result, HC_STDERR, NULL), err);
    hc_exec_result_free(result);
}

TEST(the_earliest_matching_rule_answers)
{
    hc_fake *fake = hc_fake_new();
    hc_sandbox *box = open_box(fake);
    assert_ok(hc_fake_reply(fake, "test", 3, "out", "err", &test_error));
    assert_ok(hc_fake_fail(fake, "make", HC_ERR_TIMEOUT, &test_error));
    hc_exec_result *result = NULL;
    assert_ok(hc_sandbox_exec(box, "make test", PATIENT, &result, &test_error));
    assert_result(result, 3, "out", "err");
    assert_fails(hc_sandbox_exec(box, "make", PATIENT, &result, &test_error), HC_ERR_TIMEOUT,
                 "make");
    assert_ok(hc_sandbox_exec(box, "ls", PATIENT, &result, &test_error));
    assert_result(result, 0, "", "");
    assert_string_equal(hc_fake_command(fake, 1), "make");
    assert_null(hc_fake_command(fake, 3));
    assert_null(hc_fake_program(fake, 0));
    hc_fake_free(fake);
    hc_sandbox_free(box);
}

TEST(a_planted_link_is_refused_until_it_is_removed)
{
    hc_fake *fake = hc_fake_new();
    hc_sandbox *box = open_box(fake);
    assert_ok(hc_fake_plant(box, "a/link", HC_FILE_LINK, NULL, 0, &test_error));
    assert_fails(hc_sandbox_write(box, "a/link/x", "x", 1, PATIENT, &test_error), HC_ERR_LINK,
                 "/work/a/link");
    assert_ok(hc_sandbox_remove(box, "a/link", false, PATIENT, &test_error));
    assert_ok(hc_sandbox_write(box, "a/link/x", "x", 1, PATIENT, &test_error));
    assert_null(hc_fake_command(fake, 0));
    hc_sandbox_free(box);
    hc_fake_free(fake);

    box = plain_sandbox_new((plain_config){0});
    assert_fails(hc_fake_plant(box, "a", HC_FILE_LINK, NULL, 0, &test_error), HC_ERR_INVALID,
                 "fake");
    hc_sandbox_free(box);
}

TEST(programs_are_recorded_apart_from_commands)
{
    hc_fake *fake = hc_fake_new();
    hc_sandbox *box = open_box(fake);
    assert_ok(hc_fake_reply(fake, "6*7", 0, "42", NULL, &test_error));
    hc_exec_result *result = NULL;
    assert_ok(hc_sandbox_evaluate(box, "print(6*7)", PATIENT, &result, &test_error));
    assert_result(result, 0, "42", "");
    assert_string_equal(hc_fake_program(fake, 0), "print(6*7)");
    assert_null(hc_fake_command(fake, 0));
    hc_sandbox_free(box);
    hc_fake_free(fake);
}

static hc_status give_key(void *user, hc_key *key, hc_error **error)
{
    (void)error;
    *key = *(hc_key *)user;
    return HC_OK;
}

static hc_status write_inside(hc_sandbox *box, const char *path, void *user, hc_error **error)
{
    (void)user;
    char *file = hc_format("%s/file", path);
    hc_status status = hc_sandbox_write(box, file, "x", 1, PATIENT, error);
    hc_free(file);
    return status;
}

static void assert_entries(hc_router *router, hc_key key, const hc_spec *spec, size_t count)
{
    hc_sandbox *box = NULL;
    hc_listing *listing = NULL;
    assert_ok(hc_router_acquire(router, &key, spec, PATIENT, &box, &test_error));
    assert_ok(hc_sandbox_list(box, ".", 9, PATIENT, &listing, &test_error));
    assert_int_equal(hc_listing_count(listing), count);
    hc_listing_free(listing);
    hc_sandbox_free(box);
}

TEST(behind_a_router_each_key_has_its_own_files)
{
    hc_fake *fake = hc_fake_new();
    hc_router *router = hc_router_new();
    hc_spec *spec = hc_spec_new("kind");
    hc_backend *backend = NULL;
    hc_key key = {"scope", "one", NULL};
    hc_router_set_caller(router, give_key, &key);
    assert_ok(hc_fake_backend(fake, HC_ISOLATION_NONE, 0, &backend, &test_error));
    assert_fails(hc_router_add(router, backend, &test_error), HC_ERR_ISOLATION, "fake");
    assert_ok(hc_fake_backend(fake, HC_ISOLATION_MICROVM, 0, &backend, &test_error));
    assert_ok(hc_router_add(router, backend, &test_error));

    hc_sandbox *box = NULL;
    assert_ok(hc_router_acquire(router, &key, spec, PATIENT, &box, &test_error));
    assert_ok(hc_fake_plant(box, "kept", HC_FILE_REGULAR, "x", 1, &test_error));
    hc_sandbox_free(box);
    assert_ok(hc_router_call(router, spec, PATIENT, write_inside, NULL, &test_error));
    assert_null(hc_fake_command(fake, 0));
    assert_entries(router, key, spec, 1);
    assert_entries(router, (hc_key){"scope", "two", NULL}, spec, 0);
    assert_int_equal(hc_router_dispose(router, &key, PATIENT), 1);
    assert_entries(router, key, spec, 0);
    hc_spec_free(spec);
    hc_router_free(router);
    hc_fake_free(fake);
}

/* Does one seeded operation, and appends all that it showed. */
static void act(hc_sandbox *box, uint64_t seed, hc_buffer *seen)
{
    static const char *const paths[] = {".", "a", "ab", "a/a", "a/b", "a/b/c", "ab/a", "../a"};
    const char *path = paths[test_random(&seed) % HC_COUNT(paths)];
    size_t size = test_random(&seed) % 4;
    char *bytes = NULL;
    hc_listing *listing = NULL;
    hc_status status = HC_OK;
    switch (test_random(&seed) % 4) {
    case 0:
        status = hc_sandbox_write(box, path, "xyz", size, PATIENT, NULL);
        break;
    case 1:
        status = hc_sandbox_read(box, path, size, PATIENT, &bytes, NULL, NULL);
        break;
    case 2:
        status = hc_sandbox_list(box, path, size, PATIENT, &listing, NULL);
        break;
    default:
        status = hc_sandbox_remove(box, path, size == 0, PATIENT, NULL);
    }
    hc_buffer_printf(seen, "%s: %s %s", path, hc_status_name(status), bytes ? bytes : "");
    for (size_t i = 0; listing && i < hc_listing_count(listing); i++)
        hc_buffer_printf(seen, " %s=%d", hc_listing_name(listing, i),
                         (int)hc_listing_type(listing, i));
    hc_listing_free(listing);
    hc_free(bytes);
}

TEST(files_behave_as_on_a_real_file_system)
{
    hc_fake *fake = hc_fake_new();
    hc_sandbox *in_memory = open_box(fake);
    hc_sandbox *real = plain_sandbox_new((plain_config){.flags = HC_EXEC_BINARY});
    uint64_t seeds = 7;
    for (int round = 0; round < 500; round++) {
        uint64_t seed = test_random(&seeds);
        hc_buffer got = {0};
        hc_buffer wanted = {0};
        act(in_memory, seed, &got);
        act(real, seed, &wanted);
        assert_string_equal(got.data, wanted.data);
        hc_buffer_free(&got);
        hc_buffer_free(&wanted);
    }
    hc_sandbox_free(real);
    hc_sandbox_free(in_memory);
    hc_fake_free(fake);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_earliest_matching_rule_answers),
        cmocka_unit_test(a_planted_link_is_refused_until_it_is_removed),
        cmocka_unit_test(programs_are_recorded_apart_from_commands),
        cmocka_unit_test(behind_a_router_each_key_has_its_own_files),
        cmocka_unit_test(files_behave_as_on_a_real_file_system),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
