#include "mcp/jsonrpc.h"

#include <ctype.h>
#include <string.h>

bool hc_rpc_is_text(const hc_value *value, const char *text)
{
    size_t size = 0;
    const char *found = hc_value_string(value, &size);
    return found && size == strlen(text) && memcmp(found, text, size) == 0;
}

bool hc_mcp_is_legacy_version(const char *version)
{
    static const char *const known[] = {HC_MCP_LEGACY_VERSION, "2025-06-18", "2025-03-26",
                                        "2024-11-05", "2024-10-07"};
    for (size_t i = 0; version && i < HC_COUNT(known); i++)
        if (strcmp(version, known[i]) == 0)
            return true;
    return false;
}

void hc_mcp_append_uri_path(hc_buffer *uri, const char *path)
{
    for (const unsigned char *at = (const unsigned char *)path; *at; at++) {
        if ((*at < 0x80 && isalnum(*at)) || strchr("-._~/", *at))
            hc_buffer_putc(uri, (char)*at);
        else
            hc_buffer_printf(uri, "%%%02X", *at);
    }
}

static hc_rpc_kind read_call(hc_rpc_message *message, const hc_value *method)
{
    const char *name = hc_value_string(method, NULL);
    if (!name || !hc_rpc_is_text(method, name))
        return HC_RPC_MALFORMED;
    message->method = name;
    message->params = hc_value_get(message->document, "params");
    if (message->id)
        return HC_RPC_REQUEST;
    return hc_value_get(message->document, "id") ? HC_RPC_MALFORMED : HC_RPC_NOTIFICATION;
}

static hc_rpc_kind read_response(hc_rpc_message *message)
{
    const hc_value *fault = hc_value_get(message->document, "error");
    if (hc_value_type(fault) == HC_OBJECT) {
        const char *text = hc_value_string(hc_value_get(fault, "message"), NULL);
        (void)hc_value_int(hc_value_get(fault, "code"), &message->error_code);
        message->error_message = text ? text : "";
        message->error_data = hc_value_get(fault, "data");
        return HC_RPC_ERROR;
    }
    message->result = hc_value_get(message->document, "result");
    return message->result && message->id ? HC_RPC_RESULT : HC_RPC_MALFORMED;
}

hc_rpc_message hc_rpc_classify(hc_value *document)
{
    hc_rpc_message message = {.document = document};
    const hc_value *id = hc_value_get(document, "id");
    const hc_value *method = hc_value_get(document, "method");
    if (hc_value_type(id) == HC_STRING || hc_value_type(id) == HC_INT)
        message.id = id;
    if (hc_rpc_is_text(hc_value_get(document, "jsonrpc"), "2.0"))
        message.kind = method ? read_call(&message, method) : read_response(&message);
    return message;
}

hc_status hc_rpc_read(const char *text, size_t size, hc_rpc_message *message, hc_error **error)
{
    hc_value *document = NULL;
    hc_status status = hc_json_read_lossy(text, size, HC_MAX_NESTING, &document, error);
    *message = hc_rpc_classify(document);
    return status;
}

static bool is_escaped(const char *line, size_t at)
{
    size_t first = at;
    while (first > 0 && line[first - 1] == '\\')
        first--;
    return (at - first) % 2 == 1;
}

/* Reads from the end, because the stray text may have brackets and quotes that do not pair. */
size_t hc_rpc_stray_size(const char *line, size_t size)
{
    size_t depth = 0;
    bool in_string = false;
    for (size_t at = size; at-- > 0;) {
        char byte = line[at];
        if (!in_string && (byte == '}' || byte == ']'))
            depth++;
        else if (depth == 0 && byte != ' ' && byte != '\t' && byte != '\r')
            return 0;
        else if (byte == '"' && !is_escaped(line, at))
            in_string = !in_string;
        else if (!in_string && (byte == '{' || byte == '[') && --depth == 0)
            return at;
    }
    return 0;
}

void hc_rpc_message_free(hc_rpc_message *message)
{
    hc_value_free(message->document);
    *message = (hc_rpc_message){0};
}

bool hc_rpc_is_batch(const hc_rpc_message *message)
{
    return hc_value_type(message->document) == HC_ARRAY && hc_value_count(message->document) > 0;
}

