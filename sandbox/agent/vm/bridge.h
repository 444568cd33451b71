/* Moves bytes between descriptors and the port, for one side of mux.h. */
#ifndef HC_SANDBOX_AGENT_VM_BRIDGE_H
#define HC_SANDBOX_AGENT_VM_BRIDGE_H

#include <poll.h>

#include "sandbox/agent/vm/mux.h"

enum { BRIDGE_MAX_OTHERS = 2 };

typedef struct bridge {
    mux frames;
    int port;
    /* The peer has opened a channel. Gives each of its lanes a descriptor with bridge_attach. */
    void (*on_open)(const mux_event *event);
    size_t inbox_size;
    char inbox[sizeof(frame_header) + MUX_MAX_REQUEST];
} bridge;

/* Waits until a descriptor is ready, and moves what it can. It also sets `revents` in `others`.
 * False once the port has ended, or `frames` has a fault. */
bool bridge_step(bridge *self, struct pollfd *others, size_t count);
/* Whether more may be queued for the port. */
bool bridge_has_room(const bridge *self);

/* Takes `fd`. A lane that gets none ends, as if its descriptor had been closed. */
void bridge_attach(mux_channel *channel, lane_id lane, int fd);
/* The same for both lanes of a connection. */
void bridge_attach_socket(mux_channel *channel, int socket);

#endif
