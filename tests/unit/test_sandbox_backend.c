/* What a backend author may rely on. */
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/bound.h"
#include "sandbox/sandbox.h"
#include "tests/support/check.h"

#define PATIENT hc_within(120, NULL)

static struct {
    hc_cancel *may_return;
    hc_cancel *released;
    atomic_int disposals;
    atomic_bool arguments_survived;
} fake;

static void await(hc_cancel *event)
{
    (void)hc_bound_wait(PATIENT, hc_cancel_fd(event), POLLIN, NULL);
}

static hc_status fake_exec(void *self, hc_exec *exec, hc_bound bound, hc_error **error)
{
    (void)self;
    (void)error;
    if (strcmp(exec->script, "fail") == 0)
        return HC_ERR_BACKEND_TIMEOUT;
    if (strcmp(exec->script, "stall") == 0) {
        hc_cancel_request(bound.cancel);
        await(fake.may_return);
        fake.arguments_survived =
            strcmp(exec->script, "stall") == 0 && memcmp(exec->input, "stall", 5) == 0 &&
            hc_cancel_requested(bound.cancel) && !hc_cancel_requested(fake.released);
    }
    return hc_reply_append(exec->out, "reply", 5);
}

static void fake_dispose(void *self)
{
    (void)self;
    fake.disposals++;
}

static void fake_release(void *self)
{
    (void)self;
    hc_cancel *released = hc_cancel_retain(fake.released);
    hc_cancel_request(released);
    hc_cancel_free(released);
}

static const hc_sandbox_ops fake_ops = {.size = sizeof fake_ops,
                                        .flags = HC_EXEC_STDIN,
                                        .exec = fake_exec,
                                        .dispose = fake_dispose,
                                        .release = fake_release};

static void reset_fake(void)
{
    hc_cancel_free(fake.may_return);
    hc_cancel_free(fake.released);
    fake.may_return = hc_cancel_new();
    fake.released = hc_cancel_new();
    fake.disposals = 0;
}

static hc_sandbox *open_fake(const hc_sandbox_ops *ops)
{
    reset_fake();
    hc_sandbox *box = NULL;
    assert_ok(hc_sandbox_new(ops, NULL, "/work//", &box, &test_error));
    assert_string_equal(hc_sandbox_work_root(box), "/work");
    return box;
}

static hc_status run(hc_sandbox *box, const char *script, size_t max_out, hc_bound bound)
{
    hc_exec_result result;
    hc_status status =
        hc_sandbox_run(box, script, script, strlen(script), max_out, bound, &result, &test_error);
    hc_exec_result_clear(&result);
    return status;
}

TEST(a_callback_that_is_given_up_on_keeps_its_objects)
{
    hc_sandbox *box = open_fake(&fake_ops);
    hc_cancel *cancel = hc_cancel_new();
    char *script = strdup("stall");
    assert_fails(run(box, script, 9, hc_within(120, cancel)), HC_ERR_CANCELLED, "has not returned");
    explicit_bzero(script, 5);
    free(script);
    hc_cancel_free(cancel);
    hc_sandbox_free(box);
    hc_cancel_request(fake.may_return);
    await(fake.released);
    assert_true(hc_cancel_requested(fake.released));
    assert_true(fake.arguments_survived);
}

TEST(failures_keep_their_status_and_gain_a_message)
{
    hc_sandbox *box = open_fake(&fake_ops);
    assert_ok(run(box, "ok", 5, PATIENT));
    assert_fails(run(box, "ok", 4, PATIENT), HC_ERR_LIMIT, "over 4 bytes");
    assert_fails(run(box, "fail", 9, PATIENT), HC_ERR_BACKEND_TIMEOUT, "exec failed");
    assert_fails(run(box, "ok", 9, hc_within(0, NULL)), HC_ERR_TIMEOUT, "deadline");
    hc_stream stream;
    assert_fails(hc_sandbox_open_stream(box, ":", PATIENT, &stream, &test_error),
                 HC_ERR_UNSUPPORTED, "stream");
    hc_sandbox_free(box);
    assert_true(hc_cancel_requested(fake.released));
}

TEST(garbled_output_is_never_taken_for_a_file)
{
    hc_sandbox *box = open_fake(&fake_ops);
    hc_file_info info;
    assert_fails(hc_sandbox_stat(box, "a", PATIENT, &info, &test_error), HC_ERR_BACKEND, "garbled");
    hc_buffer bytes = {0};
    assert_fails(hc_sandbox_read_raw(box, "/a", 0, 9, PATIENT, &bytes, &test_error), HC_ERR_BACKEND,
                 "garbled");
    hc_sandbox_free(box);
}

TEST(a_sandbox_is_disposed_of_once_through_any_handle)
{
    hc_sandbox *box = open_fake(&fake_ops);
    hc_sandbox *meter = hc_sandbox_meter(box);
    assert_ok(run(box, "ok", 9, PATIENT));
    assert_ok(run(meter, "ok", 9, PATIENT));
    assert_true(hc_sandbox_dispose(meter));
    assert_true(hc_sandbox_dispose(box));
    assert_int_equal(fake.disposals, 1);
    assert_fails(run(box, "ok", 9, PATIENT), HC_ERR_SANDBOX_GONE, "disposed");
    hc_sandbox_free(box);
    assert_false(hc_cancel_requested(fake.released));
    assert_int_equal(hc_sandbox_op_count(meter), 1);
    hc_sandbox_free(meter);
    assert_true(hc_cancel_requested(fake.released));
}

TEST(a_table_may_be_older_or_newer_than_the_library)
{
    hc_sandbox_ops older = fake_ops;
    older.size = offsetof(hc_sandbox_ops, dispose);
    hc_sandbox *box = open_fake(&older);
    assert_ok(run(box, "ok", 9, PATIENT));
    assert_false(hc_sandbox_dispose(box));
    hc_sandbox_free(box);

    struct {
        hc_sandbox_ops known;
        void (*later)(void *);
    } newer = {fake_ops, fake_dispose};
    newer.known.size = sizeof newer;
    box = open_fake(&newer.known);
    assert_ok(run(box, "ok", 9, PATIENT));
    hc_sandbox_free(box);
    assert_true(hc_cancel_requested(fake.released));
}

TEST(a_refused_backend_is_still_released)
{
    hc_sandbox *box = NULL;
    reset_fake();
    assert_fails(hc_sandbox_new(&fake_ops, NULL, "work", &box, &test_error), HC_ERR_INVALID,
                 "absolute");
    assert_true(hc_cancel_requested(fake.released));
    assert_fails(hc_sandbox_new(&(hc_sandbox_ops){.exec = fake_exec}, NULL, "/", &box, &test_error),
                 HC_ERR_INVALID, "sizeof");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_callback_that_is_given_up_on_keeps_its_objects),
        cmocka_unit_test(failures_keep_their_status_and_gain_a_message),
        cmocka_unit_test(garbled_output_is_never_taken_for_a_file),
        cmocka_unit_test(a_sandbox_is_disposed_of_once_through_any_handle),
        cmocka_unit_test(a_table_may_be_older_or_newer_than_the_library),
        cmocka_unit_test(a_refused_backend_is_still_released),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
