/* Writes a value as JSON text. json.h says why the writer is our own. */
#include <math.h>
#include <sodium.h>

#include "base/attachment.h"
#include "base/json.h"
#include "base/json_scalar.h"
#include "base/utf8.h"
#include "base/value_node.h"

typedef struct writer {
    hc_json_format format;
    hc_buffer *out;
    size_t out_start;
    size_t attachment_start;
    size_t attached_count;
    unsigned depth;
    hc_error **error;
} writer;

/* hc_buffer_append without the call, which would be most of the cost of a small token. */
static inline void put(writer *to, const char *bytes, size_t size)
{
    hc_buffer *out = to->out;
    if (size >= out->capacity - out->size && !hc_buffer_reserve(out, size))
        return;
    memcpy(out->data + out->size, bytes, size);
    out->size += size;
    out->data[out->size] = '\0';
}

/* Fails if what is written and `coming` more bytes pass the limit, before they take memory. */
static inline hc_status check_room(const writer *to, size_t coming)
{
    const hc_buffer *attachment = to->format.attachment;
    if (to->out->failed || (attachment && attachment->failed))
        return hc_fail_memory(to->error);
    size_t size = to->out->size - to->out_start;
    if (attachment)
        size += attachment->size - to->attachment_start;
    if (to->format.max_size == 0 || size + coming <= to->format.max_size)
        return HC_OK;
    return hc_fail(to->error, HC_ERR_LIMIT, "the value is larger than the limit of %zu bytes",
                   to->format.max_size);
}

static void put_unit(writer *to, int32_t unit)
{
    static const char hex[] = "0123456789abcdef";
    char escape[] = {'\\',          'u', hex[unit >> 12], hex[unit >> 8 & 15], hex[unit >> 4 & 15],
                     hex[unit & 15]};
    put(to, escape, sizeof escape);
}

static void put_escape(writer *to, int32_t character)
{
    static const char bytes[] = HC_JSON_ESCAPED_BYTES;
    const char *known = character < 0x80 ? memchr(bytes, character, sizeof bytes - 1) : NULL;
    if (known) {
        put(to, (char[]){'\\', HC_JSON_ESCAPE_LETTERS[known - bytes]}, 2);
    } else if (character < 0x10000) {
        put_unit(to, character);
    } else {
        put_unit(to, 0xd800 + ((character - 0x10000) >> 10));
        put_unit(to, 0xdc00 + (character & 0x3ff));
    }
}

static hc_status write_string(writer *to, const hc_value *string, const hc_value_path *path)
{
    const char *pending = hc_node_text(string);
    const char *end = pending + hc_node_text_size(string);
    hc_status status = check_room(to, (size_t)(end - pending));
    put(to, "\"", 1);
    for (const char *at = pending; status == HC_OK && (at = hc_json_skip_plain(at, end)) < end;) {
        int32_t character;
        size_t width = hc_utf8_decode(at, (size_t)(end - at), &character);
        if (character == HC_UTF8_BAD)
            return hc_fail_at_path(to->error, HC_ERR_INVALID, path, HC_JSON_NOT_UTF8);
        if (character <= '~' || to->format.ascii) {
            put(to, pending, (size_t)(at - pending));
            put_escape(to, character);
            pending = at + width;
            status = check_room(to, (size_t)(end - pending));
        }
        at += width;
    }
    if (status != HC_OK)
        return status;
    put(to, pending, (size_t)(end - pending));
    put(to, "\"", 1);
    return HC_OK;
}

static hc_status write_base64(writer *to, const hc_value *bytes)
{
    size_t size = hc_node_text_size(bytes);
    size_t room = sodium_base64_encoded_len(size, sodium_base64_VARIANT_ORIGINAL);
    hc_status status = check_room(to, room);
    if (status != HC_OK)
        return status;
    put(to, "\"", 1);
    if (!hc_buffer_reserve(to->out, room))
        return hc_fail_memory(to->error);
    sodium_bin2base64(to->out->data + to->out->size, room,
                      (const unsigned char *)hc_node_text(bytes), size,
                      sodium_base64_VARIANT_ORIGINAL);
    hc_buffer_commit(to->out, room - 1);
    put(to, "\"", 1);
    return HC_OK;
}

