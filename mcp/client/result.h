/* What a server's answer to tools/call becomes for the guest. */
#ifndef HC_MCP_CLIENT_RESULT_H
#define HC_MCP_CLIENT_RESULT_H

#include <hostcall/registry.h>

#include "mcp/jsonrpc.h"

/* Both end the call. */
void hc_call_end_with_response(hc_call *call, const hc_rpc_message *response);
void hc_call_end_with_error(hc_call *call, const hc_error *error);

/* Replaces the member `key`, if it is a string, with the bytes that it encodes in base64. */
hc_status hc_decode_member(hc_value *object, const char *key);

#endif
