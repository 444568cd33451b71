/* What a monitor's guest sends: control requests with their events, and tool calls, each of which
 * is taken to its execution. All of it may be forged by a program. */
#include <string.h>

#include "base/json.h"
#include "session/monitor.h"

enum {
    /* Each costs the host a response, which a guest may never read. */
    MAX_FRUITLESS_REQUESTS = 10000,
    MAX_GAPS_IN_NUMBERS = 100000,
    BACKEND_CALL_SECONDS = 60
};

static const char no_commands[] = "{\"value\":{\"commands\":[]}}";

static hc_span text_of(const hc_value *object, const char *key)
{
    hc_span text = {0};
    text.data = hc_value_string(hc_value_get(object, key), &text.size);
    return text.data ? text : (hc_span){"", 0};
}

static uint64_t number_of(const hc_value *object, const char *key)
{
    int64_t number;
    return hc_value_int(hc_value_get(object, key), &number) && number > 0 ? (uint64_t)number : 0;
}

static hc_operation *find_operation(hc_monitor *monitor, hc_span token)
{
    hc_operation *operation = LIST_FIRST(&monitor->operations);
    while (operation && (operation->is_over || !hc_span_is(token, operation->token)))
        operation = LIST_NEXT(operation, link);
    return operation;
}

/* ---- Control requests ---- */

static void take_output(hc_operation *operation, const hc_value *event)
{
    hc_execution *execution = operation->execution;
    hc_output_stream stream =
        hc_span_is(text_of(event, "stream"), "stderr") ? HC_STDERR : HC_STDOUT;
    const hc_value *data = hc_value_get(event, "data");
    hc_span bytes = text_of(event, "data");
    if (hc_value_type(data) == HC_BYTES)
        bytes.data = hc_value_bytes(data, &bytes.size);
    size_t before = execution->outcome->output[stream].kept.size;
    hc_execution_events.on_output(execution, stream, number_of(event, "offset"), bytes);
    hc_execution_events.on_output_size(execution, stream, number_of(event, "size"));
    /* Output excuses only its own request, or a trickle of it would cover a flood. */
    uint64_t *fruitless = &operation->monitor->fruitless_requests;
    if (execution->outcome->output[stream].kept.size > before && *fruitless)
        --*fruitless;
}

static void take_event(hc_monitor *monitor, const hc_value *event)
{
    hc_operation *operation = find_operation(monitor, text_of(event, "token"));
    hc_span kind = text_of(event, "event");
    if (operation && operation->execution && hc_span_is(kind, "output")) {
        take_output(operation, event);
    } else if (operation && hc_span_is(kind, "done")) {
        /* The interpreter may have died of a limit that the loop has yet to see. */
        hc_guest_check_limits(&monitor->guest);
        hc_operation_finish(operation, hc_value_copy(event));
    }
}

static void take_in_order(hc_monitor *monitor, uint64_t number, hc_request *request)
{
    const hc_value *arguments = hc_control_arguments(request, "session");
    const hc_value *events = hc_value_get(arguments, "events");
    bool is_next = number_of(arguments, "seq") == monitor->next_seq;
    monitor->next_seq += is_next;
    for (size_t i = 0; i < hc_value_count(events); i++)
        take_event(monitor, hc_value_at(events, i));
    hc_request_free(request);
    if (monitor->holds_request)
        hc_monitor_respond(monitor, monitor->held_number, no_commands);
    /* A command sent in answer to a forgery is lost, so none is sent until the numbers agree. */
    monitor->holds_request = is_next;
    monitor->held_number = number;
    if (!is_next)
        hc_monitor_respond(monitor, number, no_commands);
    else if (monitor->commands.size)
        hc_monitor_schedule_upkeep(monitor);
}

/* An honest monitor is at most one request ahead. Any other number is taken as it comes, so that a
 * forgery does not put the real monitor out of step. */
static void take_control(hc_monitor *monitor, uint64_t number, hc_request request)
{
    uint64_t seq = number_of(hc_control_arguments(&request, "session"), "seq");
    if (seq == monitor->next_seq + 1 && !monitor->early.request.document) {
        monitor->early.number = number;
        monitor->early.request = request;
        return;
    }
    take_in_order(monitor, number, &request);
    if (monitor->early.request.document)
        take_in_order(monitor, monitor->early.number, &monitor->early.request);
}

/* ---- Tool calls ---- */

static bool is_running(const hc_operation *operation)
{
    return operation->execution && operation->execution->supervisor.phase == HC_PHASE_SERVING;
}

static hc_operation *find_caller(hc_monitor *monitor, const hc_request *request)
{
    hc_operation *found = NULL;
    if (hc_value_get(request->document, "execution")) {
        found = find_operation(monitor, text_of(request->document, "execution"));
        return found && is_running(found) ? found : NULL;
    }
    hc_operation *operation;
    LIST_FOREACH(operation, &monitor->operations, link) {
        if (found && is_running(operation))
            return NULL;
        found = is_running(operation) ? operation : found;
    }
    return found;
}

/* The request was read under the guest's limits, which may be wider than this execution's. */
static void apply_own_limits(const hc_operation *operation, hc_request *request)
{
    const hc_ledger_config *limits = &operation->execution->config.ledger;
    if (request->size > limits->message_bytes)
        hc_request_refuse_size(request, (size_t)limits->message_bytes);
    if (request->refusal != HC_REFUSAL_NONE ||
        limits->nesting == operation->monitor->guest.launch.settings.nesting)
        return;
    hc_buffer json = {0};
    if (hc_json_write(hc_value_get(request->document, "arguments"),
                      (hc_json_format){.max_nesting = limits->nesting}, &json,
                      NULL) == HC_ERR_LIMIT)
        hc_request_refuse_nesting(request, limits->nesting);
    hc_buffer_free(&json);
}

