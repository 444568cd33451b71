#include "mcp/server/http/request.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "mcp/server/http/connection.h"
#include "mcp/server/http/endpoint.h"
#include "mcp/server/protocol.h"

enum {
    /* The tenants share these. The rest of the connections are for probes and newcomers. */
    ALL_REQUESTS = HC_MAX_CONNECTIONS * 3 / 4,
    LEAST_REQUESTS = 64,
    ALL_BODY_BYTES = 256 << 20,
    LEAST_BODY_BYTES = 2 * HC_CLIENT_MAX_MESSAGE_BYTES,

    PATIENCE_MS = 30000,
    LEAST_BYTES_PER_MS = 16,
    /* Longer than the minute for which proxies commonly keep a connection. */
    IDLE_MS = 75000,
    KEEP_ALIVE_MS = 15000,
    BLOCK_BYTES = 32 << 10
};

typedef struct hc_http_request {
    hc_http_site *site;
    struct MHD_Connection *http;
    hc_tcp_connection *tcp;
    hc_http_tenant *tenant;
    int64_t began_ms;
    hc_buffer body;
    size_t body_bytes; /* as counted against the tenant */
    unsigned refusal;  /* a status, once the body has passed a limit */
    hc_post post;
    hc_buffer sending;
    size_t sent;
    int64_t keep_alive_ms;
    bool is_suspended;
    bool is_abandoned;
    LIST_ENTRY(hc_http_request) in_site;
} hc_http_request;

/* Spaces after a value are no part of it, but libmicrohttpd 0.9.75 leaves them. They are cut
 * where the value lies, in the connection's read buffer. */
static const char *header(const hc_http_request *self, const char *name)
{
    const char *value = self->site->mhd->lookup_connection_value(self->http, MHD_HEADER_KIND, name);
    if (value)
        for (char *end = strchr(value, '\0'); end > value && strchr(" \t", end[-1]);)
            *--end = '\0';
    return value;
}

/* ---- The event stream ---- */

static void resume(hc_http_request *self)
{
    self->is_suspended = false;
    self->tcp->deadline_ms = hc_now_ms() + PATIENCE_MS;
    uv_poll_stop(&self->tcp->watch);
    self->site->mhd->resume_connection(self->http);
}

static void on_hang_up(uv_poll_t *watch, int status, int events)
{
    (void)status, (void)events;
    hc_http_request *self = watch->data;
    self->is_abandoned = true;
    resume(self);
    uv_async_send(&self->site->wake);
}

static void suspend(hc_http_request *self)
{
    self->is_suspended = true;
    self->keep_alive_ms = hc_now_ms() + KEEP_ALIVE_MS;
    self->tcp->deadline_ms = INT64_MAX;
    self->tcp->watch.data = self;
    uv_poll_start(&self->tcp->watch, UV_DISCONNECT, on_hang_up);
    self->site->mhd->suspend_connection(self->http);
}

static ssize_t read_events(void *request, uint64_t position, char *out, size_t room)
{
    (void)position;
    hc_http_request *self = request;
    if (self->is_abandoned)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    if (self->sent == self->sending.size) {
        hc_buffer_free(&self->sending);
        self->sent = 0;
        if (hc_post_take(&self->post, &self->sending) && self->sending.size == 0)
            return MHD_CONTENT_READER_END_OF_STREAM;
    }
    size_t left = self->sending.size - self->sent;
    if (left == 0) {
        suspend(self);
        return 0;
    }
    size_t size = left < room ? left : room;
    memcpy(out, self->sending.data + self->sent, size);
    self->sent += size;
    self->tcp->deadline_ms = hc_now_ms() + PATIENCE_MS;
    return (ssize_t)size;
}

void hc_http_requests_resume(hc_http_site *site)
{
    int64_t now = hc_now_ms();
    for (hc_http_request *at = LIST_FIRST(&site->requests); at; at = LIST_NEXT(at, in_site)) {
        if (!at->is_suspended)
            continue;
        /* A comment, so that no proxy takes a long execution for a dead stream. */
        if (now >= at->keep_alive_ms)
            hc_buffer_puts(&at->sending, ":\n\n");
        if (now >= at->keep_alive_ms || hc_post_has_news(&at->post))
            resume(at);
    }
}

void hc_http_requests_abandon(hc_http_site *site)
{
    for (hc_http_request *at = LIST_FIRST(&site->requests); at; at = LIST_NEXT(at, in_site)) {
        at->is_abandoned = true;
        if (at->is_suspended)
            resume(at);
    }
}

/* ---- The response ---- */

