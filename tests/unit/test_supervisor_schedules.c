/* The supervisor under seeded schedules of a model guest, channel and clock. Some go through the
 * real ledger, and wait for it to settle after each move so that a seed always repeats. */
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/ledger_fixture.h"
#include "transport/supervisor.h"

enum {
    SCHEDULES = 100000,
    REAL_LEDGER_EVERY = 20,
    FLOOD_EVERY = 2001,
    FLOOD_CALLS = 1100,
    MAX_IN_TRANSIT = 32,
    MAX_OUTPUT = 1000,
    TEXT_BYTES = 128
};

typedef struct call {
    bool submitted, torn, answered, delivered;
    unsigned runs;
    hc_call *parked;
} call;

typedef struct message {
    hc_event event;
    uint64_t number;
} message;

typedef struct world {
    uint64_t seed;
    hc_supervisor supervisor;
    /* What the model expects of the supervisor. */
    hc_phase phase;
    hc_ending ending;
    int64_t now, deadline;
    /* The guest and the channel. */
    uint64_t wanted, published, submitted, in_transit;
    message transit[MAX_IN_TRANSIT];
    /* The ledger. Workers change it only while the schedule waits for them. */
    hc_ledger *ledger;
    hc_ledger_config limits;
    uint64_t tool_cap, runs, running, answered, spent;
    const char *broken;
    call calls[FLOOD_CALLS + 2];
} world;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static struct {
    unsigned endings[HC_ENDING_FAILURE + 1];
    unsigned repeats, torn, call_cap, tool_cap, budget, values;
} met;

static void require(world *self, bool holds, const char *promise)
{
    if (!holds && !self->broken)
        self->broken = promise;
}

static uint64_t below(world *self, uint64_t bound)
{
    return test_random(&self->seed) % bound;
}

static void send_message(world *self, hc_event event, uint64_t number)
{
    if (self->in_transit < MAX_IN_TRANSIT)
        self->transit[self->in_transit++] = (message){event, number};
}

static void start_tool(world *self, uint64_t number)
{
    require(self, ++self->calls[number].runs == 1, "a tool runs at most once");
    require(self, !self->calls[number].torn, "a torn request runs no tool");
    self->runs++;
    self->running++;
}

static void park(hc_call *started, void *user)
{
    world *self = user;
    hc_call_defer(started);
    pthread_mutex_lock(&lock);
    start_tool(self, hc_call_number(started));
    self->calls[hc_call_number(started)].parked = started;
    require(self, self->runs <= self->limits.calls, "the run's cap holds");
    require(self, self->runs <= self->tool_cap, "the tool's cap holds");
    require(self, self->running <= self->limits.parallel, "the at-once cap holds");
    pthread_cond_signal(&changed);
    pthread_mutex_unlock(&lock);
}

static void check_answer(world *self, uint64_t number, const hc_buffer *json)
{
    const char *text = hc_buffer_text(json);
    char own[TEXT_BYTES];
    (void)snprintf(own, sizeof own, "{\"value\":{\"caller\":%" PRIu64 "}}", number);
    if (strstr(text, "\"refusal\"")) {
        bool invalid = strstr(text, "\"invalid_arguments\"") != NULL;
        require(self, invalid ? self->calls[number].torn : strstr(text, "\"limit\"") != NULL,
                "only a torn request or a cap is a reason to refuse");
        met.torn += invalid;
        met.call_cap += strstr(text, "refused ones included") != NULL;
        met.budget += strstr(text, "bytes of responses") != NULL;
        return;
    }
    require(self, strncmp(text, own, strlen(own)) == 0, "an answer reaches only its caller");
    self->spent += strlen(own);
    require(self, self->spent <= self->limits.response_bytes, "the response budget holds");
    met.values++;
}

static void note_answer(world *self, uint64_t number)
{
    require(self, !self->calls[number].answered, "a call is answered once");
    self->calls[number].answered = true;
    self->answered++;
    send_message(self, HC_EVENT_RESPONSE, number);
}

