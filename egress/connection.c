/* Whatever wakes a connection, it takes steps until one has to wait. A step returns whether it got
 * anywhere. "The server" is the origin server, or the upstream proxy if there is one. */
#include "egress/connection.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "egress/target.h"

/* How long a guest may go on sending after its last answer. */
enum { LINGER_MS = 5000 };
enum { LARGE_CHUNK_SIZE = 32 * 1024 };

typedef enum phase {
    AWAITING_REQUEST,
    DIALLING,
    AWAITING_UPSTREAM_TUNNEL,
    EXCHANGING,
    TUNNELLING,
    SENDING_LAST_ANSWER,
    LINGERING,
    ABORTING_WHEN_SENT,
    ENDED,
} phase;

struct hc_connection {
    LIST_ENTRY(hc_connection) link;
    hc_connections *all;
    phase phase;
    int64_t deadline_ms;
    hc_socket *guest;
    hc_socket *server;
    hc_flow upload;
    hc_flow download;
    hc_message request;
    hc_message response;
    hc_target target;
    hc_dial dial;
    bool is_last_request;
};

static void advance(void *owner);

static bool enter(hc_connection *connection, phase next, int64_t allowed_ms)
{
    connection->phase = next;
    connection->deadline_ms = hc_now_ms() + allowed_ms;
    return true;
}

static const hc_proxy_limits *limits(const hc_connection *connection)
{
    return &connection->all->config.limits;
}

static bool abort_connection(hc_connection *connection)
{
    hc_socket_mark_aborted(connection->guest);
    hc_socket_mark_aborted(connection->server);
    return enter(connection, ENDED, 0);
}

/* For a server that broke off. A reset at once would drop what the kernel still has for the guest.
 */
static bool abort_when_sent(hc_connection *connection)
{
    hc_socket_expect_all_sent(connection->guest);
    hc_socket_mark_aborted(connection->guest);
    return enter(connection, ABORTING_WHEN_SENT, limits(connection)->idle_ms);
}

/* Lets go of the server. What is left for the guest is still sent. */
static bool end_request(hc_connection *connection)
{
    hc_socket_close(connection->server);
    connection->server = NULL;
    hc_dial_close(&connection->dial);
    hc_flow_drop_output(&connection->upload);
    hc_buffer_free(&connection->download.input);
    connection->download.has_ended = connection->download.read_failed = false;
    hc_message_begin(&connection->request, HTTP_REQUEST, limits(connection)->header_bytes);
    return enter(connection, connection->is_last_request ? SENDING_LAST_ANSWER : AWAITING_REQUEST,
                 limits(connection)->idle_ms);
}

/* ---- Decisions, and the proxy's own answers ---- */

static bool can_take_another_request(const hc_connection *connection)
{
    const hc_message *request = &connection->request;
    return request->part == HC_MESSAGE_DONE && request->keeps_alive &&
           request->parser.method != HTTP_CONNECT;
}

static void end_answer_head(hc_connection *connection)
{
    hc_buffer_puts(&connection->download.output,
                   connection->is_last_request ? "Connection: close\r\n\r\n" : "\r\n");
}

/* The text is the reason phrase as well as the body, since that is all that a client shows of a
 * failed CONNECT. Takes `text`. */
static bool answer(hc_connection *connection, enum http_status status, hc_buffer *text)
{
    hc_buffer *out = &connection->download.output;
    out->failed |= text->failed;
    connection->is_last_request = !can_take_another_request(connection);
    hc_buffer_printf(out, "HTTP/1.1 %d %s\r\nContent-Type: text/plain\r\nContent-Length: %zu\r\n",
                     status, hc_buffer_text(text), text->size + 1);
    end_answer_head(connection);
    if (connection->request.parser.method != HTTP_HEAD)
        hc_buffer_printf(out, "%s\n", hc_buffer_text(text));
    hc_buffer_free(text);
    return end_request(connection);
}

static bool answer_bad_request(hc_connection *connection, enum http_status status,
                               const char *fault)
{
    hc_buffer text = {0};
    hc_buffer_printf(&text, "The sandbox's proxy cannot use this request: %s", fault);
    connection->request.keeps_alive = false;
    return answer(connection, status, &text);
}

static bool answer_about_target(hc_connection *connection, enum http_status status,
                                const char *reason)
{
    hc_buffer text = {0};
    hc_buffer_puts(&text, "Egress to ");
    hc_authority_append(&text, &connection->target.host, connection->target.port);
    hc_buffer_printf(&text, " %s: %s", status == HTTP_STATUS_FORBIDDEN ? "refused" : "failed",
                     reason);
    return answer(connection, status, &text);
}

