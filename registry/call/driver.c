/* Moves each call through the stages in stages.h. Every event that can move one enters here: a
 * request, an answer to a question, a tool's end, a timeout and the end of the run.
 *
 * The pattern is always the same: lock, get a stage's verdict, unlock, act on it. Acting runs the
 * host's code, which may call back in, and so never happens under the lock. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/workers.h"
#include "registry/call/stages.h"
#include "registry/catalog.h"
#include "registry/journal/journal.h"

/* Questions come and go on other threads, so the time that they take is looked at this often. */
enum { REVIEW_TICK_MS = 250 };

static hc_call *take_first(hc_call_queue *queue)
{
    hc_call *call = TAILQ_FIRST(queue);
    if (call)
        TAILQ_REMOVE(queue, call, in_queue);
    return call;
}

/* Sends the refusal that a stage left in the request, unless the guest has its answer already. */
static void send_refusal(hc_call *call)
{
    if (hc_call_claim_answer(call))
        hc_answer_with_refusal(call, call->request.refusal, call->request.reason);
}

/* For a call that no stage keeps. */
static void refuse_and_free(hc_call *call)
{
    send_refusal(call);
    hc_call_free(call);
}

/* ---- Running tools ---- */

static void release_running(hc_call *call, int count, hc_call_queue *starting)
{
    hc_ledger *ledger = call->ledger;
    hc_ledger_lock(ledger);
    bool last = hc_schedule_release(call, count, starting);
    hc_ledger_unlock_and_collect(ledger);
    if (last)
        hc_call_free(call);
}

static void end_unstarted(hc_call *call, hc_call_queue *starting)
{
    call->ended = true;
    send_refusal(call);
    release_running(call, HC_STARTING_REFCOUNT, starting);
}

static bool may_start(hc_call *call)
{
    if (call->answered || !hc_arguments_finish_check(call) || !hc_gates_allow_start(call))
        return false;
    if (!call->ledger->journal)
        return true;
    /* The run or the call may end during the wait for the journal's file. */
    return hc_journal_intent(call) && !call->answered && hc_gates_allow_start(call);
}

static void run_tool(hc_call *call, hc_call_queue *starting)
{
    if (!may_start(call)) {
        end_unstarted(call, starting);
        return;
    }
    assert(!call->started);
    call->started = true;
    call->tool->body(call, call->tool->user);
    if (!call->deferred && !call->ended)
        hc_call_fail(call, HC_REFUSAL_FAILED, NULL,
                     "its function returned without hc_call_return, hc_call_fail or hc_call_defer");
    release_running(call, 1, starting);
}

static void run_on_worker(void *argument);

static void hand_to_workers(hc_call_queue *starting)
{
    for (hc_call *call = take_first(starting); call; call = take_first(starting)) {
        hc_error *error = NULL;
        if (hc_workers_run(run_on_worker, call, &error) == HC_OK)
            continue;
        hc_log(HC_LOG_WARNING, "tool \"%s\" was not started: %s", call->tool->name,
               hc_error_message(error));
        hc_error_free(error);
        hc_request_refuse(&call->request, HC_REFUSAL_UNAVAILABLE,
                          "the host could not start the tool; try again");
        end_unstarted(call, starting);
    }
}

static void run_on_worker(void *argument)
{
    for (hc_call *call = argument; call;) {
        hc_call_queue starting = TAILQ_HEAD_INITIALIZER(starting);
        run_tool(call, &starting);
        /* This thread is awake already, so it takes the next call itself. */
        call = take_first(&starting);
        hand_to_workers(&starting);
    }
}

static void schedule(hc_call *call)
{
    hc_ledger *ledger = call->ledger;
    hc_call_queue starting = TAILQ_HEAD_INITIALIZER(starting);
    hc_ledger_lock(ledger);
    hc_verdict verdict = hc_schedule_enter(call, &starting);
    hc_ledger_unlock(ledger);
    if (verdict == HC_VERDICT_REFUSE)
        refuse_and_free(call);
    hand_to_workers(&starting);
}

