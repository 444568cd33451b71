/* Streamable HTTP: a POST for each message, answered with JSON or with a stream of events. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/bound.h"
#include "mcp/client/event_stream.h"
#include "mcp/client/http_client.h"
#include "mcp/client/http_headers.h"
#include "mcp/client/http_status.h"
#include "mcp/client/oauth/bearer.h"
#include "mcp/client/oauth/request.h"
#include "mcp/client/secrets.h"

enum {
    FAREWELL_SECONDS = 2,
    MAX_UNSENT_ANSWERS = 256,
    MIN_RESUME_MS = 100,
    MAX_RESUME_MS = 30000,
    QUOTED_BYTES = 500
};

typedef struct http_wire {
    hc_wire base;
    const hc_server_config *config;
    hc_http_client *client;
    hc_bearer bearer;
    atomic_bool ended;
    pthread_mutex_t lock;
    hc_buffer
        session; /* these two are under the lock, and empty unless initialize gave a session */
    hc_buffer version;
} http_wire;

typedef struct exchange {
    hc_http_transfer transfer;
    http_wire *wire;
    const hc_wire_request *request;
    hc_bound bound;
    bool in_session;
    bool listens; /* to the server's own stream, which answers no request */
    bool has_opened;
    hc_buffer token; /* the access token that was sent, if any was */
    hc_buffer json;
    hc_event_stream events;
    hc_value *answers; /* to the server's requests, not yet sent */
    hc_rpc_message response;
} exchange;

static bool is_success(long code)
{
    return code >= 200 && code < 300;
}

/* Adds those of the user's headers that the protocol has not set. */
static void add_own_headers(const hc_argv *own, hc_argv *headers)
{
    size_t reserved = headers->count;
    for (size_t i = 0; i < own->count; i++) {
        bool taken = false;
        for (size_t k = 0; k < reserved; k++)
            taken |=
                !strncasecmp(headers->words[k], own->words[i], strcspn(own->words[i], ":") + 1);
        if (!taken)
            hc_argv_add(headers, own->words[i]);
    }
}

/* Returns whether they name a session. */
static bool make_headers(http_wire *wire, const hc_wire_request *request, hc_argv *headers)
{
    HC_ARGV_ADD(headers, "Accept: application/json, text/event-stream");
    if (request->message)
        hc_argv_add(headers, "Content-Type: application/json");
    hc_http_mirror(request, headers);
    pthread_mutex_lock(&wire->lock);
    bool in_session = wire->session.size > 0;
    if (in_session)
        hc_argv_printf(headers, "Mcp-Session-Id: %s", wire->session.data);
    if (in_session && request->version && wire->version.size == 0)
        hc_buffer_puts(&wire->version, request->version);
    pthread_mutex_unlock(&wire->lock);
    add_own_headers(&wire->config->headers, headers);
    return in_session;
}

static hc_status transmit_once(exchange *job, const hc_wire_request *request, hc_error **error)
{
    hc_argv headers = {0};
    hc_buffer body = {0};
    hc_http_transfer *transfer = &job->transfer;
    job->in_session = make_headers(job->wire, request, &headers);
    if (job->token.size > 0)
        hc_argv_printf(&headers, "Authorization: Bearer %s", job->token.data);
    transfer->headers = &headers;
    transfer->body = request->message ? &body : NULL;
    transfer->method = request->message ? "POST" : job->listens ? "GET" : "DELETE";
    if (job->events.last_id.size > 0) {
        transfer->method = "GET";
        hc_argv_printf(&headers, "Last-Event-ID: %s", job->events.last_id.data);
    }
    hc_status status = HC_OK;
    if (request->message)
        status = hc_json_write(request->message, (hc_json_format){0}, &body, error);
    if (status == HC_OK)
        status = hc_http_perform(job->wire->client, transfer, job->bound, error);
    /* A refusal stands even if the server hung up on the rest of the request, or its page is huge.
     */
    if (hc_http_is_refusal(transfer->code) && status != HC_ERR_NO_MEMORY) {
        hc_error_clear(error);
        status = HC_OK;
    }
    transfer->headers = NULL;
    transfer->body = NULL;
    hc_buffer_free(&body);
    hc_argv_free(&headers);
    return status;
}