static bool report(const hc_connection *connection, bool allowed, const char *reason)
{
    const hc_proxy_config *config = &connection->all->config;
    const char *address = connection->dial.address.text;
    hc_proxy_decision decision = {.host = connection->target.host.text,
                                  .port = connection->target.port,
                                  .allowed = allowed,
                                  .reason = reason,
                                  .address = *address ? address : NULL};
    return !config->on_decision || config->on_decision(&decision, config->user);
}

static bool refuse(hc_connection *connection, const char *reason)
{
    report(connection, false, reason);
    return answer_about_target(connection, HTTP_STATUS_FORBIDDEN, reason);
}

static bool fail_to_reach(hc_connection *connection, enum http_status status, const char *reason)
{
    report(connection, true, reason);
    return answer_about_target(connection, status, reason);
}

#define OUT_OF_BYTES "the sandbox has reached its limit on bytes through the proxy"

static bool is_out_of_bytes(const hc_connection *connection)
{
    return connection->all->traffic.bytes_read > limits(connection)->total_bytes;
}

/* ---- From a request to a server ---- */

static const char *reason_to_refuse(const hc_connection *connection, const hc_upstream *upstream)
{
    const hc_target *target = &connection->target;
    hc_host_listing listing =
        hc_allowlist_find(connection->all->config.allowlist, &target->host, target->port);
    if (listing == HC_LISTED_FOR_OTHER_PORTS)
        return "the host is on the allowlist, but not with this port";
    if (listing != HC_LISTED)
        return "not on the allowlist";
    if (target->wants_tls)
        return "the client must use CONNECT for an https:// URL";
    /* Its answer is a copy of the request, with the host's credentials. */
    if (upstream && connection->request.parser.method == HTTP_TRACE)
        return "TRACE is not sent to the host's upstream proxy";
    return is_out_of_bytes(connection) ? OUT_OF_BYTES : NULL;
}

static bool take_request(hc_connection *connection)
{
    hc_connections *all = connection->all;
    hc_target *target = &connection->target;
    const char *fault = hc_target_parse(&connection->request, target);
    if (fault)
        return answer_bad_request(connection, HTTP_STATUS_BAD_REQUEST, fault);
    const hc_upstream *upstream =
        hc_upstreams_choose(&all->upstreams, &target->host, target->port, target->is_tunnel);
    const char *reason = reason_to_refuse(connection, upstream);
    if (reason)
        return refuse(connection, reason);
    connection->dial = (hc_dial){.loop = all->loop,
                                 .resolver = all->resolver,
                                 .allowlist = all->config.allowlist,
                                 .upstream = upstream,
                                 .host = &target->host,
                                 .port = target->port,
                                 .waker = {advance, connection},
                                 .started_ms = hc_now_ms(),
                                 .allowed_ms = limits(connection)->connect_ms};
    return enter(connection, DIALLING, limits(connection)->connect_ms);
}

static bool await_request(hc_connection *connection)
{
    hc_message *request = &connection->request;
    hc_flow *upload = &connection->upload;
    if (!hc_flow_flush(&connection->download, connection->guest))
        return false;
    bool had_begun = request->has_begun;
    hc_message_read_head(request, &upload->input);
    if (request->fault)
        return answer_bad_request(connection,
                                  request->is_too_large
                                      ? HTTP_STATUS_REQUEST_HEADER_FIELDS_TOO_LARGE
                                      : HTTP_STATUS_BAD_REQUEST,
                                  request->fault);
    if (request->part != HC_MESSAGE_HEAD)
        return take_request(connection);
    if (request->has_begun && !had_begun)
        enter(connection, AWAITING_REQUEST, limits(connection)->header_ms);
    if (!upload->has_ended)
        return hc_flow_read(upload, connection->guest);
    return request->has_begun
               ? answer_bad_request(connection, HTTP_STATUS_BAD_REQUEST, "it ends in its headers")
               : enter(connection, ENDED, 0);
}

static void expect_response(hc_connection *connection)
{
    const http_parser *request = &connection->request.parser;
    hc_message *response = &connection->response;
    hc_message_begin(response, HTTP_RESPONSE, limits(connection)->header_bytes);
    response->has_no_body = request->method == HTTP_HEAD || request->method == HTTP_CONNECT;
    response->writes_no_chunks = request->http_minor == 0;
}

static void send_request_head(hc_connection *connection)
{
    hc_target_append_head(&connection->target, &connection->request, connection->dial.upstream,
                          &connection->upload.output);
    expect_response(connection);
}