static hc_status write_attached(writer *to, const hc_value *bytes, const hc_value_path *path)
{
    hc_status status = check_room(to, hc_node_text_size(bytes));
    if (status != HC_OK)
        return status;
    hc_attachment_add(to->format.attachment, path, hc_node_text(bytes), hc_node_text_size(bytes));
    to->attached_count++;
    put(to, "null", 4);
    return HC_OK;
}

static hc_status write_number(writer *to, const hc_value *number, const hc_value_path *path)
{
    char text[HC_JSON_NUMBER_ROOM];
    if (number->type == HC_INT) {
        put(to, text, hc_json_format_int(number->integer, text));
    } else if (number->type == HC_FLOAT) {
        if (!isfinite(number->real))
            return hc_fail_at_path(to->error, HC_ERR_INVALID, path, HC_JSON_NOT_FINITE);
        put(to, text, hc_json_format_float(number->real, text));
    } else {
        const char *decimal = hc_node_text(number);
        if (hc_node_text_size(number) - (decimal[0] == '-') > HC_MAX_INT_DIGITS)
            return hc_fail_at_path(to->error, HC_ERR_INVALID, path, HC_JSON_TOO_MANY_DIGITS);
        put(to, decimal, hc_node_text_size(number));
    }
    return HC_OK;
}

static hc_status write_value(writer *to, const hc_value *value, const hc_value_path *path);

static hc_status write_member(writer *to, const hc_value *key, hc_value_path *step)
{
    step->key = hc_node_text(key);
    step->key_size = hc_node_text_size(key);
    hc_status status = write_string(to, key, step);
    put(to, ":", 1);
    return status == HC_OK ? write_value(to, key + 1, step) : status;
}

static hc_status write_container(writer *to, const hc_value *container, const hc_value_path *path)
{
    if (to->depth == to->format.max_nesting)
        return hc_fail_at_path(to->error, HC_ERR_LIMIT, path, HC_JSON_TOO_DEEP, to->depth);
    bool is_object = container->type == HC_OBJECT;
    to->depth++;
    put(to, is_object ? "{" : "[", 1);
    for (hc_value_path step = {.parent = path}; step.index < container->size; step.index++) {
        if (step.index > 0)
            put(to, ",", 1);
        hc_status status = is_object ? write_member(to, &container->children[2 * step.index], &step)
                                     : write_value(to, &container->children[step.index], &step);
        if (status != HC_OK || (status = check_room(to, 0)) != HC_OK)
            return status;
    }
    put(to, is_object ? "}" : "]", 1);
    to->depth--;
    return HC_OK;
}

static hc_status write_value(writer *to, const hc_value *value, const hc_value_path *path)
{
    switch (value ? value->type : HC_NULL) {
    case HC_NULL:
        put(to, "null", 4);
        return HC_OK;
    case HC_BOOL:
        put(to, value->truth ? "true" : "false", value->truth ? 4 : 5);
        return HC_OK;
    case HC_STRING:
        return write_string(to, value, path);
    case HC_BYTES:
        return to->format.attachment ? write_attached(to, value, path) : write_base64(to, value);
    case HC_ARRAY:
    case HC_OBJECT:
        return write_container(to, value, path);
    default:
        return write_number(to, value, path);
    }
}

hc_status hc_json_write(const hc_value *value, hc_json_format format, hc_buffer *out,
                        hc_error **error)
{
    format.max_nesting = hc_json_nesting_limit(format.max_nesting);
    writer to = {.format = format,
                 .out = out,
                 .out_start = out->size,
                 .attachment_start = format.attachment ? format.attachment->size : 0,
                 .error = error};
    hc_status status = write_value(&to, value, NULL);
    if (status == HC_OK && to.attached_count > 0)
        hc_attachment_finish(format.attachment, to.attachment_start, to.attached_count);
    if (status == HC_OK && (status = check_room(&to, 0)) == HC_OK)
        return HC_OK;
    hc_buffer_truncate(out, to.out_start);
    if (format.attachment)
        hc_buffer_truncate(format.attachment, to.attachment_start);
    return status;
}

hc_status hc_value_to_json(const hc_value *value, char **json, size_t *size, hc_error **error)
{
    hc_buffer text = {0};
    hc_status status = hc_json_write(value, (hc_json_format){0}, &text, error);
    *json = status == HC_OK ? hc_buffer_take(&text, size) : NULL;
    hc_buffer_free(&text);
    return status == HC_OK && !*json ? hc_fail_memory(error) : status;
}
