/* What is kept of one output stream: its head, and past the cap its tail. */
#ifndef HC_TRANSPORT_OUTPUT_H
#define HC_TRANSPORT_OUTPUT_H

#include "launcher/frames.h"

typedef struct hc_output {
    hc_buffer kept;
    uint64_t next; /* the offset in the stream that follows the last kept byte */
    uint64_t size; /* of the stream, as last reported */
} hc_output;

/* Keeps what is new in `bytes`, up to `room` kept in all, and returns that part. A gap is allowed
 * only once `head` bytes are kept. */
hc_span hc_output_add(hc_output *output, uint64_t offset, hc_span bytes, size_t head, size_t room);
uint64_t hc_output_dropped(const hc_output *output);

#endif
