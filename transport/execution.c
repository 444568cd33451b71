#include "transport/execution.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

#include "registry/journal/journal.h"

typedef struct response_task {
    hc_task task;
    hc_execution *execution;
    uint64_t number;
    hc_response response;
} response_task;

hc_bound hc_execution_bound(const hc_execution *execution)
{
    return (hc_bound){hc_ledger_deadline(execution->ledger, hc_now_ms()), execution->config.cancel};
}

hc_action hc_execution_step(hc_execution *execution, hc_event event, uint64_t value)
{
    hc_action action = hc_supervisor_step(&execution->supervisor, event, value);
    if (action == HC_ACTION_STOP) {
        execution->ended_ms = hc_now_ms();
        hc_ledger_close(execution->ledger);
        execution->hooks.on_end(execution->hooks.user);
    }
    return action;
}

/* Tells the supervisor the time, and where the deadline is by then. */
static void tell_time(hc_execution *execution, int64_t now_ms)
{
    int64_t deadline_ms = hc_ledger_deadline(execution->ledger, now_ms);
    hc_execution_step(execution, HC_EVENT_DEADLINE, (uint64_t)deadline_ms);
    hc_execution_step(execution, HC_EVENT_TIME, (uint64_t)now_ms);
}

void hc_execution_fail(hc_execution *execution, hc_error *cause)
{
    if (hc_cancel_requested(execution->config.cancel))
        hc_execution_step(execution, HC_EVENT_CANCEL, 0);
    tell_time(execution, hc_now_ms());
    if (hc_execution_step(execution, HC_EVENT_FAILURE, 0) == HC_ACTION_STOP)
        execution->failure = cause;
    else
        hc_error_free(cause);
}

static void on_no_memory(void *execution)
{
    hc_error *cause = NULL;
    hc_fail_memory(&cause);
    hc_execution_fail(execution, cause);
}

void hc_execution_check_time(hc_execution *execution)
{
    int64_t now = hc_now_ms();
    tell_time(execution, now);
    if (execution->supervisor.phase != HC_PHASE_SERVING)
        return;
    hc_loop_wake_at(&execution->guest->loop, hc_ledger_expire(execution->ledger, now));
    hc_loop_wake_at(&execution->guest->loop, execution->supervisor.deadline_ms);
}

static void on_alarm(void *owner)
{
    hc_execution *execution = owner;
    hc_execution_check_time(execution);
    if (execution->supervisor.phase == HC_PHASE_SERVING)
        hc_lease_cover(&execution->guest->lease, &execution->guest->launch,
                       execution->supervisor.deadline_ms - execution->config.ledger.deadline_ms);
}

static void on_cancel(void *execution)
{
    hc_execution_step(execution, HC_EVENT_CANCEL, 0);
}

const hc_loop_callbacks hc_execution_loop_callbacks = {on_alarm, on_cancel, on_no_memory};

static void deliver_response(hc_task *task)
{
    response_task *self = (response_task *)task;
    hc_execution *execution = self->execution;
    if (self->response.json.failed)
        on_no_memory(execution);
    else if (hc_execution_step(execution, HC_EVENT_RESPONSE, self->number) == HC_ACTION_DELIVER)
        execution->hooks.deliver(execution->hooks.user, self->number, &self->response);
    hc_buffer_free(&self->response.json);
    hc_buffer_free(&self->response.attachment);
    free(self);
}

/* The ledger calls it on any thread. */
static void post_response(uint64_t number, hc_response response, void *execution)
{
    hc_loop *loop = &((hc_execution *)execution)->guest->loop;
    response_task *self = malloc(sizeof *self);
    if (self) {
        *self = (response_task){{.run = deliver_response}, execution, number, response};
        hc_loop_post(loop, &self->task);
        return;
    }
    hc_buffer_free(&response.json);
    hc_buffer_free(&response.attachment);
    hc_loop_post_no_memory(loop);
}

static bool has_request(void *owner, uint64_t number)
{
    const hc_execution *execution = owner;
    return hc_number_set_has(&execution->supervisor.seen, number);
}

/* Whether the request is a report for the result, and so reaches no tool. */
static bool take_report(hc_execution *execution, const hc_request *request)
{
    const hc_value *value = hc_control_arguments(request, "result");
    const hc_value *image = hc_control_arguments(request, "image");
    if (value)
        hc_outcome_take_value(execution->outcome, value, &execution->config.ledger);
    if (image)
        hc_outcome_take_image(execution->outcome, image);
    return value || image;
}

