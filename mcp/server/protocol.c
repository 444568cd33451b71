#include "mcp/server/protocol.h"

#include <stdlib.h>
#include <string.h>

#include "mcp/server/approval.h"
#include "mcp/server/messages.h"
#include "mcp/server/tools.h"

enum { MAX_BATCH_MESSAGES = 1000 };

static hc_value *modern_versions(void)
{
    return hc_with_item(hc_value_new_array(), hc_value_new_string(HC_MCP_MODERN_VERSION));
}

static hc_value *introduction(void)
{
    return hc_with_text(hc_pair("capabilities", hc_pair("tools", hc_value_new_object())),
                        "instructions",
                        "Find host tools with search_tools, and call them from a program with "
                        "execute_code. Filter and combine data there, and print only the answer.");
}

/* A capability that names no mode means forms. */
static unsigned elicitation_modes(const hc_value *capabilities)
{
    const hc_value *modes = hc_value_get(capabilities, "elicitation");
    if (hc_value_type(modes) != HC_OBJECT)
        return 0;
    if (!hc_value_get(modes, "url"))
        return HC_ELICIT_FORM;
    return HC_ELICIT_URL | (hc_value_get(modes, "form") ? HC_ELICIT_FORM : 0);
}

static void refuse_params(hc_client *client, const hc_incoming *request, const char *message)
{
    hc_client_refuse(client, request->id, HC_RPC_INVALID_PARAMS, message, NULL);
}

static void initialize(hc_client *client, const hc_incoming *request)
{
    const char *wanted = hc_value_string(hc_value_get(request->params, "protocolVersion"), NULL);
    if (!wanted) {
        refuse_params(client, request, "initialize needs a protocolVersion");
        return;
    }
    if (client->batch) {
        hc_client_refuse(client, request->id, HC_RPC_INVALID_REQUEST,
                         "initialize cannot be part of a batch", NULL);
        return;
    }
    const char *version = hc_mcp_is_legacy_version(wanted) ? wanted : HC_MCP_LEGACY_VERSION;
    client->may_batch = strcmp(version, HC_MCP_BATCH_VERSION) == 0;
    client->elicitation_modes = elicitation_modes(hc_value_get(request->params, "capabilities"));
    hc_value *result = hc_with_text(introduction(), "protocolVersion", version);
    hc_client_reply(client, request->id, false,
                    hc_rpc_with(result, "serverInfo", hc_server_info()));
}

static void discover(hc_client *client, const hc_incoming *request)
{
    if (!request->modern) {
        refuse_params(client, request, "server/discover needs the protocol version in _meta");
        return;
    }
    hc_value *result = hc_rpc_with(introduction(), "supportedVersions", modern_versions());
    hc_client_reply(client, request->id, true, hc_with_cache_hints(result));
}

static void ping(hc_client *client, const hc_incoming *request)
{
    hc_client_reply(client, request->id, false, hc_value_new_object());
}

static void list_tools(hc_client *client, const hc_incoming *request)
{
    if (hc_value_type(hc_value_get(request->params, "cursor")) != HC_NULL)
        refuse_params(client, request, "unknown cursor; the list has only one page");
    else
        hc_job_start(client, request, hc_job_list_tools);
}

static void call_tool(hc_client *client, const hc_incoming *request)
{
    const hc_value *name = hc_value_get(request->params, "name");
    hc_type arguments = hc_value_type(hc_value_get(request->params, "arguments"));
    if (arguments != HC_OBJECT && arguments != HC_NULL)
        refuse_params(client, request, "arguments must be an object");
    else if (hc_rpc_is_text(name, "search_tools"))
        hc_job_start(client, request, hc_job_search_tools);
    else if (!hc_rpc_is_text(name, "execute_code"))
        refuse_params(client, request, "unknown tool; there are execute_code and search_tools");
    else if (request->modern && hc_value_get(request->params, "requestState"))
        hc_approval_take_retry(client, request);
    else
        hc_job_start(client, request, hc_job_execute_code);
}

static const struct {
    const char *name;
    void (*handle)(hc_client *client, const hc_incoming *request);
    bool legacy_only;
} methods[] = {
    {"initialize", initialize, true},  {"server/discover", discover, false}, {"ping", ping, true},
    {"tools/list", list_tools, false}, {"tools/call", call_tool, false},
};

/* Returns false after refusing the request. */
static bool settle_era(hc_client *client, hc_incoming *request)
{
    const hc_value *meta = hc_value_get(request->params, "_meta");
    const hc_value *version = hc_value_get(meta, HC_MCP_META("protocolVersion"));
    const hc_value *capabilities = hc_value_get(meta, HC_MCP_META("clientCapabilities"));
    request->modern = version != NULL;
    request->elicitation_modes =
        version ? elicitation_modes(capabilities) : client->elicitation_modes;
    if (hc_value_type(version) == HC_STRING && !hc_rpc_is_text(version, HC_MCP_MODERN_VERSION)) {
        hc_value *data = hc_pair("supported", modern_versions());
        hc_client_refuse(client, request->id, HC_RPC_UNSUPPORTED_VERSION,
                         "unsupported protocol version",
                         hc_rpc_with(data, "requested", hc_value_copy(version)));
        return false;
    }
    if (!version ||
        (hc_value_type(version) == HC_STRING && hc_value_type(capabilities) == HC_OBJECT))
        return true;
    refuse_params(client, request, "_meta needs a protocol version and the client's capabilities");
    return false;
}

