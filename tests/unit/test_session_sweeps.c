/* Fails the Nth allocation, or the Nth backend operation, in a session's life. */
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "tests/support/check.h"
#include "tests/support/countdown.h"
#include "tests/support/plain_sandbox.h"
#include "tests/support/runs.h"

static countdown operations;
static _Atomic hc_status backend_status;

typedef struct trial {
    test_host host;
    hc_status injected;
    unsigned mishaps; /* steps that reported the failure */
} trial;

static hc_status fail_operation(void *user, const plain_event *event, hc_error **error)
{
    (void)user, (void)event;
    return countdown_is_due(&operations) ? hc_fail(error, backend_status, "injected") : HC_OK;
}

static void open_trial(trial *self, hc_channel channel, hc_status injected)
{
    plain_config config = {.streams = true,
                           .flags = HC_EXEC_BINARY | HC_EXEC_STDIN | HC_KEEPS_BOUNDS,
                           .hook = fail_operation};
    *self = (trial){.injected = injected};
    backend_status = injected;
    test_host_open(&self->host, plain_sandbox_new(config), channel);
}

static bool went_well(trial *self, hc_status status, hc_error **error)
{
    assert_int_equal(status, hc_error_status(*error));
    hc_error_clear(error);
    self->mishaps += status != HC_OK;
    return status == HC_OK;
}

/* The program prints its own mark, calls once, and counts the executions that its state has seen.
 * *count is what that must be, or -1 once it is unknown. */
static void execute(trial *self, hc_session *session, char mark, int *count)
{
    char code[200];
    snprintf(code, sizeof code, "import host_tools\nn += 1\nprint('%c')\nhost_tools.echo()\nn",
             mark);
    int calls_before = self->host.calls;
    hc_result *result = NULL;
    hc_error *error = NULL;
    if (!went_well(self, hc_session_run(session, code, strlen(code), NULL, NULL, &result, &error),
                   &error))
        return;
    assert_in_range(self->host.calls - calls_before, 0, 1);
    const char *printed = hc_result_output(result, HC_STDOUT, NULL);
    assert_true(!*printed || (*printed == mark && strlen(printed) <= 2));
    int64_t value = 0;
    if (hc_result_exit_code(result) == 0 && hc_value_int(hc_result_value(result), &value)) {
        assert_int_equal(self->host.calls - calls_before, 1);
        assert_int_equal(strlen(printed), 2);
        assert_true(*count < 0 || value == *count + 1);
        *count = (int)value;
    } else {
        self->mishaps++;
        *count = hc_result_state(result) == HC_STATE_LOST ? 0 : -1;
    }
    hc_result_free(result);
}

static hc_status open_session(trial *self, hc_session **session, hc_error **error)
{
    return hc_session_open(self->host.sandbox, self->host.registry, "n = 0", 5, self->host.options,
                           NULL, session, error);
}

/* Says whether the session claimed to have left nothing. */
static bool live(trial *self)
{
    hc_session *session = NULL;
    hc_session *fork = NULL;
    hc_error *error = NULL;
    int count = 0;
    if (!went_well(self, open_session(self, &session, &error), &error))
        return self->injected != HC_ERR_SANDBOX_GONE;
    execute(self, session, 'a', &count);
    if (went_well(self, hc_session_fork(session, hc_within(60, NULL), &fork, &error), &error))
        execute(self, fork, 'b', &count);
    bool clean = went_well(self, hc_session_close(fork, &error), &error);
    return went_well(self, hc_session_close(session, &error), &error) && clean;
}

static void sweep_lives(countdown *failing, hc_status injected, hc_channel channel)
{
    /* A life has hundreds of allocations, and starts an interpreter. */
    long stride = failing == &allocations ? 11 : 1;
    long nth = 0;
    for (bool failed = true; failed; nth += stride) {
        trial self;
        open_trial(&self, channel, injected);
        countdown_start(failing, nth, false);
        bool clean = live(&self);
        failed = countdown_stop(failing);
        if (self.mishaps && (!failed || injected == HC_ERR_BACKEND))
            fail_msg("%s, N = %ld: the session did not survive", hc_channel_name(channel), nth);
        if (clean)
            assert_nothing_left(self.host.sandbox);
        test_host_close(&self.host);
    }
    assert_true(nth > 8);
}

TEST(a_session_survives_any_one_passing_failure_of_the_backend)
{
    sweep_lives(&operations, HC_ERR_BACKEND, HC_CHANNEL_STREAM);
}

TEST(a_whole_life_on_the_exchange_channel_survives_one_too)
{
    sweep_lives(&operations, HC_ERR_BACKEND, HC_CHANNEL_EXCHANGE);
}

TEST(every_eleventh_failed_allocation_in_a_whole_life_is_reported_and_leaves_nothing)
{
    sweep_lives(&allocations, HC_ERR_NO_MEMORY, HC_CHANNEL_STREAM);
}

TEST(any_failed_allocation_in_an_execution_leaves_a_session_that_goes_on)
{
    trial self;
    hc_session *session = NULL;
    open_trial(&self, HC_CHANNEL_STREAM, HC_ERR_NO_MEMORY);
    assert_ok(open_session(&self, &session, &test_error));
    int count = 0;
    long nth = 0;
    for (bool failed = true; failed; nth++) {
        countdown_start(&allocations, nth, false);
        execute(&self, session, 'a', &count);
        failed = countdown_stop(&allocations);
        /* The first may only bring word of a loss. */
        execute(&self, session, 'b', &count);
        self.mishaps = 0;
        execute(&self, session, 'c', &count);
        assert_int_equal(self.mishaps, 0);
    }
    assert_true(nth > 20);
    assert_ok(hc_session_close(session, &test_error));
    assert_nothing_left(self.host.sandbox);
    test_host_close(&self.host);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_session_survives_any_one_passing_failure_of_the_backend),
        cmocka_unit_test(a_whole_life_on_the_exchange_channel_survives_one_too),
        cmocka_unit_test(any_failed_allocation_in_an_execution_leaves_a_session_that_goes_on),
        cmocka_unit_test(
            every_eleventh_failed_allocation_in_a_whole_life_is_reported_and_leaves_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