static bool admit(hc_connection *connection)
{
    if (!report(connection, true, NULL))
        return answer_about_target(connection, HTTP_STATUS_FORBIDDEN,
                                   "the host could not record the decision");
    if (!connection->target.is_tunnel) {
        send_request_head(connection);
        return enter(connection, EXCHANGING, limits(connection)->idle_ms);
    }
    hc_buffer_puts(&connection->download.output, "HTTP/1.1 200 Connection established\r\n\r\n");
    return enter(connection, TUNNELLING, limits(connection)->idle_ms);
}

static bool dial(hc_connection *connection)
{
    hc_dial *dial = &connection->dial;
    switch (hc_dial_advance(dial)) {
    case HC_DIAL_PENDING:
        connection->deadline_ms = dial->wake_ms;
        return false;
    case HC_DIAL_REFUSED:
        return refuse(connection, dial->reason);
    case HC_DIAL_FAILED:
        return fail_to_reach(connection, HTTP_STATUS_BAD_GATEWAY, dial->reason);
    case HC_DIAL_TIMED_OUT:
        return fail_to_reach(connection, HTTP_STATUS_GATEWAY_TIMEOUT, dial->reason);
    case HC_DIAL_CONNECTED:
        break;
    }
    connection->server = dial->socket;
    dial->socket = NULL;
    if (!dial->upstream || !connection->target.is_tunnel)
        return admit(connection);
    send_request_head(connection);
    return enter(connection, AWAITING_UPSTREAM_TUNNEL, limits(connection)->connect_ms);
}

/* ---- The server's response ---- */

/* Whether its head is whole or has a fault. If not, it waits for more. */
static bool read_response_head(hc_connection *connection)
{
    hc_message *response = &connection->response;
    hc_flow *download = &connection->download;
    do
        hc_message_read_head(response, &download->input);
    while (!response->fault && response->part == HC_MESSAGE_HEAD &&
           hc_flow_read(download, connection->server));
    if (!response->fault && response->part == HC_MESSAGE_HEAD && download->has_ended)
        response->fault = "the connection closed before it came";
    if (!response->fault && response->parser.status_code == HTTP_STATUS_SWITCHING_PROTOCOLS &&
        response->part != HC_MESSAGE_HEAD)
        response->fault = "it switches protocols, which needs CONNECT";
    return response->fault || response->part != HC_MESSAGE_HEAD;
}

static const char *describe_response(const hc_message *response, char reason[HC_REASON_SIZE])
{
    if (response->fault)
        snprintf(reason, HC_REASON_SIZE, "no valid response: %s", response->fault);
    else
        snprintf(reason, HC_REASON_SIZE, "the host's upstream proxy answered %u",
                 (unsigned)response->parser.status_code);
    return reason;
}

static bool await_upstream_tunnel(hc_connection *connection)
{
    const hc_message *response = &connection->response;
    hc_flow_flush(&connection->upload, connection->server);
    if (!read_response_head(connection))
        return false;
    if (!response->fault && response->parser.status_code / 100 == 2)
        return admit(connection);
    char reason[HC_REASON_SIZE];
    return fail_to_reach(connection, HTTP_STATUS_BAD_GATEWAY, describe_response(response, reason));
}

/* These pages are not for the guest: Squid's quote the request, with the host's credentials. */
static bool is_upstream_error(const hc_connection *connection)
{
    const hc_message *response = &connection->response;
    return connection->dial.upstream &&
           (response->parser.status_code == HTTP_STATUS_PROXY_AUTHENTICATION_REQUIRED ||
            hc_message_field(response, "x-squid-error"));
}

static bool forward_response_head(hc_connection *connection)
{
    hc_message *response = &connection->response;
    if (!read_response_head(connection))
        return false;
    char reason[HC_REASON_SIZE];
    if (response->fault || is_upstream_error(connection))
        return answer_about_target(connection, HTTP_STATUS_BAD_GATEWAY,
                                   describe_response(response, reason));
    bool is_interim = response->parser.status_code < HTTP_STATUS_OK;
    connection->is_last_request = !is_interim && (!can_take_another_request(connection) ||
                                                  response->part == HC_MESSAGE_BODY_UNTIL_CLOSE);
    /* HTTP/1.0 has no interim responses. */
    if (!is_interim || connection->request.parser.http_minor) {
        hc_response_append_head(response, &connection->download.output);
        end_answer_head(connection);
    }
    if (is_interim)
        expect_response(connection);
    return true;
}

/* ---- Bodies and tunnels ---- */