static void release_and_start_next(hc_call *call)
{
    hc_call_queue starting = TAILQ_HEAD_INITIALIZER(starting);
    release_running(call, 1, &starting);
    hand_to_workers(&starting);
}

void hc_call_return_with_content(hc_call *call, hc_value *value, hc_value *content)
{
    call->ended = true;
    if (hc_call_claim_answer(call))
        hc_answer_with_value(call, value, content);
    hc_value_free(value);
    hc_value_free(content);
    release_and_start_next(call);
}

void hc_call_return(hc_call *call, hc_value *value)
{
    hc_call_return_with_content(call, value, NULL);
}

void hc_call_fail_with_data(hc_call *call, hc_refusal refusal, const char *message,
                            const hc_value *data)
{
    call->ended = true;
    if (hc_call_claim_answer(call))
        hc_answer_with_error_data(call, refusal, message, data);
    release_and_start_next(call);
}

void hc_call_fail(hc_call *call, hc_refusal refusal, const char *message, const char *detail)
{
    call->ended = true;
    if (detail)
        hc_log(HC_LOG_WARNING, "call %04" PRIu64 ": tool \"%s\" failed: %s", call->number,
               call->tool->name, detail);
    if (hc_call_claim_answer(call))
        hc_answer_with_failure(call, refusal, message);
    release_and_start_next(call);
}

void hc_call_fail_unstarted(hc_call *call, const char *message, const char *detail)
{
    call->started = false;
    hc_call_fail(call, HC_REFUSAL_UNAVAILABLE, message, detail);
}

/* ---- Asking the policy and the approver ---- */

static void release_reviewed(hc_call *call)
{
    hc_ledger *ledger = call->ledger;
    hc_ledger_lock(ledger);
    bool last = hc_review_release(call);
    hc_ledger_unlock(ledger);
    if (!last)
        return;
    if (hc_call_is_refused(call))
        refuse_and_free(call);
    else
        schedule(call);
    /* Only now, because this count is what kept the ledger alive between the two stages. */
    hc_ledger_lock(ledger);
    ledger->review.calls--;
    hc_ledger_unlock_and_collect(ledger);
}

static void ask_on_worker(void *argument)
{
    hc_call *call = argument;
    hc_ledger *ledger = call->ledger;
    if (call->answered)
        hc_question_answer(&call->question, HC_DENY, NULL);
    else if (call->question.for_approver)
        ledger->config.approver(&call->question, ledger->config.approver_user);
    else
        ledger->registry->policy.ask(&call->question, ledger->registry->policy.user);
    hc_ledger_lock(ledger);
    hc_review_end_callback(ledger);
    hc_ledger_unlock_and_collect(ledger);
}

/* Refuses the call whose question got no thread. That may bring up the next question. */
static void give_up_question(hc_review_work *work)
{
    hc_call *call = work->to_ask;
    hc_ledger *ledger = call->ledger;
    work->to_ask = NULL;
    hc_ledger_lock(ledger);
    hc_request_refuse(&call->request, HC_REFUSAL_UNAVAILABLE,
                      "the host could not start to decide on the call; try again");
    hc_review_answer(call, HC_DENY, NULL, work);
    hc_review_end_callback(ledger);
    hc_ledger_unlock(ledger);
}

static void do_review_work(hc_review_work *work)
{
    while (work->to_ask && hc_workers_run(ask_on_worker, work->to_ask, NULL) != HC_OK)
        give_up_question(work);
    for (hc_call *call = take_first(&work->decided); call; call = take_first(&work->decided))
        release_reviewed(call);
}

static hc_verdict review(hc_call *call)
{
    if (!hc_review_is_needed(call))
        return HC_VERDICT_PASS;
    hc_ledger *ledger = call->ledger;
    hc_review_work work = {.decided = TAILQ_HEAD_INITIALIZER(work.decided)};
    hc_ledger_lock(ledger);
    hc_verdict verdict = hc_review_enter(call, &work);
    hc_ledger_unlock(ledger);
    do_review_work(&work);
    return verdict;
}

