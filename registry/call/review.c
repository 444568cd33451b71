/* Whether the host lets a call run: first its policy is asked, then for some tools a person. Either
 * may take long, so a call in review has no slot and leaves its tool free. The time that a person
 * takes is added to the run's deadline, up to `approval_ms`. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/bound.h"
#include "registry/call/stages.h"

/* Each may occupy a thread. */
enum { MAX_CALLS_IN_REVIEW = 1024 };

static bool is_asking(const hc_review *review)
{
    return review->with_approver || review->elicitations > 0;
}

static int64_t waited_by(const hc_ledger *ledger, int64_t now_ms)
{
    hc_ledger_assert_locked(ledger);
    const hc_review *review = &ledger->review;
    int64_t waited = review->waited_ms;
    if (is_asking(review) && now_ms > review->asked_at_ms)
        waited += now_ms - review->asked_at_ms;
    return waited < ledger->config.approval_ms ? waited : ledger->config.approval_ms;
}

/* Before a question goes out or comes back. Time in which several are out counts once. */
static void settle_wait(hc_ledger *ledger)
{
    int64_t now_ms = hc_now_ms();
    ledger->review.waited_ms = waited_by(ledger, now_ms);
    ledger->review.asked_at_ms = now_ms;
}

/* After it has. */
static void update_grace(hc_ledger *ledger)
{
    hc_review *review = &ledger->review;
    review->grace_ms = is_asking(review) ? ledger->config.approval_ms : review->waited_ms;
}

static int64_t end_of_patience(const hc_ledger *ledger)
{
    return ledger->review.asked_at_ms + ledger->config.approval_ms - ledger->review.waited_ms;
}

int64_t hc_ledger_deadline(hc_ledger *ledger, int64_t now_ms)
{
    hc_ledger_lock(ledger);
    int64_t deadline_ms = ledger->config.deadline_ms + waited_by(ledger, now_ms);
    hc_ledger_unlock(ledger);
    return deadline_ms;
}

static hc_tool_use *use_of(const hc_call *call)
{
    return &call->ledger->review.uses[hc_registry_rank(call->ledger->registry, call->tool->name)];
}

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
             waited_by(ledger, hc_now_ms()) == ledger->config.approval_ms)
        hc_request_refuse(&call->request, HC_REFUSAL_DENIED,
                          "tool \"%s\" needs approval, and this run has used its %g s of waiting "
                          "for that; finish without it",
                          call->tool->name, (double)ledger->config.approval_ms / 1000);
    return hc_call_is_refused(call);
}

