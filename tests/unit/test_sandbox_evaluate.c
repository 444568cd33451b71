#include <string.h>

#include "tests/support/provider.h"

typedef struct runtime {
    atomic_int started;
    hc_cancel *finish;
} runtime;

/* Echoes its program. "stall" ignores its bound, as a hung provider does. */
static hc_status echo(void *state, hc_exec *program, hc_bound bound, hc_error **error)
{
    (void)bound, (void)error;
    runtime *self = state;
    self->started++;
    if (strcmp(program->script, "stall") == 0)
        await_event(self->finish);
    return hc_reply_append(program->out, program->script, strlen(program->script));
}

static hc_sandbox *open_runtime(runtime *self)
{
    const hc_sandbox_ops ops = {.size = sizeof ops, .flags = HC_SERIAL_RUN_CODE, .run_code = echo};
    hc_sandbox *box = NULL;
    assert_ok(hc_sandbox_new(&ops, self, "/work", &box, &test_error));
    return box;
}

static void assert_echoes(hc_sandbox *box, const char *code)
{
    hc_exec_result *result = NULL;
    assert_ok(hc_sandbox_evaluate(box, code, PATIENT, &result, &test_error));
    assert_string_equal(hc_exec_result_output(result, HC_STDOUT, NULL), code);
    hc_exec_result_free(result);
}

TEST(a_bare_runtime_runs_code_and_nothing_else)
{
    runtime self = {0};
    hc_sandbox *box = open_runtime(&self);
    hc_exec_result *result = NULL;
    assert_int_equal(hc_sandbox_capabilities(box), HC_CAP_RUN_CODE);
    assert_fails(hc_sandbox_exec(box, ":", PATIENT, &result, &test_error), HC_ERR_CAPABILITY,
                 "exec");
    assert_fails(hc_sandbox_evaluate(box, "1", hc_within(0, NULL), &result, &test_error),
                 HC_ERR_QUEUED_TIMEOUT, "before the program started");
    assert_echoes(box, "1 + 1");
    assert_int_equal(self.started, 1);
    hc_sandbox_free(box);
}

TEST(a_queued_timeout_is_told_apart_from_a_running_one)
{
    runtime self = {.finish = hc_cancel_new()};
    hc_sandbox *box = open_runtime(&self);
    hc_exec_result *result = NULL;
    hc_status status;
    /* On a busy machine even a free lock may be reached too late. */
    do
        status = hc_sandbox_evaluate(box, "stall", hc_within(0.05, NULL), &result, NULL);
    while (status == HC_ERR_QUEUED_TIMEOUT);
    assert_int_equal(status, HC_ERR_TIMEOUT);
    assert_fails(hc_sandbox_evaluate(box, "late", hc_within(0.05, NULL), &result, &test_error),
                 HC_ERR_QUEUED_TIMEOUT, "may be sent again");
    hc_cancel_request(self.finish);
    assert_echoes(box, "late");
    assert_int_equal(self.started, 2);
    hc_sandbox_free(box);
    hc_cancel_free(self.finish);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bare_runtime_runs_code_and_nothing_else),
        cmocka_unit_test(a_queued_timeout_is_told_apart_from_a_running_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
