/* One exec of the exchange channel, made on a worker thread: it delivers responses and, if it is
 * the waiting one, stays in the guest until there is news or five seconds have passed. */
#ifndef HC_TRANSPORT_EXCHANGE_H
#define HC_TRANSPORT_EXCHANGE_H

#include "transport/run_files.h"

typedef struct hc_trip {
    const hc_session *session;
    hc_bound bound;
    uint64_t turn;
    bool waits;
    uint64_t have[2];      /* of each output stream */
    hc_buffer known;       /* numbers of unanswered requests that the host already has */
    hc_parcels parcels;    /* those that did not fit are left here */
    hc_frame_reader reply; /* with requests that were too large for it as further frames */
    hc_error *error;
    int64_t duration_ms; /* of the exec that succeeded */
} hc_trip;

/* Blocks, and tries again while a failure may pass. Every step is safe to repeat. */
void hc_trip_make(hc_trip *trip);
void hc_trip_clear(hc_trip *trip);

#endif