static bool pass_body(hc_message *message, hc_flow *flow, hc_socket *from)
{
    uint64_t left = message->body_left;
    bool moved = hc_flow_pass(flow, from, &left);
    hc_message_skip_body(message, message->body_left - left);
    return moved;
}

/* Small chunks are copied, many to a read. Of large ones only the header is read, and the data is
 * spliced. The last chunk's size is the guess for the next. */
static bool forward_chunks(hc_message *message, hc_flow *flow, hc_socket *from)
{
    bool is_large = message->chunk_size >= LARGE_CHUNK_SIZE;
    if (is_large && message->body_left)
        return pass_body(message, flow, from);
    if (!flow->input.size && !(is_large ? hc_flow_read_little : hc_flow_read)(flow, from))
        return false;
    hc_message_copy_chunks(message, &flow->input, &flow->output);
    /* At once, so that the header and the data go out in one packet. */
    if (is_large && message->body_left && !message->fault)
        pass_body(message, flow, from);
    return true;
}

/* The flow must be flushed. A body that is cut short is the message's fault. */
static bool forward_body(hc_message *message, hc_flow *flow, hc_socket *from)
{
    if (message->part == HC_MESSAGE_DONE)
        return false;
    if (flow->has_ended && !flow->input.size) {
        if (message->part == HC_MESSAGE_BODY_UNTIL_CLOSE && !flow->read_failed)
            message->part = HC_MESSAGE_DONE;
        else
            message->fault = "it ends in its body";
        return true;
    }
    if (message->part == HC_MESSAGE_BODY_UNTIL_CLOSE)
        return hc_flow_pass(flow, from, &(uint64_t){UINT64_MAX});
    if (message->part == HC_MESSAGE_COUNTED_BODY)
        return pass_body(message, flow, from);
    return forward_chunks(message, flow, from);
}

/* Both directions at once: a server may answer before it has the body, or stop reading it. */
static bool exchange(hc_connection *connection)
{
    hc_message *request = &connection->request;
    hc_message *response = &connection->response;
    bool has_answered = response->part != HC_MESSAGE_HEAD;
    bool moved = hc_flow_flush(&connection->upload, connection->server) &&
                 forward_body(request, &connection->upload, connection->guest);
    if (request->fault)
        return has_answered
                   ? abort_connection(connection)
                   : answer_bad_request(connection, HTTP_STATUS_BAD_REQUEST, request->fault);
    if (!hc_flow_flush(&connection->download, connection->guest))
        return moved;
    if (!has_answered)
        return forward_response_head(connection) || moved;
    if (response->fault)
        return abort_when_sent(connection);
    if (response->part == HC_MESSAGE_DONE)
        return end_request(connection);
    return forward_body(response, &connection->download, connection->server) || moved;
}

/* Passes on the end of the stream too, so that the other direction can go on alone. */
static bool relay(hc_flow *flow, hc_socket *from, hc_socket *to)
{
    if (!hc_flow_flush(flow, to) || !hc_flow_pass(flow, from, &(uint64_t){UINT64_MAX}))
        return false;
    if (flow->has_ended && !flow->read_failed)
        shutdown(to->fd, SHUT_WR);
    return true;
}

static bool tunnel(hc_connection *connection)
{
    hc_flow *upload = &connection->upload;
    hc_flow *download = &connection->download;
    bool moved = relay(upload, connection->guest, connection->server);
    moved |= relay(download, connection->server, connection->guest);
    if (upload->read_failed)
        return abort_connection(connection);
    if (download->read_failed)
        return abort_when_sent(connection);
    if (!download->has_ended || !(upload->has_ended || upload->write_failed))
        return moved;
    connection->is_last_request = true;
    return end_request(connection);
}

/* ---- Ending ---- */

static bool send_last_answer(hc_connection *connection)
{
    if (!hc_flow_flush(&connection->download, connection->guest))
        return false;
    shutdown(connection->guest->fd, SHUT_WR);
    return enter(connection, LINGERING, LINGER_MS);
}

/* Closing a socket that has unread bytes resets it, and the guest might lose the answer. */
static bool linger(hc_connection *connection)
{
    hc_flow *upload = &connection->upload;
    hc_buffer_truncate(&upload->input, 0);
    return upload->has_ended ? enter(connection, ENDED, 0)
                             : hc_flow_read(upload, connection->guest);
}

static bool await_all_sent(hc_connection *connection)
{
    return hc_socket_take(connection->guest, UV_WRITABLE) && abort_connection(connection);
}

