/* Holds the sum of the sandbox's processes to `memory` and `cpu-seconds`, by looking at them.
 *
 * It looks no sooner than a limit could have been reached, and each look stops at the first step
 * that shows all is well: the processor clocks of the known processes, then /proc/PID/stat, then
 * the page tables. An empty sandbox is not looked at. */
#ifndef HC_SANDBOX_AGENT_WATCHDOG_H
#define HC_SANDBOX_AGENT_WATCHDOG_H

#include "sandbox/agent/tracker.h"

typedef struct watchdog {
    int64_t memory_limit; /* bytes */
    int64_t cpu_limit;    /* nanoseconds, as are all times; 0 for none */
    /* Called before anything is killed. */
    void (*announce)(void *context, const char *message);
    void *context;

    int64_t processors;
    process_table processes;
    int64_t clock_sum;       /* of `processes`, to tell whether any has run */
    long newest_pid;         /* at the last scan */
    bool has_new_process;    /* that `processes` lacks */
    int64_t cpu_total;       /* at the last scan */
    int64_t cpu_used;        /* towards the limit */
    int64_t memory_used;     /* at most, at the last scan */
    int64_t interval;        /* between looks */
    int64_t look_time;       /* of the next look */
    int64_t own_cpu_at_look; /* the first process's own clock */
} watchdog;

/* Call once the limits and `announce` are set. */
void start_watchdog(watchdog *self);
/* Call when a child starts or is reaped. */
void note_process_change(watchdog *self);
void restart_cpu_count(watchdog *self);

/* Looks if that is due, and returns when to call again. */
int64_t enforce_limits(watchdog *self, tracker *tracked);

#endif
