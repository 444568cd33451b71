/* The host's end of a channel: all that a channel knows of the guest that it serves.
 *
 * A channel reads the settings, from any thread, and reports what it sees through the events, on
 * the loop's thread. It may report a thing twice, or out of order; the owner decides what counts.
 */
#ifndef HC_TRANSPORT_ENDPOINT_H
#define HC_TRANSPORT_ENDPOINT_H

#include "base/loop.h"
#include "launcher/launch.h"
#include "registry/call/request.h"

/* The file names of call N start with N in this format. */
#define HC_NUMBER_FORMAT "%04" PRIu64

/* In place of an exit code, when the launcher is gone and left none. */
enum { HC_LAUNCHER_GONE = -1 };

typedef struct hc_guest_events {
    /* Whether this call's request has been taken already, and so need not be read. */
    bool (*has_request)(void *owner, uint64_t number);
    /* Takes `request`, and says whether it is a new call, which will get a response. */
    bool (*on_request)(void *owner, uint64_t number, hc_request request);
    /* The offset in the stream from which output is still wanted. */
    uint64_t (*output_offset)(void *owner, hc_output_stream stream);
    void (*on_output)(void *owner, hc_output_stream stream, uint64_t offset, hc_span bytes);
    /* Says whether the stream has grown since it was last reported. */
    bool (*on_output_size)(void *owner, hc_output_stream stream, uint64_t size);
    void (*on_exit)(void *owner, int code);
    /* The sandbox has passed its memory or processor limit. Takes `cause`. */
    void (*on_sandbox_limit)(void *owner, hc_error *cause);
    /* The channel cannot go on. Takes `cause`. */
    void (*on_failure)(void *owner, hc_error *cause);
    /* The bound for a backend call that is made now, on the loop's thread. */
    hc_bound (*bound)(void *owner);
} hc_guest_events;

typedef struct hc_endpoint {
    const hc_launch *launch;
    hc_loop *loop;
    int64_t latest_deadline_ms; /* bounds the backend calls of a channel's own threads */
    int64_t launch_ms;          /* how long the first exec took, to gauge the backend */
    uint64_t max_requests;      /* past which the guest is stopped */
    const hc_guest_events *events;
    void *owner;
    /* For a stream that turns out not to work before it has given the go-ahead. Closes it and opens
     * the next channel, or returns false if the stream was asked for by name. */
    bool (*fall_back)(struct hc_endpoint *endpoint, const char *why);

    hc_buffer attachment; /* of the request whose frame comes next */
    uint64_t attachment_number;
} hc_endpoint;

static inline bool hc_endpoint_is_serving(const hc_endpoint *endpoint)
{
    return !endpoint->loop->stopped;
}

static inline hc_bound hc_endpoint_bound(const hc_endpoint *endpoint)
{
    return endpoint->events->bound(endpoint->owner);
}

static inline uint64_t hc_endpoint_offset(const hc_endpoint *endpoint, hc_output_stream stream)
{
    return endpoint->events->output_offset(endpoint->owner, stream);
}

/* Takes `cause`. */
void hc_endpoint_fail(hc_endpoint *endpoint, hc_error *cause);
void hc_endpoint_fail_memory(hc_endpoint *endpoint);

/* These three read only settings, so any thread may use them. */
hc_frame_reader hc_endpoint_frame_reader(const hc_endpoint *endpoint);
hc_request hc_endpoint_parse(const hc_endpoint *endpoint, uint64_t number, hc_span json);
/* Stands for a request that is a link, a FIFO or a directory. */
hc_request hc_odd_request(void);

/* The arguments of a control request with this name; NULL for any other request. */
const hc_value *hc_control_arguments(const hc_request *request, const char *name);

/* Cuts a call's number off `words`, refusing any but the one spelling that each has. */
bool hc_span_call_number(hc_span *words, uint64_t *number);

/* What a frame showed the program to be doing, by which a channel paces itself. */
typedef enum hc_activity { HC_ACTIVITY_NONE, HC_ACTIVITY_OUTPUT, HC_ACTIVITY_CALL } hc_activity;

/* Turns the frames that all guest scripts share into events, and ignores others. */
hc_activity hc_endpoint_take_frame(hc_endpoint *endpoint, hc_frame frame);
/* The same for each frame that is left in `reader`. */
void hc_endpoint_take_frames(hc_endpoint *endpoint, hc_frame_reader *reader);

#endif