static void time_out(hc_connection *connection)
{
    if (connection->phase == AWAITING_REQUEST && connection->request.has_begun)
        answer_bad_request(connection, HTTP_STATUS_REQUEST_TIMEOUT, "its headers took too long");
    else if (connection->phase == AWAITING_UPSTREAM_TUNNEL)
        fail_to_reach(connection, HTTP_STATUS_GATEWAY_TIMEOUT,
                      "the host's upstream proxy did not answer in time");
    else if (connection->phase == EXCHANGING && connection->response.part == HC_MESSAGE_HEAD)
        answer_about_target(connection, HTTP_STATUS_GATEWAY_TIMEOUT, "it did not answer in time");
    else if (connection->phase == EXCHANGING || connection->phase == TUNNELLING)
        abort_connection(connection);
    else if (connection->phase != DIALLING) /* which keeps its own time */
        enter(connection, ENDED, 0);
}

static void destroy(hc_connection *connection)
{
    hc_connections *all = connection->all;
    LIST_REMOVE(connection, link);
    hc_socket_close(connection->guest);
    hc_socket_close(connection->server);
    hc_dial_close(&connection->dial);
    hc_flow_reset(&connection->upload);
    hc_flow_reset(&connection->download);
    hc_message_free(&connection->request);
    hc_message_free(&connection->response);
    free(connection);
    if (--all->count == 0)
        hc_traffic_close_pipes(&all->traffic);
}

/* ---- The driver ---- */

static bool is_carrying(const hc_connection *connection)
{
    return connection->phase == EXCHANGING || connection->phase == TUNNELLING;
}

static bool step(hc_connection *connection)
{
    static bool (*const steps[])(hc_connection *) = {
        [AWAITING_REQUEST] = await_request,
        [DIALLING] = dial,
        [AWAITING_UPSTREAM_TUNNEL] = await_upstream_tunnel,
        [EXCHANGING] = exchange,
        [TUNNELLING] = tunnel,
        [SENDING_LAST_ANSWER] = send_last_answer,
        [LINGERING] = linger,
        [ABORTING_WHEN_SENT] = await_all_sent,
    };
    if (is_carrying(connection) && is_out_of_bytes(connection)) {
        report(connection, false, OUT_OF_BYTES);
        return abort_connection(connection);
    }
    bool moved = steps[connection->phase](connection);
    return connection->download.write_failed ? abort_connection(connection) : moved;
}

static void advance(void *owner)
{
    hc_connection *connection = owner;
    hc_connections *all = connection->all;
    if (is_carrying(connection))
        connection->deadline_ms = hc_now_ms() + limits(connection)->idle_ms;
    while (connection->phase != ENDED && step(connection))
        continue;
    if (connection->phase == ENDED) {
        destroy(connection);
        all->on_room.wake(all->on_room.owner);
        return;
    }
    hc_socket_watch(connection->guest);
    hc_socket_watch(connection->server);
    hc_socket_watch(connection->dial.socket);
    hc_loop_wake_at(all->loop, connection->deadline_ms);
}

void hc_connections_add(hc_connections *all, int fd)
{
    hc_connection *connection = calloc(1, sizeof *connection);
    if (!connection) {
        close(fd);
        return;
    }
    connection->guest = hc_socket_open(all->loop, fd, (hc_waker){advance, connection});
    if (!connection->guest) {
        free(connection);
        return;
    }
    /* Where the default is BBR, it paces even loopback. Every kernel has Reno, which does not. */
    setsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, "reno", sizeof "reno");
    connection->all = all;
    connection->upload.traffic = connection->download.traffic = &all->traffic;
    LIST_INSERT_HEAD(&all->open, connection, link);
    all->count++;
    hc_message_begin(&connection->request, HTTP_REQUEST, limits(connection)->header_bytes);
    enter(connection, AWAITING_REQUEST, limits(connection)->idle_ms);
    advance(connection);
}

void hc_connections_check_deadlines(hc_connections *all)
{
    int64_t now_ms = hc_now_ms();
    for (hc_connection *each = LIST_FIRST(&all->open), *next; each; each = next) {
        next = LIST_NEXT(each, link);
        if (now_ms < each->deadline_ms) {
            hc_loop_wake_at(all->loop, each->deadline_ms);
            continue;
        }
        time_out(each);
        advance(each);
    }
}

void hc_connections_close(hc_connections *all)
{
    for (hc_connection *each = LIST_FIRST(&all->open), *next; each; each = next) {
        next = LIST_NEXT(each, link);
        /* Its name may have gone out in a lookup, so it belongs in the record. */
        if (each->phase == DIALLING || each->phase == AWAITING_UPSTREAM_TUNNEL)
            report(each, true, "the sandbox ended before it was reached");
        destroy(each);
    }
}
