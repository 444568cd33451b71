/* A ledger driven as a transport drives it, and tools that a test steers. */
#ifndef HC_TESTS_LEDGER_FIXTURE_H
#define HC_TESTS_LEDGER_FIXTURE_H

#include "registry/call/ledger.h"
#include "tests/support/check.h"

enum { FIXTURE_MAX_CALLS = 512, FIXTURE_PATIENCE_SECONDS = 120 };

typedef struct ledger_fixture {
    hc_ledger *ledger;
    hc_ledger_config limits;
    uint64_t sent;
    unsigned answers[FIXTURE_MAX_CALLS + 1];
    hc_response responses[FIXTURE_MAX_CALLS + 1];
} ledger_fixture;

hc_ledger_config fixture_config(void);
/* A registry that holds `tool` alone. */
hc_registry *registry_of(hc_tool *tool);
ledger_fixture *fixture_open(hc_registry *registry, hc_ledger_config limits);
/* A fixture whose registry has `tool` alone. */
ledger_fixture *fixture_with_tool(hc_tool *tool, hc_ledger_config limits);
/* These two return the call's number. `arguments` is JSON, and may be followed by more members. */
uint64_t fixture_submit(ledger_fixture *self, hc_request request);
uint64_t fixture_send(ledger_fixture *self, const char *name, const char *arguments);
bool fixture_answered(ledger_fixture *self, uint64_t number);
/* These two wait for the response's JSON. */
const char *fixture_await(ledger_fixture *self, uint64_t number);
const char *fixture_call(ledger_fixture *self, const char *name, const char *arguments);
/* Closes, drains and frees it, and checks that no call was answered twice. */
hc_ledger_counts fixture_finish(ledger_fixture *self);

#define assert_refused(response, code, words)                                                      \
    check_refused(response, code, words, __FILE__, __LINE__)
void check_refused(const char *response, const char *code, const char *words, const char *file,
                   int line);

/* Returns its arguments, and counts its calls in `user`, an atomic_int or NULL. */
void echo_tool(hc_call *call, void *user);

/* Defers each call and parks it in `user`, a parking, for the test to end. */
typedef struct parking {
    size_t count;
    hc_call *calls[FIXTURE_MAX_CALLS];
} parking;
void parking_tool(hc_call *call, void *user);
/* Waits for the tool's call number `index`, from 0. */
hc_call *parked(parking *lot, size_t index);

/* Collects the log from now on, and forgets what it had. */
void log_collect(void);
bool log_mentions(const char *words);

#endif
