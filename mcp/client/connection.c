#include "mcp/client/connection.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/bound.h"
#include "base/workers.h"
#include "mcp/client/input.h"
#include "mcp/client/secrets.h"
#include "registry/call/elicitor.h"

enum {
    FIRST_PROBE_MS = 2000,
    PATIENT_PROBE_MS = 10000,
    CANCEL_NOTICE_SECONDS = 1,
    FIRST_RESUBSCRIBE_MS = 500,
    LONGEST_RESUBSCRIBE_MS = 30000,
    OPENING_SECONDS = 1,
    OPENING_SLICE_MS = 5,
    QUOTED_BYTES = 500
};

struct hc_connection {
    const hc_server_config *config;
    hc_wire *wire;
    char *legacy_version; /* NULL in the modern era */
    atomic_int owners;
    _Atomic int64_t last_id;
    hc_value *greeting;     /* the result of initialize or server/discover */
    hc_cancel *unsubscribe; /* ends `subscriber`; NULL if there is none */
    pthread_t subscriber;
};

/* What a probe showed. */
typedef enum era { ERA_UNKNOWN, ERA_LEGACY, ERA_MODERN } era;

static hc_status fail_quoting(hc_error **error, const char *what, const char *text, size_t size)
{
    hc_buffer quoted = {0};
    hc_buffer_append_printable(&quoted, text, size, QUOTED_BYTES);
    hc_fail(error, HC_ERR_BACKEND, "%s%s", what, hc_buffer_text(&quoted));
    hc_buffer_free(&quoted);
    return HC_ERR_BACKEND;
}

hc_status hc_fail_refused(hc_error **error, const char *method, const hc_rpc_message *response)
{
    const char *text = response->error_message ? response->error_message : "";
    return hc_error_context(error, fail_quoting(error, "", text, strlen(text)),
                            "it answered %s with error %" PRId64, method, response->error_code);
}

static hc_status fail_versions(hc_error **error, const hc_value *offered)
{
    hc_buffer json = {0};
    if (!offered || hc_json_write(offered, (hc_json_format){0}, &json, NULL) != HC_OK)
        hc_buffer_puts(&json, "none");
    hc_status status =
        fail_quoting(error,
                     "it speaks no revision of MCP that hostcall does (up to " HC_MCP_MODERN_VERSION
                     "); it offers ",
                     hc_buffer_text(&json), json.size);
    hc_buffer_free(&json);
    return status;
}

static hc_value *new_client_info(void)
{
    hc_value *info = hc_rpc_with(hc_value_new_object(), "name", hc_value_new_string("hostcall"));
    return hc_rpc_with(info, "version", hc_value_new_string(HC_VERSION));
}

/* Without a call it is not known who will be there to answer, so both kinds are declared. */
static hc_value *new_capabilities(const hc_connection *self, const hc_call *call)
{
    unsigned modes = self->config->may_elicit ? HC_ELICIT_FORM | HC_ELICIT_URL : 0;
    return hc_input_capabilities(self->config, call ? hc_call_elicitor(call)->modes : modes);
}

static hc_value *with_modern_meta(const hc_connection *self, const hc_call *call, hc_value *params)
{
    hc_value *meta = hc_rpc_with(hc_value_new_object(), HC_MCP_META("protocolVersion"),
                                 hc_value_new_string(HC_MCP_MODERN_VERSION));
    meta = hc_rpc_with(meta, HC_MCP_META("clientCapabilities"), new_capabilities(self, call));
    meta = hc_rpc_with(meta, HC_MCP_META("clientInfo"), new_client_info());
    return hc_rpc_with(params, "_meta", meta);
}

static const char *version_of(const hc_connection *self)
{
    return self->legacy_version ? self->legacy_version : HC_MCP_MODERN_VERSION;
}

/* These two take `message` and `params`. */
static hc_status send_request(hc_connection *self, hc_value *message, hc_wire_request request,
                              hc_bound bound, hc_rpc_message *response, hc_error **error)
{
    *response = (hc_rpc_message){0};
    request.message = message;
    hc_status status = message
                           ? self->wire->ops->request(self->wire, &request, bound, response, error)
                           : hc_fail_memory(error);
    hc_value_free(message);
    /* The text lies in the response's own document. */
    char *refusal = status == HC_OK ? (char *)response->error_message : NULL;
    if (refusal)
        hc_mask_secrets(self->config, refusal, strlen(refusal));
    return status;
}