static void respond(uint64_t number, hc_response response, void *user)
{
    pthread_mutex_lock(&lock);
    check_answer(user, number, &response.json);
    note_answer(user, number);
    pthread_cond_signal(&changed);
    pthread_mutex_unlock(&lock);
    hc_buffer_free(&response.json);
    hc_buffer_free(&response.attachment);
}

/* Waits until every call is answered, running, or kept waiting by the at-once cap. */
static void settle(world *self)
{
    struct timespec until = {.tv_sec = time(NULL) + FIXTURE_PATIENCE_SECONDS};
    pthread_mutex_lock(&lock);
    while (!self->broken && self->running != self->limits.parallel &&
           self->running != self->submitted - self->answered)
        require(self, pthread_cond_timedwait(&changed, &lock, &until) == 0, "no call is lost");
    pthread_mutex_unlock(&lock);
}

static void submit(world *self, uint64_t number)
{
    self->calls[number].submitted = true;
    self->submitted++;
    if (!self->ledger) {
        start_tool(self, number);
        return;
    }
    char json[TEXT_BYTES];
    size_t size = (size_t)snprintf(json, sizeof json,
                                   "{\"id\":\"%04" PRIu64 "\",\"name\":\"park\",\"arguments\":"
                                   "{\"caller\":%" PRIu64 "}}",
                                   number, number);
    self->calls[number].torn = below(self, 6) == 0;
    if (self->calls[number].torn)
        size = below(self, size);
    hc_ledger_submit(self->ledger, number,
                     hc_request_parse(number, json, size, TEXT_BYTES, self->limits.nesting));
    settle(self);
}

static void finish_tool(world *self, uint64_t number)
{
    call *chosen = &self->calls[number];
    if (chosen->parked) {
        hc_call *ending = chosen->parked;
        chosen->parked = NULL;
        self->running--;
        hc_call_return(ending, hc_value_copy(hc_call_arguments(ending)));
        if (self->phase == HC_PHASE_SERVING)
            settle(self);
    } else if (!self->ledger && chosen->runs && !chosen->answered) {
        note_answer(self, number);
    }
}

/* The ending that an event gives a run that has none yet. */
static hc_ending ending_of(const world *self, hc_event event, uint64_t value)
{
    if (event == HC_EVENT_CANCEL)
        return HC_ENDING_CANCEL;
    if (event == HC_EVENT_FAILURE)
        return HC_ENDING_FAILURE;
    if (event == HC_EVENT_TIME && (int64_t)value >= self->deadline)
        return HC_ENDING_TIMEOUT;
    if (self->phase != HC_PHASE_SERVING)
        return HC_ENDING_NONE;
    if (event == HC_EVENT_REQUEST && !self->calls[value].submitted &&
        self->submitted == self->limits.calls + 1000)
        return HC_ENDING_CALL_FLOOD;
    if (event == HC_EVENT_OUTPUT_SIZE && value > MAX_OUTPUT)
        return HC_ENDING_OUTPUT_FLOOD;
    if (event == HC_EVENT_SANDBOX_LIMIT)
        return HC_ENDING_SANDBOX_LIMIT;
    if (event == HC_EVENT_LAUNCHER_GONE)
        return HC_ENDING_LAUNCHER_GONE;
    return event == HC_EVENT_EXIT ? HC_ENDING_EXIT : HC_ENDING_NONE;
}

