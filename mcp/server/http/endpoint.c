#include "mcp/server/http/endpoint.h"

#include <microhttpd.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "mcp/server/messages.h"

#define ENCODED_OPENING "=?base64?"
#define ENCODED_CLOSING "?="

/* ---- Refusals ---- */

static hc_http_answer refuse(unsigned status, const hc_value *id, int code, const char *reason,
                             hc_value *data)
{
    hc_http_answer answer = {.status = status};
    hc_value *message = hc_rpc_new_error(id, code, reason, data);
    /* Without memory for a body, the status alone must do. */
    (void)hc_rpc_write_line(message, &answer.json, NULL);
    hc_value_free(message);
    return answer;
}

hc_http_answer hc_http_refusal(unsigned status, const char *reason)
{
    bool is_ours = status >= MHD_HTTP_INTERNAL_SERVER_ERROR;
    return refuse(status, NULL, is_ours ? HC_RPC_INTERNAL_ERROR : HC_RPC_INVALID_REQUEST, reason,
                  NULL);
}

static hc_http_answer refuse_message(const hc_rpc_message *message, int code, const char *reason)
{
    return refuse(MHD_HTTP_BAD_REQUEST, message->id, code, reason, NULL);
}

static hc_http_answer refuse_version(const hc_rpc_message *message, const char *version)
{
    hc_value *supported =
        hc_with_item(hc_value_new_array(), hc_value_new_string(HC_MCP_MODERN_VERSION));
    return refuse(MHD_HTTP_BAD_REQUEST, message->id, HC_RPC_UNSUPPORTED_VERSION,
                  "unsupported protocol version",
                  hc_with_text(hc_pair("supported", supported), "requested", version));
}

static hc_http_answer refuse_session(const char *name)
{
    return name ? hc_http_refusal(MHD_HTTP_NOT_FOUND,
                                  "this session has ended or never was; send initialize again")
                : hc_http_refusal(MHD_HTTP_BAD_REQUEST,
                                  "send initialize first and then its Mcp-Session-Id header, or "
                                  "speak revision " HC_MCP_MODERN_VERSION);
}

/* ---- Delivery ---- */

static unsigned status_of(int64_t error_code, bool modern)
{
    switch (error_code) {
    case HC_RPC_METHOD_NOT_FOUND:
        /* To a legacy client, 404 says that its session has ended. */
        return modern ? MHD_HTTP_NOT_FOUND : MHD_HTTP_OK;
    case HC_RPC_INVALID_REQUEST:
    case HC_RPC_MISSING_CAPABILITY:
    case HC_RPC_UNSUPPORTED_VERSION:
        return MHD_HTTP_BAD_REQUEST;
    default:
        return MHD_HTTP_OK;
    }
}

typedef struct arrival {
    hc_http_sessions *sessions;
    hc_mcp_headers headers;
    const hc_buffer *body;
    hc_rpc_message message;
    hc_post *post;
} arrival;

/* A NULL session means no memory. */
static hc_http_answer deliver(const arrival *self, hc_http_session *session, bool modern)
{
    hc_post *post = self->post;
    if (!session || !hc_post_deliver(post, session, &self->message, self->body))
        return hc_http_refusal(MHD_HTTP_INTERNAL_SERVER_ERROR, "out of memory");
    if (!post->is_json)
        return hc_value_count(post->ids)
                   ? (hc_http_answer){.status = MHD_HTTP_OK, .is_stream = true}
                   : (hc_http_answer){.status = MHD_HTTP_ACCEPTED};
    hc_http_answer answer = {.status = status_of(post->error_code, modern)};
    hc_post_take(post, &answer.json);
    return answer;
}

/* ---- The modern era ---- */

static bool is_encoding_of(const char *header, const hc_value *value)
{
    size_t size = strlen(header);
    size_t marks = strlen(ENCODED_OPENING ENCODED_CLOSING);
    if (size < marks || strncmp(header, ENCODED_OPENING, strlen(ENCODED_OPENING)) != 0 ||
        strcmp(header + size - strlen(ENCODED_CLOSING), ENCODED_CLOSING) != 0)
        return hc_rpc_is_text(value, header);
    char *text = calloc(size, 1);
    size_t decoded = 0;
    bool same = text &&
                sodium_base642bin((unsigned char *)text, size, header + strlen(ENCODED_OPENING),
                                  size - marks, NULL, &decoded, NULL,
                                  sodium_base64_VARIANT_ORIGINAL) == 0 &&
                strlen(text) == decoded && hc_rpc_is_text(value, text);
    free(text);
    return same;
}

