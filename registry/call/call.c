#include "registry/call/call.h"

#include <inttypes.h>
#include <stdlib.h>

#include "registry/call/response.h"

const char *hc_call_run_id(const hc_call *call)
{
    return call->ledger->run_id;
}

uint64_t hc_call_number(const hc_call *call)
{
    return call->number;
}

const char *hc_call_tool_name(const hc_call *call)
{
    const char *name = hc_value_string(hc_value_get(call->request.document, "name"), NULL);
    return name ? name : "";
}

const hc_value *hc_call_arguments(const hc_call *call)
{
    const hc_value *arguments = hc_value_get(call->request.document, "arguments");
    return hc_value_type(arguments) == HC_OBJECT ? arguments : NULL;
}

void *hc_call_context(const hc_call *call)
{
    return call->ledger->limits.context;
}

hc_bound hc_call_bound(hc_call *call)
{
    hc_ledger *ledger = call->ledger;
    hc_ledger_lock(ledger);
    /* A handle costs a descriptor, and most tools never ask for one. */
    if (!call->cancel)
        call->cancel = hc_cancel_new();
    if (ledger->closed || call->answered)
        hc_cancel_request(call->cancel);
    hc_bound bound = {ledger->limits.deadline_ms + ledger->limits.approval_ms, call->cancel};
    if (call->timeout_at < bound.deadline_ms)
        bound.deadline_ms = call->timeout_at;
    hc_ledger_unlock(ledger);
    return bound;
}

void hc_call_defer(hc_call *call)
{
    call->deferred = true;
}

void hc_call_free(hc_call *call)
{
    hc_request_free(&call->request);
    hc_cancel_free(call->cancel);
    free(call);
}

bool hc_call_claim_answer(hc_call *call)
{
    return !atomic_exchange(&call->answered, true);
}

static void deliver(hc_call *call, hc_refusal refusal, hc_response response)
{
    hc_ledger *ledger = call->ledger;
    const hc_registry *registry = ledger->registry;
    if (registry->observer.end)
        registry->observer.end(call, refusal, call->span, registry->observer.user);

    hc_ledger_lock(ledger);
    if (refusal != HC_REFUSAL_NONE && call->started)
        ledger->counts.failed++;
    else if (refusal != HC_REFUSAL_NONE)
        ledger->counts.refused++;
    if (!ledger->closed && ledger->limits.watcher)
        ledger->limits.watcher(call, refusal, &response.json, ledger->limits.watcher_user);
    if (ledger->closed)
        hc_response_free(&response);
    else
        ledger->respond(call->number, response, ledger->user);
    hc_ledger_unlock(ledger);
}

void hc_call_answer_refusal(hc_call *call, hc_refusal refusal, const char *reason)
{
    hc_journal_outcome(call, NULL, refusal, reason);
    deliver(call, refusal, hc_response_of_refusal(refusal, reason));
}

/* Takes `reason`, which is the door's own finding and so also goes to the log. */
static void answer_fault(hc_call *call, hc_refusal refusal, char *reason)
{
    if (reason)
        hc_log(HC_LOG_WARNING, "call %04" PRIu64 ": %s", call->number, reason);
    hc_call_answer_refusal(call, refusal, reason);
    free(reason);
}

void hc_call_answer_timeout(hc_call *call)
{
    answer_fault(call, HC_REFUSAL_TIMEOUT,
                 hc_format("tool \"%s\" did not finish within %g s, and may have acted already; "
                           "ask it for less at a time",
                           call->tool->name, (double)call->tool->timeout_ms / 1000));
}

static void answer_unfit_value(hc_call *call, const hc_error *error)
{
    bool past_limit = hc_error_status(error) == HC_ERR_LIMIT;
    answer_fault(call, past_limit ? HC_REFUSAL_LIMIT : HC_REFUSAL_FAILED,
                 hc_format("tool \"%s\" ran, but its value cannot be returned: %s%s",
                           call->tool->name, hc_error_message(error),
                           past_limit ? "; ask it for less at a time" : ""));
}

static hc_status spend(hc_ledger *ledger, uint64_t size, hc_error **error)
{
    uint64_t left = ledger->response_bytes_left;
    while (size <= left)
        if (atomic_compare_exchange_weak(&ledger->response_bytes_left, &left, left - size))
            return HC_OK;
    return hc_fail(error, HC_ERR_LIMIT,
                   "it needs %" PRIu64 " bytes, and this run has %" PRIu64 " left of its %" PRIu64
                   " bytes of responses",
                   size, left, ledger->limits.response_bytes);
}

static void answer_value(hc_call *call, const hc_value *value)
{
    hc_response response = {0};
    hc_error *error = NULL;
    hc_status status = value ? hc_response_of_value(value, call->request.accepts_bytes,
                                                    &call->ledger->limits, &response, &error)
                             : hc_fail_memory(&error);
    if (status == HC_OK)
        status = spend(call->ledger, hc_response_size(&response), &error);
    if (status == HC_OK) {
        hc_journal_outcome(call, value, HC_REFUSAL_NONE, NULL);
        deliver(call, HC_REFUSAL_NONE, response);
        return;
    }
    hc_response_free(&response);
    answer_unfit_value(call, error);
    hc_error_free(error);
}

void hc_call_return(hc_call *call, hc_value *value)
{
    call->ended = true;
    if (hc_call_claim_answer(call))
        answer_value(call, value);
    hc_value_free(value);
    hc_schedule_release(call);
}

static void answer_failure(hc_call *call, hc_refusal refusal, const char *message)
{
    if (refusal == HC_REFUSAL_NONE || (unsigned)refusal > HC_REFUSAL_UNAVAILABLE)
        refusal = HC_REFUSAL_FAILED;
    if (message) {
        hc_call_answer_refusal(call, refusal, message);
    } else if (refusal == HC_REFUSAL_TIMEOUT && hc_now_ms() >= call->timeout_at) {
        hc_call_answer_timeout(call);
    } else {
        char *reason =
            hc_format("tool \"%s\" failed; the cause is for the host to read", call->tool->name);
        hc_call_answer_refusal(call, refusal, reason);
        free(reason);
    }
}

void hc_call_fail(hc_call *call, hc_refusal refusal, const char *message, const char *detail)
{
    call->ended = true;
    if (detail)
        hc_log(HC_LOG_WARNING, "call %04" PRIu64 ": tool \"%s\" failed: %s", call->number,
               call->tool->name, detail);
    if (hc_call_claim_answer(call))
        answer_failure(call, refusal, message);
    hc_schedule_release(call);
}
