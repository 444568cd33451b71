/* When a call runs. It needs a slot of its run and its tool's turn, and takes both at once: while
 * it waits for either it holds neither, nor a thread. */
#include "base/workers.h"
#include "registry/call/call.h"

static bool has_slot(const hc_ledger *ledger)
{
    return ledger->running_count < ledger->limits.parallel;
}

/* NULL if the call can start now. */
static hc_call_queue *queue_for(hc_call *call)
{
    if (call->tool->busy)
        return &call->tool->awaiting_turn;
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

void hc_schedule_withdraw(hc_call *call)
{
    TAILQ_REMOVE(call->queue, call, in_queue);
    LIST_REMOVE(call, in_ledger);
    call->ledger->waiting_bytes -= call->request.size;
    if (call->tool->timeout_ms)
        call->ledger->waiting_with_timeout--;
}

static void take_slot_and_turn(hc_call *call, hc_call_queue *starting)
{
    hc_tool *tool = call->tool;
    tool->busy = !tool->concurrent;
    call->ledger->running_count++;
    LIST_INSERT_HEAD(&call->ledger->running, call, in_ledger);
    call->holds = 2; /* the body's return, and the call's end */
    call->timeout_at = tool->timeout_ms ? hc_now_ms() + tool->timeout_ms : INT64_MAX;
    TAILQ_INSERT_TAIL(starting, call, in_queue);
}

/* Starts the first call of `queue`, or moves it to wait for the other thing that it needs. */
static void advance(hc_call_queue *queue, hc_call_queue *starting)
{
    hc_call *call = TAILQ_FIRST(queue);
    hc_schedule_withdraw(call);
    hc_call_queue *next = queue_for(call);
    if (next)
        enqueue(call, next);
    else
        take_slot_and_turn(call, starting);
}

static void pass_on_slot_and_turn(hc_call *call, hc_call_queue *starting)
{
    hc_ledger *ledger = call->ledger;
    hc_tool *tool = call->tool;
    LIST_REMOVE(call, in_ledger);
    ledger->running_count--;
    tool->busy = false;
    while (!tool->busy && !TAILQ_EMPTY(&tool->awaiting_turn))
        advance(&tool->awaiting_turn, starting);
    while (has_slot(ledger) && !TAILQ_EMPTY(&ledger->awaiting_slot))
        advance(&ledger->awaiting_slot, starting);
    if (ledger->running_count == 0)
        pthread_cond_broadcast(&ledger->idle);
}

static void release(hc_call *call, int holds, hc_call_queue *starting)
{
    hc_ledger *ledger = call->ledger;
    hc_ledger_lock(ledger);
    call->holds -= holds;
    bool last = call->holds == 0;
    if (last)
        pass_on_slot_and_turn(call, starting);
    hc_ledger_unlock_and_collect(ledger);
    if (last)
        hc_call_free(call);
}

static void end_unstarted(hc_call *call, hc_call_queue *starting)
{
    call->ended = true;
    if (hc_call_claim_answer(call))
        hc_call_answer_refusal(call, call->request.refusal, call->request.reason);
    release(call, 2, starting);
}

static void run(hc_call *call, hc_call_queue *starting)
{
    if (call->answered || !hc_arguments_finish_check(call) || !hc_gates_allow_start(call) ||
        !hc_journal_intent(call)) {
        end_unstarted(call, starting);
        return;
    }
    call->started = true;
    call->tool->body(call, call->tool->user);
    if (!call->deferred && !call->ended)
        hc_call_fail(call, HC_REFUSAL_FAILED, NULL,
                     "its function returned without hc_call_return, hc_call_fail or hc_call_defer");
    release(call, 1, starting);
}

static hc_call *take_first(hc_call_queue *queue)
{
    hc_call *call = TAILQ_FIRST(queue);
    if (call)
        TAILQ_REMOVE(queue, call, in_queue);
    return call;
}

static void work(void *argument);

static void hand_to_workers(hc_call_queue *starting)
{
    for (hc_call *call = take_first(starting); call; call = take_first(starting)) {
        hc_error *error = NULL;
        if (hc_workers_run(work, call, &error) == HC_OK)
            continue;
        hc_log(HC_LOG_WARNING, "tool \"%s\" was not started: %s", call->tool->name,
               hc_error_message(error));
        hc_error_free(error);
        hc_request_refuse(&call->request, HC_REFUSAL_UNAVAILABLE,
                          "the host could not start the tool; try again");
        end_unstarted(call, starting);
    }
}

static void work(void *argument)
{
    for (hc_call *call = argument; call;) {
        hc_call_queue starting = TAILQ_HEAD_INITIALIZER(starting);
        run(call, &starting);
        /* This thread is awake already, so it takes the next call itself. */
        call = take_first(&starting);
        hand_to_workers(&starting);
    }
}

bool hc_schedule(hc_call *call)
{
    hc_call_queue starting = TAILQ_HEAD_INITIALIZER(starting);
    hc_ledger *ledger = call->ledger;
    hc_ledger_lock(ledger);
    hc_call_queue *queue = queue_for(call);
    bool taken = !queue || hc_gates_allow_waiting(call);
    if (!queue)
        take_slot_and_turn(call, &starting);
    else if (taken)
        enqueue(call, queue);
    hc_ledger_unlock(ledger);
    hand_to_workers(&starting);
    return taken;
}

void hc_schedule_release(hc_call *call)
{
    hc_call_queue starting = TAILQ_HEAD_INITIALIZER(starting);
    release(call, 1, &starting);
    hand_to_workers(&starting);
}