static hc_status notify(hc_connection *self, const char *method, hc_value *params, hc_bound bound,
                        hc_error **error)
{
    hc_value *message = hc_rpc_new_notification(method, params);
    hc_wire_request notification = {.message = message, .version = version_of(self)};
    hc_status status = message ? self->wire->ops->notify(self->wire, &notification, bound, error)
                               : hc_fail_memory(error);
    hc_value_free(message);
    return status;
}

static hc_status choose_era(const hc_value *versions, era *found, hc_error **error)
{
    for (size_t i = 0; i < hc_value_count(versions) && *found != ERA_MODERN; i++) {
        if (hc_rpc_is_text(hc_value_at(versions, i), HC_MCP_MODERN_VERSION))
            *found = ERA_MODERN;
        else if (hc_mcp_is_legacy_version(hc_value_string(hc_value_at(versions, i), NULL)))
            *found = ERA_LEGACY;
    }
    return *found == ERA_UNKNOWN ? fail_versions(error, versions) : HC_OK;
}

static hc_status read_probe(const hc_rpc_message *response, era *found, hc_error **error)
{
    int64_t code = response->error_code;
    const hc_value *versions = code == HC_RPC_UNSUPPORTED_VERSION
                                   ? hc_value_get(response->error_data, "supported")
                                   : hc_value_get(response->result, "supportedVersions");
    if (hc_value_type(versions) == HC_ARRAY)
        return choose_era(versions, found, error);
    if (code == HC_RPC_HEADER_MISMATCH || code == HC_RPC_MISSING_CAPABILITY)
        return hc_fail_refused(error, "server/discover", response);
    *found = ERA_LEGACY;
    return HC_OK;
}

static hc_status keep_greeting(hc_connection *self, const hc_value *result, hc_error **error)
{
    hc_value_free(self->greeting);
    self->greeting = result ? hc_value_copy(result) : NULL;
    return result && !self->greeting ? hc_fail_memory(error) : HC_OK;
}

/* A probe without an answer is no failure: initialize will meet the same fault, if it is one. But
 * once initialize has been refused, a probe that lacks credentials explains why. */
static hc_status probe(hc_connection *self, bool is_last, hc_bound bound, era *found,
                       hc_error **error)
{
    *found = ERA_UNKNOWN;
    hc_value *message = hc_rpc_new_request(++self->last_id, "server/discover",
                                           with_modern_meta(self, NULL, hc_value_new_object()));
    hc_rpc_message response;
    hc_error *cause = NULL;
    hc_status status =
        send_request(self, message, (hc_wire_request){.version = HC_MCP_MODERN_VERSION}, bound,
                     &response, &cause);
    if (status != HC_OK && is_last && self->wire->lacks_credentials)
        return hc_error_pass(error, cause);
    hc_error_free(cause);
    if (status != HC_OK)
        return status == HC_ERR_NO_MEMORY ? hc_fail_memory(error) : HC_OK;
    status = read_probe(&response, found, error);
    if (status == HC_OK)
        status = keep_greeting(self, response.result, error);
    hc_rpc_message_free(&response);
    return status;
}

static hc_status accept_legacy(hc_connection *self, const hc_value *result, hc_bound bound,
                               hc_error **error)
{
    const hc_value *version = hc_value_get(result, "protocolVersion");
    if (!hc_mcp_is_legacy_version(hc_value_string(version, NULL)))
        return fail_versions(error, version);
    self->legacy_version = strdup(hc_value_string(version, NULL));
    if (!self->legacy_version)
        return hc_fail_memory(error);
    return notify(self, "notifications/initialized", hc_value_new_object(), bound, error);
}

