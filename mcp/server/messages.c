#include "mcp/server/messages.h"

#include <string.h>

hc_value *hc_with_text(hc_value *object, const char *key, const char *text)
{
    return hc_rpc_with(object, key, hc_value_new_string_lossy(text, strlen(text)));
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
    return hc_rpc_with(hc_value_new_object(), key, item);
}

hc_value *hc_server_info(void)
{
    return hc_with_text(hc_pair("name", hc_value_new_string("hostcall")), "version", HC_VERSION);
}

hc_value *hc_with_cache_hints(hc_value *result)
{
    return hc_with_text(hc_rpc_with(result, "ttlMs", hc_value_new_int(0)), "cacheScope", "private");
}

hc_value *hc_text_block(hc_buffer *text)
{
    hc_value *string =
        text->failed ? NULL : hc_value_new_string_lossy(hc_buffer_text(text), text->size);
    hc_buffer_free(text);
    return hc_rpc_with(hc_pair("type", hc_value_new_string("text")), "text", string);
}

hc_value *hc_tool_result(hc_value *content, bool is_error)
{
    return hc_rpc_with(hc_pair("content", content), "isError", hc_value_new_bool(is_error));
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
