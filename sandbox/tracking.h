/* What a sandbox can promise when its first process is ours: that the kernel keeps a run's
 * processes together, and that the host hears when the sandbox passes a limit on their sum. */
#ifndef HC_SANDBOX_TRACKING_H
#define HC_SANDBOX_TRACKING_H

#include "sandbox/sandbox.h"

/* For built-in backends. Each callback keeps its bound. */
typedef struct hc_tracking_ops {
    hc_status (*exec)(void *self, const char *id, hc_exec *exec, hc_bound bound, hc_error **error);
    hc_status (*end)(void *self, const char *id, hc_bound bound, size_t *killed, hc_error **error);
    /* A packet socket, or -1. Each packet is the message of one event. */
    int (*watch_limits)(void *self, hc_bound bound);
    /* Removes a tree without starting a program. False leaves the rest of it to a script. */
    bool (*remove_tree)(void *self, const char *path, hc_bound bound);
} hc_tracking_ops;

/* What the sandbox's first process holds the sum of its processes to. Zero is no such limit. */
typedef struct hc_sum_limits {
    uint64_t memory_bytes;
    uint64_t cpu_seconds;
} hc_sum_limits;

/* `ops` is borrowed for the sandbox's life. */
void hc_sandbox_set_tracking(hc_sandbox *sandbox, const hc_tracking_ops *ops, hc_sum_limits limits);
hc_sum_limits hc_sandbox_sum_limits(const hc_sandbox *sandbox);
bool hc_sandbox_tracks_processes(const hc_sandbox *sandbox);

/* As hc_sandbox_run. If the sandbox tracks, all that the script starts is kept under `id`, also
 * after the script has ended, until hc_sandbox_end_tracked or until none is left. An id is a run's
 * token, and may be used again. */
hc_status hc_sandbox_run_tracked(hc_sandbox *sandbox, const char *id, const char *script,
                                 size_t max_out, hc_bound bound, hc_exec_result *result,
                                 hc_error **error);

/* Kills all that is kept under `id`, and returns HC_OK only once it is seen gone. `killed` counts
 * the processes that were alive. An unknown id is HC_OK with 0. HC_ERR_UNSUPPORTED if the sandbox
 * does not track. */
hc_status hc_sandbox_end_tracked(hc_sandbox *sandbox, const char *id, hc_bound bound,
                                 size_t *killed, hc_error **error);

/* A quick first try at removing a tree. False if the sandbox has no such way, or it failed. */
bool hc_sandbox_remove_natively(hc_sandbox *sandbox, const char *path, hc_bound bound);

/* A non-blocking descriptor for the caller to close, or -1 if the sandbox has no such limits. It is
 * readable each time that the sandbox has passed `memory` or `cpu-seconds` since this call, and
 * before anything is killed for that. */
int hc_sandbox_watch_limits(hc_sandbox *sandbox, hc_bound bound);

/* Takes one event without blocking: an HC_ERR_LIMIT error that names the setting, or NULL if there
 * is none. Sets `closed` at end of file. */
hc_error *hc_sandbox_take_limit(int fd, bool *closed);

#endif
