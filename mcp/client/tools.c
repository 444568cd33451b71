/* Listing the servers' tools, and offering each as a tool of the registry. */
#include "mcp/client/tools.h"

#include <stdlib.h>
#include <string.h>

#include "base/bound.h"
#include "mcp/client/header_annotations.h"
#include "mcp/client/null_defaults.h"
#include "mcp/client/resources.h"
#include "mcp/client/restrictions.h"
#include "mcp/client/result.h"
#include "mcp/client/rounds.h"
#include "registry/call/elicitor.h"
#include "registry/catalog.h"

enum { LIST_MS = 60000, MAX_PAGES = 10000, MAX_TOOLS = 100000 };

typedef struct remote_tool {
    hc_upstream *upstream;
    const hc_tool *tool;
    const char *resource_method; /* NULL for a tool of the server's own */
} remote_tool;

static void call_remote(hc_call *call, void *user)
{
    const remote_tool *remote = user;
    if (remote->resource_method) {
        hc_resources_call(remote->upstream, remote->resource_method, call);
        return;
    }
    const char *server = hc_upstream_config(remote->upstream)->name;
    const char *name = hc_tool_name(remote->tool) + strlen(server) + 1;
    hc_value *params = hc_rpc_with(hc_value_new_object(), "name", hc_value_new_string(name));
    params = hc_rpc_with(
        params, "arguments",
        hc_without_null_defaults(hc_tool_input_schema(remote->tool), hc_call_arguments(call)));
    hc_mcp_request asked = {.method = "tools/call",
                            .params = params,
                            .input_schema = hc_tool_input_schema(remote->tool),
                            .call = call};
    hc_bound bound = hc_call_elicitation_bound(call);
    hc_rpc_message response = {0};
    hc_error *error = NULL;
    hc_status status = params && bound.cancel
                           ? hc_ask_until_done(remote->upstream, asked, bound, &response, &error)
                           : hc_fail_memory(&error);
    hc_value_free(params);
    if (status == HC_OK)
        hc_call_end_with_response(call, &response);
    else
        hc_call_end_with_error(call, error);
    hc_rpc_message_free(&response);
    hc_error_free(error);
}

static void release_remote(void *user)
{
    remote_tool *remote = user;
    hc_upstream_free(remote->upstream);
    free(remote);
}

static const hc_value *schema_of(const hc_value *description, const char *key)
{
    const hc_value *schema = hc_value_get(description, key);
    return hc_value_type(schema) == HC_OBJECT ? schema : NULL;
}

/* NULL means no memory. */
static hc_tool *new_tool(hc_upstream *upstream, const char *name, const hc_value *description)
{
    char *full_name = hc_format("%s.%s", hc_upstream_config(upstream)->name, name);
    remote_tool *remote = malloc(sizeof *remote);
    hc_tool *tool = full_name && remote ? hc_tool_new(full_name, call_remote, remote) : NULL;
    free(full_name);
    if (!tool) {
        free(remote);
        return NULL;
    }
    *remote = (remote_tool){hc_upstream_retain(upstream), tool,
                            hc_resource_method(hc_upstream_config(upstream), description)};
    hc_tool_set_release(tool, release_remote);
    hc_tool_set_concurrent(tool, true);
    hc_tool_set_timeout(tool, hc_server_config_timeout(hc_upstream_config(upstream)));
    hc_tool_set_description(tool, hc_value_string(hc_value_get(description, "description"), NULL));
    hc_tool_set_lenient_schema(tool);
    hc_tool_set_input_schema(tool, schema_of(description, "inputSchema"));
    hc_tool_set_output_schema(tool, schema_of(description, "outputSchema"));
    return tool;
}

void hc_tool_list_clear(hc_tool_list *list)
{
    while (list->count > 0)
        hc_tool_free(list->tools[--list->count]);
    free((void *)list->tools);
    list->tools = NULL;
}

