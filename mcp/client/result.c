#include "mcp/client/result.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "registry/call/call.h"
#include "registry/catalog.h"
#include "schema/compare.h"

enum { MAX_ERROR_BYTES = 4000, MAX_COMPARISON_STEPS = 1 << 30 };

static void refuse(hc_call *call, hc_refusal refusal, const char *what, const char *detail)
{
    char *message = hc_format("tool \"%s\" %s", hc_call_tool_name(call), what);
    hc_call_fail(call, refusal, message, detail);
    free(message);
}

static void refuse_unstarted(hc_call *call, const char *cause, const char *detail)
{
    char *message = hc_format("tool \"%s\" did not run, because of its server: %s",
                              hc_call_tool_name(call), cause);
    hc_call_fail_unstarted(call, message, detail);
    free(message);
}

void hc_call_end_with_error(hc_call *call, const hc_error *error)
{
    const char *detail = hc_error_message(error);
    switch (hc_error_status(error)) {
    case HC_ERR_TIMEOUT:
        hc_call_fail(call, HC_REFUSAL_TIMEOUT, NULL, NULL);
        break;
    case HC_ERR_CANCELLED:
        hc_call_fail(call, HC_REFUSAL_UNAVAILABLE, NULL, NULL);
        break;
    case HC_ERR_LIMIT:
        refuse(call, HC_REFUSAL_LIMIT,
               "ran, but its server sent too much; ask it for less at a time", detail);
        break;
    case HC_ERR_INVALID:
        refuse(call, HC_REFUSAL_FAILED, "ran, but its server's answer cannot be read", detail);
        break;
    case HC_ERR_UNSUPPORTED:
        refuse_unstarted(call, detail, detail);
        break;
    case HC_ERR_NOT_FOUND:
        refuse_unstarted(call, "it is not running; a later call tries it again", detail);
        break;
    case HC_ERR_NO_MEMORY:
        hc_call_fail(call, HC_REFUSAL_FAILED, NULL, detail);
        break;
    default:
        refuse(call, HC_REFUSAL_UNAVAILABLE,
               "lost its server, and may have acted already; a later call tries the server again",
               detail);
    }
}

/* Passes on what a server said of its own failure. Frees `text`. */
static void relay_failure(hc_call *call, hc_refusal refusal, hc_buffer *text, const hc_value *data)
{
    if (text->size > MAX_ERROR_BYTES) {
        size_t size = MAX_ERROR_BYTES;
        while (((unsigned char)text->data[size] & 0xc0) == 0x80)
            size--;
        hc_buffer_truncate(text, size);
        hc_buffer_puts(text, "...");
    }
    if (text->size > 0)
        hc_call_fail_with_data(call, refusal, text->data, data);
    else
        refuse(call, refusal, "failed, and its server gave no reason", NULL);
    hc_buffer_free(text);
}

/* The string of a text block; NULL for any other block. */
static const hc_value *text_of(const hc_value *block)
{
    const hc_value *text = hc_value_get(block, "text");
    bool is_text = hc_rpc_is_text(hc_value_get(block, "type"), "text");
    return is_text && hc_value_type(text) == HC_STRING ? text : NULL;
}

static void relay_tool_error(hc_call *call, const hc_value *result)
{
    const hc_value *content = hc_value_get(result, "content");
    const hc_value *structured = hc_value_get(result, "structuredContent");
    hc_buffer text = {0};
    for (size_t i = 0; i < hc_value_count(content); i++) {
        const char *part = hc_value_string(text_of(hc_value_at(content, i)), NULL);
        if (part)
            hc_buffer_printf(&text, "%s%s", text.size ? "\n" : "", part);
    }
    if (text.size == 0 && hc_value_type(structured) != HC_NULL)
        (void)hc_json_write(structured, (hc_json_format){0}, &text, NULL);
    relay_failure(call, HC_REFUSAL_FAILED, &text, structured);
}

hc_status hc_decode_member(hc_value *object, const char *key)
{
    size_t size = 0;
    const char *text = hc_value_string(hc_value_get(object, key), &size);
    if (!text)
        return HC_OK;
    unsigned char *bytes = malloc(size + 1);
    if (!bytes)
        return HC_ERR_NO_MEMORY;
    size_t count = 0;
    hc_status status = HC_ERR_INVALID;
    if (sodium_base642bin(bytes, size, text, size, "=\r\n", &count, NULL,
                          sodium_base64_VARIANT_ORIGINAL_NO_PADDING) == 0)
        status = hc_value_set(object, key, hc_value_new_bytes(bytes, count));
    free(bytes);
    return status;
}

static hc_status decode_block(hc_value *block)
{
    hc_status status = block ? hc_decode_member(block, "data") : HC_ERR_NO_MEMORY;
    const hc_value *resource = hc_value_get(block, "resource");
    if (status != HC_OK || !hc_value_get(resource, "blob"))
        return status;
    hc_value *copy = hc_value_copy(resource);
    status = hc_decode_member(copy, "blob");
    hc_status stored = hc_value_set(block, "resource", copy);
    return status == HC_OK ? stored : status;
}

