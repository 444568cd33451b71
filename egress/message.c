#include "egress/message.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

enum { MAX_FIELDS = 500, FILLER_SIZE = 4096 };

#define TOKEN_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789!#$%&'*+-.^_`|~"

/* The hop-by-hop headers, and those that we write ourselves. */
#define DROPPED_FIELDS                                                                             \
    "connection,content-length,host,keep-alive,te,trailer,transfer-encoding,upgrade"

static int refuse(hc_message *message, const char *fault)
{
    message->fault = fault;
    return -1;
}

static int refuse_size(hc_message *message)
{
    message->is_too_large = true;
    return refuse(message, "its headers are too large");
}

static int append_text(hc_message *message, hc_buffer *out, const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (((unsigned char)text[i] < ' ' && text[i] != '\t') || text[i] == '\x7f')
            return refuse(message, "its head has a control character");
    hc_buffer_append(out, text, size);
    return 0;
}

static int on_begin(http_parser *parser)
{
    hc_message *message = parser->data;
    message->has_begun = true;
    return 0;
}

static int on_subject(http_parser *parser, const char *text, size_t size)
{
    hc_message *message = parser->data;
    return append_text(message, &message->subject, text, size);
}

static int on_name(http_parser *parser, const char *text, size_t size)
{
    hc_message *message = parser->data;
    if (message->is_in_value)
        hc_buffer_putc(&message->fields, '\0');
    message->is_in_value = false;
    return append_text(message, &message->fields, text, size);
}

static int on_value(http_parser *parser, const char *text, size_t size)
{
    hc_message *message = parser->data;
    if (!message->is_in_value) {
        hc_buffer_putc(&message->fields, '\0');
        if (++message->field_count > MAX_FIELDS)
            return refuse_size(message);
    }
    message->is_in_value = true;
    return append_text(message, &message->fields, text, size);
}

static int pause_parser(http_parser *parser)
{
    http_parser_pause(parser, 1);
    return 0;
}

static int on_chunk_header(http_parser *parser)
{
    hc_message *message = parser->data;
    message->body_left = message->chunk_size = parser->content_length;
    if (!message->writes_no_chunks)
        hc_buffer_printf(message->chunks, "%" PRIx64 "\r\n", message->chunk_size);
    return 0;
}

static int on_chunk_data(http_parser *parser, const char *bytes, size_t size)
{
    hc_message *message = parser->data;
    message->body_left -= size;
    hc_buffer_append(message->chunks, bytes, size);
    return 0;
}

static int on_chunk_end(http_parser *parser)
{
    hc_message *message = parser->data;
    if (!message->writes_no_chunks)
        hc_buffer_puts(message->chunks, "\r\n");
    return 0;
}

static const http_parser_settings head_callbacks = {
    .on_message_begin = on_begin,
    .on_url = on_subject,
    .on_status = on_subject,
    .on_header_field = on_name,
    .on_header_value = on_value,
    .on_headers_complete = pause_parser,
};

static const http_parser_settings chunk_callbacks = {
    .on_chunk_header = on_chunk_header,
    .on_body = on_chunk_data,
    .on_chunk_complete = on_chunk_end,
    .on_message_complete = pause_parser,
};

void hc_message_begin(hc_message *message, enum http_parser_type type, size_t max_head_size)
{
    hc_message_free(message);
    *message = (hc_message){.head_room = max_head_size};
    http_parser_init(&message->parser, type);
    message->parser.data = message;
}

void hc_message_free(hc_message *message)
{
    hc_buffer_free(&message->subject);
    hc_buffer_free(&message->fields);
}

static const char *after(const char *text)
{
    return text + strlen(text) + 1;
}

const char *hc_message_field(const hc_message *message, const char *name)
{
    const char *field = message->fields.data;
    for (size_t i = 0; i < message->field_count; i++, field = after(after(field)))
        if (strcasecmp(field, name) == 0)
            return after(field);
    return NULL;
}

static bool is_just_chunked(const char *value)
{
    size_t size = strlen("chunked");
    return strncasecmp(value, "chunked", size) == 0 && !value[size + strspn(value + size, " \t")];
}

/* What http-parser lets through, though another parser might read it differently. */
static const char *fault_of_head(const hc_message *message)
{
    const http_parser *parser = &message->parser;
    if (message->subject.failed || message->fields.failed)
        return "the proxy ran out of memory";
    if (parser->http_major != 1)
        return "it is not HTTP/1";
    size_t codings = 0;
    const char *field = message->fields.data;
    for (size_t i = 0; i < message->field_count; i++, field = after(after(field))) {
        if (!field[0] || field[strspn(field, TOKEN_BYTES)])
            return "a header's name has a character that is not allowed";
        if (strcasecmp(field, "transfer-encoding") == 0 &&
            (++codings > 1 || !is_just_chunked(after(field)) || !(parser->flags & F_CHUNKED)))
            return "its Transfer-Encoding is other than chunked";
    }
    if (codings && parser->type == HTTP_REQUEST && parser->http_minor == 0)
        return "it has chunks, which HTTP/1.0 does not";
    return NULL;
}

