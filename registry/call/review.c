#include "registry/call/review.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/workers.h"
#include "registry/call/call.h"

/* Each may occupy a thread. */
enum { MAX_CALLS_IN_REVIEW = 1024 };

static int64_t waited_by(const hc_ledger *ledger, int64_t now_ms)
{
    const hc_review *review = &ledger->review;
    int64_t waited = review->waited_ms;
    if (review->with_approver && now_ms > review->asked_at_ms)
        waited += now_ms - review->asked_at_ms;
    return waited < ledger->limits.approval_ms ? waited : ledger->limits.approval_ms;
}

bool hc_review_is_past_deadline(const hc_ledger *ledger)
{
    return hc_now_ms() - ledger->review.grace_ms >= ledger->limits.deadline_ms;
}

int64_t hc_ledger_deadline(hc_ledger *ledger, int64_t now_ms)
{
    hc_ledger_lock(ledger);
    int64_t deadline_ms = ledger->limits.deadline_ms + waited_by(ledger, now_ms);
    hc_ledger_unlock(ledger);
    return deadline_ms;
}

static hc_tool_use *use_of(const hc_call *call)
{
    return &call->ledger->review.uses[call->tool->index];
}

static bool is_refused(const hc_call *call)
{
    return call->request.refusal != HC_REFUSAL_NONE;
}

/* Under the lock, as are the next three. */
static void count_use(hc_call *call)
{
    hc_review *review = &call->ledger->review;
    const hc_tool *tool = call->tool;
    if (!review->uses)
        review->uses = calloc(call->ledger->registry->count, sizeof *review->uses);
    if (!review->uses)
        hc_request_refuse(&call->request, HC_REFUSAL_UNAVAILABLE,
                          "the host has no memory for the call; try again");
    else if (tool->max_calls && ++use_of(call)->calls > tool->max_calls)
        hc_request_refuse(&call->request, HC_REFUSAL_LIMIT,
                          "this run has reached the limit of %" PRIu64 " for calls to tool \"%s\"; "
                          "finish with what you have",
                          tool->max_calls, tool->name);
}

static bool refuse_if_late(hc_call *call)
{
    hc_ledger *ledger = call->ledger;
    if (ledger->closed)
        hc_request_refuse(&call->request, HC_REFUSAL_UNAVAILABLE,
                          "the run has ended, so the tool was not started");
    else if (call->question.for_approver &&
             waited_by(ledger, hc_now_ms()) == ledger->limits.approval_ms)
        hc_request_refuse(&call->request, HC_REFUSAL_DENIED,
                          "tool \"%s\" needs approval, and this run has used its %g s of waiting "
                          "for that; finish without it",
                          call->tool->name, (double)ledger->limits.approval_ms / 1000);
    return is_refused(call);
}

/* False if the call needs no approval, or is refused. */
static bool queue_for_approver(hc_call *call)
{
    hc_ledger *ledger = call->ledger;
    if (!call->tool->needs_approval || use_of(call)->approved)
        return false;
    call->question.for_approver = true;
    if (!ledger->limits.approver)
        hc_request_refuse(&call->request, HC_REFUSAL_DENIED,
                          "tool \"%s\" needs approval, and there is nobody to ask; finish without "
                          "it, or have the program run where a person can approve",
                          call->tool->name);
    if (refuse_if_late(call))
        return false;
    call->queue = &ledger->review.awaiting_approver;
    TAILQ_INSERT_TAIL(call->queue, call, in_queue);
    return true;
}

static void leave_queue(hc_call *call)
{
    TAILQ_REMOVE(call->queue, call, in_queue);
    call->queue = NULL;
}

/* Lets go of one hold on a decided call. The last sends it on its way. */
static void release(hc_call *call)
{
    hc_ledger *ledger = call->ledger;
    hc_ledger_lock(ledger);
    bool last = --call->holds == 0;
    if (last)
        ledger->waiting_bytes -= call->request.size;
    hc_ledger_unlock(ledger);
    if (!last)
        return;
    if (is_refused(call) || !hc_schedule(call)) {
        if (hc_call_claim_answer(call))
            hc_call_answer_refusal(call, call->request.refusal, call->request.reason);
        hc_call_free(call);
    }
    hc_ledger_lock(ledger);
    ledger->review.calls--;
    hc_ledger_unlock_and_collect(ledger);
}

static void end_callback(hc_ledger *ledger)
{
    hc_ledger_lock(ledger);
    ledger->review.callbacks--;
    pthread_cond_broadcast(&ledger->idle);
    hc_ledger_unlock_and_collect(ledger);
}

static void put_question(void *argument)
{
    hc_call *call = argument;
    hc_ledger *ledger = call->ledger;
    if (call->answered)
        hc_question_answer(&call->question, HC_DENY, NULL);
    else if (call->question.for_approver)
        ledger->limits.approver(&call->question, ledger->limits.approver_user);
    else
        ledger->registry->policy.ask(&call->question, ledger->registry->policy.user);
    end_callback(ledger);
}

/* Under the lock. False after refusing the request. */
static bool ask(hc_call *call)
{
    if (hc_workers_run(put_question, call, NULL) == HC_OK) {
        call->ledger->review.callbacks++;
        return true;
    }
    hc_request_refuse(&call->request, HC_REFUSAL_UNAVAILABLE,
                      "the host could not start to decide on the call; try again");
    return false;
}

static void decide(hc_call *call, hc_call_queue *decided)
{
    LIST_REMOVE(call, in_ledger);
    TAILQ_INSERT_TAIL(decided, call, in_queue);
}