static bool add_headers(const hc_libmicrohttpd *mhd, struct MHD_Response *response,
                        const hc_http_answer *answer)
{
    const struct {
        bool applies;
        const char *name, *value;
    } headers[] = {
        {true, "Cache-Control", "no-store"},
        {answer->json.size > 0, "Content-Type", "application/json"},
        {answer->is_stream, "Content-Type", "text/event-stream"},
        {answer->is_stream, "X-Accel-Buffering", "no"},
        {answer->session != NULL, "Mcp-Session-Id", answer->session},
        {answer->status == MHD_HTTP_UNAUTHORIZED, "WWW-Authenticate", "Bearer realm=\"hostcall\""},
        {answer->status == MHD_HTTP_METHOD_NOT_ALLOWED, "Allow", "POST, DELETE"},
        {answer->status == MHD_HTTP_TOO_MANY_REQUESTS, "Retry-After", "1"},
    };
    for (size_t i = 0; i < HC_COUNT(headers); i++)
        if (headers[i].applies &&
            mhd->add_response_header(response, headers[i].name, headers[i].value) != MHD_YES)
            return false;
    return true;
}

/* MHD_NO closes the connection. */
static enum MHD_Result respond(hc_http_request *self, hc_http_answer answer)
{
    const hc_libmicrohttpd *mhd = self->site->mhd;
    struct MHD_Response *response =
        answer.is_stream ? mhd->create_response_from_callback(MHD_SIZE_UNKNOWN, BLOCK_BYTES,
                                                              read_events, self, NULL)
                         : mhd->create_response_from_buffer(answer.json.size, answer.json.data,
                                                            MHD_RESPMEM_MUST_COPY);
    enum MHD_Result result = response && add_headers(mhd, response, &answer)
                                 ? mhd->queue_response(self->http, answer.status, response)
                                 : MHD_NO;
    if (response)
        mhd->destroy_response(response);
    hc_buffer_free(&answer.json);
    self->tcp->deadline_ms = hc_now_ms() + PATIENCE_MS;
    return result;
}

/* ---- The body ---- */

/* The status that refuses a body of this size, or 0. */
static unsigned judge_size(const hc_http_request *self, unsigned long long size)
{
    size_t share = hc_share_of(ALL_BODY_BYTES, self->site->tokens->tenant_count, LEAST_BODY_BYTES);
    if (size > HC_CLIENT_MAX_MESSAGE_BYTES)
        return MHD_HTTP_CONTENT_TOO_LARGE;
    return self->tenant->body_bytes - self->body_bytes + size > share ? MHD_HTTP_TOO_MANY_REQUESTS
                                                                      : 0;
}

static hc_http_answer refuse_for_limit(unsigned status)
{
    return hc_http_refusal(status, status == MHD_HTTP_CONTENT_TOO_LARGE
                                       ? "a message holds at most 16 MiB"
                                       : "this tenant has too much in progress; wait for a "
                                         "request to end");
}

/* libmicrohttpd can send no response in the middle of a body, so a refusal waits for its end. */
static void take_bytes(hc_http_request *self, const char *bytes, size_t size)
{
    if (!self->refusal)
        self->refusal = judge_size(self, self->body_bytes + size);
    if (self->refusal)
        return;
    hc_buffer_append(&self->body, bytes, size);
    self->body_bytes += size;
    self->tenant->body_bytes += size;
    self->tcp->deadline_ms =
        self->began_ms + PATIENCE_MS + (int64_t)(self->body_bytes / LEAST_BYTES_PER_MS);
}

static hc_http_answer take_whole(hc_http_request *self, const char *method)
{
    if (self->refusal)
        return refuse_for_limit(self->refusal);
    if (self->site->closing)
        return hc_http_refusal(MHD_HTTP_SERVICE_UNAVAILABLE, "the server is stopping");
    if (self->body.failed)
        return hc_http_refusal(MHD_HTTP_INTERNAL_SERVER_ERROR, "out of memory");
    hc_mcp_headers headers = {.version = header(self, "MCP-Protocol-Version"),
                              .method = header(self, "Mcp-Method"),
                              .name = header(self, "Mcp-Name"),
                              .session = header(self, "Mcp-Session-Id")};
    hc_http_sessions *sessions = &self->tenant->sessions;
    hc_http_answer answer = strcmp(method, "POST") == 0
                                ? hc_endpoint_post(sessions, headers, &self->body, &self->post)
                                : hc_endpoint_delete(sessions, headers);
    hc_buffer_free(&self->body);
    return answer;
}

/* ---- The headers ---- */

static bool is_json(const char *type)
{
    static const char json[] = "application/json";
    return type && strncasecmp(type, json, strlen(json)) == 0 && strchr("; \t", type[strlen(json)]);
}

static bool accepts_events(const char *accepted)
{
    return !accepted || strcasestr(accepted, "text/event-stream") || strstr(accepted, "*/*") ||
           strcasestr(accepted, "text/*");
}

