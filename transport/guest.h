/* A guest: a directory in a sandbox, the process tree that runs there, its lease and its channel.
 *
 * It lasts from its launch until it is stopped and reclaimed, and knows nothing of tools or
 * deadlines: it reports what it sees to its owner, which runs an execution in it. All of it belongs
 * to the thread that runs its loop; other threads post tasks there. */
#ifndef HC_TRANSPORT_GUEST_H
#define HC_TRANSPORT_GUEST_H

#include "launcher/stop.h"
#include "transport/channel.h"
#include "transport/lease.h"
#include "transport/notes.h"

/* All of it is borrowed for the guest's life. */
typedef struct hc_guest_config {
    hc_sandbox *sandbox;
    const hc_layout *layout;
    hc_launch_settings launch;
    hc_channel channel;
    int64_t latest_deadline_ms;
    uint64_t max_requests;
    hc_cancel *cancel; /* watched by the loop; may be NULL */
    hc_loop_callbacks loop_callbacks;
    const hc_guest_events *events;
    void *owner; /* for both kinds of callback */
    hc_notes *notes;
} hc_guest_config;

typedef struct hc_guest {
    hc_endpoint endpoint; /* first, so that a callback finds the guest from it */
    hc_launch launch;
    hc_loop loop;
    hc_lease lease;
    hc_notes *notes;
    hc_channel asked_channel;
    const hc_channel_ops *channel;
    void *channel_state;
    void *failed_stream; /* the state of a stream that was given up for another channel */
    int limit_events;    /* from hc_sandbox_watch_limits */
    bool watches_limits;
    uv_poll_t limit_watch;
    bool may_have_started;
    bool output_was_cut;  /* by a full disk, or at its limit */
    bool output_in_doubt; /* its end could not be fetched */
    hc_stop_report stop;
} hc_guest;

/* Touches no sandbox. Call hc_guest_clear whatever the status. */
hc_status hc_guest_init(hc_guest *guest, const hc_guest_config *config, hc_error **error);
void hc_guest_clear(hc_guest *guest);

/* Makes the directory, writes `files` and the shim's companions, and leaves the program waiting. */
hc_status hc_guest_launch(hc_guest *guest, const hc_guest_file *files, size_t count, hc_bound bound,
                          hc_error **error);
/* Opens a channel, which starts the program, and runs the loop until the owner stops it. */
void hc_guest_serve(hc_guest *guest);
/* While serving. May move the buffers out of `response`. */
void hc_guest_deliver(hc_guest *guest, uint64_t number, hc_response *response);
/* While serving. An idle guest costs no exec, so its requests may go unseen until it is not. */
void hc_guest_set_idle(hc_guest *guest, bool idle);
/* Reports the limits that the sandbox has passed and that the loop has not yet seen. */
void hc_guest_check_limits(hc_guest *guest);
/* Ends the processes and sets guest->stop. The last of the output, and an exit that came too late
 * for the channel, are reported as events. No thread may post to the loop any more. */
void hc_guest_stop(hc_guest *guest);
/* Removes `path`, which is the guest's directory or a part of it, and says whether it is gone. If
 * that or the stop is in doubt, a sandbox that we made is disposed of. */
bool hc_guest_reclaim(hc_guest *guest, const char *path);

#endif
