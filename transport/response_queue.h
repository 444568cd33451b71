/* Responses on their way to the guest, which a channel keeps until they have arrived. */
#ifndef HC_TRANSPORT_RESPONSE_QUEUE_H
#define HC_TRANSPORT_RESPONSE_QUEUE_H

#include "registry/call/ledger.h"

typedef struct hc_queued_response {
    struct hc_queued_response *next;
    uint64_t number;
    hc_response response;
    char reply_fifo[32]; /* the one that its caller named, or "-" */
    uint64_t scan;       /* on the stream channel, the latest scan when it was sent */
} hc_queued_response;

typedef struct hc_response_queue {
    hc_queued_response *first;
    hc_queued_response *last;
} hc_response_queue;

/* NULL means no memory. */
hc_queued_response *hc_queued_response_new(uint64_t number);
void hc_queued_response_fill(hc_queued_response *entry, hc_response *response);
void hc_queued_response_free(hc_queued_response *entry);
void hc_response_queue_push(hc_response_queue *queue, hc_queued_response *entry);
/* These two return NULL if there is none. */
hc_queued_response *hc_response_queue_pop(hc_response_queue *queue);
hc_queued_response *hc_response_queue_take(hc_response_queue *queue, uint64_t number);
/* Moves all of `front` before `queue`. */
void hc_response_queue_put_back(hc_response_queue *queue, hc_response_queue *front);
void hc_response_queue_clear(hc_response_queue *queue);
/* Appends the response as ASCII, which every shell can carry, unless it has an attachment or would
 * take more than `max_size`. */
bool hc_queued_response_append_ascii(const hc_queued_response *entry, size_t max_size,
                                     hc_buffer *out);

#endif