static void take_request(hc_client *client, const char *method, hc_incoming *request)
{
    size_t i = 0;
    while (i < HC_COUNT(methods) && strcmp(method, methods[i].name) != 0)
        i++;
    if (i == HC_COUNT(methods))
        hc_client_refuse(client, request->id, HC_RPC_METHOD_NOT_FOUND, "method not found", NULL);
    else if (request->params && hc_value_type(request->params) != HC_OBJECT)
        refuse_params(client, request, "params must be an object");
    else if (hc_job_find(client, request->id))
        hc_client_refuse(client, request->id, HC_RPC_INVALID_REQUEST, "this id is still in use",
                         NULL);
    else if (!settle_era(client, request))
        return;
    else if (request->modern && methods[i].legacy_only)
        hc_client_refuse(client, request->id, HC_RPC_METHOD_NOT_FOUND,
                         "method not found; " HC_MCP_MODERN_VERSION " has no initialize or ping",
                         NULL);
    else if (request->modern && client->batch)
        hc_client_refuse(client, request->id, HC_RPC_INVALID_REQUEST,
                         HC_MCP_MODERN_VERSION " has no batches", NULL);
    else
        methods[i].handle(client, request);
}

/* MCP wants no response to a cancelled request, so the job is detached from it. */
static void take_cancellation(hc_client *client, const hc_value *params)
{
    hc_job *job = hc_job_find(client, hc_value_get(params, "requestId"));
    if (!job)
        return;
    hc_job_detach(job);
    hc_cancel_request(job->cancel);
}

static void take_message(hc_client *client, const hc_rpc_message *message)
{
    if (message->kind == HC_RPC_MALFORMED)
        hc_client_refuse(client, message->id, HC_RPC_INVALID_REQUEST,
                         "a request is one object with \"jsonrpc\": \"2.0\", a method, and a "
                         "string or integer id",
                         NULL);
    else if (message->kind == HC_RPC_REQUEST)
        take_request(client, message->method,
                     &(hc_incoming){.id = message->id, .params = message->params});
    else if (message->kind != HC_RPC_NOTIFICATION)
        hc_approval_take_response(client, message);
    else if (strcmp(message->method, "notifications/cancelled") == 0)
        take_cancellation(client, message->params);
}

static hc_status take_member(hc_rpc_message *message, void *client)
{
    take_message(client, message);
    return HC_OK;
}

static hc_status take_members(hc_client *client, hc_rpc_message *message)
{
    hc_batch *batch = malloc(sizeof *batch);
    if (!batch)
        return HC_ERR_NO_MEMORY;
    *batch = (hc_batch){.responses = hc_value_new_array(), .refcount = 1};
    hc_client_enter_batch(client, batch);
    hc_status status =
        batch->responses ? hc_rpc_for_each(message, take_member, client) : HC_ERR_NO_MEMORY;
    hc_client_leave_batch(client);
    return status;
}

static void take_batch(hc_client *client, hc_rpc_message *message)
{
    if (!client->may_batch)
        hc_client_refuse(client, NULL, HC_RPC_INVALID_REQUEST,
                         "a batch needs initialize with protocol version " HC_MCP_BATCH_VERSION,
                         NULL);
    else if (hc_value_count(message->document) > MAX_BATCH_MESSAGES)
        hc_client_refuse(client, NULL, HC_RPC_INVALID_REQUEST,
                         "a batch holds at most 1,000 messages", NULL);
    else if (take_members(client, message) != HC_OK)
        hc_client_refuse(client, NULL, HC_RPC_INTERNAL_ERROR, "out of memory", NULL);
}

void hc_client_receive(hc_client *client, const char *text, size_t size)
{
    hc_rpc_message message;
    hc_error *cause = NULL;
    hc_status status = hc_rpc_read(text, size, &message, &cause);
    hc_server_lock(client->server);
    if (status == HC_OK && hc_rpc_is_batch(&message))
        take_batch(client, &message);
    else if (status == HC_OK)
        take_message(client, &message);
    else
        hc_client_refuse(client, NULL,
                         status == HC_ERR_NO_MEMORY ? HC_RPC_INTERNAL_ERROR : HC_RPC_PARSE_ERROR,
                         hc_error_message(cause), NULL);
    hc_server_unlock(client->server);
    hc_error_free(cause);
    hc_rpc_message_free(&message);
}

void hc_client_receive_failure(hc_client *client, hc_status status)
{
    hc_server_lock(client->server);
    if (status == HC_ERR_LIMIT)
        hc_client_refuse(client, NULL, HC_RPC_INVALID_REQUEST, "a message holds at most 16 MiB",
                         NULL);
    else
        hc_client_refuse(client, NULL, HC_RPC_INTERNAL_ERROR, "out of memory", NULL);
    hc_server_unlock(client->server);
}
