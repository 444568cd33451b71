/* Reads one HTTP/1 message, and writes it anew for the next hop. Nothing here does I/O.
 *
 * A request is smuggled when two parsers disagree about where a message ends. So no framing is
 * passed on as it came: the next hop sees only the length or the chunks that we wrote. */
#ifndef HC_EGRESS_MESSAGE_H
#define HC_EGRESS_MESSAGE_H

#include <http_parser.h>

#include "egress/host.h"

typedef enum hc_message_part {
    HC_MESSAGE_HEAD,
    HC_MESSAGE_COUNTED_BODY,
    HC_MESSAGE_CHUNKED_BODY,
    HC_MESSAGE_BODY_UNTIL_CLOSE,
    HC_MESSAGE_DONE,
} hc_message_part;

typedef struct hc_message {
    http_parser parser;    /* has the method, the status and the version */
    hc_message_part part;  /* what comes next */
    const char *fault;     /* why the message is bad, or NULL */
    bool is_too_large;     /* the fault is the size of its head */
    bool has_begun;        /* blank lines before a message do not count */
    bool keeps_alive;      /* the sender expects another message on the connection */
    bool has_no_body;      /* set it for the response to HEAD or CONNECT */
    bool writes_no_chunks; /* set it for a receiver that speaks HTTP/1.0 */
    uint64_t body_left;    /* of a counted body, or of the current chunk */
    uint64_t chunk_size;   /* of the latest chunk */
    size_t head_room;
    hc_buffer subject; /* a request's target, or a response's reason phrase */
    hc_buffer fields;  /* NAME, NUL, VALUE, NUL, and so on */
    size_t field_count;
    bool is_in_value;
    hc_buffer *chunks; /* where the parser's callbacks write */
} hc_message;

/* Makes a zeroed or used message ready for the next one. */
void hc_message_begin(hc_message *message, enum http_parser_type type, size_t max_head_size);
void hc_message_free(hc_message *message);

/* These two remove what they use from the front of `input`, and stop at the end of their part or at
 * a fault. Trailers and chunk extensions are dropped. */
void hc_message_read_head(hc_message *message, hc_buffer *input);
void hc_message_copy_chunks(hc_message *message, hc_buffer *input, hc_buffer *out);
/* Says that the caller has itself passed on `size` bytes, out of `body_left`. */
void hc_message_skip_body(hc_message *message, uint64_t size);

/* The value of the first header of that name, or NULL. */
const char *hc_message_field(const hc_message *message, const char *name);
/* Appends the end-to-end headers but Host, and our own for the body's framing. */
void hc_message_append_fields(const hc_message *message, hc_buffer *out);
/* Appends a response's status line and those headers, without the blank line after them. */
void hc_response_append_head(const hc_message *response, hc_buffer *out);

#endif