static hc_message_part part_after_head(const hc_message *message)
{
    const http_parser *parser = &message->parser;
    bool is_request = parser->type == HTTP_REQUEST;
    unsigned status = parser->status_code;
    bool never_has_body = is_request
                              ? parser->method == HTTP_CONNECT
                              : status < HTTP_STATUS_OK || status == HTTP_STATUS_NO_CONTENT ||
                                    status == HTTP_STATUS_NOT_MODIFIED;
    if (never_has_body || message->has_no_body)
        return HC_MESSAGE_DONE;
    if (parser->flags & F_CHUNKED)
        return HC_MESSAGE_CHUNKED_BODY;
    if (parser->flags & F_CONTENTLENGTH)
        return parser->content_length ? HC_MESSAGE_COUNTED_BODY : HC_MESSAGE_DONE;
    return is_request ? HC_MESSAGE_DONE : HC_MESSAGE_BODY_UNTIL_CLOSE;
}

/* The parser has paused before the head's last byte, which it still needs if chunks follow. */
static void end_head(hc_message *message, hc_buffer *input)
{
    hc_buffer_putc(&message->fields, '\0');
    message->fault = input->data[0] == '\n' ? fault_of_head(message) : "its head ends in a bare CR";
    if (message->fault)
        return;
    message->part = part_after_head(message);
    if (message->part == HC_MESSAGE_COUNTED_BODY)
        message->body_left = message->parser.content_length;
    message->keeps_alive = message->parser.http_minor && http_should_keep_alive(&message->parser);
    http_parser_pause(&message->parser, 0);
    if (message->part == HC_MESSAGE_CHUNKED_BODY)
        http_parser_execute(&message->parser, &chunk_callbacks, input->data, 1);
    hc_buffer_drop_front(input, 1);
}

/* Whether a callback paused the parser. */
static bool parse(hc_message *message, const http_parser_settings *callbacks, hc_buffer *input,
                  size_t size)
{
    /* To the parser, no bytes mean the end of the stream. */
    if (size == 0)
        return false;
    size_t used = http_parser_execute(&message->parser, callbacks, input->data, size);
    hc_buffer_drop_front(input, used);
    enum http_errno outcome = HTTP_PARSER_ERRNO(&message->parser);
    if (outcome != HPE_OK && outcome != HPE_PAUSED && !message->fault)
        message->fault = http_errno_description(outcome);
    return outcome == HPE_PAUSED;
}

void hc_message_read_head(hc_message *message, hc_buffer *input)
{
    size_t size = input->size < message->head_room ? input->size : message->head_room;
    message->head_room -= size;
    if (parse(message, &head_callbacks, input, size))
        end_head(message, input);
    else if (!message->fault && message->head_room == 0)
        refuse_size(message);
}

void hc_message_copy_chunks(hc_message *message, hc_buffer *input, hc_buffer *out)
{
    message->chunks = out;
    if (parse(message, &chunk_callbacks, input, input->size))
        message->part = HC_MESSAGE_DONE;
}

void hc_message_skip_body(hc_message *message, uint64_t size)
{
    message->body_left -= size;
    if (message->part == HC_MESSAGE_COUNTED_BODY) {
        message->part = message->body_left ? HC_MESSAGE_COUNTED_BODY : HC_MESSAGE_DONE;
        return;
    }
    /* The parser only counts the data of a chunk, so any bytes can stand in for it. */
    static const char filler[FILLER_SIZE];
    static const http_parser_settings no_callbacks;
    for (size_t step; size; size -= step) {
        step = size < sizeof filler ? (size_t)size : sizeof filler;
        http_parser_execute(&message->parser, &no_callbacks, filler, step);
    }
}

static bool list_has(const char *list, const char *name)
{
    size_t name_size = strlen(name);
    while (*(list += strspn(list, ", \t"))) {
        size_t size = strcspn(list, ", \t");
        if (size == name_size && strncasecmp(list, name, size) == 0)
            return true;
        list += size;
    }
    return false;
}

static bool is_end_to_end(const hc_message *message, const char *name)
{
    if (list_has(DROPPED_FIELDS, name) || strncasecmp(name, "proxy-", strlen("proxy-")) == 0)
        return false;
    const char *field = message->fields.data;
    for (size_t i = 0; i < message->field_count; i++, field = after(after(field)))
        if (strcasecmp(field, "connection") == 0 && list_has(after(field), name))
            return false;
    return true;
}

void hc_message_append_fields(const hc_message *message, hc_buffer *out)
{
    const char *field = message->fields.data;
    for (size_t i = 0; i < message->field_count; i++, field = after(after(field)))
        if (is_end_to_end(message, field))
            hc_buffer_printf(out, "%s: %s\r\n", field, after(field));
    if (message->parser.flags & F_CHUNKED) {
        if (!message->writes_no_chunks)
            hc_buffer_puts(out, "Transfer-Encoding: chunked\r\n");
    } else if (message->parser.flags & F_CONTENTLENGTH) {
        hc_buffer_printf(out, "Content-Length: %" PRIu64 "\r\n", message->parser.content_length);
    }
}

void hc_response_append_head(const hc_message *response, hc_buffer *out)
{
    hc_buffer_printf(out, "HTTP/1.1 %03u %s\r\n", (unsigned)response->parser.status_code,
                     hc_buffer_text(&response->subject));
    hc_message_append_fields(response, out);
}
