#include "mcp/client/wire.h"

#include <string.h>

hc_value *hc_wire_answer(const hc_rpc_message *request)
{
    if (strcmp(request->method, "ping") == 0)
        return hc_rpc_new_result(request->id, hc_value_new_object());
    return hc_rpc_new_error(request->id, HC_RPC_METHOD_NOT_FOUND,
                            "hostcall offers no sampling, elicitation or roots", NULL);
}

void hc_wire_notice(hc_wire *wire, const hc_rpc_message *notification)
{
    /* A change from before a subscription began was announced to nobody. */
    if (strcmp(notification->method, "notifications/tools/list_changed") == 0 ||
        strcmp(notification->method, "notifications/subscriptions/acknowledged") == 0)
        wire->tool_changes++;
}
