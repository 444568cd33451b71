#include "sandbox/agent/watchdog.h"

#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>

#include "sandbox/agent/memory_use.h"

#define MIN_INTERVAL (10 * MILLISECOND)
#define MAX_INTERVAL (2 * SECOND)
/* For the host to end the runs itself, and keep their output. */
#define CPU_GRACE (500 * MILLISECOND)

enum {
    MIB = 1 << 20,
    MAX_UNSCANNED_PIDS = 256,
    BYTES_TOUCHED_PER_NANOSECOND = 2, /* by one processor, roughly */
    /* The pause after a look, as a multiple of what the look cost. */
    GROWING_PAUSE = 1,
    BUSY_PAUSE = 20,
    IDLE_PAUSE = 4000,
};

static int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

void start_watchdog(watchdog *self)
{
    cpu_set_t allowed;
    self->processors =
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
    self->look_time = NEVER;
}

/* How soon a limit could be reached. */
static int64_t headroom(const watchdog *self)
{
    int64_t work = (self->memory_limit - self->memory_used) / BYTES_TOUCHED_PER_NANOSECOND;
    if (self->cpu_limit)
        work = smaller(work, self->cpu_limit - self->cpu_used);
    return larger(MIN_INTERVAL, smaller(work / self->processors, MAX_INTERVAL));
}

void note_process_change(watchdog *self)
{
    self->has_new_process = true;
    self->look_time = smaller(self->look_time, read_clock(CLOCK_MONOTONIC) + headroom(self));
}

static int64_t process_clock(pid_t pid)
{
    clockid_t clock = 0;
    return clock_getcpuclockid(pid, &clock) == 0 ? read_clock(clock) : 0;
}

static int64_t sum_clocks(const process_table *table)
{
    int64_t sum = 0;
    for (size_t i = 0; i < table->count; i++)
        sum += process_clock(table->rows[i].pid);
    return sum;
}

/* Reads the processes anew, and returns the processor time of the living and the dead. */
static int64_t scan(watchdog *self)
{
    read_processes(&self->processes);
    struct rusage reaped = {0};
    getrusage(RUSAGE_CHILDREN, &reaped);
    int64_t total = (reaped.ru_utime.tv_sec + reaped.ru_stime.tv_sec) * SECOND +
                    (reaped.ru_utime.tv_usec + reaped.ru_stime.tv_usec) * (SECOND / 1000000);
    for (size_t i = 0; i < self->processes.count; i++)
        total += self->processes.rows[i].cpu_time;
    return total;
}

void restart_cpu_count(watchdog *self)
{
    if (!self->cpu_limit)
        return;
    self->cpu_total = scan(self);
    self->cpu_used = 0;
    self->has_new_process = true;
}

static void enforce_cpu(watchdog *self, tracker *tracked, int64_t total)
{
    /* A child that is reaped during a scan is missed or counted twice, so look again. */
    if (total < self->cpu_total || self->cpu_used + total - self->cpu_total >= self->cpu_limit)
        total = scan(self);
    /* The total falls when a child ends whose parent ignores SIGCHLD. Its time stays spent. */
    self->cpu_used += larger(0, total - self->cpu_total);
    self->cpu_total = total;
    if (self->cpu_used < self->cpu_limit)
        return;
    char message[256];
    snprintf(message, sizeof message,
             "the sandbox's processes together used more processor time than its setting "
             "`cpu-seconds` allows (%" PRId64 " s); raise it with --sandbox-opt cpu-seconds=N",
             self->cpu_limit / SECOND);
    self->announce(self->context, message);
    self->cpu_used = 0;
    if (tracked->count)
        kill_all_tracked_at(tracked, read_clock(CLOCK_MONOTONIC) + CPU_GRACE);
    else
        kill(-1, SIGKILL);
}

