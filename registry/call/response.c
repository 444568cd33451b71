#include "registry/call/response.h"

#include <inttypes.h>
#include <string.h>

#include "base/json.h"

enum { MAX_REASON_BYTES = 4096 };

const char *hc_refusal_name(hc_refusal refusal)
{
    static const char *const names[] = {
        [HC_REFUSAL_NONE] = "none",
        [HC_REFUSAL_UNKNOWN_TOOL] = "unknown_tool",
        [HC_REFUSAL_INVALID_ARGUMENTS] = "invalid_arguments",
        [HC_REFUSAL_LIMIT] = "limit",
        [HC_REFUSAL_DENIED] = "denied",
        [HC_REFUSAL_FAILED] = "failed",
        [HC_REFUSAL_TIMEOUT] = "timeout",
        [HC_REFUSAL_UNAVAILABLE] = "unavailable",
    };
    return (size_t)refusal < HC_COUNT(names) ? names[refusal] : "unknown";
}

size_t hc_response_size(const hc_response *response)
{
    return response->json.size + response->attachment.size;
}

void hc_response_free(hc_response *response)
{
    hc_buffer_free(&response->json);
    hc_buffer_free(&response->attachment);
}

hc_status hc_response_of_value(const hc_value *value, const hc_request *request,
                               const hc_ledger_config *config, hc_response *response,
                               hc_error **error)
{
    *response = (hc_response){0};
    hc_json_format format = {.max_nesting = config->nesting,
                             .max_size = config->message_bytes,
                             .attachment = request->accepts_bytes ? &response->attachment : NULL};
    hc_buffer_puts(&response->json,
                   request->wants_whole ? "{\"value\":{\"value\":" : "{\"value\":");
    hc_status status = hc_json_write(value, format, &response->json, error);
    if (request->wants_whole)
        hc_buffer_putc(&response->json, '}');
    hc_buffer_puts(&response->json, response->attachment.size ? ",\"bytes\":true}" : "}");
    if (status == HC_OK && (response->json.failed || response->attachment.failed))
        status = hc_fail_memory(error);
    if (status == HC_OK && hc_response_size(response) > config->message_bytes)
        status = hc_fail(error, HC_ERR_LIMIT,
                         "the response is larger than the limit of %" PRIu64 " bytes",
                         config->message_bytes);
    if (status != HC_OK)
        hc_response_free(response);
    return status;
}

bool hc_response_add(hc_response *response, const hc_buffer *member, size_t depth)
{
    if (response->json.failed)
        return false;
    hc_buffer json = {0};
    hc_buffer_append(&json, response->json.data, response->json.size - depth);
    hc_buffer_append(&json, member->data, member->size);
    hc_buffer_append(&json, response->json.data + response->json.size - depth, depth);
    bool added = !json.failed;
    hc_buffer_free(added ? &response->json : &json);
    if (added)
        response->json = json;
    return added;
}

static hc_value *bounded_text(const char *reason)
{
    size_t size = strnlen(reason, MAX_REASON_BYTES + 1);
    if (size <= MAX_REASON_BYTES)
        return hc_value_new_string_lossy(reason, size);
    /* Cut between characters. */
    size = MAX_REASON_BYTES;
    while (size > 0 && ((unsigned char)reason[size] & 0xC0) == 0x80)
        size--;
    char cut[MAX_REASON_BYTES + sizeof "..."];
    memcpy(cut, reason, size);
    memcpy(cut + size, "...", sizeof "...");
    return hc_value_new_string_lossy(cut, strlen(cut));
}

hc_response hc_response_of_refusal(hc_refusal refusal, const char *reason)
{
    hc_response response = {0};
    hc_value *text = bounded_text(reason ? reason : "the host had no memory to give the reason");
    hc_buffer_puts(&response.json, "{\"refusal\":");
    if (!text || hc_json_write(text, (hc_json_format){0}, &response.json, NULL) != HC_OK)
        response.json.failed = true;
    hc_buffer_printf(&response.json, ",\"code\":\"%s\"}", hc_refusal_name(refusal));
    hc_value_free(text);
    return response;
}
