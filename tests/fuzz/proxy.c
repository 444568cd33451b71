/* What the egress proxy reads: requests, responses, hosts and the host's proxy settings. */
#include <arpa/inet.h>
#include <strings.h>

#include "egress/allowlist.h"
#include "egress/target.h"
#include "tests/fuzz/support/fuzz.h"

enum { MAX_HEAD_SIZE = 1000, ROOMY_HEAD_SIZE = 8 * MAX_HEAD_SIZE };

typedef struct forwarded {
    bool is_whole;
    bool is_bad;
    hc_buffer head;
    hc_buffer body; /* without the framing of chunks, unless they were asked for */
    size_t bytes_after;
} forwarded;

typedef struct reading {
    enum http_parser_type type;
    size_t max_head_size;
    bool in_pieces;
    bool writes_chunks;
} reading;

static void require_normal_form(const hc_host *host)
{
    hc_host again;
    struct in_addr ipv4;
    REQUIRE(!host->text[strspn(host->text, "abcdefghijklmnopqrstuvwxyz0123456789-_.:")]);
    REQUIRE(host->is_address || (!strchr(host->text, ':') && !inet_aton(host->text, &ipv4)));
    REQUIRE(!hc_host_parse(host->text, strlen(host->text), &again));
    REQUIRE(strcmp(again.text, host->text) == 0 && again.is_address == host->is_address);
    REQUIRE(memcmp(&again.address, &host->address, sizeof again.address) == 0);
}

/* Judges a head as a parser that shares nothing with ours would. */
static void require_one_reading(const char *head)
{
    unsigned framings = 0;
    for (const char *line = head; strcmp(line, "\r\n") != 0;) {
        size_t size = strcspn(line, "\r\n");
        REQUIRE(size > 0 && strncmp(line + size, "\r\n", 2) == 0);
        REQUIRE(line == head || line[strcspn(line, ": \t\r")] == ':');
        REQUIRE(line == head || strncasecmp(line, "proxy-", strlen("proxy-")) != 0);
        framings += strncasecmp(line, "content-length:", strlen("content-length:")) == 0;
        framings += strncasecmp(line, "transfer-encoding:", strlen("transfer-encoding:")) == 0;
        line += size + 2;
    }
    REQUIRE(framings <= 1);
}

/* A request is written as for an upstream proxy, so that it can be read again. */
static bool write_head(const hc_message *message, hc_buffer *out)
{
    if (message->parser.type == HTTP_REQUEST) {
        hc_target target;
        if (hc_target_parse(message, &target))
            return false;
        require_normal_form(&target.host);
        REQUIRE(target.port > 0);
        hc_target_append_head(&target, message, &(hc_upstream){0}, out);
    } else {
        hc_response_append_head(message, out);
        hc_buffer_puts(out, "\r\n");
    }
    require_one_reading(out->data);
    return true;
}

static void take(hc_message *message, hc_buffer *input, reading how, forwarded *out)
{
    if (message->part == HC_MESSAGE_HEAD) {
        hc_message_read_head(message, input);
        if (!message->fault && message->part != HC_MESSAGE_HEAD && !write_head(message, &out->head))
            message->fault = "its target is bad";
        message->writes_no_chunks = message->part != HC_MESSAGE_HEAD && !how.writes_chunks;
    } else if (message->part == HC_MESSAGE_BODY_UNTIL_CLOSE) {
        hc_buffer_truncate(input, 0);
    } else if (message->part == HC_MESSAGE_COUNTED_BODY || (how.in_pieces && message->body_left)) {
        /* As when the proxy splices. */
        size_t size = message->body_left < input->size ? message->body_left : input->size;
        hc_buffer_append(&out->body, input->data, size);
        hc_buffer_drop_front(input, size);
        hc_message_skip_body(message, size);
    } else {
        hc_message_copy_chunks(message, input, &out->body);
    }
}