/* Without a message it resumes the exchange's stream, or else ends the session. A request that is
 * refused for its token did not run, so it goes once more if there is a better token. */
static hc_status transmit(exchange *job, const hc_wire_request *request, hc_error **error)
{
    hc_bearer *bearer = &job->wire->bearer;
    hc_buffer challenge = {0};
    bool may_renew = request->message || job->request; /* a farewell must be quick */
    job->transfer.challenge = &challenge;
    hc_status status = hc_bearer_get(bearer, may_renew, job->bound, &job->token, error);
    for (bool again = true; status == HC_OK && again; may_renew = false) {
        hc_buffer_truncate(&challenge, 0);
        status = transmit_once(job, request, error);
        if (status == HC_OK && challenge.failed)
            status = hc_fail_memory(error);
        if (status == HC_OK)
            status = hc_bearer_review(bearer, job->transfer.code, hc_buffer_text(&challenge),
                                      may_renew, job->bound, &job->token, &again, error);
    }
    job->wire->base.lacks_credentials = job->transfer.code == 401 || job->transfer.code == 403;
    job->transfer.challenge = NULL;
    hc_buffer_free(&challenge);
    return status;
}

static hc_status explain_code(const exchange *job, hc_error **error)
{
    long code = job->transfer.code;
    /* Some servers say 400 of a session that they have forgotten. Only 404 promises no effect. */
    if (job->in_session && (code == 404 || code == 400)) {
        job->wire->ended = true;
        return hc_fail(error, code == 404 ? HC_ERR_NOT_FOUND : HC_ERR_BACKEND,
                       "it ended the session (HTTP %ld)", code);
    }
    return hc_http_explain_status(&job->transfer, error);
}

static bool has_code(hc_http_transfer *transfer)
{
    return transfer->code >= 200;
}

/* Sends what needs no response. */
static hc_status deliver(http_wire *wire, const hc_wire_request *request, hc_bound bound,
                         hc_error **error)
{
    exchange job = {.transfer.attend = has_code, .wire = wire, .bound = bound};
    hc_status status = transmit(&job, request, error);
    if (status == HC_OK && !is_success(job.transfer.code))
        status = explain_code(&job, error);
    hc_buffer_free(&job.transfer.session);
    hc_buffer_free(&job.token);
    return status;
}

static bool is_response_to(const exchange *job, const hc_rpc_message *message)
{
    /* An error without an id is about this POST, or about its session. */
    if (message->kind == HC_RPC_ERROR && !message->id)
        return !job->in_session || job->transfer.code != 400;
    int64_t wanted = 0;
    int64_t given = 0;
    return (message->kind == HC_RPC_RESULT || message->kind == HC_RPC_ERROR) &&
           hc_value_int(hc_value_get(job->request->message, "id"), &wanted) &&
           hc_value_int(message->id, &given) && wanted == given;
}

static hc_status take_member(hc_rpc_message *message, void *user)
{
    exchange *job = user;
    if (!job->response.document && is_response_to(job, message)) {
        job->response = *message;
        *message = (hc_rpc_message){0};
    } else if (message->kind == HC_RPC_NOTIFICATION) {
        hc_wire_notice(&job->wire->base, message);
    } else if (message->kind == HC_RPC_REQUEST &&
               hc_value_count(job->answers) < MAX_UNSENT_ANSWERS) {
        job->answers = job->answers ? job->answers : hc_value_new_array();
        hc_value *answer = NULL;
        hc_status status = hc_wire_answer(&job->wire->base, job->wire->config, message,
                                          job->request->caller, &answer);
        return answer ? hc_value_append(job->answers, answer) : status;
    }
    return HC_OK;
}

static hc_status take_message(const char *text, size_t size, void *user)
{
    exchange *job = user;
    hc_rpc_message message = {0};
    hc_status status = job->response.document ? HC_OK : hc_rpc_read(text, size, &message, NULL);
    /* A server that echoes its request must not hand the token to a program. */
    hc_oauth_mask(message.document, job->token.data);
    if (status == HC_OK)
        status = hc_rpc_for_each(&message, take_member, job);
    hc_rpc_message_free(&message);
    return status;
}

