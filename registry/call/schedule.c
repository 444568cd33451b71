/* When a call runs. It needs one of its run's slots and, unless its tool is concurrent, the tool to
 * itself. It takes both at once, and while it waits for either it has neither, nor a thread. So a
 * call that waits for a busy tool never delays calls to other tools. */
#include "registry/call/stages.h"

static bool has_slot(const hc_ledger *ledger)
{
    return ledger->running_count < ledger->config.parallel;
}

/* NULL if the call can start now. */
static hc_call_queue *queue_for(hc_call *call)
{
    if (call->tool->busy)
        return &call->tool->queue;
    return has_slot(call->ledger) ? NULL : &call->ledger->awaiting_slot;
}

static void enqueue(hc_call *call, hc_call_queue *queue)
{
    hc_ledger *ledger = call->ledger;
    call->queue = queue;
    TAILQ_INSERT_TAIL(queue, call, in_queue);
    LIST_INSERT_HEAD(&ledger->waiting, call, in_ledger);
    ledger->waiting_bytes += call->request.size;
    int64_t timeout_ms = call->tool->timeout_ms;
    if (timeout_ms) {
        ledger->waiting_with_timeout++;
        if (timeout_ms < ledger->shortest_timeout_ms)
            ledger->shortest_timeout_ms = timeout_ms;
    }
}

static void dequeue(hc_call *call)
{
    TAILQ_REMOVE(call->queue, call, in_queue);
    LIST_REMOVE(call, in_ledger);
    call->ledger->waiting_bytes -= call->request.size;
    if (call->tool->timeout_ms)
        call->ledger->waiting_with_timeout--;
}

static void take_slot_and_tool(hc_call *call, hc_call_queue *starting)
{
    hc_tool *tool = call->tool;
    assert(!tool->busy && has_slot(call->ledger) && call->refcount == 0);
    tool->busy = !tool->concurrent;
    call->ledger->running_count++;
    LIST_INSERT_HEAD(&call->ledger->running, call, in_ledger);
    call->refcount = HC_STARTING_REFCOUNT;
    call->timeout_at = tool->timeout_ms ? hc_now_ms() + tool->timeout_ms : INT64_MAX;
    TAILQ_INSERT_TAIL(starting, call, in_queue);
}

/* Starts the first call of `queue`, or moves it to wait for the other thing that it needs. */
static void advance(hc_call_queue *queue, hc_call_queue *starting)
{
    hc_call *call = TAILQ_FIRST(queue);
    dequeue(call);
    hc_call_queue *next = queue_for(call);
    if (next)
        enqueue(call, next);
    else
        take_slot_and_tool(call, starting);
}

static void pass_on_slot_and_tool(hc_call *call, hc_call_queue *starting)
{
    hc_ledger *ledger = call->ledger;
    hc_tool *tool = call->tool;
    LIST_REMOVE(call, in_ledger);
    ledger->running_count--;
    tool->busy = false;
    /* The tool's queue has calls of every run, so this may start a call of another ledger. */
    while (!tool->busy && !TAILQ_EMPTY(&tool->queue))
        advance(&tool->queue, starting);
    while (has_slot(ledger) && !TAILQ_EMPTY(&ledger->awaiting_slot))
        advance(&ledger->awaiting_slot, starting);
    if (ledger->running_count == 0)
        pthread_cond_broadcast(&ledger->idle);
}

hc_verdict hc_schedule_enter(hc_call *call, hc_call_queue *starting)
{
    hc_ledger_assert_locked(call->ledger);
    hc_call_queue *queue = queue_for(call);
    if (!queue) {
        take_slot_and_tool(call, starting);
        return HC_VERDICT_PASS;
    }
    if (!hc_gates_allow_waiting(call))
        return HC_VERDICT_REFUSE;
    enqueue(call, queue);
    return HC_VERDICT_WAIT;
}

bool hc_schedule_release(hc_call *call, int count, hc_call_queue *starting)
{
    hc_ledger_assert_locked(call->ledger);
    assert(call->refcount >= count);
    call->refcount -= count;
    if (call->refcount > 0)
        return false;
    pass_on_slot_and_tool(call, starting);
    return true;
}

hc_call *hc_schedule_claim_overdue(hc_ledger *ledger, int64_t now_ms, int64_t *next_ms)
{
    hc_ledger_assert_locked(ledger);
    /* A waiting call may start at any moment, without the caller hearing of it. */
    *next_ms = ledger->waiting_with_timeout ? now_ms + ledger->shortest_timeout_ms : INT64_MAX;
    for (hc_call *call = LIST_FIRST(&ledger->running); call; call = LIST_NEXT(call, in_ledger)) {
        if (call->answered || call->timeout_at == INT64_MAX)
            continue;
        hc_review_move_timeout(call, now_ms);
        if (call->timeout_at > now_ms) {
            if (call->timeout_at < *next_ms)
                *next_ms = call->timeout_at;
        } else if (hc_call_claim_answer(call)) {
            call->refcount++;
            hc_cancel_request(call->cancel);
            return call;
        }
    }
    return NULL;
}

void hc_schedule_cancel_all(hc_ledger *ledger, hc_call_queue *dropped)
{
    hc_ledger_assert_locked(ledger);
    for (hc_call *call = LIST_FIRST(&ledger->running); call; call = LIST_NEXT(call, in_ledger))
        hc_cancel_request(call->cancel);
    while (!LIST_EMPTY(&ledger->waiting)) {
        hc_call *call = LIST_FIRST(&ledger->waiting);
        if (hc_call_waited_for_tool(call))
            ledger->awaited_tool = call->tool;
        dequeue(call);
        TAILQ_INSERT_HEAD(dropped, call, in_queue);
    }
}
