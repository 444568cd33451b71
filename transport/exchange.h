/* One exec of the exchange channel, made on a worker thread: it delivers responses and, if it is
 * the waiting one, stays in the guest until there is a request, an exit or five seconds
 * have passed. */
#ifndef HC_TRANSPORT_EXCHANGE_H
#define HC_TRANSPORT_EXCHANGE_H

#include "transport/run_files.h"

typedef struct hc_exchange {
    const hc_endpoint *endpoint;
    hc_bound bound;
    uint64_t sequence;
    bool waits;
    uint64_t have[2];            /* of each output stream */
    hc_buffer known;             /* numbers of unanswered requests that the host already has */
    hc_response_queue responses; /* those that did not fit are left here */
    hc_frame_reader reply;       /* with requests that were too large for it as further frames */
    hc_error *error;
    int64_t duration_ms; /* of the exec that succeeded */
} hc_exchange;

/* Blocks, and tries again while a failure may pass. Every step is safe to repeat. */
void hc_exchange_run(hc_exchange *exchange);
void hc_exchange_clear(hc_exchange *exchange);

#endif