void hc_question_answer(hc_question *question, hc_answer answer, const char *reason)
{
    hc_ledger *ledger = question->call->ledger;
    hc_review_work work = {.decided = TAILQ_HEAD_INITIALIZER(work.decided)};
    hc_ledger_lock(ledger);
    hc_review_answer(question->call, answer, reason, &work);
    hc_ledger_unlock(ledger);
    do_review_work(&work);
}

/* Refuses the calls for which an answer would come too late, and says whether any others wait. */
static bool refuse_late_reviews(hc_ledger *ledger)
{
    for (;;) {
        hc_ledger_lock(ledger);
        hc_call *late = hc_review_claim_late(ledger);
        bool others_wait = !LIST_EMPTY(&ledger->review.open) || ledger->review.elicitations > 0;
        hc_ledger_unlock(ledger);
        if (!late)
            return others_wait;
        hc_answer_with_refusal(late, late->request.refusal, late->request.reason);
        release_reviewed(late);
    }
}

/* ---- What a transport asks for ---- */

static void receive(hc_call *call, hc_ledger *ledger, uint64_t number, hc_request request)
{
    *call =
        (hc_call){.ledger = ledger, .number = number, .request = request, .timeout_at = INT64_MAX};
    hc_ledger_lock(ledger);
    assert(!ledger->freed);
    call->ordinal = ++ledger->counts.total;
    hc_ledger_unlock(ledger);
    const hc_registry *registry = ledger->registry;
    if (registry->observer.begin)
        call->span = registry->observer.begin(call, registry->observer.user);
}

void hc_ledger_submit(hc_ledger *ledger, uint64_t number, hc_request request)
{
    hc_call *call = malloc(sizeof *call);
    if (!call) {
        /* The guest still waits for an answer, and the observer is promised every call. */
        hc_call on_stack;
        receive(&on_stack, ledger, number, request);
        on_stack.answered = true;
        hc_answer_with_refusal(&on_stack, HC_REFUSAL_UNAVAILABLE,
                               "the host has no memory for the call; try again");
        hc_request_free(&on_stack.request);
        return;
    }
    receive(call, ledger, number, request);
    hc_verdict verdict =
        hc_gates_admit(call) && hc_arguments_check(call) ? review(call) : HC_VERDICT_REFUSE;
    if (verdict == HC_VERDICT_PASS)
        schedule(call);
    else if (verdict == HC_VERDICT_REFUSE)
        refuse_and_free(call);
}

int64_t hc_ledger_expire(hc_ledger *ledger, int64_t now_ms)
{
    int64_t tick_ms = refuse_late_reviews(ledger) ? now_ms + REVIEW_TICK_MS : INT64_MAX;
    for (;;) {
        int64_t next_ms;
        hc_ledger_lock(ledger);
        hc_call *overdue = hc_schedule_claim_overdue(ledger, now_ms, &next_ms);
        hc_ledger_unlock(ledger);
        if (!overdue)
            return next_ms < tick_ms ? next_ms : tick_ms;
        hc_answer_with_timeout(overdue);
        release_and_start_next(overdue);
    }
}

void hc_ledger_close(hc_ledger *ledger)
{
    hc_call_queue dropped = TAILQ_HEAD_INITIALIZER(dropped);
    hc_ledger_lock(ledger);
    ledger->closed = true;
    hc_schedule_cancel_all(ledger, &dropped);
    hc_ledger_unlock(ledger);

    /* The guest gets no response now, but the journal and the observer still get each outcome. */
    (void)refuse_late_reviews(ledger);
    for (hc_call *call = take_first(&dropped); call; call = take_first(&dropped)) {
        (void)hc_gates_allow_start(call); /* for its reason to refuse */
        refuse_and_free(call);
    }
}

void hc_ledger_free(hc_ledger *ledger)
{
    if (!ledger)
        return;
    hc_ledger_close(ledger);
    hc_ledger_lock(ledger);
    /* Closing told them to give up, and the elicitor's data may go once this returns. */
    while (ledger->review.elicitations > 0)
        pthread_cond_wait(&ledger->idle, &ledger->registry->lock);
    ledger->freed = true;
    hc_ledger_unlock_and_collect(ledger);
}