static forwarded forward(hc_span bytes, reading how)
{
    forwarded out = {0};
    hc_message message = {0};
    hc_buffer input = {0};
    hc_message_begin(&message, how.type, how.max_head_size);
    while (!message.fault && message.part != HC_MESSAGE_DONE && (input.size || bytes.size)) {
        if (!input.size) {
            size_t size = how.in_pieces ? fuzz_cut_chunk(&(hc_span){bytes.data, bytes.size}).size
                                        : bytes.size;
            hc_buffer_append(&input, bytes.data, size);
            bytes = (hc_span){bytes.data + size, bytes.size - size};
        }
        take(&message, &input, how, &out);
    }
    if (message.fault)
        fuzz_require_printable(message.fault);
    out.is_bad = message.fault != NULL;
    out.is_whole = !out.is_bad && message.part == HC_MESSAGE_DONE;
    out.bytes_after = input.size + bytes.size;
    hc_message_free(&message);
    hc_buffer_free(&input);
    return out;
}

static void free_forwarded(forwarded *message)
{
    hc_buffer_free(&message->head);
    hc_buffer_free(&message->body);
}

static void read_message(hc_span input, enum http_parser_type type)
{
    forwarded whole = forward(input, (reading){type, MAX_HEAD_SIZE, false, false});
    forwarded pieces = forward(input, (reading){type, MAX_HEAD_SIZE, true, true});
    if (whole.is_whole && pieces.is_whole) {
        REQUIRE(whole.bytes_after == pieces.bytes_after);
        /* The next hop finds the same body, and nothing after it. */
        hc_buffer_append(&pieces.head, pieces.body.data, pieces.body.size);
        forwarded next = forward((hc_span){pieces.head.data, pieces.head.size},
                                 (reading){type, ROOMY_HEAD_SIZE, false, false});
        REQUIRE(next.is_whole && next.bytes_after == 0);
        REQUIRE(fuzz_same_bytes(&next.body, &whole.body));
        free_forwarded(&next);
    }
    REQUIRE(whole.is_whole == pieces.is_whole);
    free_forwarded(&whole);
    free_forwarded(&pieces);
}

/* An entry, a line break and a host. */
static void match_host(hc_span input)
{
    hc_span line = fuzz_cut(&input, '\n');
    char *entry = strndup(line.data, line.size);
    hc_allowlist *list;
    hc_error *error = NULL;
    hc_host host;
    uint16_t port;
    if (fuzz_succeeded(hc_allowlist_new((const char *[]){entry}, 1, &list, &error), &error) &&
        !hc_authority_parse(input.data, input.size, &host, &port)) {
        require_normal_form(&host);
        bool is_listed = hc_allowlist_find(list, &host, port) == HC_LISTED;
        REQUIRE(!is_listed || strchr(entry, ':') || port == 80 || port == 443);
        if (!host.is_address)
            REQUIRE(!is_listed || entry[0] == '*' ||
                    strncasecmp(entry, host.text, strlen(host.text)) == 0);
        else
            REQUIRE(hc_allowlist_permits_address(list, &host.address, port) ==
                    (is_listed || !hc_address_special_kind(&host.address)));
    }
    hc_allowlist_free(list);
    free(entry);
}

/* all_proxy, no_proxy and a host, each on its line. */
static void choose_upstream(hc_span input)
{
    hc_span all = fuzz_cut(&input, '\n');
    hc_span none = fuzz_cut(&input, '\n');
    char *environment[] = {hc_format("all_proxy=%.*s", (int)all.size, all.data),
                           hc_format("no_proxy=%.*s", (int)none.size, none.data), NULL};
    hc_upstreams upstreams;
    hc_error *error = NULL;
    hc_host host;
    hc_status status = hc_upstreams_read((const char *const *)environment, &upstreams, &error);
    if (fuzz_succeeded(status, &error) && !hc_host_parse(input.data, input.size, &host)) {
        const hc_upstream *chosen = hc_upstreams_choose(&upstreams, &host, 443, true);
        REQUIRE(chosen || upstreams.exceptions || !upstreams.https.port);
        if (chosen)
            require_normal_form(&chosen->host);
    }
    hc_upstreams_free(&upstreams);
    free(environment[0]);
    free(environment[1]);
}

void fuzz_one(hc_span input)
{
    if (input.size == 0)
        return;
    hc_span rest = {input.data + 1, input.size - 1};
    if (input.data[0] == 'a')
        match_host(rest);
    else if (input.data[0] == 'u')
        choose_upstream(rest);
    else
        read_message(rest, input.data[0] == 'r' ? HTTP_RESPONSE : HTTP_REQUEST);
}