/* A proxy may act on the headers alone, so they must say what the body does. */
static const char *find_mismatch(const arrival *self, const hc_value *version)
{
    const hc_mcp_headers *headers = &self->headers;
    const char *method = self->message.method;
    const hc_value *name = hc_value_get(self->message.params, "name");
    if (!headers->version || !hc_rpc_is_text(version, headers->version))
        return "the MCP-Protocol-Version header is missing, or differs from the version in _meta";
    if (!headers->method || strcmp(headers->method, method) != 0)
        return "the Mcp-Method header is missing, or differs from the method";
    if (strcmp(method, "tools/call") == 0 && (name || headers->name) &&
        (!headers->name || !is_encoding_of(headers->name, name)))
        return "the Mcp-Name header is missing, or differs from the tool's name";
    return NULL;
}

static hc_http_answer take_modern(const arrival *self, const hc_value *meta)
{
    const hc_rpc_message *message = &self->message;
    const hc_value *version = hc_value_get(meta, HC_MCP_META("protocolVersion"));
    if (message->kind == HC_RPC_NOTIFICATION)
        return (hc_http_answer){.status = MHD_HTTP_ACCEPTED};
    if (message->kind != HC_RPC_REQUEST)
        return refuse_message(message, HC_RPC_INVALID_REQUEST,
                              "the body must be one JSON-RPC request or notification");
    if (hc_value_type(version) != HC_STRING ||
        hc_value_type(hc_value_get(meta, HC_MCP_META("clientCapabilities"))) != HC_OBJECT)
        return refuse_message(message, HC_RPC_INVALID_PARAMS,
                              "_meta needs a protocol version and the client's capabilities");
    const char *mismatch = find_mismatch(self, version);
    if (mismatch)
        return refuse_message(message, HC_RPC_HEADER_MISMATCH, mismatch);
    const hc_value *state = hc_value_get(message->params, "requestState");
    hc_http_session *session = state ? hc_http_session_find_asker(self->sessions, state) : NULL;
    return deliver(self, session ? session : hc_http_session_new(self->sessions, true), true);
}

/* ---- The legacy era ---- */

static hc_http_answer open_session(const arrival *self)
{
    hc_http_session *session = hc_http_session_new(self->sessions, false);
    hc_http_answer answer = deliver(self, session, false);
    if (self->post->is_json && self->post->error_code == 0)
        answer.session = hc_http_session_give_name(session);
    return answer;
}

static hc_http_answer take_in_session(const arrival *self)
{
    const char *name = self->headers.session;
    hc_http_session *session = name ? hc_http_session_find(self->sessions, name) : NULL;
    return session ? deliver(self, session, false) : refuse_session(name);
}

hc_http_answer hc_endpoint_delete(hc_http_sessions *sessions, hc_mcp_headers headers)
{
    hc_http_session *session = hc_http_session_find(sessions, headers.session);
    if (!session)
        return refuse_session(headers.session);
    hc_http_session_end(session);
    return (hc_http_answer){.status = MHD_HTTP_OK};
}

/* ---- Telling them apart ---- */

static hc_http_answer take_message(const arrival *self)
{
    const hc_rpc_message *message = &self->message;
    const char *version = self->headers.version;
    const hc_value *meta = hc_value_get(message->params, "_meta");
    if (hc_value_get(meta, HC_MCP_META("protocolVersion")) ||
        (version && strcmp(version, HC_MCP_MODERN_VERSION) == 0))
        return take_modern(self, meta);
    if (message->kind == HC_RPC_REQUEST && strcmp(message->method, "initialize") == 0)
        return open_session(self);
    if (version && !hc_mcp_is_legacy_version(version))
        return refuse_version(message, version);
    return take_in_session(self);
}

hc_http_answer hc_endpoint_post(hc_http_sessions *sessions, hc_mcp_headers headers,
                                const hc_buffer *body, hc_post *post)
{
    arrival self = {.sessions = sessions, .headers = headers, .body = body, .post = post};
    hc_error *cause = NULL;
    hc_status status = hc_rpc_read(hc_buffer_text(body), body->size, &self.message, &cause);
    hc_http_answer answer;
    if (status == HC_OK)
        answer = take_message(&self);
    else if (status == HC_ERR_NO_MEMORY)
        answer = hc_http_refusal(MHD_HTTP_INTERNAL_SERVER_ERROR, "out of memory");
    else
        answer = refuse_message(&self.message, HC_RPC_PARSE_ERROR, hc_error_message(cause));
    hc_error_free(cause);
    hc_rpc_message_free(&self.message);
    return answer;
}
