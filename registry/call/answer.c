/* The last stage of a call: its outcome goes to the journal, the observer and the guest, in that
 * order, so that the guest never acts on an answer before the host has had it. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/json.h"
#include "registry/call/response.h"
#include "registry/call/stages.h"
#include "registry/journal/journal.h"

static void deliver(hc_call *call, hc_refusal refusal, const char *reason, hc_response response)
{
    assert(call->answered);
    hc_ledger *ledger = call->ledger;
    const hc_registry *registry = ledger->registry;
    if (registry->observer.end)
        registry->observer.end(call, refusal, call->span, registry->observer.user);

    /* Responding under the lock is what keeps a response from following hc_ledger_close. */
    hc_ledger_lock(ledger);
    if (refusal != HC_REFUSAL_NONE && call->started)
        ledger->counts.failed++;
    else if (refusal != HC_REFUSAL_NONE)
        ledger->counts.refused++;
    if (!ledger->closed && refusal != HC_REFUSAL_NONE)
        hc_failures_add(&ledger->failures, hc_call_tool_name(call), refusal, reason);
    if (!ledger->closed && ledger->config.watcher)
        ledger->config.watcher(call, ledger->config.watcher_user);
    if (ledger->closed)
        hc_response_free(&response);
    else
        ledger->respond(call->number, response, ledger->user);
    hc_ledger_unlock(ledger);
}

void hc_answer_with_refusal(hc_call *call, hc_refusal refusal, const char *reason)
{
    hc_journal_outcome(call, NULL, refusal, reason);
    deliver(call, refusal, reason, hc_response_of_refusal(refusal, reason));
}

/* Takes `reason`, which is our own finding and not the tool's, and so also goes to the log. */
static void answer_fault(hc_call *call, hc_refusal refusal, char *reason)
{
    if (reason)
        hc_log(HC_LOG_WARNING, "call %04" PRIu64 ": %s", call->number, reason);
    hc_answer_with_refusal(call, refusal, reason);
    free(reason);
}

void hc_answer_with_timeout(hc_call *call)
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

/* Takes all of `size` from the run's budget or none, so a smaller response may still fit. */
static hc_status spend(hc_ledger *ledger, uint64_t size, hc_error **error)
{
    uint64_t left = ledger->response_bytes_left;
    while (size <= left)
        if (atomic_compare_exchange_weak(&ledger->response_bytes_left, &left, left - size))
            return HC_OK;
    return hc_fail(error, HC_ERR_LIMIT,
                   "it needs %" PRIu64 " bytes, and this run has %" PRIu64 " left of its %" PRIu64
                   " bytes of responses",
                   size, left, ledger->config.response_bytes);
}

/* Adds a member beside the value or the refusal, if the limits leave room for it. */
static bool add_member(hc_call *call, hc_response *response, const char *key, const hc_value *value)
{
    const hc_ledger_config *config = &call->ledger->config;
    hc_json_format format = {.max_nesting = config->nesting, .max_size = config->message_bytes};
    hc_buffer member = {0};
    hc_buffer_printf(&member, ",\"%s\":", key);
    bool fits = hc_json_write(value, format, &member, NULL) == HC_OK && !member.failed &&
                hc_response_size(response) + member.size <= config->message_bytes &&
                spend(call->ledger, member.size, NULL) == HC_OK &&
                hc_response_add(response, &member, call->request.wants_whole ? 2 : 1);
    hc_buffer_free(&member);
    return fits;
}

/* The value is worth having without its content, so this never fails the call. */
static void add_content(hc_call *call, hc_response *response, const hc_value *content)
{
    static const char note[] = "[{\"type\":\"text\",\"text\":\"hostcall left this content out, "
                               "because it passes a limit on responses\"}]";
    if (add_member(call, response, "content", content))
        return;
    hc_value *blocks = NULL;
    if (hc_value_from_json(note, sizeof note - 1, &blocks, NULL) == HC_OK)
        (void)add_member(call, response, "content", blocks);
    hc_value_free(blocks);
}

void hc_answer_with_error_data(hc_call *call, hc_refusal refusal, const char *reason,
                               const hc_value *data)
{
    hc_response response = hc_response_of_refusal(refusal, reason);
    if (data && call->request.accepts_bytes)
        (void)add_member(call, &response, "data", data);
    hc_journal_outcome(call, NULL, refusal, reason);
    deliver(call, refusal, reason, response);
}

void hc_answer_with_value(hc_call *call, const hc_value *value, const hc_value *content)
{
    hc_response response = {0};
    hc_error *error = NULL;
    hc_status status = value ? hc_response_of_value(value, &call->request, &call->ledger->config,
                                                    &response, &error)
                             : hc_fail_memory(&error);
    if (status == HC_OK)
        status = spend(call->ledger, hc_response_size(&response), &error);
    if (status == HC_OK) {
        if (content && (call->request.accepts_bytes || call->request.wants_whole))
            add_content(call, &response, content);
        hc_journal_outcome(call, value, HC_REFUSAL_NONE, NULL);
        deliver(call, HC_REFUSAL_NONE, NULL, response);
        return;
    }
    hc_response_free(&response);
    answer_unfit_value(call, error);
    hc_error_free(error);
}

void hc_answer_with_failure(hc_call *call, hc_refusal refusal, const char *message)
{
    if (refusal == HC_REFUSAL_NONE || (unsigned)refusal > HC_REFUSAL_UNAVAILABLE)
        refusal = HC_REFUSAL_FAILED;
    if (message) {
        hc_answer_with_refusal(call, refusal, message);
    } else if (refusal == HC_REFUSAL_TIMEOUT && hc_now_ms() >= call->timeout_at) {
        hc_answer_with_timeout(call);
    } else {
        char *reason =
            hc_format("tool \"%s\" failed; the cause is for the host to read", call->tool->name);
        hc_answer_with_refusal(call, refusal, reason);
        free(reason);
    }
}