static void refuse_stray_call(hc_monitor *monitor, uint64_t number, const hc_request *request)
{
    hc_monitor_respond(monitor, number,
                       request->refusal == HC_REFUSAL_LIMIT
                           ? "{\"refusal\":\"the request is too large or too deeply nested; send "
                             "less in each call\",\"code\":\"limit\"}"
                           : "{\"refusal\":\"no tool runs between executions; wait for the call "
                             "before the program ends\",\"code\":\"unavailable\"}");
}

static void take_call(hc_monitor *monitor, uint64_t number, hc_request request)
{
    hc_operation *operation = find_caller(monitor, &request);
    if (!operation) {
        refuse_stray_call(monitor, number, &request);
        hc_request_free(&request);
        return;
    }
    hc_buffer *numbers = &operation->call_numbers;
    hc_buffer_append(numbers, &number, sizeof number);
    if (numbers->failed) {
        hc_request_free(&request);
        hc_endpoint_fail_memory(&monitor->guest.endpoint);
        return;
    }
    /* The execution's own supervisor stops a flood of these. */
    monitor->fruitless_requests--;
    apply_own_limits(operation, &request);
    hc_execution_events.on_request(operation->execution, numbers->size / sizeof number, request);
}

/* ---- The guest's events ---- */

static bool has_request(void *owner, uint64_t number)
{
    const hc_monitor *monitor = owner;
    return hc_number_set_has(&monitor->seen, number);
}

/* The limit is on the sum, so all that run share the blame. Takes `cause`. */
static void on_sandbox_limit(void *owner, hc_error *cause)
{
    hc_monitor *monitor = owner;
    hc_operation *operation;
    LIST_FOREACH(operation, &monitor->operations, link) {
        if (!operation->execution || operation->is_over)
            continue;
        hc_error *copy = NULL;
        hc_fail(&copy, HC_ERR_LIMIT, "%s", hc_error_message(cause));
        hc_execution_events.on_sandbox_limit(operation->execution, copy);
    }
    hc_error_free(cause);
}

static void stop_flood(hc_monitor *monitor)
{
    static const char why[] = "the session was stopped for sending requests without end";
    hc_error *cause = NULL;
    hc_fail(&cause, HC_ERR_LIMIT, "%s", why);
    hc_monitor_fail(monitor, cause);
    hc_error *blame = NULL;
    hc_fail(&blame, HC_ERR_LIMIT, "%s", why);
    on_sandbox_limit(monitor, blame);
}

static bool admit(hc_monitor *monitor, uint64_t number)
{
    if (!hc_endpoint_is_serving(&monitor->guest.endpoint) || has_request(monitor, number))
        return false;
    if (++monitor->fruitless_requests > MAX_FRUITLESS_REQUESTS ||
        monitor->seen.count > MAX_GAPS_IN_NUMBERS) {
        stop_flood(monitor);
        return false;
    }
    bool added = hc_number_set_add(&monitor->seen, number);
    if (!added)
        hc_endpoint_fail_memory(&monitor->guest.endpoint);
    return added;
}

static bool on_request(void *owner, uint64_t number, hc_request request)
{
    hc_monitor *monitor = owner;
    if (!admit(monitor, number) || request.abandoned) {
        hc_request_free(&request);
        return false;
    }
    if (request.refusal == HC_REFUSAL_UNAVAILABLE) {
        /* There was no memory to read it, and it may have been the monitor's. */
        hc_request_free(&request);
        hc_endpoint_fail_memory(&monitor->guest.endpoint);
    } else if (hc_control_arguments(&request, "session")) {
        take_control(monitor, number, request);
    } else {
        take_call(monitor, number, request);
    }
    return true;
}

/* The monitor prints only if it fails, and then the start of that explains its end. */
static void on_output(void *owner, hc_output_stream stream, uint64_t offset, hc_span bytes)
{
    hc_monitor *monitor = owner;
    size_t kept = monitor->guest.launch.settings.output_kept;
    hc_output_add(&monitor->own_output[stream], offset, bytes, kept / 2, kept);
}

static uint64_t output_offset(void *owner, hc_output_stream stream)
{
    const hc_monitor *monitor = owner;
    return monitor->own_output[stream].next;
}

static bool on_output_size(void *owner, hc_output_stream stream, uint64_t size)
{
    (void)owner, (void)stream, (void)size;
    return false;
}

static void on_monitor_exit(void *monitor, int code)
{
    hc_error *cause = NULL;
    if (code == HC_LAUNCHER_GONE)
        hc_fail(&cause, HC_ERR_GUEST, "the session's launcher was killed, or its files removed");
    else
        hc_fail(&cause, HC_ERR_GUEST, "the session's monitor ended with code %d", code);
    hc_monitor_fail(monitor, cause);
}

static void on_failure(void *monitor, hc_error *cause)
{
    hc_monitor_fail(monitor, cause);
}

static hc_bound backend_bound(void *owner)
{
    (void)owner;
    return hc_within(BACKEND_CALL_SECONDS, NULL);
}

const hc_guest_events hc_monitor_events = {
    .has_request = has_request,
    .on_request = on_request,
    .output_offset = output_offset,
    .on_output = on_output,
    .on_output_size = on_output_size,
    .on_exit = on_monitor_exit,
    .on_sandbox_limit = on_sandbox_limit,
    .on_failure = on_failure,
    .bound = backend_bound,
};