static hc_action follow_live(world *self, hc_event event, uint64_t value)
{
    self->ending = ending_of(self, event, value);
    if (self->ending != HC_ENDING_NONE) {
        self->phase = HC_PHASE_STOPPING;
        if (self->ledger)
            hc_ledger_close(self->ledger);
        return HC_ACTION_STOP;
    }
    if (self->phase == HC_PHASE_LAUNCHING) {
        self->phase = event == HC_EVENT_LAUNCHED ? HC_PHASE_SERVING : HC_PHASE_LAUNCHING;
        return event == HC_EVENT_LAUNCHED ? HC_ACTION_SERVE : HC_ACTION_NONE;
    }
    if (event == HC_EVENT_DEADLINE)
        self->deadline = (int64_t)value;
    if (event == HC_EVENT_REQUEST) {
        met.repeats += self->calls[value].submitted;
        return self->calls[value].submitted ? HC_ACTION_NONE : HC_ACTION_SUBMIT;
    }
    if (event != HC_EVENT_RESPONSE || !self->calls[value].submitted || self->calls[value].delivered)
        return HC_ACTION_NONE;
    self->calls[value].delivered = true;
    return HC_ACTION_DELIVER;
}

static hc_action follow_ended(world *self, hc_event event)
{
    if (self->phase == HC_PHASE_STOPPING && event == HC_EVENT_STOPPED) {
        self->phase = HC_PHASE_REMOVING;
        return HC_ACTION_REMOVE;
    }
    if (self->phase == HC_PHASE_REMOVING && event == HC_EVENT_REMOVED) {
        self->phase = HC_PHASE_DONE;
        return HC_ACTION_FINISH;
    }
    return HC_ACTION_NONE;
}

static void tell(world *self, hc_event event, uint64_t value)
{
    hc_ending before = self->supervisor.ending;
    bool last_look = self->phase == HC_PHASE_STOPPING && before != HC_ENDING_CANCEL &&
                     (event == HC_EVENT_EXIT || event == HC_EVENT_OUTPUT_SIZE ||
                      event == HC_EVENT_SANDBOX_LIMIT || event == HC_EVENT_OUTPUT_LOST);
    hc_action expected = self->phase < HC_PHASE_STOPPING ? follow_live(self, event, value)
                                                         : follow_ended(self, event);
    hc_action action = hc_supervisor_step(&self->supervisor, event, value);
    if (action == HC_ACTION_SUBMIT && expected == action)
        submit(self, value);
    require(self, action == expected,
            "a call is submitted and delivered once and only while serving, and stop, removal "
            "and finish follow every ending once");
    if (last_look)
        self->ending = self->supervisor.ending;
    require(self, self->supervisor.ending == self->ending, "the first cause is the ending");
}

/* Any message may come next. It may be lost, or stay to come again. */
static void move_message(world *self)
{
    if (self->in_transit == 0)
        return;
    message *slot = &self->transit[below(self, self->in_transit)];
    message moved = *slot;
    uint64_t fate = below(self, 8);
    if (fate > 1)
        *slot = self->transit[--self->in_transit];
    if (fate != 2)
        tell(self, moved.event, moved.number);
}

static void disturb(world *self)
{
    static const hc_event events[] = {
        HC_EVENT_START,         HC_EVENT_LAUNCHED,   HC_EVENT_EXIT,    HC_EVENT_LAUNCHER_GONE,
        HC_EVENT_FAILURE,       HC_EVENT_CANCEL,     HC_EVENT_STOPPED, HC_EVENT_REMOVED,
        HC_EVENT_SANDBOX_LIMIT, HC_EVENT_OUTPUT_LOST};
    uint64_t choice = below(self, HC_COUNT(events) + 3);
    if (choice < HC_COUNT(events))
        tell(self, events[choice], 0);
    else if (choice == HC_COUNT(events))
        tell(self, HC_EVENT_OUTPUT_SIZE, MAX_OUTPUT + below(self, 2));
    else if (choice == HC_COUNT(events) + 1)
        tell(self, HC_EVENT_DEADLINE, (uint64_t)self->deadline + below(self, 10));
    else
        tell(self, HC_EVENT_RESPONSE, self->wanted + 1); /* which nobody asked for */
}

