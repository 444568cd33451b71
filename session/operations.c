/* Operations on the monitor's thread: sending their commands, interrupting an execution that must
 * stop, and handing each back to its caller. */
#include <inttypes.h>
#include <stddef.h>
#include <string.h>
#include <sys/eventfd.h>

#include "session/monitor.h"

enum {
    /* The monitor kills an interpreter within a second. The rest is for a slow backend. */
    INTERRUPT_MS = 20 * 1000,
    /* After an interrupt. Any sooner, and the program could catch a refusal and go on. */
    RELEASE_CALLERS_MS = 250,
    /* A fork copies a directory. */
    OTHER_COMMAND_MS = 120 * 1000
};

static bool is_serving(const hc_monitor *monitor)
{
    return hc_endpoint_is_serving(&monitor->guest.endpoint);
}

void hc_monitor_fail(hc_monitor *monitor, hc_error *cause)
{
    if (monitor->cause)
        hc_error_free(cause);
    else
        monitor->cause = cause;
    hc_loop_stop(&monitor->guest.loop);
}

static void fail_memory(void *monitor)
{
    hc_error *cause = NULL;
    hc_fail_memory(&cause);
    hc_monitor_fail(monitor, cause);
}

/* ---- Sending ---- */

void hc_monitor_respond(hc_monitor *monitor, uint64_t number, const char *json)
{
    hc_queued_response *entry = hc_queued_response_new(number);
    if (entry) {
        hc_buffer_puts(&entry->response.json, json);
        hc_response_queue_push(&monitor->outbox, entry);
    }
    if (!entry || entry->response.json.failed)
        fail_memory(monitor);
    hc_monitor_schedule_upkeep(monitor);
}

static hc_buffer *next_command(hc_monitor *monitor)
{
    hc_monitor_schedule_upkeep(monitor);
    hc_buffer_puts(&monitor->commands, monitor->commands.size ? "," : "{\"value\":{\"commands\":[");
    return &monitor->commands;
}

static void send_what_is_ready(hc_monitor *monitor)
{
    for (hc_queued_response *entry;
         is_serving(monitor) && (entry = hc_response_queue_pop(&monitor->outbox));) {
        hc_guest_deliver(&monitor->guest, entry->number, &entry->response);
        hc_queued_response_free(entry);
    }
    if (monitor->commands.failed)
        fail_memory(monitor);
    if (!is_serving(monitor) || !monitor->holds_request || !monitor->commands.size)
        return;
    hc_buffer_puts(&monitor->commands, "]}}");
    hc_response response = {.json = hc_buffer_move(&monitor->commands)};
    monitor->holds_request = false;
    if (response.json.failed)
        fail_memory(monitor);
    else
        hc_guest_deliver(&monitor->guest, monitor->held_number, &response);
    hc_buffer_free(&response.json);
}

static void set_idle(hc_monitor *monitor, bool idle)
{
    if (is_serving(monitor) && idle != monitor->is_idle)
        hc_guest_set_idle(&monitor->guest, idle);
    monitor->is_idle = idle;
}

static void run_upkeep(hc_task *task)
{
    hc_monitor *monitor = (hc_monitor *)((char *)task - offsetof(hc_monitor, upkeep));
    pthread_mutex_lock(&monitor->lock);
    monitor->upkeep_posted = false;
    bool asked_to_stop = monitor->asked_to_stop;
    pthread_mutex_unlock(&monitor->lock);
    if (asked_to_stop) {
        hc_error *cause = NULL;
        hc_fail(&cause, HC_ERR_CANCELLED, "the session was closed");
        hc_monitor_fail(monitor, cause);
    }
    hc_operation *operation;
    LIST_FOREACH(operation, &monitor->operations, link) {
        if (operation->execution && hc_cancel_requested(operation->execution->config.cancel))
            hc_execution_step(operation->execution, HC_EVENT_CANCEL, 0);
    }
    /* In this order, an exchange is made only for a command, and carries it. */
    bool idle = LIST_EMPTY(&monitor->operations);
    if (idle)
        set_idle(monitor, true);
    send_what_is_ready(monitor);
    set_idle(monitor, idle);
}