static hc_status initialize(hc_connection *self, era found, hc_bound bound, hc_error **error)
{
    hc_value *params = hc_rpc_with(hc_value_new_object(), "protocolVersion",
                                   hc_value_new_string(HC_MCP_LEGACY_VERSION));
    params = hc_rpc_with(params, "capabilities", new_capabilities(self, NULL));
    params = hc_rpc_with(params, "clientInfo", new_client_info());
    hc_rpc_message response;
    hc_status status = send_request(self, hc_rpc_new_request(++self->last_id, "initialize", params),
                                    (hc_wire_request){0}, bound, &response, error);
    if (status != HC_OK)
        return status;
    if (response.kind == HC_RPC_RESULT) {
        status = accept_legacy(self, response.result, bound, error);
        if (status == HC_OK)
            status = keep_greeting(self, response.result, error);
    } else {
        /* A modern server that was still starting during the first probe is awake now. */
        if (found == ERA_UNKNOWN)
            status = probe(self, true, hc_bound_at_most(bound, PATIENT_PROBE_MS), &found, error);
        if (status == HC_OK && found != ERA_MODERN)
            status = hc_fail_refused(error, "initialize", &response);
    }
    hc_rpc_message_free(&response);
    return status;
}

static hc_status handshake(hc_connection *self, const hc_server_config *config, bool probes,
                           hc_bound bound, hc_error **error)
{
    era found = ERA_UNKNOWN;
    hc_status status =
        (config->url ? hc_http_wire_open : hc_stdio_wire_open)(config, &self->wire, error);
    int64_t patience = config->url ? PATIENT_PROBE_MS : FIRST_PROBE_MS;
    if (status == HC_OK && probes)
        status = probe(self, false, hc_bound_at_most(bound, patience), &found, error);
    if (status == HC_OK && found != ERA_MODERN)
        status = initialize(self, found, bound, error);
    return status;
}

static void disconnect(hc_connection *self)
{
    if (self->wire)
        self->wire->ops->close(self->wire);
    self->wire = NULL;
    free(self->legacy_version);
    self->legacy_version = NULL;
}

/* A legacy HTTP server may send requests on its own stream, and drops them unless it is open. */
static bool needs_own_stream(const hc_connection *self)
{
    return self->legacy_version && self->wire->ops->listen &&
           (self->config->may_elicit || self->config->has_roots);
}

hc_status hc_connection_open(const hc_server_config *config, bool was_legacy, hc_bound bound,
                             hc_connection **connection, hc_error **error)
{
    hc_connection *self = calloc(1, sizeof *self);
    if (!self)
        return hc_fail_memory(error);
    self->owners = 1;
    self->config = config;
    hc_status status = handshake(self, config, !was_legacy, bound, error);
    /* Some old servers exit on any first request but initialize. */
    if (status != HC_OK && !was_legacy && self->wire && hc_connection_has_ended(self) &&
        hc_bound_check(bound, NULL) == HC_OK) {
        hc_error_clear(error);
        disconnect(self);
        status = handshake(self, config, false, bound, error);
    }
    if (status == HC_OK && needs_own_stream(self))
        status = hc_connection_subscribe(self, error);
    if (status == HC_OK)
        *connection = self;
    else
        hc_connection_free(self);
    return status;
}

hc_connection *hc_connection_retain(hc_connection *connection)
{
    connection->owners++;
    return connection;
}

void hc_connection_free(hc_connection *connection)
{
    if (!connection || --connection->owners > 0)
        return;
    hc_cancel_request(connection->unsubscribe);
    if (connection->unsubscribe)
        pthread_join(connection->subscriber, NULL);
    hc_cancel_free(connection->unsubscribe);
    hc_value_free(connection->greeting);
    disconnect(connection);
    free(connection);
}

bool hc_connection_is_legacy(const hc_connection *connection)
{
    return connection->legacy_version != NULL;
}

bool hc_connection_has_ended(const hc_connection *connection)
{
    return connection->wire->ops->has_ended(connection->wire);
}

