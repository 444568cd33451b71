/* The first process's record of its subreapers, and the killing of what they keep.
 *
 * To end an id, its subreapers' descendants are killed once. Usually that is all of them, and each
 * subreaper exits by itself. One that does not is killed, like one that a guest kills, and leaves
 * strays: marked children of the first process. Those are swept until a scan finds none. That scan
 * is proof, since a child stays in /proc until the first process reaps it. */
#ifndef HC_SANDBOX_AGENT_TRACKER_H
#define HC_SANDBOX_AGENT_TRACKER_H

#include "sandbox/agent/init_protocol.h"
#include "sandbox/agent/process_table.h"

/* Times are of CLOCK_MONOTONIC. */
#define NEVER INT64_MAX

typedef struct subreaper {
    pid_t pid;
    char id[HC_INIT_MAX_ID + 1];
    int64_t kill_time;
} subreaper;

typedef struct tracker {
    subreaper *subreapers;
    size_t count;
    size_t capacity;
    bool has_strays;
    int64_t sweep_time;
    process_table processes;
} tracker;

void track(tracker *self, pid_t pid, const char *id);
/* Takes any wait status of a child, a stop included. */
void note_child_status(tracker *self, pid_t pid, int status);

/* Starts to end an id, and returns how many of its processes were alive. */
size_t kill_tracked(tracker *self, const char *id);
void kill_all_tracked_at(tracker *self, int64_t time);
bool has_ended(const tracker *self, const char *id);

/* Does the killing that is due, and returns when to call again. */
int64_t continue_killing(tracker *self);

#endif