void hc_monitor_schedule_upkeep(hc_monitor *monitor)
{
    pthread_mutex_lock(&monitor->lock);
    if (monitor->accepts_tasks && !monitor->upkeep_posted) {
        monitor->upkeep_posted = true;
        monitor->upkeep.run = run_upkeep;
        hc_loop_post(&monitor->guest.loop, &monitor->upkeep);
    }
    pthread_mutex_unlock(&monitor->lock);
}

/* ---- An operation's course ---- */

static void give_up_after(hc_operation *operation, int64_t milliseconds)
{
    operation->give_up_ms = hc_now_ms() + milliseconds;
    hc_loop_wake_at(&operation->monitor->guest.loop, operation->give_up_ms);
}

void hc_operation_start(hc_task *task)
{
    hc_operation *operation = (hc_operation *)task;
    hc_monitor *monitor = operation->monitor;
    LIST_INSERT_HEAD(&monitor->operations, operation, link);
    if (!is_serving(monitor))
        return;
    monitor->fruitless_requests = 0;
    hc_buffer_append(next_command(monitor), operation->command.data, operation->command.size);
    if (operation->execution)
        hc_execution_check_time(operation->execution);
    else
        give_up_after(operation, OTHER_COMMAND_MS);
}

static uint64_t guests_number(const hc_operation *operation, uint64_t call)
{
    uint64_t number;
    memcpy(&number, operation->call_numbers.data + (call - 1) * sizeof number, sizeof number);
    return number;
}

static void deliver(void *user, uint64_t call, hc_response *response)
{
    hc_operation *operation = user;
    if (is_serving(operation->monitor))
        hc_guest_deliver(&operation->monitor->guest, guests_number(operation, call), response);
}

/* Their callers may be threads that last, which would otherwise wait for ever. */
static void refuse_unanswered_calls(hc_operation *operation)
{
    const hc_supervisor *supervisor = &operation->execution->supervisor;
    while (operation->calls_released < operation->call_numbers.size / sizeof(uint64_t)) {
        uint64_t call = ++operation->calls_released;
        if (!hc_number_set_has(&supervisor->answered, call))
            hc_monitor_respond(operation->monitor, guests_number(operation, call),
                               "{\"refusal\":\"the execution ended before this call did; the tool "
                               "may have acted\",\"code\":\"unavailable\"}");
    }
}

static void on_execution_end(void *user)
{
    hc_operation *operation = user;
    if (operation->is_over || !is_serving(operation->monitor))
        return;
    hc_buffer_printf(next_command(operation->monitor),
                     "{\"do\":\"interrupt\",\"interpreter\":%" PRIu64 ",\"token\":\"%s\"}",
                     operation->interpreter, operation->token);
    give_up_after(operation, INTERRUPT_MS);
    hc_loop_wake_at(&operation->monitor->guest.loop,
                    operation->execution->ended_ms + RELEASE_CALLERS_MS);
}

/* An interrupt reaches only the main thread, which may be joining threads that wait for tools. */
static void release_callers_if_due(hc_operation *operation)
{
    if (operation->execution->supervisor.phase != HC_PHASE_STOPPING)
        return;
    int64_t due_ms = operation->execution->ended_ms + RELEASE_CALLERS_MS;
    if (hc_now_ms() >= due_ms)
        refuse_unanswered_calls(operation);
    else
        hc_loop_wake_at(&operation->monitor->guest.loop, due_ms);
}

hc_execution_hooks hc_operation_hooks(hc_operation *operation)
{
    return (hc_execution_hooks){.deliver = deliver,
                                .on_end = on_execution_end,
                                .user = operation,
                                .guest_sends_tail = true};
}