static void enforce_memory(watchdog *self)
{
    self->memory_used = estimate_memory(&self->processes);
    if (self->memory_used > self->memory_limit)
        self->memory_used = measure_memory(&self->processes);
    /* A fork or an exit during a measurement counts shared pages twice, so look again. */
    if (self->memory_used > self->memory_limit) {
        read_processes(&self->processes);
        self->memory_used = measure_memory(&self->processes);
    }
    if (self->memory_used <= self->memory_limit)
        return;
    char message[256];
    snprintf(message, sizeof message,
             "the sandbox's processes together held more than its setting `memory` allows "
             "(%" PRId64 " MiB); raise it with --sandbox-opt memory=SIZE",
             self->memory_limit / MIB);
    /* The host must learn the cause before it sees a process die. It answers with an interrupt,
     * which a process that is about to be killed must not report that it has survived. */
    stop_largest(&self->processes, self->memory_used - self->memory_limit);
    self->announce(self->context, message);
    free_memory(&self->processes);
}

/* The pid that the sandbox gave out last, or 0. */
static long newest_pid(void)
{
    char text[128] = "";
    FILE *file = opened_or_exit(fopen("/proc/loadavg", "re"));
    if (!file)
        return 0;
    const char *last_field = fgets(text, sizeof text, file) ? strrchr(text, ' ') : NULL;
    fclose(file);
    return last_field ? strtol(last_field, NULL, 10) : 0;
}

/* Whether too little has run since the last scan to reach a limit. A run is never quite still, as
 * its helpers wake now and then. */
static bool is_quiet(const watchdog *self, long newest)
{
    long born = newest - self->newest_pid;
    if (self->has_new_process || !newest || born < 0 || born > MAX_UNSCANNED_PIDS)
        return false;
    /* Those that have come and gone show on no clock, but may have spent time or filled a memfd. */
    if (born && (self->cpu_limit || estimate_memory(&self->processes) > self->memory_limit))
        return false;
    int64_t work = llabs(sum_clocks(&self->processes) - self->clock_sum);
    for (long pid = self->newest_pid + 1; pid <= newest; pid++)
        work += process_clock((pid_t)pid);
    return work < headroom(self) / 4;
}

/* Returns whether it took a scan. */
static bool look(watchdog *self, tracker *tracked)
{
    long newest = newest_pid();
    if (is_quiet(self, newest))
        return false;
    self->newest_pid = newest;
    /* The clocks come before the figures, so that whatever runs in between shows next time. */
    read_processes(&self->processes);
    self->clock_sum = sum_clocks(&self->processes);
    int64_t total = scan(self);
    if (self->cpu_limit)
        enforce_cpu(self, tracked, total);
    enforce_memory(self);
    self->has_new_process = self->memory_used > self->memory_limit;
    return true;
}

static bool has_children(void)
{
    siginfo_t child;
    return waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

int64_t enforce_limits(watchdog *self, tracker *tracked)
{
    if (read_clock(CLOCK_MONOTONIC) < self->look_time)
        return self->look_time;
    int64_t before = read_clock(CLOCK_THREAD_CPUTIME_ID);
    int64_t memory_before = self->memory_used;
    bool busy = look(self, tracked);
    int64_t after = read_clock(CLOCK_THREAD_CPUTIME_ID);
    /* At this pace, a few more looks would find the limit passed. */
    bool growing = (self->memory_used - memory_before) * 8 > self->memory_limit - self->memory_used;
    /* While idle, waking up is much of the cost. The pause grows by steps, since a guest that has
     * only just gone quiet is likely to go on soon. */
    int64_t pause = busy ? (after - before) * (growing ? GROWING_PAUSE : BUSY_PAUSE)
                         : smaller((after - self->own_cpu_at_look) * IDLE_PAUSE,
                                   self->interval + self->interval / 2);
    self->own_cpu_at_look = after;
    self->interval =
        self->memory_used > self->memory_limit ? MIN_INTERVAL : larger(headroom(self), pause);
    self->look_time = has_children() ? read_clock(CLOCK_MONOTONIC) + self->interval : NEVER;
    return self->look_time;
}
