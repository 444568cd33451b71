#include "mcp/server/messages.h"

#include <string.h>

#include "base/json.h"

hc_value *hc_with(hc_value *object, const char *key, hc_value *item)
{
    if (hc_value_set(object, key, item) == HC_OK)
        return object;
    hc_value_free(object);
    return NULL;
}

hc_value *hc_with_text(hc_value *object, const char *key, const char *text)
{
    return hc_with(object, key, hc_value_new_string_lossy(text, strlen(text)));
}

hc_value *hc_with_item(hc_value *array, hc_value *item)
{
    if (hc_value_append(array, item) == HC_OK)
        return array;
    hc_value_free(array);
    return NULL;
}

hc_value *hc_pair(const char *key, hc_value *item)
{
    return hc_with(hc_value_new_object(), key, item);
}

bool hc_is_text(const hc_value *value, const char *text)
{
    size_t size = 0;
    const char *own = hc_value_string(value, &size);
    return own && size == strlen(text) && memcmp(own, text, size) == 0;
}

void hc_append_abridged(hc_buffer *out, const char *bytes, size_t size, size_t most)
{
    if (size <= most) {
        hc_buffer_append(out, bytes, size);
        return;
    }
    size_t half = most / 2;
    hc_buffer_append(out, bytes, half);
    hc_buffer_printf(out, "\n[%zu bytes left out]\n", size - 2 * half);
    hc_buffer_append(out, bytes + size - half, half);
}

hc_value *hc_server_info(void)
{
    return hc_with_text(hc_pair("name", hc_value_new_string("hostcall")), "version",
                        HOSTCALL_VERSION);
}

hc_value *hc_with_cache_hints(hc_value *result)
{
    return hc_with_text(hc_with(result, "ttlMs", hc_value_new_int(0)), "cacheScope", "private");
}

hc_value *hc_text_block(hc_buffer *text)
{
    hc_value *string =
        text->failed ? NULL : hc_value_new_string_lossy(hc_buffer_text(text), text->size);
    hc_buffer_free(text);
    return hc_with(hc_pair("type", hc_value_new_string("text")), "text", string);
}

hc_value *hc_tool_result(hc_value *content, bool is_error)
{
    return hc_with(hc_pair("content", content), "isError", hc_value_new_bool(is_error));
}

hc_value *hc_tool_failure(hc_error *cause)
{
    enum { MAX_CAUSE_BYTES = 4096 };
    hc_buffer text = {0};
    const char *message = hc_error_message(cause);
    hc_append_abridged(&text, message, strlen(message), MAX_CAUSE_BYTES);
    hc_error_free(cause);
    return hc_tool_result(hc_with_item(hc_value_new_array(), hc_text_block(&text)), true);
}

static hc_value *envelope(const hc_value *id)
{
    hc_value *message = hc_pair("jsonrpc", hc_value_new_string("2.0"));
    return id ? hc_with(message, "id", hc_value_copy(id)) : message;
}

static bool post(hc_server *server, hc_value *message)
{
    hc_buffer *outbox = &server->outbox;
    size_t before = outbox->size;
    bool written = message && hc_json_write(message, (hc_json_format){0}, outbox, NULL) == HC_OK;
    hc_value_free(message);
    hc_buffer_putc(outbox, '\n');
    if (written && !outbox->failed) {
        hc_server_wake(server);
        return true;
    }
    outbox->failed = false;
    hc_buffer_truncate(outbox, before);
    return false;
}

bool hc_server_send(hc_server *server, const char *id, const char *method, hc_value *params)
{
    hc_value *message = id ? hc_with_text(envelope(NULL), "id", id) : envelope(NULL);
    return post(server, hc_with(hc_with_text(message, "method", method), "params", params));
}

void hc_server_reply(hc_server *server, const hc_value *id, bool modern, hc_value *result)
{
    if (modern && !hc_value_get(result, "resultType"))
        result = hc_with_text(result, "resultType", "complete");
    if (modern)
        result = hc_with(result, "_meta",
                         hc_pair("io.modelcontextprotocol/serverInfo", hc_server_info()));
    if (!post(server, hc_with(envelope(id), "result", result)))
        hc_server_refuse(server, id, HC_CODE_INTERNAL, "out of memory", NULL);
}

void hc_server_refuse(hc_server *server, const hc_value *id, int code, const char *message,
                      hc_value *data)
{
    hc_value *error = hc_with_text(hc_pair("code", hc_value_new_int(code)), "message", message);
    if (data)
        error = hc_with(error, "data", data);
    if (!post(server, hc_with(envelope(id), "error", error)))
        hc_log(HC_LOG_WARNING, "out of memory; a request goes unanswered");
}
