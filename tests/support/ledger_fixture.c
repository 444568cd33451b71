#include "tests/support/ledger_fixture.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/json.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static hc_buffer logged;

static void await_change(void)
{
    struct timespec until = {.tv_sec = time(NULL) + FIXTURE_PATIENCE_SECONDS};
    if (pthread_cond_timedwait(&changed, &lock, &until) != 0) {
        pthread_mutex_unlock(&lock);
        fail_msg("nothing happened for %d s", FIXTURE_PATIENCE_SECONDS);
    }
}

static void record(uint64_t number, hc_response response, void *user)
{
    ledger_fixture *self = user;
    pthread_mutex_lock(&lock);
    self->answers[number]++;
    self->responses[number] = response;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

hc_ledger_config fixture_config(void)
{
    return (hc_ledger_config){.calls = FIXTURE_MAX_CALLS,
                              .parallel = 16,
                              .message_bytes = 1 << 20,
                              .response_bytes = 4 << 20,
                              .nesting = HC_DEFAULT_NESTING,
                              .deadline_ms = hc_within(36000, NULL).deadline_ms};
}

hc_registry *registry_of(hc_tool *tool)
{
    hc_registry *registry = hc_registry_new();
    assert_ok(hc_registry_add(registry, tool, &test_error));
    return registry;
}

ledger_fixture *fixture_open(hc_registry *registry, hc_ledger_config limits)
{
    ledger_fixture *self = calloc(1, sizeof *self);
    if (!self)
        abort();
    self->limits = limits;
    assert_ok(hc_ledger_new(registry, "run-1", limits, record, self, &self->ledger, &test_error));
    return self;
}

ledger_fixture *fixture_with_tool(hc_tool *tool, hc_ledger_config limits)
{
    hc_registry *registry = registry_of(tool);
    ledger_fixture *self = fixture_open(registry, limits);
    hc_registry_free(registry);
    return self;
}

uint64_t fixture_submit(ledger_fixture *self, hc_request request)
{
    assert_true(self->sent < FIXTURE_MAX_CALLS);
    hc_ledger_submit(self->ledger, ++self->sent, request);
    return self->sent;
}

uint64_t fixture_send(ledger_fixture *self, const char *name, const char *arguments)
{
    uint64_t number = self->sent + 1;
    char *json = hc_format("{\"id\":\"%04" PRIu64 "\",\"name\":\"%s\",\"arguments\":%s}", number,
                           name, arguments);
    hc_request request = hc_request_parse(number, json, strlen(json), self->limits.message_bytes,
                                          self->limits.nesting);
    free(json);
    return fixture_submit(self, request);
}

bool fixture_answered(ledger_fixture *self, uint64_t number)
{
    pthread_mutex_lock(&lock);
    bool answered = self->answers[number] > 0;
    pthread_mutex_unlock(&lock);
    return answered;
}

const char *fixture_await(ledger_fixture *self, uint64_t number)
{
    pthread_mutex_lock(&lock);
    while (self->answers[number] == 0)
        await_change();
    pthread_mutex_unlock(&lock);
    return hc_buffer_text(&self->responses[number].json);
}

const char *fixture_call(ledger_fixture *self, const char *name, const char *arguments)
{
    return fixture_await(self, fixture_send(self, name, arguments));
}

hc_ledger_counts fixture_finish(ledger_fixture *self)
{
    hc_ledger_counts counts = {0};
    if (self->ledger) {
        hc_ledger_close(self->ledger);
        counts = hc_ledger_drain(self->ledger, hc_within(FIXTURE_PATIENCE_SECONDS, NULL));
        hc_ledger_free(self->ledger);
    }
    for (uint64_t number = 1; number <= self->sent; number++) {
        assert_in_range(self->answers[number], 0, 1);
        hc_buffer_free(&self->responses[number].json);
        hc_buffer_free(&self->responses[number].attachment);
    }
    free(self);
    return counts;
}

void check_refused(const char *response, const char *code, const char *words, const char *file,
                   int line)
{
    check_contains(response, "{\"refusal\":", file, line);
    hc_value *value = NULL;
    assert_ok(hc_value_from_json(response, strlen(response), &value, &test_error));
    _assert_string_equal(hc_value_string(hc_value_get(value, "code"), NULL), code, file, line);
    check_contains(hc_value_string(hc_value_get(value, "refusal"), NULL), words, file, line);
    hc_value_free(value);
}

void echo_tool(hc_call *call, void *user)
{
    if (user)
        atomic_fetch_add((atomic_int *)user, 1);
    hc_call_return(call, hc_value_copy(hc_call_arguments(call)));
}

void parking_tool(hc_call *call, void *user)
{
    parking *lot = user;
    hc_call_defer(call);
    pthread_mutex_lock(&lock);
    lot->calls[lot->count++] = call;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

hc_call *parked(parking *lot, size_t index)
{
    pthread_mutex_lock(&lock);
    while (lot->count <= index)
        await_change();
    pthread_mutex_unlock(&lock);
    return lot->calls[index];
}

static void keep_message(hc_log_level level, const char *message, void *user)
{
    (void)level;
    (void)user;
    pthread_mutex_lock(&lock);
    hc_buffer_printf(&logged, "%s\n", message);
    pthread_mutex_unlock(&lock);
}

void log_collect(void)
{
    pthread_mutex_lock(&lock);
    hc_buffer_free(&logged);
    pthread_mutex_unlock(&lock);
    hc_set_log(keep_message, NULL);
}

bool log_mentions(const char *words)
{
    pthread_mutex_lock(&lock);
    bool found = strstr(hc_buffer_text(&logged), words) != NULL;
    pthread_mutex_unlock(&lock);
    return found;
}