/* These two return a status of 0 if the request may go on. */
static hc_http_answer judge_post(const hc_http_request *self)
{
    const char *length = header(self, "Content-Length");
    unsigned refusal = judge_size(self, length ? strtoull(length, NULL, 10) : 0);
    if (refusal)
        return refuse_for_limit(refusal);
    if (!is_json(header(self, "Content-Type")))
        return hc_http_refusal(MHD_HTTP_UNSUPPORTED_MEDIA_TYPE,
                               "the Content-Type header must be application/json");
    if (!accepts_events(header(self, "Accept")))
        return hc_http_refusal(
            MHD_HTTP_NOT_ACCEPTABLE,
            "the Accept header must list application/json and text/event-stream");
    return (hc_http_answer){0};
}

static hc_http_answer judge_headers(hc_http_request *self, const char *path, const char *method)
{
    hc_http_site *site = self->site;
    const char *host = header(self, "Host");
    const char *origin = header(self, "Origin");
    /* It tells nothing, so a probe needs no token, and may use any name. */
    if (strcmp(path, "/health") == 0 || strcmp(path, "/healthz") == 0)
        return (hc_http_answer){.status =
                                    site->closing ? MHD_HTTP_SERVICE_UNAVAILABLE : MHD_HTTP_OK};
    if (!hc_host_is_allowed(site->names, host))
        return hc_http_refusal(MHD_HTTP_FORBIDDEN,
                               "the Host header holds a name that this server was not given; if it "
                               "is right, start hostcall serve with --server-name NAME");
    if (origin && !hc_origin_is_allowed(site->names, origin, host))
        return hc_http_refusal(MHD_HTTP_FORBIDDEN, "the Origin header names another site");
    if (strcmp(path, "/mcp") != 0 && strcmp(path, "/mcp/") != 0)
        return hc_http_refusal(MHD_HTTP_NOT_FOUND, "the MCP endpoint is /mcp");
    const hc_credential *credential =
        hc_tokens_authorize(site->tokens, header(self, "Authorization"));
    if (!credential)
        return hc_http_refusal(MHD_HTTP_UNAUTHORIZED,
                               "send one of this server's tokens as 'Authorization: Bearer TOKEN'");
    self->tenant = &site->tenants[credential->tenant];
    if (self->tenant->request_count >=
        hc_share_of(ALL_REQUESTS, site->tokens->tenant_count, LEAST_REQUESTS))
        return refuse_for_limit(MHD_HTTP_TOO_MANY_REQUESTS);
    if (strcmp(method, "POST") == 0)
        return judge_post(self);
    if (strcmp(method, "DELETE") == 0 && header(self, "Mcp-Session-Id"))
        return (hc_http_answer){0};
    return hc_http_refusal(MHD_HTTP_METHOD_NOT_ALLOWED,
                           "POST a message, or DELETE with the Mcp-Session-Id header");
}

/* ---- The request's life ---- */

/* Nothing is kept of a request that its headers settle. */
static enum MHD_Result begin(hc_http_request *fresh, const char *path, const char *method,
                             void **request)
{
    hc_http_answer answer = judge_headers(fresh, path, method);
    if (answer.status) {
        fresh->tcp->has_unread = true;
        return respond(fresh, answer);
    }
    assert(fresh->tenant);
    hc_http_request *self = malloc(sizeof *self);
    if (!self)
        return MHD_NO;
    *self = *fresh;
    self->tenant->request_count++;
    self->tcp->in_use = true;
    self->tcp->deadline_ms = self->began_ms + PATIENCE_MS;
    LIST_INSERT_HEAD(&self->site->requests, self, in_site);
    *request = self;
    return MHD_YES;
}

enum MHD_Result hc_http_request_step(void *site, struct MHD_Connection *connection,
                                     const char *path, const char *method, const char *version,
                                     const char *bytes, size_t *size, void **request)
{
    (void)version;
    hc_http_request *self = *request;
    if (!self) {
        hc_http_request fresh = {.site = site, .http = connection, .began_ms = hc_now_ms()};
        fresh.tcp =
            fresh.site->mhd->get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)
                ->socket_context;
        return fresh.tcp ? begin(&fresh, path, method, request) : MHD_NO;
    }
    if (*size == 0)
        return respond(self, take_whole(self, method));
    take_bytes(self, bytes, *size);
    *size = 0;
    return MHD_YES;
}

void hc_http_request_end(void *site, struct MHD_Connection *connection, void **request,
                         enum MHD_RequestTerminationCode cause)
{
    (void)site, (void)connection, (void)cause;
    hc_http_request *self = *request;
    if (!self)
        return;
    assert(!self->is_suspended);
    hc_post_close(&self->post);
    self->tenant->request_count--;
    self->tenant->body_bytes -= self->body_bytes;
    self->tcp->in_use = false;
    self->tcp->deadline_ms = hc_now_ms() + IDLE_MS;
    LIST_REMOVE(self, in_site);
    hc_buffer_free(&self->body);
    hc_buffer_free(&self->sending);
    free(self);
    *request = NULL;
}
