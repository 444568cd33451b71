/* The gate of a tool's input schema. Calls arrive on the thread that serves the whole run, so a
 * check that is not quick starts again on the call's own worker. */
#include "registry/call/stages.h"
#include "schema/schema.h"

enum { QUICK_STEPS = 50000, FULL_STEPS = 10000000, FULL_STEPS_PER_BYTE = 16 };

static bool is_abandoned(void *user)
{
    hc_call *call = user;
    return call->answered || !hc_gates_allow_start(call);
}

static void check_within(hc_call *call, hc_schema_budget budget, bool may_put_off)
{
    const char *name = call->tool->name;
    hc_error *error = NULL;
    hc_status status = hc_schema_check(call->tool->schema, hc_call_arguments(call), budget, &error);
    call->check_put_off = status == HC_ERR_LIMIT && may_put_off;
    if (status == HC_ERR_INVALID)
        hc_request_refuse(&call->request, HC_REFUSAL_INVALID_ARGUMENTS,
                          "bad arguments for tool \"%s\" at %s", name, hc_error_message(error));
    else if (status == HC_ERR_NO_MEMORY)
        hc_request_refuse(&call->request, HC_REFUSAL_UNAVAILABLE,
                          "the host has no memory to check the arguments; try again");
    else if (status != HC_OK && !may_put_off)
        hc_request_refuse(&call->request, HC_REFUSAL_LIMIT,
                          "the arguments for tool \"%s\" could not be checked against its schema: "
                          "%s; send smaller or simpler ones",
                          name, hc_error_message(error));
    hc_error_free(error);
}

bool hc_arguments_check(hc_call *call)
{
    if (call->tool->schema)
        check_within(call, (hc_schema_budget){.steps = QUICK_STEPS}, true);
    return !hc_call_is_refused(call);
}

bool hc_arguments_finish_check(hc_call *call)
{
    uint64_t steps = FULL_STEPS + (uint64_t)call->request.size * FULL_STEPS_PER_BYTE;
    if (call->check_put_off)
        check_within(call, (hc_schema_budget){steps, is_abandoned, call}, false);
    return !hc_call_is_refused(call);
}
