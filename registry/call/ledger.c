#include "registry/call/ledger.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/bound.h"
#include "registry/call/call.h"

/* A condition variable cannot watch a cancel handle, so a drain looks at it this often. */
enum { DRAIN_SLICE_MS = 20 };
/* Questions come and go on other threads, so the time that they take is looked at this often. */
enum { REVIEW_TICK_MS = 250 };

hc_status hc_ledger_new(hc_registry *registry, const char *run_id, hc_ledger_config limits,
                        hc_response_fn respond, void *user, hc_ledger **ledger, hc_error **error)
{
    *ledger = NULL;
    hc_ledger *made = malloc(sizeof *made);
    char *id = strdup(run_id);
    if (!registry || !made || !id) {
        free(made);
        free(id);
        return hc_fail_memory(error);
    }
    (void)hc_registry_aggregate(registry);
    *made = (hc_ledger){.registry = hc_registry_retain(registry),
                        .run_id = id,
                        .limits = limits,
                        .respond = respond,
                        .user = user,
                        .response_bytes_left = limits.response_bytes,
                        .shortest_timeout_ms = INT64_MAX};
    hc_user_data_retain(limits.approver_data);
    hc_user_data_retain(limits.context_data);
    TAILQ_INIT(&made->awaiting_slot);
    TAILQ_INIT(&made->review.awaiting_approver);
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&made->idle, &monotonic);
    pthread_condattr_destroy(&monotonic);
    *ledger = made;
    return HC_OK;
}

void hc_ledger_lock(hc_ledger *ledger)
{
    pthread_mutex_lock(&ledger->registry->lock);
}

void hc_ledger_unlock(hc_ledger *ledger)
{
    pthread_mutex_unlock(&ledger->registry->lock);
}

static bool is_busy(const hc_ledger *ledger)
{
    return ledger->running_count > 0 || ledger->review.callbacks > 0;
}

void hc_ledger_unlock_and_collect(hc_ledger *ledger)
{
    bool unused = ledger->freed && !is_busy(ledger) && ledger->review.calls == 0;
    hc_ledger_unlock(ledger);
    if (!unused)
        return;
    pthread_cond_destroy(&ledger->idle);
    hc_registry_free(ledger->registry);
    hc_journal_free(ledger->journal);
    hc_user_data_free(ledger->limits.approver_data);
    hc_user_data_free(ledger->limits.context_data);
    free(ledger->review.uses);
    free(ledger->run_id);
    free(ledger);
}

static void receive(hc_call *call, hc_ledger *ledger, uint64_t number, hc_request request)
{
    *call =
        (hc_call){.ledger = ledger, .number = number, .request = request, .timeout_at = INT64_MAX};
    hc_ledger_lock(ledger);
    call->ordinal = ++ledger->counts.total;
    hc_ledger_unlock(ledger);
    const hc_registry *registry = ledger->registry;
    if (registry->observer.begin)
        call->span = registry->observer.begin(call, registry->observer.user);
}

static void turn_away(hc_call *call)
{
    hc_call_answer_refusal(call, call->request.refusal, call->request.reason);
    hc_call_free(call);
}

void hc_ledger_submit(hc_ledger *ledger, uint64_t number, hc_request request)
{
    hc_call *call = malloc(sizeof *call);
    if (!call) {
        hc_call stand_in;
        receive(&stand_in, ledger, number, request);
        hc_call_answer_refusal(&stand_in, HC_REFUSAL_UNAVAILABLE,
                               "the host has no memory for the call; try again");
        hc_request_free(&stand_in.request);
        return;
    }
    receive(call, ledger, number, request);
    if (!hc_gates_admit(call) || !hc_review_begin(call))
        turn_away(call);
}

/* Returns a call that is past its timeout, held and claimed; or else NULL, and when one may be. */
static hc_call *claim_overdue(hc_ledger *ledger, int64_t now_ms, int64_t *next_ms)
{
    /* A waiting call may start at any moment, without the caller hearing of it. */
    *next_ms = ledger->waiting_with_timeout ? now_ms + ledger->shortest_timeout_ms : INT64_MAX;
    for (hc_call *call = LIST_FIRST(&ledger->running); call; call = LIST_NEXT(call, in_ledger)) {
        if (call->answered || call->timeout_at == INT64_MAX)
            continue;
        if (call->timeout_at > now_ms) {
            if (call->timeout_at < *next_ms)
                *next_ms = call->timeout_at;
        } else if (hc_call_claim_answer(call)) {
            call->holds++;
            hc_cancel_request(call->cancel);
            return call;
        }
    }
    return NULL;
}

int64_t hc_ledger_expire(hc_ledger *ledger, int64_t now_ms)
{
    int64_t tick_ms = hc_review_withdraw_late(ledger) ? now_ms + REVIEW_TICK_MS : INT64_MAX;
    for (;;) {
        int64_t next_ms;
        hc_ledger_lock(ledger);
        hc_call *overdue = claim_overdue(ledger, now_ms, &next_ms);
        hc_ledger_unlock(ledger);
        if (!overdue)
            return next_ms < tick_ms ? next_ms : tick_ms;
        hc_call_answer_timeout(overdue);
        hc_schedule_release(overdue);
    }
}

void hc_ledger_close(hc_ledger *ledger)
{
    hc_call_queue dropped = TAILQ_HEAD_INITIALIZER(dropped);
    hc_ledger_lock(ledger);
    ledger->closed = true;
    for (hc_call *call = LIST_FIRST(&ledger->running); call; call = LIST_NEXT(call, in_ledger))
        hc_cancel_request(call->cancel);
    while (!LIST_EMPTY(&ledger->waiting)) {
        hc_call *call = LIST_FIRST(&ledger->waiting);
        hc_schedule_withdraw(call);
        TAILQ_INSERT_HEAD(&dropped, call, in_queue);
    }
    hc_ledger_unlock(ledger);

    (void)hc_review_withdraw_late(ledger);
    for (hc_call *call = TAILQ_FIRST(&dropped); call;) {
        hc_call *next = TAILQ_NEXT(call, in_queue);
        (void)hc_gates_allow_start(call); /* for its reason to refuse */
        turn_away(call);
        call = next;
    }
}

hc_ledger_counts hc_ledger_drain(hc_ledger *ledger, hc_bound bound)
{
    hc_ledger_lock(ledger);
    while (is_busy(ledger) && hc_bound_check(bound, NULL) == HC_OK) {
        int64_t until_ms = hc_bound_at_most(bound, DRAIN_SLICE_MS).deadline_ms;
        struct timespec until = {until_ms / 1000, until_ms % 1000 * 1000000};
        pthread_cond_timedwait(&ledger->idle, &ledger->registry->lock, &until);
    }
    hc_ledger_counts counts = ledger->counts;
    for (hc_call *call = LIST_FIRST(&ledger->running); call; call = LIST_NEXT(call, in_ledger))
        counts.unfinished += !call->ended;
    hc_ledger_unlock(ledger);
    return counts;
}

void hc_ledger_free(hc_ledger *ledger)
{
    if (!ledger)
        return;
    hc_ledger_close(ledger);
    hc_ledger_lock(ledger);
    ledger->freed = true;
    hc_ledger_unlock_and_collect(ledger);
}
