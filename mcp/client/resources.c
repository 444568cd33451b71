#include "mcp/client/resources.h"

#include <string.h>

#include "mcp/client/result.h"
#include "mcp/client/rounds.h"
#include "registry/call/elicitor.h"

extern const char hc_embedded_resource_tools_json[];

enum { MAX_PAGES = 10000, MAX_ITEMS = 100000 };

static const char method_key[] = "x-hostcall-method";

static const struct {
    const char *name;
    const char *items; /* the member of its result that the program gets */
    bool is_paged;
} methods[] = {
    {"resources/list", "resources", true},
    {"resources/templates/list", "resourceTemplates", true},
    {"resources/read", "contents", false},
};

hc_status hc_resource_tools_add(const hc_server_config *config, hc_value *listed, hc_error **error)
{
    if (!config->resources)
        return HC_OK;
    hc_value *tools = NULL;
    hc_status status = hc_value_from_json(hc_embedded_resource_tools_json,
                                          strlen(hc_embedded_resource_tools_json), &tools, error);
    for (size_t i = 0; status == HC_OK && i < HC_COUNT(methods); i++) {
        const hc_value *tool = hc_value_get(tools, methods[i].name);
        const char *name = hc_value_string(hc_value_get(tool, "name"), NULL);
        if (hc_value_get(listed, name)) {
            hc_log(HC_LOG_WARNING, "server \"%s\" has its own \"%s\", which stands in for %s",
                   config->name, name, methods[i].name);
            continue;
        }
        hc_value *marked =
            hc_rpc_with(hc_value_copy(tool), method_key, hc_value_new_string(methods[i].name));
        if (hc_value_set(listed, name, marked) != HC_OK)
            status = hc_fail_memory(error);
    }
    hc_value_free(tools);
    return status;
}

const char *hc_resource_method(const hc_server_config *config, const hc_value *description)
{
    for (size_t i = 0; config->resources && i < HC_COUNT(methods); i++)
        if (hc_rpc_is_text(hc_value_get(description, method_key), methods[i].name))
            return methods[i].name;
    return NULL;
}

static hc_status keep_items(const hc_value *page, hc_value *items, hc_error **error)
{
    for (size_t i = 0; i < hc_value_count(page); i++) {
        hc_value *item = hc_value_copy(hc_value_at(page, i));
        hc_status status = hc_decode_member(item, "blob");
        if (hc_value_append(items, item) != HC_OK || status == HC_ERR_NO_MEMORY)
            return hc_fail_memory(error);
        if (status != HC_OK)
            return hc_fail(error, HC_ERR_INVALID, "a resource's blob is not base64");
    }
    return HC_OK;
}

/* Collects every page in `items`. Leaves in `failure` a response that has none to give. */
static hc_status collect(hc_upstream *upstream, size_t method, hc_call *call, hc_value *items,
                         hc_rpc_message *failure, hc_error **error)
{
    hc_bound bound = hc_call_elicitation_bound(call);
    hc_value *params =
        hc_call_arguments(call) ? hc_value_copy(hc_call_arguments(call)) : hc_value_new_object();
    hc_status status = params && items && bound.cancel ? HC_OK : hc_fail_memory(error);
    bool more = true;
    for (int pages = 1; status == HC_OK && more; pages++) {
        hc_mcp_request asked = {.method = methods[method].name, .params = params, .call = call};
        hc_rpc_message response;
        status = hc_ask_until_done(upstream, asked, bound, &response, error);
        const hc_value *page = hc_value_get(response.result, methods[method].items);
        const hc_value *cursor = hc_value_get(response.result, "nextCursor");
        if (hc_value_type(page) != HC_ARRAY) {
            *failure = response;
            break;
        }
        more = methods[method].is_paged && hc_value_type(cursor) == HC_STRING;
        status = keep_items(page, items, error);
        if (status == HC_OK && more && (pages == MAX_PAGES || hc_value_count(items) > MAX_ITEMS))
            status = hc_fail(error, HC_ERR_LIMIT, "its list of resources does not end");
        if (status == HC_OK && more &&
            hc_value_set(params, "cursor", hc_value_copy(cursor)) != HC_OK)
            status = hc_fail_memory(error);
        hc_rpc_message_free(&response);
    }
    hc_value_free(params);
    return status;
}

void hc_resources_call(hc_upstream *upstream, const char *method, hc_call *call)
{
    size_t index = 0;
    while (strcmp(methods[index].name, method) != 0)
        index++;
    hc_value *items = hc_value_new_array();
    hc_rpc_message failure = {0};
    hc_error *error = NULL;
    hc_status status = collect(upstream, index, call, items, &failure, &error);
    if (failure.kind == HC_RPC_RESULT &&
        !hc_rpc_is_text(hc_value_get(failure.result, "resultType"), "input_required"))
        status = hc_fail(&error, HC_ERR_INVALID, "its answer to %s has no list \"%s\"", method,
                         methods[index].items);
    if (status != HC_OK) {
        hc_call_end_with_error(call, error);
    } else if (failure.document) {
        hc_call_end_with_response(call, &failure);
    } else {
        hc_call_return(call, items);
        items = NULL;
    }
    hc_value_free(items);
    hc_rpc_message_free(&failure);
    hc_error_free(error);
}
