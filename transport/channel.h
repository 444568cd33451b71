/* A channel only moves messages, and decides nothing. It gives the go-ahead, reports what it sees
 * to its endpoint, and gets each response into the guest, trying again as needed. There are three,
 * since backends differ in what their exec can do. */
#ifndef HC_TRANSPORT_CHANNEL_H
#define HC_TRANSPORT_CHANNEL_H

#include "transport/endpoint.h"
#include "transport/response_queue.h"

typedef struct hc_channel_ops {
    hc_channel name;
    unsigned guest_needs;
    bool needs_stream;
    /* Sets *state, which must be closed and freed whatever the status. */
    hc_status (*open)(hc_endpoint *endpoint, void **state, hc_error **error);
    /* May move the buffers out of `response`. */
    void (*deliver)(void *state, uint64_t number, hc_response *response);
    /* While the guest is idle, nothing is expected of it, and the channel stops looking. */
    void (*set_idle)(void *state, bool idle);
    /* Ends its backend calls and threads. Its libuv handles are closed with the loop. */
    void (*close)(void *state);
    /* After the loop is closed. */
    void (*free)(void *state);
} hc_channel_ops;

extern const hc_channel_ops hc_stream_channel;
extern const hc_channel_ops hc_exchange_channel;
extern const hc_channel_ops hc_poll_channel;

#endif
