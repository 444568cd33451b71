/* What a call must pass before its tool runs. */
#include <inttypes.h>
#include <string.h>

#include "base/nearest.h"
#include "registry/call/response.h"
#include "registry/call/stages.h"

enum { QUOTED_NAME_BYTES = 80, LISTED_NAMES_BYTES = 400, WAITING_MESSAGES = 8 };

/* Refused calls count too, or a guest could keep the host busy with them for free. */
static void check_call_cap(hc_call *call)
{
    uint64_t cap = call->ledger->config.calls;
    if (call->ordinal > cap)
        hc_request_refuse(&call->request, HC_REFUSAL_LIMIT,
                          "this run has made its %" PRIu64 " calls, refused ones included; finish "
                          "with what you have, or do more in each call",
                          cap);
}

static void check_complete(hc_call *call)
{
    if (call->request.awaits_attachment)
        hc_request_refuse(&call->request, HC_REFUSAL_INVALID_ARGUMENTS,
                          "the request announces bytes that did not arrive; write its .msgpack "
                          "file first");
}

static void list_tools(const hc_registry *registry, hc_buffer *text)
{
    hc_buffer_puts(text, registry->count ? "call one of: " : "the host offers none");
    size_t start = text->size;
    size_t listed = 0;
    for (; listed < registry->count && text->size - start < LISTED_NAMES_BYTES; listed++)
        hc_buffer_printf(text, "%s%s", listed ? ", " : "", registry->tools[listed]->name);
    if (listed < registry->count)
        hc_buffer_printf(text, " and %zu more", registry->count - listed);
}

static void suggest_tool(const hc_registry *registry, const char *name, size_t size,
                         hc_buffer *text)
{
    hc_nearest nearest = {.given = name, .given_size = size};
    for (size_t i = 0; i < registry->count; i++)
        hc_nearest_offer(&nearest, registry->tools[i]->name, strlen(registry->tools[i]->name));
    hc_nearest_suggest(&nearest, text);
}

static void find_tool(hc_call *call)
{
    size_t size = 0;
    const char *name = hc_value_string(hc_value_get(call->request.document, "name"), &size);
    /* A name with a NUL in it must not match the tool that its first part names. */
    if (name && strlen(name) == size)
        call->tool = hc_registry_find(call->ledger->registry, name);
    if (call->tool)
        return;
    hc_buffer text = {0};
    hc_buffer_append_printable(&text, name, size, QUOTED_NAME_BYTES);
    hc_buffer_putc(&text, '"');
    suggest_tool(call->ledger->registry, name, size, &text);
    hc_buffer_puts(&text, "; ");
    list_tools(call->ledger->registry, &text);
    hc_request_refuse(&call->request, HC_REFUSAL_UNKNOWN_TOOL, "there is no tool named \"%s",
                      hc_buffer_text(&text));
    hc_buffer_free(&text);
}

static void check_identity(hc_call *call)
{
    if (call->tool->identity == HC_IDENTITY_USER)
        hc_request_refuse(&call->request, HC_REFUSAL_DENIED,
                          "tool \"%s\" acts with the user's identity, which needs the user's "
                          "approval and a credential for each call; a sandboxed program has "
                          "neither, so ask for it outside the sandbox",
                          call->tool->name);
}

static void check_run_is_live(hc_call *call)
{
    const hc_ledger *ledger = call->ledger;
    bool late = hc_now_ms() - ledger->review.grace_ms >= ledger->config.deadline_ms;
    if (late && hc_call_waited_for_tool(call))
        hc_request_refuse(&call->request, HC_REFUSAL_TIMEOUT,
                          "the run's deadline passed while the call was waiting in the queue of "
                          "tool \"%s\", which takes one call at a time, so it was not started",
                          call->tool->name);
    else if (late)
        hc_request_refuse(&call->request, HC_REFUSAL_TIMEOUT,
                          "the run's deadline has passed, so the tool was not started");
    else if (ledger->closed)
        hc_request_refuse(&call->request, HC_REFUSAL_UNAVAILABLE,
                          "the run has ended, so the tool was not started");
}

/* A tool should not act if no value that it returns could be delivered. */
static void check_response_budget(hc_call *call)
{
    if (call->ledger->response_bytes_left < HC_SMALLEST_RESPONSE)
        hc_request_refuse(&call->request, HC_REFUSAL_LIMIT,
                          "this run has spent its %" PRIu64 " bytes of responses, so the tool was "
                          "not started; finish with what you have",
                          call->ledger->config.response_bytes);
}

bool hc_gates_allow_start(hc_call *call)
{
    check_run_is_live(call);
    check_response_budget(call);
    return !hc_call_is_refused(call);
}

bool hc_gates_admit(hc_call *call)
{
    static void (*const gates[])(hc_call *) = {
        check_call_cap, check_complete,    find_tool,
        check_identity, check_run_is_live, check_response_budget,
    };
    for (size_t i = 0; i < HC_COUNT(gates) && !hc_call_is_refused(call); i++)
        gates[i](call);
    return !hc_call_is_refused(call);
}

bool hc_gates_allow_waiting(hc_call *call)
{
    const hc_ledger *ledger = call->ledger;
    hc_ledger_assert_locked(ledger);
    /* A waiting call keeps its arguments in memory, and a guest can send any number of them. */
    uint64_t message = ledger->config.message_bytes;
    uint64_t room =
        message > UINT64_MAX / WAITING_MESSAGES ? UINT64_MAX : message * WAITING_MESSAGES;
    /* A closed ledger has emptied its queues for the last time. */
    check_run_is_live(call);
    if (call->request.size > room - ledger->waiting_bytes)
        hc_request_refuse(&call->request, HC_REFUSAL_LIMIT,
                          "the calls that wait to start would hold over %" PRIu64 " bytes; wait "
                          "for earlier calls to finish, then send this one again",
                          room);
    return !hc_call_is_refused(call);
}