static bool on_request(void *owner, uint64_t number, hc_request request)
{
    hc_execution *execution = owner;
    if (hc_execution_step(execution, HC_EVENT_REQUEST, number) != HC_ACTION_SUBMIT) {
        hc_request_free(&request);
        return false;
    }
    if (request.abandoned) {
        hc_request_free(&request);
        hc_execution_step(execution, HC_EVENT_RESPONSE, number);
        return false;
    }
    if (take_report(execution, &request)) {
        hc_request_free(&request);
        hc_response receipt = {0};
        hc_buffer_puts(&receipt.json, "{\"value\":null}");
        post_response(number, receipt, execution);
        return true;
    }
    hc_ledger_submit(execution->ledger, number, request);
    hc_loop_expect_task(&execution->guest->loop);
    hc_loop_wake_at(&execution->guest->loop, hc_ledger_expire(execution->ledger, hc_now_ms()));
    return true;
}

static uint64_t output_offset(void *owner, hc_output_stream stream)
{
    const hc_execution *execution = owner;
    return execution->outcome->output[stream].next;
}

static void on_output(void *owner, hc_output_stream stream, uint64_t offset, hc_span bytes)
{
    hc_execution *execution = owner;
    const hc_execution_config *config = &execution->config;
    /* Which bytes are the tail is not known until the end, so only the head is kept before it. */
    size_t head = (config->output_kept + 1) / 2;
    bool has_tail =
        execution->hooks.guest_sends_tail || execution->supervisor.phase == HC_PHASE_STOPPING;
    size_t room = has_tail ? config->output_kept : head;
    hc_span fresh = hc_output_add(&execution->outcome->output[stream], offset, bytes, head, room);
    if (fresh.size && config->on_output)
        config->on_output(stream, fresh.data, fresh.size, config->output_user);
}

static bool on_output_size(void *owner, hc_output_stream stream, uint64_t size)
{
    hc_execution *execution = owner;
    hc_output *output = &execution->outcome->output[stream];
    bool grew = size > output->size;
    if (grew)
        output->size = size;
    hc_execution_step(execution, HC_EVENT_OUTPUT_SIZE, size);
    return grew;
}

static void on_program_exit(void *execution, int code)
{
    if (code == HC_LAUNCHER_GONE)
        hc_execution_step(execution, HC_EVENT_LAUNCHER_GONE, 0);
    else
        hc_execution_step(execution, HC_EVENT_EXIT, (uint64_t)code);
}

static void on_sandbox_limit(void *owner, hc_error *cause)
{
    hc_execution *execution = owner;
    hc_execution_step(execution, HC_EVENT_SANDBOX_LIMIT, 0);
    hc_error_free(execution->failure);
    execution->failure = cause;
}

static void on_failure(void *execution, hc_error *cause)
{
    hc_execution_fail(execution, cause);
}

static hc_bound current_bound(void *execution)
{
    return hc_execution_bound(execution);
}

const hc_guest_events hc_execution_events = {
    .has_request = has_request,
    .on_request = on_request,
    .output_offset = output_offset,
    .on_output = on_output,
    .on_output_size = on_output_size,
    .on_exit = on_program_exit,
    .on_sandbox_limit = on_sandbox_limit,
    .on_failure = on_failure,
    .bound = current_bound,
};

hc_status hc_execution_init(hc_execution *execution, const hc_execution_config *config,
                            hc_execution_hooks hooks, hc_guest *guest, hc_outcome *outcome,
                            hc_error **error)
{
    *execution = (hc_execution){
        .config = *config,
        .hooks = hooks,
        .guest = guest,
        .supervisor = {.deadline_ms = config->ledger.deadline_ms,
                       .max_calls = config->ledger.calls,
                       .max_output = config->output_stop},
        .outcome = outcome,
    };
    return hc_ledger_new(config->registry, config->id, config->ledger, post_response, execution,
                         &execution->ledger, error);
}

void hc_execution_clear(hc_execution *execution)
{
    hc_ledger_free(execution->ledger);
    hc_error_free(execution->failure);
    hc_supervisor_clear(&execution->supervisor);
}

hc_status hc_execution_record_start(hc_execution *execution, hc_error **error)
{
    hc_status status = hc_journal_start_run(execution->config.journal, execution->ledger, error);
    if (status == HC_OK)
        hc_egress_record_start(&execution->egress, execution->guest->launch.sandbox,
                               execution->ledger);
    return status;
}