hc_status hc_connection_ask(hc_connection *connection, const hc_mcp_request *asked, hc_bound bound,
                            hc_rpc_message *response, hc_error **error)
{
    int64_t id = ++connection->last_id;
    hc_value *params = hc_value_copy(asked->params);
    if (!connection->legacy_version)
        params = with_modern_meta(connection, asked->call, params);
    hc_wire_request request = {.version = version_of(connection),
                               .input_schema = asked->input_schema};
    hc_caller caller = {.call = asked->call,
                        .version = request.version,
                        .request_id = id,
                        .timeout_seconds = hc_server_config_timeout(connection->config)};
    if (asked->call) {
        request.caller = &caller;
        hc_callers_enter(&connection->wire->callers, &caller);
    }
    hc_status status = send_request(connection, hc_rpc_new_request(id, asked->method, params),
                                    request, bound, response, error);
    if (status == HC_ERR_TIMEOUT || status == HC_ERR_CANCELLED)
        (void)notify(connection, "notifications/cancelled",
                     hc_rpc_with(hc_value_new_object(), "requestId", hc_value_new_int(id)),
                     hc_within(CANCEL_NOTICE_SECONDS, NULL), NULL);
    bool did_not_run = status == HC_ERR_UNSUPPORTED || status == HC_ERR_NOT_FOUND;
    if (asked->call)
        hc_callers_leave(&connection->wire->callers, &caller, status == HC_OK || did_not_run);
    return status;
}

const char *hc_connection_instructions(const hc_connection *connection)
{
    return hc_value_string(hc_value_get(connection->greeting, "instructions"), NULL);
}

uint32_t hc_connection_tool_changes(const hc_connection *connection)
{
    return connection->wire->tool_changes;
}

/* Returns when the stream ends, and says whether another is worth opening. */
static bool listen_once(hc_connection *self, hc_bound bound)
{
    if (self->legacy_version)
        return self->wire->ops->listen &&
               self->wire->ops->listen(self->wire, self->legacy_version, bound);
    hc_value *filter =
        hc_rpc_with(hc_value_new_object(), "toolsListChanged", hc_value_new_bool(true));
    hc_value *params = hc_rpc_with(hc_value_new_object(), "notifications", filter);
    hc_mcp_request asked = {.method = "subscriptions/listen", .params = params};
    hc_rpc_message response = {0};
    if (params)
        (void)hc_connection_ask(self, &asked, bound, &response, NULL);
    bool is_unknown = response.error_code == HC_RPC_METHOD_NOT_FOUND;
    hc_rpc_message_free(&response);
    hc_value_free(params);
    return !is_unknown;
}

static void *stay_subscribed(void *argument)
{
    hc_connection *self = argument;
    hc_bound bound = {INT64_MAX, self->unsubscribe};
    for (int64_t pause_ms = FIRST_RESUBSCRIBE_MS;; pause_ms *= 2) {
        int64_t opened_ms = hc_now_ms();
        bool goes_on = listen_once(self, bound);
        if (hc_now_ms() - opened_ms > pause_ms)
            pause_ms = FIRST_RESUBSCRIBE_MS;
        pause_ms = pause_ms < LONGEST_RESUBSCRIBE_MS ? pause_ms : LONGEST_RESUBSCRIBE_MS;
        /* Until the next stream is open, a change would go unheard. */
        self->wire->tool_changes += goes_on;
        if (!goes_on || hc_connection_has_ended(self) ||
            hc_bound_sleep(bound, pause_ms, NULL) != HC_OK)
            return NULL;
    }
}

hc_status hc_connection_subscribe(hc_connection *connection, hc_error **error)
{
    const hc_value *tools =
        hc_value_get(hc_value_get(connection->greeting, "capabilities"), "tools");
    if (connection->unsubscribe ||
        !(needs_own_stream(connection) || hc_value_bool(hc_value_get(tools, "listChanged"))))
        return HC_OK;
    connection->unsubscribe = hc_cancel_new();
    if (!connection->unsubscribe)
        return hc_fail_exhausted(error);
    hc_status status = hc_thread_start(stay_subscribed, connection, &connection->subscriber, error);
    if (status != HC_OK) {
        hc_cancel_free(connection->unsubscribe);
        connection->unsubscribe = NULL;
    }
    hc_bound opening = hc_within(OPENING_SECONDS, NULL);
    while (status == HC_OK && needs_own_stream(connection) && !connection->wire->has_listened &&
           hc_bound_sleep(opening, OPENING_SLICE_MS, NULL) == HC_OK)
        continue;
    return status;
}
