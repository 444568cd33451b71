/* Telling messages apart, and the methods of both eras. */
#include "mcp/server/messages.h"

static const char modern_version[] = "2026-07-28";
/* The newest first. */
static const char *const session_versions[] = {"2025-11-25", "2025-06-18", "2025-03-26",
                                               "2024-11-05"};

static hc_value *modern_versions(void)
{
    return hc_with_item(hc_value_new_array(), hc_value_new_string(modern_version));
}

static hc_value *introduction(void)
{
    return hc_with_text(hc_pair("capabilities", hc_pair("tools", hc_value_new_object())),
                        "instructions",
                        "Find host tools with search_tools, and call them from a program with "
                        "execute_code. Filter and combine data there, and print only the answer.");
}

/* A capability that names no mode means forms. */
static bool has_forms(const hc_value *capabilities)
{
    const hc_value *modes = hc_value_get(capabilities, "elicitation");
    return hc_value_type(modes) == HC_OBJECT &&
           (hc_value_get(modes, "form") || !hc_value_get(modes, "url"));
}

static void refuse_params(hc_server *server, const hc_incoming *request, const char *message)
{
    hc_server_refuse(server, request->id, HC_CODE_PARAMS, message, NULL);
}

static void initialize(hc_server *server, const hc_incoming *request)
{
    const hc_value *wanted = hc_value_get(request->params, "protocolVersion");
    if (hc_value_type(wanted) != HC_STRING) {
        refuse_params(server, request, "initialize needs a protocolVersion");
        return;
    }
    const char *version = session_versions[0];
    for (size_t i = 0; i < HC_COUNT(session_versions); i++)
        if (hc_is_text(wanted, session_versions[i]))
            version = session_versions[i];
    server->session_can_elicit = has_forms(hc_value_get(request->params, "capabilities"));
    hc_value *result = hc_with_text(introduction(), "protocolVersion", version);
    hc_server_reply(server, request->id, false, hc_with(result, "serverInfo", hc_server_info()));
}

static void discover(hc_server *server, const hc_incoming *request)
{
    if (!request->modern) {
        refuse_params(server, request, "server/discover needs the protocol version in _meta");
        return;
    }
    hc_value *result = hc_with(introduction(), "supportedVersions", modern_versions());
    hc_server_reply(server, request->id, true, hc_with_cache_hints(result));
}

static void ping(hc_server *server, const hc_incoming *request)
{
    hc_server_reply(server, request->id, request->modern, hc_value_new_object());
}

static void list_tools(hc_server *server, const hc_incoming *request)
{
    hc_job_start(server, request, hc_job_list_tools);
}

static void call_tool(hc_server *server, const hc_incoming *request)
{
    const hc_value *name = hc_value_get(request->params, "name");
    hc_type arguments = hc_value_type(hc_value_get(request->params, "arguments"));
    if (arguments != HC_OBJECT && arguments != HC_NULL)
        refuse_params(server, request, "arguments must be an object");
    else if (hc_is_text(name, "search_tools"))
        hc_job_start(server, request, hc_job_search_tools);
    else if (!hc_is_text(name, "execute_code"))
        refuse_params(server, request, "unknown tool; there are execute_code and search_tools");
    else if (request->modern && hc_value_get(request->params, "requestState"))
        hc_approval_take_retry(server, request);
    else
        hc_job_start(server, request, hc_job_execute_code);
}

static const struct {
    const char *name;
    void (*handle)(hc_server *server, const hc_incoming *request);
} methods[] = {
    {"initialize", initialize}, {"server/discover", discover}, {"ping", ping},
    {"tools/list", list_tools}, {"tools/call", call_tool},
};

/* Returns false after refusing the request. */
static bool settle_era(hc_server *server, hc_incoming *request)
{
    const hc_value *meta = hc_value_get(request->params, "_meta");
    const hc_value *version = hc_value_get(meta, "io.modelcontextprotocol/protocolVersion");
    const hc_value *capabilities = hc_value_get(meta, "io.modelcontextprotocol/clientCapabilities");
    request->modern = version != NULL;
    request->can_elicit = version ? has_forms(capabilities) : server->session_can_elicit;
    if (hc_value_type(version) == HC_STRING && !hc_is_text(version, modern_version)) {
        hc_value *data = hc_pair("supported", modern_versions());
        hc_server_refuse(server, request->id, HC_CODE_VERSION, "unsupported protocol version",
                         hc_with(data, "requested", hc_value_copy(version)));
        return false;
    }
    if (!version ||
        (hc_value_type(version) == HC_STRING && hc_value_type(capabilities) == HC_OBJECT))
        return true;
    refuse_params(server, request, "_meta needs a protocol version and the client's capabilities");
    return false;
}

static void take_request(hc_server *server, const hc_value *method, hc_incoming *request)
{
    size_t i = 0;
    while (i < HC_COUNT(methods) && !hc_is_text(method, methods[i].name))
        i++;
    if (i == HC_COUNT(methods))
        hc_server_refuse(server, request->id, HC_CODE_METHOD, "method not found", NULL);
    else if (request->params && hc_value_type(request->params) != HC_OBJECT)
        refuse_params(server, request, "params must be an object");
    else if (hc_job_find(server, request->id))
        hc_server_refuse(server, request->id, HC_CODE_REQUEST, "this id is still in use", NULL);
    else if (settle_era(server, request))
        methods[i].handle(server, request);
}

static void take_cancellation(hc_server *server, const hc_value *params)
{
    hc_job *job = hc_job_find(server, hc_value_get(params, "requestId"));
    if (!job)
        return;
    hc_job_detach(job);
    hc_cancel_request(job->cancel);
}

static void take_message(hc_server *server, const hc_value *message)
{
    const hc_value *id = hc_value_get(message, "id");
    const hc_value *method = hc_value_get(message, "method");
    const hc_value *params = hc_value_get(message, "params");
    bool good_id = hc_value_type(id) == HC_STRING || hc_value_type(id) == HC_INT;
    if (!method && (hc_value_get(message, "result") || hc_value_get(message, "error")))
        hc_approval_take_response(server, message);
    else if (!hc_is_text(hc_value_get(message, "jsonrpc"), "2.0") ||
             hc_value_type(method) != HC_STRING || (id && !good_id))
        hc_server_refuse(server, good_id ? id : NULL, HC_CODE_REQUEST,
                         "a request is one object with \"jsonrpc\": \"2.0\", a method, and a "
                         "string or integer id",
                         NULL);
    else if (id)
        take_request(server, method, &(hc_incoming){.id = id, .params = params});
    else if (hc_is_text(method, "notifications/cancelled"))
        take_cancellation(server, params);
}

void hc_server_receive(hc_server *server, const char *line, size_t size)
{
    hc_value *message = NULL;
    hc_error *cause = NULL;
    hc_status status = hc_value_from_json(line, size, &message, &cause);
    if (status == HC_OK)
        take_message(server, message);
    else
        hc_server_refuse(server, NULL,
                         status == HC_ERR_NO_MEMORY ? HC_CODE_INTERNAL : HC_CODE_PARSE,
                         hc_error_message(cause), NULL);
    hc_error_free(cause);
    hc_value_free(message);
}