static hc_status receive(hc_http_transfer *transfer, const char *bytes, size_t size)
{
    exchange *job = (exchange *)transfer;
    /* These bodies are never read, and the request may be sent again. */
    if (transfer->code == 401 || transfer->code == 403)
        return HC_OK;
    if (transfer->is_event_stream)
        return hc_event_stream_feed(&job->events, bytes, size);
    if (job->json.size + size > HC_RPC_MAX_MESSAGE_BYTES)
        return HC_ERR_LIMIT;
    hc_buffer_append(&job->json, bytes, size);
    return job->json.failed ? HC_ERR_NO_MEMORY : HC_OK;
}

static bool attend(hc_http_transfer *transfer)
{
    exchange *job = (exchange *)transfer;
    http_wire *wire = job->wire;
    if (!job->request->version && is_success(transfer->code) && transfer->session.size > 0 &&
        !transfer->session.failed) {
        pthread_mutex_lock(&wire->lock);
        hc_buffer_free(&wire->session);
        wire->session = hc_buffer_move(&transfer->session);
        pthread_mutex_unlock(&wire->lock);
    }
    /* A change from before the stream began was announced to nobody. */
    if (job->listens && !job->has_opened && is_success(transfer->code)) {
        job->has_opened = true;
        wire->base.tool_changes++;
        wire->base.has_listened = true;
    }
    for (size_t i = 0; i < hc_value_count(job->answers); i++) {
        hc_wire_request answer = {.message = hc_value_at(job->answers, i),
                                  .version = job->request->version};
        (void)deliver(wire, &answer, job->bound, NULL);
    }
    hc_value_free(job->answers);
    job->answers = NULL;
    return job->response.document != NULL;
}

/* Adds the server's own words, which often name the quota or the size that was passed. */
static hc_status explain_refusal(exchange *job, hc_error **error)
{
    (void)take_message(hc_buffer_text(&job->json), job->json.size, job);
    char *words = (char *)job->response.error_message; /* in the response's own document */
    if (!words)
        return explain_code(job, error);
    hc_buffer quoted = {0};
    hc_mask_secrets(job->wire->config, words, strlen(words));
    hc_buffer_append_printable(&quoted, words, strlen(words), QUOTED_BYTES);
    hc_status status =
        hc_error_context(error, explain_code(job, error), "\"%s\"", hc_buffer_text(&quoted));
    hc_buffer_free(&quoted);
    return status;
}

static hc_status conclude(exchange *job, hc_error **error)
{
    long code = job->transfer.code;
    /* What a server says of credentials may quote them. */
    if (code == 413 || code == 429)
        return explain_refusal(job, error);
    if (hc_http_is_refusal(code) || (code == 404 && job->in_session) || code / 100 == 3)
        return explain_code(job, error);
    hc_status status = take_message(hc_buffer_text(&job->json), job->json.size, job);
    if (job->response.document)
        return HC_OK;
    if (status == HC_ERR_NO_MEMORY)
        return hc_fail_memory(error);
    if (!is_success(code))
        return explain_code(job, error);
    if (job->transfer.is_event_stream)
        return hc_fail(error, HC_ERR_BACKEND, "it ended its stream without answering");
    return hc_fail(
        error, HC_ERR_INVALID,
        "it answered HTTP %ld without a JSON-RPC response; check that \"url\" is its MCP "
        "address",
        code);
}

/* Before the modern era a server may close a stream, and leave the client to fetch the rest. */
static bool can_resume(const exchange *job, hc_status status)
{
    return (status == HC_OK || status == HC_ERR_BACKEND) && !job->response.document &&
           is_success(job->transfer.code) && job->transfer.is_event_stream &&
           job->events.last_id.size > 0 && !hc_http_is_modern(job->request->version);
}

static hc_status resume(exchange *job, hc_error **error)
{
    int64_t delay = job->events.retry_ms < MIN_RESUME_MS ? MIN_RESUME_MS : job->events.retry_ms;
    hc_error_clear(error);
    hc_event_stream_restart(&job->events);
    hc_status status =
        hc_bound_sleep(job->bound, delay < MAX_RESUME_MS ? delay : MAX_RESUME_MS, error);
    if (status == HC_OK)
        status = transmit(job, &(hc_wire_request){.version = job->request->version}, error);
    /* Whatever became of this request, the call may have run. */
    if (status == HC_ERR_UNSUPPORTED || (status == HC_OK && !is_success(job->transfer.code))) {
        hc_error_clear(error);
        return hc_fail(error, HC_ERR_BACKEND, "it ended its stream without answering");
    }
    return status;
}