static void take_random_step(world *self)
{
    uint64_t choice = below(self, 40);
    uint64_t some_call = 1 + below(self, self->wanted);
    bool calm = self->wanted == FLOOD_CALLS && self->phase < HC_PHASE_STOPPING;
    if (choice < 6 && self->published < self->wanted)
        send_message(self, HC_EVENT_REQUEST, ++self->published);
    else if (choice < 9 && some_call <= self->published)
        send_message(self, HC_EVENT_REQUEST, some_call);
    else if (choice < 26)
        move_message(self);
    else if (choice < 35)
        finish_tool(self, some_call);
    else if (choice < 39)
        tell(self, HC_EVENT_TIME, (uint64_t)(self->now += (int64_t)below(self, 10)));
    else if (!calm)
        disturb(self);
    if (self->phase != HC_PHASE_SERVING && below(self, 4) == 0)
        tell(self,
             self->phase == HC_PHASE_LAUNCHING  ? HC_EVENT_LAUNCHED
             : self->phase == HC_PHASE_STOPPING ? HC_EVENT_STOPPED
                                                : HC_EVENT_REMOVED,
             0);
}

static void open_ledger(world *self)
{
    self->limits.parallel = 1 + below(self, 4);
    self->limits.response_bytes = 20 + below(self, 200);
    self->tool_cap = 1 + below(self, 10);
    hc_tool *tool = hc_tool_new("park", park, self);
    hc_tool_set_concurrent(tool, true);
    hc_tool_set_max_calls(tool, self->tool_cap);
    hc_registry *registry = registry_of(tool);
    assert_ok(
        hc_ledger_new(registry, "run", self->limits, respond, self, &self->ledger, &test_error));
    hc_registry_free(registry);
}

static void close_ledger(world *self)
{
    hc_ledger_close(self->ledger);
    uint64_t runs = self->runs;
    for (uint64_t number = 1; number <= self->wanted; number++)
        finish_tool(self, number);
    hc_ledger_counts counts =
        hc_ledger_drain(self->ledger, hc_within(FIXTURE_PATIENCE_SECONDS, NULL));
    require(self, self->runs == runs, "no tool starts after the end");
    require(self, counts.total == self->submitted && !counts.unfinished, "the counts are true");
    met.tool_cap += runs == self->tool_cap && counts.refused;
    hc_ledger_free(self->ledger);
}

static void play(world *self, uint64_t index)
{
    bool flood = index % FLOOD_EVERY == 0;
    memset(self, 0, offsetof(world, calls));
    self->seed = index * 0x9E3779B97F4A7C15U;
    self->wanted = flood ? FLOOD_CALLS : 1 + below(self, 12);
    memset(self->calls, 0, (self->wanted + 2) * sizeof(call));
    self->deadline = flood ? 1000000 : (int64_t)below(self, 100);
    self->limits = fixture_config();
    self->limits.calls = 1 + below(self, 10);
    self->supervisor = (hc_supervisor){
        .deadline_ms = self->deadline, .max_calls = self->limits.calls, .max_output = MAX_OUTPUT};
    if (index % REAL_LEDGER_EVERY == 0)
        open_ledger(self);
    assert_int_equal(hc_supervisor_step(&self->supervisor, HC_EVENT_START, 0), HC_ACTION_LAUNCH);
    self->phase = HC_PHASE_LAUNCHING;
    while (self->phase != HC_PHASE_DONE && !self->broken)
        take_random_step(self);
    if (self->ledger)
        close_ledger(self);
    met.endings[self->ending]++;
    hc_supervisor_clear(&self->supervisor);
    if (self->broken)
        fail_msg("schedule %" PRIu64 " broke the promise: %s", index, self->broken);
}

TEST(every_schedule_keeps_the_promises_of_calls_caps_stop_and_removal)
{
    static world self;
    for (uint64_t index = 0; index < SCHEDULES; index++)
        play(&self, index);
    for (unsigned ending = HC_ENDING_EXIT; ending <= HC_ENDING_FAILURE; ending++)
        assert_true(met.endings[ending] > 0 || ending == HC_ENDING_NO_MEMORY);
    assert_true(met.repeats && met.torn && met.values);
    assert_true(met.call_cap && met.tool_cap && met.budget);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_schedule_keeps_the_promises_of_calls_caps_stop_and_removal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