/* Takes the tool. One that no registry would take is left out. False means no memory. */
static bool append_usable(hc_tool_list *list, hc_tool *tool)
{
    hc_error *cause = NULL;
    hc_status status = hc_tool_check(tool, &cause);
    if (status == HC_OK)
        status = hc_tool_compile_schema(tool, &cause);
    if (status == HC_OK)
        list->tools[list->count++] = tool;
    else
        hc_tool_free(tool);
    if (status != HC_OK && status != HC_ERR_NO_MEMORY)
        hc_log(HC_LOG_WARNING, "%s; the tool is left out", hc_error_message(cause));
    hc_error_free(cause);
    return status != HC_ERR_NO_MEMORY;
}

hc_status hc_upstream_offer(hc_upstream *upstream, const hc_value *listed, hc_tool_list *list,
                            hc_error **error)
{
    const hc_server_config *config = hc_upstream_config(upstream);
    size_t count = hc_value_count(listed);
    hc_tool **tools = reallocarray((void *)list->tools, list->count + count + 1, sizeof(hc_tool *));
    if (!tools)
        return hc_fail_memory(error);
    list->tools = tools;
    hc_value *names = hc_restrictions_apply(config, listed);
    hc_value *unasked = hc_restrictions_unasked(config, listed, names);
    hc_buffer instructions = {0};
    hc_upstream_write_instructions(upstream, &instructions);
    bool ok = unasked && !instructions.failed;
    for (size_t i = 0; ok && i < hc_value_count(names); i++) {
        const char *name = hc_value_string(hc_value_at(names, i), NULL);
        hc_tool *tool = new_tool(upstream, name, hc_value_get(listed, name));
        ok = tool != NULL;
        if (ok) {
            hc_tool_policy_apply(&config->policy, tool);
            if (!hc_value_get(unasked, name))
                hc_tool_set_needs_approval(tool, true);
            hc_tool_set_instructions(tool, instructions.data);
            ok = append_usable(list, tool);
        }
    }
    hc_buffer_free(&instructions);
    hc_value_free(unasked);
    hc_value_free(names);
    return ok ? HC_OK : hc_fail_memory(error);
}

static hc_status keep_tool(const char *server, const hc_value *tool, hc_value *listed)
{
    size_t size = 0;
    const char *name = hc_value_string(hc_value_get(tool, "name"), &size);
    char *full_name = hc_format("%s.%s", server, name ? name : "");
    if (!full_name)
        return HC_ERR_NO_MEMORY;
    hc_status status = HC_OK;
    if (hc_rpc_is_text(hc_value_get(hc_value_get(tool, "execution"), "taskSupport"), "required"))
        hc_log(HC_LOG_NOTICE, "tool \"%.80s\" is left out: it runs only as a task", full_name);
    else if (name && size > 0 && strlen(name) == size && hc_tool_name_is_valid(full_name))
        status = hc_value_set(listed, name, hc_value_copy(tool));
    else
        hc_log(HC_LOG_WARNING, "tool \"%.80s\" is left out: no tool can have such a name",
               full_name);
    free(full_name);
    return status;
}

static hc_status keep_if_sendable(const hc_server_config *config, const hc_value *tool,
                                  hc_value *listed)
{
    hc_error *fault = NULL;
    hc_status status =
        config->url ? hc_header_annotations_check(schema_of(tool, "inputSchema"), &fault) : HC_OK;
    const char *name = hc_value_string(hc_value_get(tool, "name"), NULL);
    if (status == HC_ERR_INVALID)
        hc_log(HC_LOG_WARNING, "tool \"%s.%.80s\" is left out: %s", config->name, name ? name : "",
               hc_error_message(fault));
    hc_error_free(fault);
    if (status == HC_OK)
        return keep_tool(config->name, tool, listed);
    return status == HC_ERR_INVALID ? HC_OK : status;
}

static hc_status keep_page(const hc_server_config *config, const hc_value *result, hc_value *listed,
                           hc_error **error)
{
    const hc_value *tools = hc_value_get(result, "tools");
    if (hc_value_type(tools) != HC_ARRAY)
        return hc_fail(error, HC_ERR_BACKEND, "its answer to tools/list has no list of tools");
    hc_status status = HC_OK;
    for (size_t i = 0; status == HC_OK && i < hc_value_count(tools); i++)
        status = keep_if_sendable(config, hc_value_at(tools, i), listed);
    return status == HC_OK ? HC_OK : hc_fail_memory(error);
}