/* Under the lock: passes the calls that need no question any more, and puts the next question. */
static void advance_queue(hc_review *review, hc_call_queue *decided)
{
    for (hc_call *call = TAILQ_FIRST(&review->awaiting_approver), *next; call; call = next) {
        next = TAILQ_NEXT(call, in_queue);
        bool settled = use_of(call)->approved || refuse_if_late(call);
        if (!settled && review->with_approver)
            continue;
        leave_queue(call);
        if (settled || !ask(call)) {
            decide(call, decided);
            continue;
        }
        review->with_approver = call;
        review->asked_at_ms = hc_now_ms();
        review->grace_ms = call->ledger->limits.approval_ms;
    }
}

static void advance_and_unlock(hc_ledger *ledger, hc_call_queue *decided)
{
    advance_queue(&ledger->review, decided);
    hc_ledger_unlock(ledger);
    for (hc_call *call = TAILQ_FIRST(decided), *next; call; call = next) {
        next = TAILQ_NEXT(call, in_queue);
        release(call);
    }
}

static bool has_room(hc_call *call)
{
    if (call->ledger->review.calls >= MAX_CALLS_IN_REVIEW)
        hc_request_refuse(&call->request, HC_REFUSAL_LIMIT,
                          "%d calls wait for the host's decision already; wait for earlier calls "
                          "to finish, then send this one again",
                          MAX_CALLS_IN_REVIEW);
    return hc_gates_allow_waiting(call);
}

bool hc_review_begin(hc_call *call)
{
    hc_ledger *ledger = call->ledger;
    const hc_tool *tool = call->tool;
    bool has_policy = ledger->registry->policy.ask != NULL;
    if (!has_policy && !tool->needs_approval && !tool->max_calls)
        return hc_schedule(call);

    hc_ledger_lock(ledger);
    count_use(call);
    call->question.call = call;
    bool waits = !is_refused(call) && (has_policy || tool->needs_approval) && has_room(call) &&
                 (has_policy ? ask(call) : queue_for_approver(call));
    if (!waits) {
        hc_ledger_unlock(ledger);
        return !is_refused(call) && hc_schedule(call);
    }
    call->holds = 1;
    ledger->review.calls++;
    ledger->waiting_bytes += call->request.size;
    LIST_INSERT_HEAD(&ledger->review.open, call, in_ledger);
    hc_call_queue decided = TAILQ_HEAD_INITIALIZER(decided);
    advance_and_unlock(ledger, &decided);
    return true;
}

/* Under the lock. A call whose question is still out stays until that is answered. */
static hc_call *claim_late(hc_ledger *ledger)
{
    for (hc_call *call = LIST_FIRST(&ledger->review.open); call;
         call = LIST_NEXT(call, in_ledger)) {
        if (!refuse_if_late(call))
            continue;
        LIST_REMOVE(call, in_ledger);
        call->answered = true;
        hc_cancel_request(call->cancel);
        if (call->queue)
            leave_queue(call);
        else
            call->holds++;
        return call;
    }
    return NULL;
}

bool hc_review_withdraw_late(hc_ledger *ledger)
{
    for (;;) {
        hc_ledger_lock(ledger);
        hc_call *call = claim_late(ledger);
        bool others_wait = !LIST_EMPTY(&ledger->review.open);
        hc_ledger_unlock(ledger);
        if (!call)
            return others_wait;
        hc_call_answer_refusal(call, call->request.refusal, call->request.reason);
        release(call);
    }
}

const hc_call *hc_question_call(const hc_question *question)
{
    return question->call;
}

hc_bound hc_question_bound(hc_question *question)
{
    hc_ledger *ledger = question->call->ledger;
    hc_bound bound = hc_call_bound(question->call);
    if (!question->for_approver)
        return bound;
    hc_ledger_lock(ledger);
    const hc_review *review = &ledger->review;
    bound.deadline_ms = review->asked_at_ms + ledger->limits.approval_ms - review->waited_ms;
    hc_ledger_unlock(ledger);
    return bound;
}

/* Under the lock. False if the call now waits for the approver. */
static bool apply_answer(hc_call *call, hc_answer answer, const char *reason)
{
    bool by_approver = call->question.for_approver;
    if (refuse_if_late(call))
        return true;
    if (answer != HC_ALLOW && answer != HC_ALLOW_FOR_RUN)
        hc_request_refuse(&call->request, HC_REFUSAL_DENIED, "the call to tool \"%s\" was %s%s%s",
                          call->tool->name,
                          by_approver ? "not approved" : "denied by the host's policy",
                          reason ? ": " : "", reason ? reason : "");
    else if (!by_approver)
        return !queue_for_approver(call);
    else if (answer == HC_ALLOW_FOR_RUN)
        use_of(call)->approved = true;
    return true;
}

void hc_question_answer(hc_question *question, hc_answer answer, const char *reason)
{
    hc_call *call = question->call;
    hc_ledger *ledger = call->ledger;
    hc_review *review = &ledger->review;
    hc_call_queue decided = TAILQ_HEAD_INITIALIZER(decided);
    hc_ledger_lock(ledger);
    if (call->answered)
        TAILQ_INSERT_TAIL(&decided, call, in_queue);
    else if (apply_answer(call, answer, reason))
        decide(call, &decided);
    if (review->with_approver == call) {
        review->waited_ms = waited_by(ledger, hc_now_ms());
        review->with_approver = NULL;
        review->grace_ms = review->waited_ms;
    }
    advance_and_unlock(ledger, &decided);
}