/* False if the call needs no approval, or is refused. */
static bool queue_for_approver(hc_call *call)
{
    hc_ledger *ledger = call->ledger;
    if (!call->tool->needs_approval || use_of(call)->approved)
        return false;
    call->question.for_approver = true;
    if (!ledger->config.approver)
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

static void ask(hc_call *call, hc_review_work *work)
{
    assert(!work->to_ask);
    work->to_ask = call;
    call->ledger->review.callbacks++;
}

void hc_review_end_callback(hc_ledger *ledger)
{
    hc_ledger_assert_locked(ledger);
    assert(ledger->review.callbacks > 0);
    ledger->review.callbacks--;
    pthread_cond_broadcast(&ledger->idle);
}

static void decide(hc_call *call, hc_review_work *work)
{
    LIST_REMOVE(call, in_ledger);
    TAILQ_INSERT_TAIL(&work->decided, call, in_queue);
}

/* Decides the queued calls that need no question any more, and picks the next question. */
static void advance_queue(hc_review *review, hc_review_work *work)
{
    for (hc_call *call = TAILQ_FIRST(&review->awaiting_approver), *next; call; call = next) {
        next = TAILQ_NEXT(call, in_queue);
        if (use_of(call)->approved || refuse_if_late(call)) {
            leave_queue(call);
            decide(call, work);
        } else if (!review->with_approver) {
            leave_queue(call);
            ask(call, work);
            settle_wait(call->ledger);
            review->with_approver = call;
            update_grace(call->ledger);
        }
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

bool hc_review_is_needed(const hc_call *call)
{
    return call->ledger->registry->policy.ask || call->tool->needs_approval ||
           call->tool->max_calls;
}

hc_verdict hc_review_enter(hc_call *call, hc_review_work *work)
{
    hc_ledger *ledger = call->ledger;
    hc_ledger_assert_locked(ledger);
    bool has_policy = ledger->registry->policy.ask != NULL;
    count_use(call);
    if (hc_call_is_refused(call))
        return HC_VERDICT_REFUSE;
    if (!has_policy && !call->tool->needs_approval)
        return HC_VERDICT_PASS;
    if (!has_room(call))
        return HC_VERDICT_REFUSE;

    call->question.call = call;
    if (has_policy)
        ask(call, work);
    else if (!queue_for_approver(call))
        return hc_call_is_refused(call) ? HC_VERDICT_REFUSE : HC_VERDICT_PASS;
    call->refcount = 1;
    ledger->review.calls++;
    ledger->waiting_bytes += call->request.size;
    LIST_INSERT_HEAD(&ledger->review.open, call, in_ledger);
    advance_queue(&ledger->review, work);
    return HC_VERDICT_WAIT;
}

hc_call *hc_review_claim_late(hc_ledger *ledger)
{
    hc_ledger_assert_locked(ledger);
    for (hc_call *call = LIST_FIRST(&ledger->review.open); call;
         call = LIST_NEXT(call, in_ledger)) {
        if (!refuse_if_late(call))
            continue;
        LIST_REMOVE(call, in_ledger);
        call->answered = true;
        hc_cancel_request(call->cancel);
        /* The queue's reference passes to the caller. An open question keeps its own, since the
         * host will still answer it. */
        if (call->queue)
            leave_queue(call);
        else
            call->refcount++;
        return call;
    }
    return NULL;
}

bool hc_review_release(hc_call *call)
{
    hc_ledger_assert_locked(call->ledger);
    assert(call->refcount > 0);
    if (--call->refcount > 0)
        return false;
    call->ledger->waiting_bytes -= call->request.size;
    return true;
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
    bound.deadline_ms = end_of_patience(ledger);
    hc_ledger_unlock(ledger);
    return bound;
}

/* False if the call now waits for the approver. */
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

void hc_review_answer(hc_call *call, hc_answer answer, const char *reason, hc_review_work *work)
{
    hc_ledger *ledger = call->ledger;
    hc_ledger_assert_locked(ledger);
    hc_review *review = &ledger->review;
    if (call->answered) /* refused as late; only the question's reference is left to drop */
        TAILQ_INSERT_TAIL(&work->decided, call, in_queue);
    else if (apply_answer(call, answer, reason))
        decide(call, work);
    if (review->with_approver == call) {
        settle_wait(ledger);
        review->with_approver = NULL;
        update_grace(ledger);
    }
    advance_queue(review, work);
}

/* ---- Questions from a running tool, which draw on the same allowance ---- */

const hc_elicitor *hc_call_elicitor(const hc_call *call)
{
    return &call->ledger->config.elicitor;
}

hc_bound hc_call_elicitation_bound(hc_call *call)
{
    hc_ledger *ledger = call->ledger;
    hc_bound bound = hc_call_bound(call);
    if (!ledger->config.elicitor.modes)
        return bound;
    hc_ledger_lock(ledger);
    call->may_elicit = true;
    call->waited_ms = waited_by(ledger, hc_now_ms());
    hc_ledger_unlock(ledger);
    bound.deadline_ms = ledger->config.deadline_ms + ledger->config.approval_ms;
    return bound;
}

void hc_review_move_timeout(hc_call *call, int64_t now_ms)
{
    int64_t waited_ms = call->may_elicit ? waited_by(call->ledger, now_ms) : 0;
    if (waited_ms <= call->waited_ms)
        return;
    call->timeout_at += waited_ms - call->waited_ms;
    call->waited_ms = waited_ms;
}

/* False if the run has ended, or has used its time for waiting. */
static bool begin_elicitation(hc_call *call, hc_bound *bound)
{
    hc_ledger *ledger = call->ledger;
    hc_ledger_assert_locked(ledger);
    settle_wait(ledger);
    *bound = (hc_bound){end_of_patience(ledger), call->cancel};
    if (ledger->closed || !call->may_elicit || hc_bound_check(*bound, NULL) != HC_OK)
        return false;
    ledger->review.elicitations++;
    update_grace(ledger);
    return true;
}

hc_value *hc_call_elicit(hc_call *call, const hc_value *question, hc_cancel *withdrawn)
{
    hc_ledger *ledger = call->ledger;
    hc_bound bound;
    hc_ledger_lock(ledger);
    bool may_ask = begin_elicitation(call, &bound);
    hc_ledger_unlock(ledger);
    if (!may_ask)
        return NULL;
    const hc_elicitor *elicitor = &ledger->config.elicitor;
    hc_value *answer = elicitor->ask(question, bound, withdrawn, elicitor->user);
    hc_ledger_lock(ledger);
    settle_wait(ledger);
    ledger->review.elicitations--;
    update_grace(ledger);
    pthread_cond_broadcast(&ledger->idle);
    hc_ledger_unlock(ledger);
    return answer;
}
