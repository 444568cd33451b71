#include "mcp/client/wire.h"

#include <string.h>

hc_value *hc_wire_answer(const hc_rpc_message *request)
{
    if (strcmp(request->method, "ping") == 0)
        return hc_rpc_new_result(request->id, hc_value_new_object());
    return hc_rpc_new_error(request->id, HC_RPC_METHOD_NOT_FOUND,
                            "hostcall offers no sampling, elicitation or roots", NULL);
}
