/* A channel only moves messages. It gives the go-ahead, reports what it sees to the session as
 * often as it likes, and sees each response into the guest, trying again as needed. */
#ifndef HC_TRANSPORT_CHANNEL_H
#define HC_TRANSPORT_CHANNEL_H

#include "transport/execution.h"

struct hc_channel_ops {
    hc_channel name;
    unsigned guest_needs;
    bool needs_stream;
    /* Sets *state, which must be closed and freed whatever the status. */
    hc_status (*open)(hc_session *session, void **state, hc_error **error);
    /* May move the buffers out of `response`. */
    void (*deliver)(void *state, uint64_t number, hc_response *response);
    /* Ends its backend calls and threads. Its libuv handles are closed with the loop. */
    void (*close)(void *state);
    /* After the loop is closed. */
    void (*free)(void *state);
};

extern const hc_channel_ops hc_stream_channel;
extern const hc_channel_ops hc_exchange_channel;
extern const hc_channel_ops hc_poll_channel;

/* Opens the channel that was asked for, or the best that backend and guest support. */
hc_status hc_channel_open(hc_session *session, hc_error **error);

/* For a stream that turns out not to work, before it has given the go-ahead. False if the stream
 * was asked for by name. */
bool hc_channel_fall_back(hc_session *session, const char *why);
/* Once the loop is closed. */
void hc_channel_free(hc_session *session);

/* A response on its way to the guest. */
typedef struct hc_parcel {
    struct hc_parcel *next;
    uint64_t number;
    hc_response response;
    char line[32]; /* the FIFO that its caller named, or "-" */
    uint64_t turn; /* for the channel's own use */
} hc_parcel;

typedef struct hc_parcels {
    hc_parcel *first;
    hc_parcel *last;
} hc_parcels;

/* NULL means no memory. */
hc_parcel *hc_parcel_new(uint64_t number);
void hc_parcel_fill(hc_parcel *parcel, hc_response *response);
void hc_parcel_free(hc_parcel *parcel);
void hc_parcels_push(hc_parcels *parcels, hc_parcel *parcel);
/* These two return NULL if there is none. */
hc_parcel *hc_parcels_pop(hc_parcels *parcels);
hc_parcel *hc_parcels_take(hc_parcels *parcels, uint64_t number);
/* Moves all of `front` before `parcels`. */
void hc_parcels_put_back(hc_parcels *parcels, hc_parcels *front);
void hc_parcels_clear(hc_parcels *parcels);
/* Appends the response as ASCII, which every shell can carry, unless it has an attachment or would
 * take more than `max_size`. */
bool hc_parcel_append_ascii(const hc_parcel *parcel, size_t max_size, hc_buffer *out);

#endif
