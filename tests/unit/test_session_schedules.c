/* Plays seeded schedules to the host's side of a monitor, in memory. Requests arrive late, twice
 * and out of order, while several executions start, are cancelled and end. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "run/dispatch.h"
#include "session/monitor.h"
#include "tests/support/check.h"
#include "tests/support/plain_sandbox.h"

enum { SCHEDULES = 400, STEPS = 60, PROGRAMS = 4, MAX_REQUESTS = STEPS + 2 * PROGRAMS + 2 };

typedef struct program {
    hc_operation operation;
    hc_execution execution;
    hc_outcome outcome;
    bool started;
    bool reported_done;
    bool cancelled;
    size_t printed;
} program;

typedef struct message {
    char json[400];
    bool is_call;
    size_t program;
    bool arrived;
    bool may_run; /* its execution was running when it first arrived */
    atomic_int runs;
    int responses;
} message;

static struct world {
    uint64_t seed;
    hc_monitor monitor;
    program programs[PROGRAMS];
    message messages[MAX_REQUESTS + 1]; /* by call number */
    uint64_t sent;
    uint64_t seq;
    uint64_t controls[MAX_REQUESTS + 1]; /* call numbers, by seq */
    hc_buffer commands;
} world;

static struct {
    unsigned overtakings, refusals, runs;
} met;

static uint64_t below(uint64_t bound)
{
    return test_random(&world.seed) % bound;
}

static void count_run(hc_call *call, void *user)
{
    (void)user;
    int64_t number = 0;
    hc_value_int(hc_value_get(hc_call_arguments(call), "n"), &number);
    const program *own = &world.programs[world.messages[number].program];
    world.messages[number].runs += hc_call_context(call) == own ? 1 : 100;
    hc_call_return(call, hc_value_new_null());
}

static void record_response(void *state, uint64_t number, hc_response *response)
{
    (void)state;
    world.messages[number].responses++;
    if (!world.messages[number].is_call)
        hc_buffer_puts(&world.commands, hc_buffer_text(&response->json));
}

static void ignore_idleness(void *state, bool idle)
{
    (void)state, (void)idle;
}

static void run_loop(void)
{
    for (int i = 0; i < 3; i++)
        uv_run(&world.monitor.guest.loop.uv, UV_RUN_NOWAIT);
}

static void start(program *self, hc_registry *registry)
{
    const hc_run_options *options = NULL;
    assert_ok(hc_run_options_resolve(&options, &test_error));
    hc_execution_config config = hc_execution_config_of(
        &(hc_dispatch){.registry = registry, .layout = world.monitor.layout, .options = options});
    config.ledger.context = self;
    self->outcome = HC_NO_OUTCOME;
    self->started = true;
    assert_ok(hc_operation_init(&self->operation, &world.monitor, "execute", 1,
                                hc_value_new_object(), &test_error));
    assert_ok(hc_execution_init(&self->execution, &config, hc_operation_hooks(&self->operation),
                                &world.monitor.guest, &self->outcome, &test_error));
    self->operation.execution = &self->execution;
    hc_execution_step(&self->execution, HC_EVENT_START, 0);
    hc_execution_step(&self->execution, HC_EVENT_LAUNCHED, 0);
    hc_operation_start(&self->operation.task);
}

static void arrive(uint64_t number)
{
    message *sent = &world.messages[number];
    if (!sent->arrived && sent->is_call)
        sent->may_run =
            world.programs[sent->program].execution.supervisor.phase == HC_PHASE_SERVING;
    sent->arrived = true;
    hc_span json = {sent->json, strlen(sent->json)};
    hc_monitor_events.on_request(&world.monitor, number,
                                 hc_endpoint_parse(&world.monitor.guest.endpoint, number, json));
    met.overtakings += world.monitor.early.request.document != NULL;
}

/* An honest monitor has at most two requests under way. */
static void send_control(const char *event)
{
    if (world.seq >= 2)
        arrive(world.controls[world.seq - 1]);
    world.controls[++world.seq] = ++world.sent;
    message *sent = &world.messages[world.sent];
    snprintf(sent->json, sizeof sent->json,
             "{\"id\":\"" HC_NUMBER_FORMAT "\",\"control\":true,\"name\":\"session\","
             "\"arguments\":{\"seq\":%" PRIu64 ",\"events\":[%s]}}",
             world.sent, world.seq, event);
}

static void send_call(size_t index)
{
    message *sent = &world.messages[++world.sent];
    char token[HC_TOKEN_SIZE];
    memcpy(token, world.programs[index].operation.token, sizeof token);
    sent->is_call = true;
    sent->program = index;
    snprintf(sent->json, sizeof sent->json,
             "{\"id\":\"" HC_NUMBER_FORMAT "\",\"execution\":\"%s\",\"name\":\"count\","
             "\"arguments\":{\"n\":%" PRIu64 "}}",
             world.sent, token, world.sent);
}

