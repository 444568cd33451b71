/* Building the values that the server sends. Every function takes the values that are not const,
 * and returns NULL if one is NULL or memory runs out, so calls nest with one check at the end. */
#ifndef HC_MCP_SERVER_MESSAGES_H
#define HC_MCP_SERVER_MESSAGES_H

#include "mcp/jsonrpc.h"

/* As hc_rpc_with. */
hc_value *hc_with_text(hc_value *object, const char *key, const char *text);
hc_value *hc_with_item(hc_value *array, hc_value *item);
/* An object of one member. */
hc_value *hc_pair(const char *key, hc_value *item);

hc_value *hc_server_info(void);
/* Adds the cache hints that a modern listing must have. */
hc_value *hc_with_cache_hints(hc_value *result);
/* Leaves `text` empty. */
hc_value *hc_text_block(hc_buffer *text);
hc_value *hc_tool_result(hc_value *content, bool is_error);
/* A result rather than a JSON-RPC error, since clients show only results to the model. */
hc_value *hc_tool_failure(hc_error *cause);

#endif