static void return_blocks(hc_call *call, const hc_value *content)
{
    hc_value *blocks = hc_value_new_array();
    hc_status status = HC_OK;
    for (size_t i = 0; status == HC_OK && i < hc_value_count(content); i++) {
        hc_value *block = hc_value_copy(hc_value_at(content, i));
        status = decode_block(block);
        if (hc_value_append(blocks, block) != HC_OK)
            status = HC_ERR_NO_MEMORY;
    }
    if (status == HC_OK) {
        hc_call_return(call, blocks);
        return;
    }
    hc_value_free(blocks);
    if (status == HC_ERR_INVALID)
        refuse(call, HC_REFUSAL_FAILED, "ran, but its server sent data that is not base64", NULL);
    else
        hc_call_return(call, NULL);
}

/* Whether `text` is the string `value`, or `value` as JSON. */
static bool spells(const hc_value *text, const hc_value *value)
{
    hc_meter meter = {.budget.steps = MAX_COMPARISON_STEPS};
    size_t size = 0;
    const char *json = hc_value_string(text, &size);
    if (!json || !value)
        return false;
    hc_value *parsed = NULL;
    bool same = hc_schema_equal(text, value, &meter) ||
                (hc_json_read_lossy(json, size, HC_MAX_NESTING, &parsed, NULL) == HC_OK &&
                 hc_schema_equal(parsed, value, &meter));
    hc_value_free(parsed);
    return same;
}

/* Servers repeat structured content as text for older clients. Their SDKs wrap a value that is no
 * object in one with a single member, and give each item of a list its own block. */
static bool repeats(const hc_value *text, size_t index, const hc_value *structured)
{
    bool is_wrapper = hc_value_type(structured) == HC_OBJECT && hc_value_count(structured) == 1;
    const hc_value *inner = is_wrapper ? hc_value_at(structured, 0) : NULL;
    return (hc_value_type(inner) == HC_ARRAY && spells(text, hc_value_at(inner, index))) ||
           spells(text, structured) || spells(text, inner);
}

static void return_structured(hc_call *call, const hc_value *structured, const hc_value *content)
{
    hc_value *extra = NULL;
    bool ok = true;
    for (size_t i = 0; ok && hc_value_type(content) == HC_ARRAY && i < hc_value_count(content);
         i++) {
        const hc_value *block = hc_value_at(content, i);
        if (repeats(text_of(block), i, structured))
            continue;
        extra = extra ? extra : hc_value_new_array();
        ok = hc_value_append(extra, hc_value_copy(block)) == HC_OK;
    }
    hc_call_return_with_content(call, ok ? hc_value_copy(structured) : NULL, extra);
}

static void end_with_result(hc_call *call, const hc_value *result)
{
    const hc_value *type = hc_value_get(result, "resultType");
    const hc_value *content = hc_value_get(result, "content");
    const hc_value *structured = hc_value_get(result, "structuredContent");
    /* Before results had a type, structured content was an object, so null there means none. */
    bool is_structured = structured && (type || hc_value_type(structured) != HC_NULL);
    if (hc_rpc_is_text(type, "input_required"))
        refuse(call, HC_REFUSAL_FAILED,
               "needs more input from a user or a model, which a program cannot give", NULL);
    else if (type && !hc_rpc_is_text(type, "complete"))
        refuse(call, HC_REFUSAL_FAILED, "answered with a kind of result that is unknown here",
               NULL);
    else if (hc_value_bool(hc_value_get(result, "isError")))
        relay_tool_error(call, result);
    else if (is_structured)
        return_structured(call, structured, content);
    else if (hc_value_type(result) != HC_OBJECT ||
             (hc_value_type(content) != HC_ARRAY && hc_value_type(content) != HC_NULL))
        refuse(call, HC_REFUSAL_FAILED, "ran, but its server's answer is not a tool's result",
               NULL);
    else if (hc_value_count(content) == 1 && text_of(hc_value_at(content, 0)))
        hc_call_return(call, hc_value_copy(text_of(hc_value_at(content, 0))));
    else
        return_blocks(call, content);
}

void hc_call_end_with_response(hc_call *call, const hc_rpc_message *response)
{
    if (response->kind == HC_RPC_RESULT) {
        end_with_result(call, response->result);
        return;
    }
    hc_buffer text = {0};
    hc_buffer_puts(&text, response->error_message);
    /* The message is often generic, and it is all that a traceback or a shell shows. */
    const hc_value *data = response->error_data;
    if (text.size > 0 && hc_value_type(data) != HC_NULL)
        hc_buffer_puts(&text, ": ");
    if (hc_value_type(data) == HC_STRING)
        hc_buffer_puts(&text, hc_value_string(data, NULL));
    else if (hc_value_type(data) != HC_NULL)
        (void)hc_json_write(data, (hc_json_format){0}, &text, NULL);
    bool bad_arguments = response->error_code == HC_RPC_INVALID_PARAMS;
    relay_failure(call, bad_arguments ? HC_REFUSAL_INVALID_ARGUMENTS : HC_REFUSAL_FAILED, &text,
                  data);
}