static void explain_timeout(hc_execution *execution, hc_error **error)
{
    const char *busy_tool = hc_ledger_awaited_tool(execution->ledger);
    if (busy_tool)
        hc_fail(error, HC_ERR_TIMEOUT,
                "the program did not end within the timeout of %g s; a call was still waiting in "
                "the queue of tool \"%s\", which takes one call at a time and was busy",
                execution->config.timeout, busy_tool);
    else
        hc_fail(error, HC_ERR_TIMEOUT, "the %s within the timeout of %g s",
                execution->guest->may_have_started ? "program did not end"
                                                   : "launch did not finish",
                execution->config.timeout);
}

static hc_run_status explain(hc_execution *execution, hc_error **error)
{
    const hc_supervisor *supervisor = &execution->supervisor;
    switch (supervisor->ending) {
    case HC_ENDING_EXIT:
        return HC_RUN_EXITED;
    case HC_ENDING_TIMEOUT:
        explain_timeout(execution, error);
        return HC_RUN_TIMEOUT;
    case HC_ENDING_CANCEL:
        hc_fail(error, HC_ERR_CANCELLED, "the run was cancelled");
        return HC_RUN_CANCELLED;
    case HC_ENDING_CALL_FLOOD:
        hc_fail(error, HC_ERR_LIMIT,
                "the program was stopped for calling on and on past its cap of %" PRIu64 " calls",
                supervisor->max_calls);
        return HC_RUN_LIMIT;
    case HC_ENDING_OUTPUT_FLOOD:
        hc_fail(error, HC_ERR_LIMIT, "the program wrote more than %" PRIu64 " bytes of output",
                supervisor->max_output);
        return HC_RUN_LIMIT;
    case HC_ENDING_OUTPUT_LOST:
        hc_fail(error, HC_ERR_LIMIT,
                "some of the program's output was lost, as the sandbox's disk was full or the "
                "process that saves it was killed; the program exited with %d",
                supervisor->exit_code);
        return HC_RUN_LIMIT;
    case HC_ENDING_LAUNCHER_GONE:
        hc_fail(error, HC_ERR_GUEST,
                "the launcher is gone and left no exit code: it was killed, its files were "
                "removed, or the sandbox's disk is full");
        return HC_RUN_ERROR;
    case HC_ENDING_SANDBOX_LIMIT:
    case HC_ENDING_FAILURE:
        hc_error_pass(error, execution->failure);
        execution->failure = NULL;
        return supervisor->ending == HC_ENDING_FAILURE ? HC_RUN_ERROR : HC_RUN_LIMIT;
    default:
        hc_fail_memory(error);
        return HC_RUN_ERROR;
    }
}

static hc_ledger_counts await_tools(hc_execution *execution, hc_bound patience)
{
    hc_bound unhurried = {patience.deadline_ms, execution->config.cancel};
    if (execution->supervisor.deadline_ms < unhurried.deadline_ms)
        unhurried.deadline_ms = execution->supervisor.deadline_ms;
    (void)hc_ledger_drain(execution->ledger, unhurried);
    hc_bound grace = {execution->ended_ms + HC_TOOL_GRACE_MS, patience.cancel};
    return hc_ledger_drain(execution->ledger, grace);
}

void hc_execution_conclude(hc_execution *execution, hc_bound patience)
{
    assert(execution->supervisor.phase == HC_PHASE_STOPPING);
    hc_outcome *outcome = execution->outcome;
    outcome->calls = await_tools(execution, patience);
    outcome->failures = hc_ledger_take_failures(execution->ledger);
    if (outcome->output[HC_STDOUT].kept.failed || outcome->output[HC_STDERR].kept.failed)
        execution->supervisor.ending = HC_ENDING_NO_MEMORY;
    outcome->status = explain(execution, &outcome->error);
    if (outcome->status == HC_RUN_EXITED)
        outcome->exit_code = execution->supervisor.exit_code;
}

void hc_execution_record_end(hc_execution *execution)
{
    hc_outcome *outcome = execution->outcome;
    hc_error *cause = NULL;
    hc_egress_record_finish(&execution->egress, outcome);
    if (hc_journal_end_run(execution->ledger, hc_run_status_name(outcome->status),
                           outcome->exit_code, execution->egress.not_journaled, &cause) != HC_OK)
        hc_notes_add(&outcome->notes, "the run's end was not recorded: %s",
                     hc_error_message(cause));
    hc_error_free(cause);
}
