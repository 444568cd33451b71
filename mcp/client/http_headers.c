#include "mcp/client/http_headers.h"

#include <sodium.h>
#include <string.h>

#define ENCODED_OPENING "=?base64?"
#define ENCODED_CLOSING "?="

bool hc_http_is_token(const char *name)
{
    static const char allowed[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
                                  "!#$%&'*+-.^_`|~";
    return name && *name && name[strspn(name, allowed)] == '\0';
}

bool hc_http_is_modern(const char *version)
{
    return version && strcmp(version, HC_MCP_MODERN_VERSION) >= 0;
}

static bool needs_encoding(const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (text[i] < ' ' || text[i] > '~')
            return true;
    return size > 0 && (text[0] == ' ' || text[size - 1] == ' ' ||
                        strncmp(text, ENCODED_OPENING, strlen(ENCODED_OPENING)) == 0);
}

static void append_text(hc_buffer *out, const char *text, size_t size)
{
    if (!needs_encoding(text, size)) {
        hc_buffer_append(out, text, size);
        return;
    }
    size_t room = sodium_base64_encoded_len(size, sodium_base64_VARIANT_ORIGINAL);
    hc_buffer_puts(out, ENCODED_OPENING);
    if (!hc_buffer_reserve(out, room))
        return;
    sodium_bin2base64(out->data + out->size, room, (const unsigned char *)text, size,
                      sodium_base64_VARIANT_ORIGINAL);
    hc_buffer_commit(out, room - 1);
    hc_buffer_puts(out, ENCODED_CLOSING);
}

static void add_header(hc_argv *headers, const char *prefix, const char *name,
                       const hc_value *value)
{
    hc_buffer encoded = {0};
    size_t size = 0;
    const char *text = hc_value_string(value, &size);
    hc_type type = hc_value_type(value);
    if (text)
        append_text(&encoded, text, size);
    else if (type == HC_INT || type == HC_FLOAT || type == HC_BOOL)
        headers->failed |= hc_json_write(value, (hc_json_format){0}, &encoded, NULL) != HC_OK;
    else
        return;
    headers->failed |= encoded.failed;
    hc_argv_printf(headers, "%s%s: %s", prefix, name, hc_buffer_text(&encoded));
    hc_buffer_free(&encoded);
}

static void mirror_arguments(const hc_value *schema, const hc_value *arguments, hc_argv *headers)
{
    const hc_value *properties = hc_value_get(schema, "properties");
    if (hc_value_type(properties) != HC_OBJECT)
        return;
    for (size_t i = 0; i < hc_value_count(properties); i++) {
        size_t size = 0;
        const char *key = hc_value_key_at(properties, i, &size);
        const hc_value *argument = hc_value_get_n(arguments, key, size);
        const hc_value *property = hc_value_at(properties, i);
        const char *name = hc_value_string(hc_value_get(property, "x-mcp-header"), &size);
        if (hc_http_is_token(name) && strlen(name) == size)
            add_header(headers, "Mcp-Param-", name, argument);
        if (hc_value_type(argument) == HC_OBJECT)
            mirror_arguments(property, argument, headers);
    }
}

void hc_http_mirror(const hc_wire_request *request, hc_argv *headers)
{
    if (hc_http_is_token(request->version))
        hc_argv_printf(headers, "MCP-Protocol-Version: %s", request->version);
    if (!hc_http_is_modern(request->version))
        return;
    const hc_value *params = hc_value_get(request->message, "params");
    add_header(headers, "Mcp-", "Method", hc_value_get(request->message, "method"));
    add_header(headers, "Mcp-", "Name",
               hc_value_get(params, hc_value_get(params, "uri") ? "uri" : "name"));
    mirror_arguments(request->input_schema, hc_value_get(params, "arguments"), headers);
}
