/* Many requests over the one byte stream between a virtual machine and its host. Nothing here does
 * I/O, and both sides use it.
 *
 * A channel is one request of init_protocol.h, which only the host opens, or one connection to the
 * proxy, which only the guest opens. Each of its descriptors is a lane. A lane's sender may be one
 * window ahead of what the receiver has passed on, so a slow reader holds up nobody else.
 *
 * The guest's kernel may be hostile. Every frame is checked before it has any effect, and the first
 * bad one sets `fault`, after which nothing more is taken. */
#ifndef HC_SANDBOX_AGENT_VM_MUX_H
#define HC_SANDBOX_AGENT_VM_MUX_H

#include <stdbool.h>
#include <sys/queue.h>

#include "sandbox/agent/init_protocol.h"

enum {
    MUX_WINDOW = 256 * 1024,
    MUX_MAX_DATA = 64 * 1024,
    MUX_MAX_REQUEST = 1 + HC_INIT_MAX_ID + 1 + HC_INIT_MAX_TEXT,
    MUX_MAX_LIMIT_MESSAGE = 512,
    MUX_MAX_REQUESTS = 4096,
    MUX_MAX_CONNECTIONS = 512,
    /* Past the first, no more is read from descriptors. Only a peer that sends without ever reading
     * can drive the outbox past the second. */
    MUX_FULL_OUTBOX = 256 * 1024,
    MUX_MAX_OUTBOX = 4 * 1024 * 1024,
};

enum { MUX_REQUESTS, MUX_CONNECTIONS };

/* In the order of a request's descriptors. Only LANE_INPUT goes from the host to the guest. */
typedef enum lane_id { LANE_ANSWERS, LANE_INPUT, LANE_OUTPUT, LANE_ERRORS, LANE_COUNT } lane_id;

typedef enum frame_type {
    FRAME_NONE,   /* never sent: nothing has come that the caller must act on */
    FRAME_READY,  /* the guest's first frame */
    FRAME_OPEN,   /* with a request's packet; for a connection, empty */
    FRAME_ANSWER, /* one packet of LANE_ANSWERS */
    FRAME_DATA,
    FRAME_CREDIT, /* a uint32_t: so many more bytes may be sent */
    FRAME_END,    /* the sender has no more */
    FRAME_REFUSE, /* the receiver's descriptor takes no more */
    FRAME_CLOSE,  /* the host is done with the channel */
} frame_type;

/* In the machine's byte order, which both sides share. `size` bytes follow. */
typedef struct frame_header {
    uint64_t channel; /* even for requests, odd for connections; never used twice */
    uint32_t size;
    uint16_t type;
    uint16_t lane;
} frame_header;

typedef struct byte_queue {
    char *data;
    size_t size;
    size_t capacity;
} byte_queue;

typedef struct mux_lane {
    bool exists;
    bool has_ended;   /* FRAME_END has passed */
    bool is_refused;  /* FRAME_REFUSE has passed */
    size_t credit;    /* what the sender may still send */
    byte_queue queue; /* received, and not yet passed on */
    int fd;           /* this and `due` are the caller's */
    size_t due;       /* bytes that must go before the held answer */
} mux_lane;

typedef struct mux_channel {
    TAILQ_ENTRY(mux_channel) link;
    uint64_t id;
    hc_init_operation operation; /* of a request */
    mux_lane lanes[LANE_COUNT];
    bool holds_answer; /* this and `answer` are the caller's */
    hc_init_answer answer;
} mux_channel;

typedef struct mux {
    bool is_guest;
    bool is_ready;
    const char *fault;
    TAILQ_HEAD(, mux_channel) channels;
    /* By MUX_REQUESTS and MUX_CONNECTIONS. */
    uint64_t next_id[2];
    size_t count[2];
    byte_queue outbox;
} mux;

typedef struct mux_event {
    frame_type type;
    mux_channel *channel;
    lane_id lane;
    const char *bytes; /* within what was given to mux_take */
    size_t size;
} mux_event;

void mux_init(mux *self, bool is_guest);
void mux_clear(mux *self);

/* Takes the frame at the start of `bytes`, and returns its size. It returns 0 if the frame is not
 * whole yet, or after a fault. Data goes to its lane's queue. */
size_t mux_take(mux *self, const char *bytes, size_t size, mux_event *event);

/* On the host, opens a request with its packet. In the guest, opens a connection. NULL if too many
 * are open. */
mux_channel *mux_open(mux *self, const char *packet, size_t size);
/* Queues a frame in the outbox, and keeps the lane's accounts. FRAME_READY has no channel. */
void mux_send(mux *self, frame_type type, mux_channel *channel, lane_id lane, const void *bytes,
              size_t size);
/* Drops `size` bytes from the front of a lane's queue, and lets the peer send more. */
void mux_pass_on(mux *self, mux_channel *channel, lane_id lane, size_t size);
/* Frames that are still on their way to it will be ignored. */
void mux_forget(mux *self, mux_channel *channel);

bool mux_sends(const mux *self, lane_id lane);
bool mux_is_connection(const mux_channel *channel);
/* Whether the request has one answer, which says that all output before it has been delivered. */
bool mux_answer_follows_output(const mux_channel *channel);

void byte_queue_drop(byte_queue *queue, size_t size);

#endif