static void send_event(size_t index, bool done)
{
    program *self = &world.programs[index];
    char event[200];
    if (done)
        snprintf(event, sizeof event, "{\"event\":\"done\",\"token\":\"%s\",\"exit_code\":%zu}",
                 self->operation.token, index);
    else
        snprintf(event, sizeof event,
                 "{\"event\":\"output\",\"token\":\"%s\",\"stream\":\"stdout\",\"offset\":%zu,"
                 "\"data\":\"%zu\",\"size\":%zu}",
                 self->operation.token, self->printed, index, self->printed + 1);
    self->printed += !done;
    self->reported_done = done;
    send_control(event);
}

static void take_step(hc_registry *registry)
{
    size_t index = below(PROGRAMS);
    program *self = &world.programs[index];
    uint64_t choice = below(16);
    if (!self->started)
        start(self, registry);
    else if (choice < 4)
        send_call(index);
    else if (choice < 8 && !self->reported_done)
        send_event(index, choice == 7);
    else if (choice == 8)
        self->cancelled |=
            hc_execution_step(&self->execution, HC_EVENT_CANCEL, 0) == HC_ACTION_STOP;
    else if (choice < 14 && world.sent)
        arrive(world.sent - below(world.sent < 4 ? world.sent : 4));
    else
        run_loop();
}

static size_t occurrences(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

static void check_program(size_t index)
{
    program *self = &world.programs[index];
    assert_true(self->operation.handed_back);
    hc_execution_conclude(&self->execution, hc_within(60, NULL));
    assert_int_equal(self->outcome.status, self->cancelled ? HC_RUN_CANCELLED : HC_RUN_EXITED);
    assert_int_equal(self->outcome.exit_code, self->cancelled ? -1 : (int)index);
    const hc_buffer *printed = &self->outcome.output[HC_STDOUT].kept;
    assert_int_equal(printed->size, self->printed);
    assert_int_equal(strspn(hc_buffer_text(printed), (char[]){(char)('0' + index), 0}),
                     self->printed);
    assert_int_equal(occurrences(hc_buffer_text(&world.commands), self->operation.token),
                     1 + self->cancelled);
    hc_execution_clear(&self->execution);
    hc_operation_clear(&self->operation);
    hc_outcome_clear(&self->outcome);
}

static void finish_and_check(hc_registry *registry)
{
    for (size_t i = 0; i < PROGRAMS; i++) {
        if (!world.programs[i].started)
            start(&world.programs[i], registry);
        if (!world.programs[i].reported_done)
            send_event(i, true);
    }
    send_control("");
    for (uint64_t number = 1; number <= world.sent; number++)
        arrive(number);
    run_loop();
    assert_null(world.monitor.cause);
    for (size_t i = 0; i < PROGRAMS; i++)
        check_program(i);
    for (uint64_t number = 1; number <= world.sent; number++) {
        const message *sent = &world.messages[number];
        bool is_held = world.monitor.holds_request && world.monitor.held_number == number;
        assert_int_equal(sent->responses, !is_held);
        assert_in_range(sent->runs, 0, sent->may_run);
        met.runs += (unsigned)sent->runs;
        met.refusals += sent->is_call && !sent->may_run;
    }
}

static void play(uint64_t seed, hc_sandbox *sandbox, hc_registry *registry)
{
    static const hc_channel_ops channel = {.deliver = record_response, .set_idle = ignore_idleness};
    memset(&world, 0, sizeof world);
    world.seed = seed;
    hc_monitor *monitor = &world.monitor;
    monitor->next_seq = 1;
    monitor->accepts_tasks = true;
    pthread_mutex_init(&monitor->lock, NULL);
    assert_ok(hc_guest_run_layout("/work", HC_PYTHON, NULL, &monitor->layout, &test_error));
    const hc_guest_config config = {.sandbox = sandbox,
                                    .layout = monitor->layout,
                                    .launch = {.message_bytes = 4096, .nesting = 100},
                                    .loop_callbacks = hc_monitor_loop_callbacks,
                                    .events = &hc_monitor_events,
                                    .owner = monitor,
                                    .notes = &monitor->notes};
    assert_ok(hc_guest_init(&monitor->guest, &config, &test_error));
    monitor->guest.channel = &channel;
    for (int step = 0; step < STEPS; step++)
        take_step(registry);
    finish_and_check(registry);
    hc_guest_clear(&monitor->guest);
    hc_number_set_clear(&monitor->seen);
    hc_layout_free(monitor->layout);
    hc_buffer_free(&world.commands);
    pthread_mutex_destroy(&monitor->lock);
}

TEST(a_call_runs_at_most_once_in_its_own_execution_and_output_stays_there)
{
    hc_sandbox *sandbox = plain_sandbox_new((plain_config){0});
    hc_registry *registry = hc_registry_new();
    assert_ok(hc_registry_add(registry, hc_tool_new("count", count_run, NULL), &test_error));
    for (uint64_t seed = 1; seed <= SCHEDULES; seed++)
        play(seed, sandbox, registry);
    assert_true(met.overtakings && met.refusals && met.runs);
    hc_registry_free(registry);
    hc_sandbox_free(sandbox);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_call_runs_at_most_once_in_its_own_execution_and_output_stays_there),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