void hc_operation_keep_output(hc_output_stream stream, const char *bytes, size_t size, void *user)
{
    hc_operation *operation = user;
    pthread_mutex_lock(&operation->monitor->lock);
    hc_buffer_append(&operation->unshown[stream], bytes, size);
    bool failed = operation->unshown[stream].failed;
    eventfd_write(operation->wakeup, 1);
    pthread_mutex_unlock(&operation->monitor->lock);
    if (failed)
        hc_execution_loop_callbacks.on_no_memory(operation->execution);
}

/* The caller may free the operation as soon as the lock is released. */
static void hand_back(hc_task *task)
{
    hc_operation *operation = (hc_operation *)task;
    hc_monitor *monitor = operation->monitor;
    LIST_REMOVE(operation, link);
    if (operation->execution) {
        hc_outcome *outcome = operation->execution->outcome;
        outcome->channel = monitor->guest.channel ? monitor->guest.channel->name : HC_CHANNEL_AUTO;
        for (size_t i = 0; hc_notes_at(&monitor->notes, i); i++)
            hc_notes_add(&outcome->notes, "%s", hc_notes_at(&monitor->notes, i));
    }
    pthread_mutex_lock(&monitor->lock);
    operation->handed_back = true;
    eventfd_write(operation->wakeup, 1);
    pthread_mutex_unlock(&monitor->lock);
    hc_monitor_schedule_upkeep(monitor);
}

static void end_execution(hc_execution *execution, const hc_value *done)
{
    /* If it was interrupted, its exit is the result of that and not an ending of its own. */
    if (execution->supervisor.phase != HC_PHASE_SERVING)
        return;
    int64_t code;
    hc_error *cause = NULL;
    if (hc_value_int(hc_value_get(done, "exit_code"), &code) && code >= 0 && code <= UINT8_MAX) {
        hc_execution_step(execution, HC_EVENT_EXIT, (uint64_t)code);
        return;
    }
    hc_fail(&cause, HC_ERR_GUEST, "the interpreter ended, and left no exit code");
    hc_execution_fail(execution, cause);
}

void hc_operation_finish(hc_operation *operation, hc_value *done)
{
    hc_monitor *monitor = operation->monitor;
    if (!done) {
        fail_memory(monitor);
        return;
    }
    operation->done = done;
    operation->is_over = true;
    monitor->fruitless_requests = 0;
    if (operation->execution) {
        end_execution(operation->execution, done);
        refuse_unanswered_calls(operation);
    }
    /* The ledger is closed, so this comes after every response that it has posted. */
    operation->task.run = hand_back;
    hc_loop_post(&monitor->guest.loop, &operation->task);
}

void hc_operation_fail(hc_operation *operation)
{
    const hc_error *cause = operation->monitor->cause;
    if (operation->execution && !operation->is_over) {
        hc_error *copy = NULL;
        hc_fail(&copy, hc_error_status(cause), "%s", hc_error_message(cause));
        hc_execution_fail(operation->execution, copy);
    }
}

void hc_operation_abandon(hc_operation *operation)
{
    hc_operation_fail(operation);
    hand_back(&operation->task);
}

static void on_alarm(void *owner)
{
    hc_monitor *monitor = owner;
    hc_operation *operation;
    LIST_FOREACH(operation, &monitor->operations, link) {
        if (operation->is_over)
            continue;
        if (operation->execution) {
            hc_execution_check_time(operation->execution);
            release_callers_if_due(operation);
        }
        hc_loop_wake_at(&monitor->guest.loop, operation->give_up_ms);
        if (hc_now_ms() >= operation->give_up_ms) {
            hc_error *cause = NULL;
            hc_fail(&cause, HC_ERR_GUEST, "the session's monitor stopped answering");
            hc_monitor_fail(monitor, cause);
        }
    }
}

const hc_loop_callbacks hc_monitor_loop_callbacks = {.on_alarm = on_alarm,
                                                     .on_no_memory = fail_memory};
