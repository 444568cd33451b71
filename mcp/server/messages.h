/* What the server sends. Every function takes the values that are not const, and treats a NULL
 * one as a want of memory. Those with a server need its lock. */
#ifndef HC_MCP_SERVER_MESSAGES_H
#define HC_MCP_SERVER_MESSAGES_H

#include "mcp/server/server.h"

enum {
    HC_CODE_PARSE = -32700,
    HC_CODE_REQUEST = -32600,
    HC_CODE_METHOD = -32601,
    HC_CODE_PARAMS = -32602,
    HC_CODE_INTERNAL = -32603,
    HC_CODE_VERSION = -32022
};

/* `object` with one more member, or NULL. */
hc_value *hc_with(hc_value *object, const char *key, hc_value *item);
hc_value *hc_with_text(hc_value *object, const char *key, const char *text);
hc_value *hc_with_item(hc_value *array, hc_value *item);
/* An object of one member. */
hc_value *hc_pair(const char *key, hc_value *item);
/* Whether `value` is exactly this string. */
bool hc_is_text(const hc_value *value, const char *text);
/* Appends at most about `most` bytes: the head and the tail, with a line between them. */
void hc_append_abridged(hc_buffer *out, const char *bytes, size_t size, size_t most);

hc_value *hc_server_info(void);
/* Adds the cache hints that a modern listing must have. */
hc_value *hc_with_cache_hints(hc_value *result);
/* Leaves `text` empty. */
hc_value *hc_text_block(hc_buffer *text);
hc_value *hc_tool_result(hc_value *content, bool is_error);
hc_value *hc_tool_failure(hc_error *cause);

/* A request, or without `id` a notification. */
bool hc_server_send(hc_server *server, const char *id, const char *method, hc_value *params);
void hc_server_reply(hc_server *server, const hc_value *id, bool modern, hc_value *result);
/* `id` and `data` may be NULL. */
void hc_server_refuse(hc_server *server, const hc_value *id, int code, const char *message,
                      hc_value *data);

#endif