/* Leaves the next page's cursor in `params`, and says in `more` whether there is one. */
static hc_status list_page(hc_upstream *upstream, hc_value *params, hc_bound bound,
                           hc_value *listed, bool *more, hc_error **error)
{
    const char *server = hc_upstream_config(upstream)->name;
    hc_mcp_request asked = {.method = "tools/list", .params = params};
    hc_rpc_message response;
    hc_status status = hc_upstream_ask(upstream, &asked, bound, &response, error);
    if (status != HC_OK)
        return hc_error_context(error, status, "it cannot list its tools");
    /* An empty cursor is a cursor. But some servers end their list with one, and then refuse it or
     * start again. */
    bool may_be_past_end = hc_rpc_is_text(hc_value_get(params, "cursor"), "");
    size_t count_before = hc_value_count(listed);
    if (response.kind == HC_RPC_RESULT)
        status = keep_page(hc_upstream_config(upstream), response.result, listed, error);
    else if (response.error_code == HC_RPC_METHOD_NOT_FOUND)
        hc_log(HC_LOG_NOTICE, "server \"%s\" has no tools", server);
    else if (!may_be_past_end)
        status = hc_fail_refused(error, asked.method, &response);
    const hc_value *cursor = hc_value_get(response.result, "nextCursor");
    *more = hc_value_type(cursor) == HC_STRING && !(may_be_past_end && hc_rpc_is_text(cursor, "") &&
                                                    hc_value_count(listed) == count_before);
    if (status == HC_OK && *more && hc_value_set(params, "cursor", hc_value_copy(cursor)) != HC_OK)
        status = hc_fail_memory(error);
    hc_rpc_message_free(&response);
    return status;
}

hc_status hc_upstream_list(hc_upstream *upstream, hc_bound bound, hc_value *listed,
                           hc_error **error)
{
    hc_value *params = hc_value_new_object();
    hc_status status = params ? HC_OK : hc_fail_memory(error);
    bound = hc_bound_at_most(bound, LIST_MS);
    bool more = true;
    for (int page = 0; status == HC_OK && more; page++)
        status = page < MAX_PAGES && hc_value_count(listed) < MAX_TOOLS
                     ? list_page(upstream, params, bound, listed, &more, error)
                     : hc_fail(error, HC_ERR_LIMIT, "its list of tools does not end");
    if (status == HC_OK)
        status = hc_resource_tools_add(hc_upstream_config(upstream), listed, error);
    hc_value_free(params);
    return status;
}

static hc_status add_tools(hc_upstream *upstream, hc_bound bound, hc_tool_list *list,
                           hc_error **error)
{
    hc_value *listed = hc_value_new_object();
    hc_status status =
        listed ? hc_upstream_await(upstream, bound.cancel, error) : hc_fail_memory(error);
    if (status != HC_OK)
        hc_error_context(error, status, "it cannot start");
    if (status == HC_OK)
        status = hc_upstream_list(upstream, bound, listed, error);
    if (status == HC_OK)
        status = hc_upstream_offer(upstream, listed, list, error);
    hc_value_free(listed);
    if (status != HC_OK)
        hc_error_context(error, status, "server \"%s\"", hc_upstream_config(upstream)->name);
    return status;
}

hc_status hc_servers_start(hc_server_config *configs, size_t count, hc_bound bound,
                           hc_tool ***tools, size_t *tool_count, hc_error **error)
{
    hc_tool_list list = {*tools, *tool_count};
    hc_upstream **upstreams = calloc(count + 1, sizeof(hc_upstream *));
    hc_status status = upstreams ? HC_OK : hc_fail_memory(error);
    for (size_t i = 0; upstreams && status == HC_OK && i < count; i++)
        status = hc_upstream_start(&configs[i], bound, &upstreams[i], error);
    for (size_t i = 0; upstreams && status == HC_OK && i < count; i++)
        status = add_tools(upstreams[i], bound, &list, error);
    while (status != HC_OK && list.count > *tool_count)
        hc_tool_free(list.tools[--list.count]);
    for (size_t i = 0; i < count; i++) {
        hc_upstream_free(upstreams ? upstreams[i] : NULL);
        hc_server_config_free(&configs[i]);
    }
    free((void *)upstreams);
    *tools = list.tools;
    *tool_count = list.count;
    return status;
}