hc_status hc_rpc_for_each(hc_rpc_message *message, hc_rpc_take_fn take, void *user)
{
    if (!hc_rpc_is_batch(message))
        return take(message, user);
    hc_status status = HC_OK;
    for (size_t i = 0; i < hc_value_count(message->document); i++) {
        hc_rpc_message member = hc_rpc_classify(hc_value_copy(hc_value_at(message->document, i)));
        hc_status taken = member.document ? take(&member, user) : HC_ERR_NO_MEMORY;
        status = status == HC_OK ? taken : status;
        hc_rpc_message_free(&member);
    }
    return status;
}

hc_value *hc_rpc_with(hc_value *object, const char *key, hc_value *item)
{
    if (hc_value_set(object, key, item) == HC_OK)
        return object;
    hc_value_free(object);
    return NULL;
}

static hc_value *new_envelope(const hc_value *id)
{
    hc_value *message = hc_rpc_with(hc_value_new_object(), "jsonrpc", hc_value_new_string("2.0"));
    return id ? hc_rpc_with(message, "id", hc_value_copy(id)) : message;
}

static hc_value *with_call(hc_value *message, const char *method, hc_value *params)
{
    message = hc_rpc_with(message, "method", hc_value_new_string(method));
    return hc_rpc_with(message, "params", params);
}

hc_value *hc_rpc_new_request(int64_t id, const char *method, hc_value *params)
{
    return with_call(hc_rpc_with(new_envelope(NULL), "id", hc_value_new_int(id)), method, params);
}

hc_value *hc_rpc_new_notification(const char *method, hc_value *params)
{
    return with_call(new_envelope(NULL), method, params);
}

hc_value *hc_rpc_new_result(const hc_value *id, hc_value *result)
{
    return hc_rpc_with(new_envelope(id), "result", result);
}

hc_value *hc_rpc_new_error(const hc_value *id, int code, const char *message, hc_value *data)
{
    hc_value *fault = hc_rpc_with(hc_value_new_object(), "code", hc_value_new_int(code));
    fault = hc_rpc_with(fault, "message", hc_value_new_string_lossy(message, strlen(message)));
    if (data)
        fault = hc_rpc_with(fault, "data", data);
    return hc_rpc_with(new_envelope(id), "error", fault);
}

hc_status hc_rpc_write_line(const hc_value *message, hc_buffer *out, hc_error **error)
{
    if (!message)
        return hc_fail_memory(error);
    size_t start = out->size;
    hc_status status = hc_json_write(message, (hc_json_format){0}, out, error);
    hc_buffer_putc(out, '\n');
    if (status == HC_OK && out->failed)
        status = hc_fail_memory(error);
    if (status != HC_OK)
        hc_buffer_truncate(out, start);
    return status;
}

static void keep(hc_lines *lines, const char *bytes, size_t size)
{
    if (lines->fault != HC_OK)
        return;
    size_t room = lines->max_size - lines->partial.size;
    hc_buffer_append(&lines->partial, bytes, size < room ? size : room);
    if (lines->partial.failed)
        lines->fault = HC_ERR_NO_MEMORY;
    else if (size > room)
        lines->fault = HC_ERR_LIMIT;
}

static void end_line(hc_lines *lines, hc_line_fn each, void *user)
{
    const char *line = hc_buffer_text(&lines->partial);
    size_t size = lines->partial.size;
    if (size > 0 && line[size - 1] == '\r')
        size--;
    if (size > 0 || lines->fault != HC_OK)
        each(lines->fault, line, size, user);
    hc_lines_free(lines);
}

void hc_lines_feed(hc_lines *lines, const char *bytes, size_t size, hc_line_fn each, void *user)
{
    for (const char *end = bytes + size; bytes < end;) {
        const char *newline = memchr(bytes, '\n', (size_t)(end - bytes));
        keep(lines, bytes, (size_t)((newline ? newline : end) - bytes));
        if (!newline)
            return;
        end_line(lines, each, user);
        bytes = newline + 1;
    }
}

void hc_lines_free(hc_lines *lines)
{
    hc_buffer_free(&lines->partial);
    lines->fault = HC_OK;
}
