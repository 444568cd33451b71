/* One direction of a connection. It reads only when all that it holds is written, so a slow
 * receiver slows the sender and the proxy holds little. Bytes that need no parsing are spliced
 * through a pipe, and never leave the kernel. */
#ifndef HC_EGRESS_FLOW_H
#define HC_EGRESS_FLOW_H

#include "base/buffer.h"
#include "egress/socket.h"

/* A flow borrows a pipe only while bytes are in it, and copies when none is free. Pipes of its own
 * would triple the descriptors that a guest can make the host hold. */
enum { HC_SHARED_PIPES = 4 };

typedef struct hc_splice_pipe {
    int ends[2];
    bool is_open;
    size_t held;
} hc_splice_pipe;

/* What the flows of one proxy share. Start from {0}. */
typedef struct hc_traffic {
    uint64_t bytes_read;
    hc_splice_pipe pipes[HC_SHARED_PIPES];
} hc_traffic;

typedef struct hc_flow {
    hc_traffic *traffic;
    hc_buffer input;  /* read, and not yet parsed */
    hc_buffer output; /* to be written */
    size_t written;   /* of the output */
    hc_splice_pipe *pipe;
    bool has_ended;    /* nothing more can be read */
    bool read_failed;  /* and the end was not a clean one */
    bool write_failed; /* nothing more can be written */
} hc_flow;

/* Whether all is written. If not, `to` wants to be writable or the write has failed. */
bool hc_flow_flush(hc_flow *flow, hc_socket *to);
/* Adds to the input. False if it has to wait, or had already ended. */
bool hc_flow_read(hc_flow *flow, hc_socket *from);
/* Reads a few bytes into an empty input. If more seem to follow, the next read need not wait. */
bool hc_flow_read_little(hc_flow *flow, hc_socket *from);
/* Takes up to *left bytes as they are, for the next flush, and counts them down. Flush before the
 * next call. False if it has to wait, or had already ended. */
bool hc_flow_pass(hc_flow *flow, hc_socket *from, uint64_t *left);
/* Drops what is not yet written. The second also drops the input, and makes the flow new. */
void hc_flow_drop_output(hc_flow *flow);
void hc_flow_reset(hc_flow *flow);

void hc_traffic_close_pipes(hc_traffic *traffic);

#endif
