/* hostcall is on both sides of the Model Context Protocol: client/ calls other servers' tools, and
 * server/ lets a model run programs. This header is what they share: JSON-RPC 2.0 as MCP uses it,
 * and line framing, without I/O.
 *
 * MCP has two eras, and both sides speak both. A "legacy" peer opens with `initialize`, and what it
 * says there holds for the connection. A "modern" one has no handshake: each request carries the
 * protocol version and the client's capabilities in `_meta`. */
#ifndef HC_MCP_JSONRPC_H
#define HC_MCP_JSONRPC_H

#include "base/json.h"

#define HC_MCP_MODERN_VERSION "2026-07-28"
/* The last revision that opens with initialize. */
#define HC_MCP_LEGACY_VERSION "2025-11-25"
/* The one revision in which a message may be a batch: an array of messages. */
#define HC_MCP_BATCH_VERSION "2025-03-26"
#define HC_MCP_META(key) "io.modelcontextprotocol/" key

enum { HC_RPC_MAX_MESSAGE_BYTES = 64 << 20 };

enum {
    HC_RPC_PARSE_ERROR = -32700,
    HC_RPC_INVALID_REQUEST = -32600,
    HC_RPC_METHOD_NOT_FOUND = -32601,
    HC_RPC_INVALID_PARAMS = -32602,
    HC_RPC_INTERNAL_ERROR = -32603,
    HC_RPC_HEADER_MISMATCH = -32020,
    HC_RPC_MISSING_CAPABILITY = -32021,
    HC_RPC_UNSUPPORTED_VERSION = -32022
};

typedef enum hc_rpc_kind {
    HC_RPC_MALFORMED, /* JSON, but no message */
    HC_RPC_REQUEST,
    HC_RPC_NOTIFICATION,
    HC_RPC_RESULT,
    HC_RPC_ERROR
} hc_rpc_kind;

/* The pointers are borrowed from `document`, and NULL where the message has no such part. */
typedef struct hc_rpc_message {
    hc_value *document;
    hc_rpc_kind kind;
    const hc_value *id; /* a string or an integer; also of a malformed message */
    const char *method;
    const hc_value *params;
    const hc_value *result;
    int64_t error_code;
    const char *error_message;
    const hc_value *error_data;
} hc_rpc_message;

/* Fails, as hc_json_read_lossy does, only if the text is not JSON. It is lossy because a peer in
 * JavaScript makes half a surrogate pair whenever it cuts a string inside an emoji. */
hc_status hc_rpc_read(const char *text, size_t size, hc_rpc_message *message, hc_error **error);
/* Takes `document`. */
hc_rpc_message hc_rpc_classify(hc_value *document);
/* The size of the text before the object or array that ends `line`; 0 if there is no such text. */
size_t hc_rpc_stray_size(const char *line, size_t size);
void hc_rpc_message_free(hc_rpc_message *message);

/* A batch is classed as HC_RPC_MALFORMED, and so is an empty array, which is no batch. */
bool hc_rpc_is_batch(const hc_rpc_message *message);
/* May keep the message, by moving it out and leaving zeros. */
typedef hc_status (*hc_rpc_take_fn)(hc_rpc_message *message, void *user);
/* Passes `take` each member of a batch, or else the message itself. Returns the first failure. */
hc_status hc_rpc_for_each(hc_rpc_message *message, hc_rpc_take_fn take, void *user);

/* These take their non-const arguments, and return NULL for want of memory. A NULL `params` or
 * `result` counts as that too, so constructors can be nested unchecked. */
hc_value *hc_rpc_new_request(int64_t id, const char *method, hc_value *params);
hc_value *hc_rpc_new_notification(const char *method, hc_value *params);
hc_value *hc_rpc_new_result(const hc_value *id, hc_value *result);
/* `data` may be NULL. A NULL `id` is left out, since MCP's schemas allow no null there. */
hc_value *hc_rpc_new_error(const hc_value *id, int code, const char *message, hc_value *data);
/* Sets a member and returns `object`. Takes both; if either is NULL, so is the result. */
hc_value *hc_rpc_with(hc_value *object, const char *key, hc_value *item);
/* Whether `value` is the string `text`. */
bool hc_rpc_is_text(const hc_value *value, const char *text);
/* Whether `version` names a revision with initialize that we speak. Accepts NULL. */
bool hc_mcp_is_legacy_version(const char *version);
/* Appends a path with the escapes that it needs in a URI. */
void hc_mcp_append_uri_path(hc_buffer *uri, const char *path);

/* Appends the message and a newline, or nothing. A NULL message is HC_ERR_NO_MEMORY. */
hc_status hc_rpc_write_line(const hc_value *message, hc_buffer *out, hc_error **error);

/* Splits a stream into lines. Start from {.max_size = N}. */
typedef struct hc_lines {
    size_t max_size;
    hc_buffer partial;
    hc_status fault;
} hc_lines;

/* `line` has no line ending, no terminating NUL, and is never empty. With HC_ERR_LIMIT (too long)
 * or HC_ERR_NO_MEMORY it is only what was kept of the line's start, which may be nothing. */
typedef void (*hc_line_fn)(hc_status status, const char *line, size_t size, void *user);

void hc_lines_feed(hc_lines *lines, const char *bytes, size_t size, hc_line_fn each, void *user);
void hc_lines_free(hc_lines *lines);

#endif
