#include "registry/call/call.h"

#include <stdlib.h>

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
    return call->ledger->config.context;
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
    /* Approvals may yet move the deadline, so give the latest that it can become. */
    hc_bound bound = {ledger->config.deadline_ms + ledger->config.approval_ms, call->cancel};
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
    assert(call->refcount == 0 && call->answered);
    hc_request_free(&call->request);
    hc_cancel_free(call->cancel);
    free(call);
}

bool hc_call_claim_answer(hc_call *call)
{
    return !atomic_exchange(&call->answered, true);
}
