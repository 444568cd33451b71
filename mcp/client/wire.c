#include "mcp/client/wire.h"

#include <string.h>

#include "mcp/client/input.h"

static hc_value *new_response(const hc_server_config *config, const hc_rpc_message *request)
{
    if (strcmp(request->method, "ping") == 0)
        return hc_rpc_new_result(request->id, hc_value_new_object());
    if (strcmp(request->method, "roots/list") == 0 && config->has_roots)
        return hc_rpc_new_result(request->id, hc_input_roots(config));
    if (strcmp(request->method, "elicitation/create") == 0)
        return hc_rpc_new_result(request->id, hc_input_elicit(config, NULL, NULL, NULL));
    return hc_rpc_new_error(request->id, HC_RPC_METHOD_NOT_FOUND,
                            "hostcall offers no sampling, and roots only if they are configured",
                            NULL);
}

hc_status hc_wire_answer(hc_wire *wire, const hc_server_config *config,
                         const hc_rpc_message *request, hc_caller *caller, hc_value **response)
{
    *response = NULL;
    if (strcmp(request->method, "elicitation/create") == 0 &&
        hc_callers_pass_on(wire, config, request, caller))
        return HC_OK;
    *response = new_response(config, request);
    return *response ? HC_OK : HC_ERR_NO_MEMORY;
}

void hc_wire_notice(hc_wire *wire, const hc_rpc_message *notification)
{
    /* A change from before a subscription began was announced to nobody. */
    if (strcmp(notification->method, "notifications/tools/list_changed") == 0 ||
        strcmp(notification->method, "notifications/subscriptions/acknowledged") == 0)
        wire->tool_changes++;
}