static hc_status send_request(hc_wire *base, const hc_wire_request *request, hc_bound bound,
                              hc_rpc_message *response, hc_error **error)
{
    exchange job = {.transfer = {.receive = receive, .attend = attend},
                    .wire = (http_wire *)base,
                    .request = request,
                    .bound = bound,
                    .events = {.max_size = HC_RPC_MAX_MESSAGE_BYTES, .on_message = take_message}};
    job.events.user = &job;
    hc_status status = job.wire->ended ? hc_fail(error, HC_ERR_NOT_FOUND, "it ended the session")
                                       : transmit(&job, request, error);
    while (can_resume(&job, status))
        status = resume(&job, error);
    if (status == HC_OK)
        status = conclude(&job, error);
    if (status != HC_OK)
        hc_rpc_message_free(&job.response);
    *response = status == HC_OK ? job.response : (hc_rpc_message){0};
    hc_value_free(job.answers);
    hc_event_stream_free(&job.events);
    hc_buffer_free(&job.json);
    hc_buffer_free(&job.transfer.session);
    hc_buffer_free(&job.token);
    return status;
}

static hc_status send_notification(hc_wire *base, const hc_wire_request *notification,
                                   hc_bound bound, hc_error **error)
{
    /* In the modern era, closing the response's stream was the cancellation. */
    if (hc_http_is_modern(notification->version) &&
        hc_rpc_is_text(hc_value_get(notification->message, "method"), "notifications/cancelled"))
        return HC_OK;
    return deliver((http_wire *)base, notification, bound, error);
}

static bool listen_to_server(hc_wire *base, const char *version, hc_bound bound)
{
    const hc_wire_request request = {.version = version};
    exchange job = {.transfer = {.receive = receive, .attend = attend},
                    .wire = (http_wire *)base,
                    .request = &request,
                    .bound = bound,
                    .listens = true,
                    .events = {.max_size = HC_RPC_MAX_MESSAGE_BYTES, .on_message = take_message}};
    job.events.user = &job;
    (void)transmit(&job, &request, NULL);
    base->has_listened = true;
    long code = job.transfer.code;
    hc_rpc_message_free(&job.response);
    hc_value_free(job.answers);
    hc_event_stream_free(&job.events);
    hc_buffer_free(&job.json);
    hc_buffer_free(&job.transfer.session);
    hc_buffer_free(&job.token);
    return code != 405 && (!is_success(code) || job.transfer.is_event_stream);
}

static bool has_ended(hc_wire *base)
{
    return ((http_wire *)base)->ended;
}

static void close_wire(hc_wire *base)
{
    http_wire *wire = (http_wire *)base;
    if (wire->session.size > 0 && !wire->ended) {
        hc_wire_request farewell = {.version = wire->version.size ? wire->version.data : NULL};
        (void)deliver(wire, &farewell, hc_within(FAREWELL_SECONDS, NULL), NULL);
    }
    hc_http_client_free(wire->client);
    hc_bearer_clear(&wire->bearer);
    hc_buffer_free(&wire->session);
    hc_buffer_free(&wire->version);
    free(wire);
}

hc_status hc_http_wire_open(const hc_server_config *config, hc_wire **wire, hc_error **error)
{
    static const hc_wire_ops ops = {send_request, send_notification, has_ended, close_wire,
                                    listen_to_server};
    *wire = NULL;
    http_wire *made = malloc(sizeof *made);
    if (!made)
        return hc_fail_memory(error);
    *made = (http_wire){.base.ops = &ops, .config = config, .lock = PTHREAD_MUTEX_INITIALIZER};
    made->bearer = (hc_bearer){.server = config, .lock = PTHREAD_MUTEX_INITIALIZER};
    hc_status status = hc_http_client_new(config->url, &made->client, error);
    if (status == HC_OK)
        *wire = &made->base;
    else
        free(made);
    return status;
}
