/* What the server sends. Every function takes the values that are not const, and treats a NULL
 * one as a want of memory. Those with a server need its lock. */
#ifndef HC_MCP_SERVER_MESSAGES_H
#define HC_MCP_SERVER_MESSAGES_H

#include "mcp/server/server.h"

/* As hc_rpc_with. */
hc_value *hc_with_text(hc_value *object, const char *key, const char *text);
hc_value *hc_with_item(hc_value *array, hc_value *item);
/* An object of one member. */
hc_value *hc_pair(const char *key, hc_value *item);
/* Appends at most about `most` bytes: the head and the tail, with a line between them. */
void hc_append_abridged(hc_buffer *out, const char *bytes, size_t size, size_t most);

hc_value *hc_server_info(void);
/* Adds the cache hints that a modern listing must have. */
hc_value *hc_with_cache_hints(hc_value *result);
/* Leaves `text` empty. */
hc_value *hc_text_block(hc_buffer *text);
hc_value *hc_tool_result(hc_value *content, bool is_error);
hc_value *hc_tool_failure(hc_error *cause);

/* False for want of memory. */
bool hc_server_post(hc_server *server, hc_value *message);
void hc_server_reply(hc_server *server, const hc_value *id, bool modern, hc_value *result);
/* `id` and `data` may be NULL. */
void hc_server_refuse(hc_server *server, const hc_value *id, int code, const char *message,
                      hc_value *data);

#endif
