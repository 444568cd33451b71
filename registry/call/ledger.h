/* A ledger is one run's account of its calls: their budgets, their counts and those in flight. It
 * is all that a transport sees of this folder. Requests go in and responses come out, so every
 * channel gets the same checks and none can skip one. stages.h tells what happens in between. */
#ifndef HC_REGISTRY_CALL_LEDGER_H
#define HC_REGISTRY_CALL_LEDGER_H

#include <hostcall/policy.h>
#include <hostcall/registry.h>

#include "base/user_data.h"
#include "registry/call/elicitor.h"
#include "registry/call/failures.h"
#include "registry/call/request.h"

typedef struct hc_ledger hc_ledger;

typedef struct hc_ledger_config {
    uint64_t calls;
    uint64_t parallel;
    uint64_t message_bytes;
    uint64_t response_bytes;
    unsigned nesting;
    int64_t deadline_ms;
    int64_t approval_ms; /* the most by which waiting for a person moves the deadline */
    hc_question_fn approver;
    void *approver_user;
    hc_user_data *approver_data; /* the ledger keeps it alive */
    hc_elicitor elicitor;        /* never called once hc_ledger_free has returned */
    void *context;
    hc_user_data *context_data; /* and this too */
    /* May be NULL. Sees each answered call just before hc_response_fn, and under its rules. */
    void (*watcher)(const hc_call *call, void *user);
    void *watcher_user;
    const char *tenant; /* on whose behalf a server runs it, for the journal; may be NULL */
} hc_ledger_config;

typedef struct hc_ledger_counts {
    uint64_t total;
    uint64_t refused;
    uint64_t failed;
    uint64_t unfinished;
} hc_ledger_counts;

/* The contents of a call's response files. The receiver takes both buffers. `json` is one line of
 * UTF-8, and has `failed` set if memory ran out even for a refusal. */
typedef struct hc_response {
    hc_buffer json;
    hc_buffer attachment;
} hc_response;

/* Called once for each submitted call, on any thread and perhaps inside hc_ledger_submit, but never
 * after hc_ledger_close has returned. It must not block or call the ledger. */
typedef void (*hc_response_fn)(uint64_t number, hc_response response, void *user);

/* Seals the registry and keeps it alive. */
hc_status hc_ledger_new(hc_registry *registry, const char *run_id, hc_ledger_config config,
                        hc_response_fn respond, void *user, hc_ledger **ledger, hc_error **error);
/* Takes `request` and never waits for a tool. Each number must be submitted only once. */
void hc_ledger_submit(hc_ledger *ledger, uint64_t number, hc_request request);
/* Answers the calls whose tools are past their own timeouts, and returns when to call it again:
 * INT64_MAX if no call in flight or queued can need it. Call it after submitting, too. */
int64_t hc_ledger_expire(hc_ledger *ledger, int64_t now_ms);
/* The deadline, as approvals have moved it by `now_ms`. */
int64_t hc_ledger_deadline(hc_ledger *ledger, int64_t now_ms);
/* No tool starts from now on, and running ones are told of cancellation. */
void hc_ledger_close(hc_ledger *ledger);
/* After closing: waits for running tools until the bound, and returns the final counts. */
hc_ledger_counts hc_ledger_drain(hc_ledger *ledger, hc_bound bound);
/* After closing: the name of a busy tool for which a call was still waiting then, or NULL. */
const char *hc_ledger_awaited_tool(hc_ledger *ledger);
/* After closing: moves the record of the calls that failed to the caller. */
hc_failures hc_ledger_take_failures(hc_ledger *ledger);
/* Closes it. Tools that still run keep what they need alive. */
void hc_ledger_free(hc_ledger *ledger);

#endif
