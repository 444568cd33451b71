#include "sandbox/agent/tracker.h"

#include <signal.h>
#include <sys/wait.h>
#include <time.h>

#include "sandbox/agent/subreaper.h"

#define PATIENCE (10 * MILLISECOND)
enum { MAX_SCANS_IN_SWEEP = 32 };

static subreaper *find_subreaper(const tracker *self, pid_t pid)
{
    for (size_t i = 0; i < self->count; i++)
        if (self->subreapers[i].pid == pid)
            return &self->subreapers[i];
    return NULL;
}

static bool knows(const tracker *self, const char *id)
{
    for (size_t i = 0; i < self->count; i++)
        if (strcmp(self->subreapers[i].id, id) == 0)
            return true;
    return false;
}

void track(tracker *self, pid_t pid, const char *id)
{
    self->subreapers =
        grow_or_exit(self->subreapers, self->count, &self->capacity, sizeof(subreaper));
    subreaper *added = &self->subreapers[self->count++];
    *added = (subreaper){.pid = pid, .kill_time = NEVER};
    snprintf(added->id, sizeof added->id, "%s", id);
}

void note_child_status(tracker *self, pid_t pid, int status)
{
    self->sweep_time = 0;
    subreaper *found = find_subreaper(self, pid);
    if (found && WIFSTOPPED(status)) {
        kill(pid, SIGCONT);
    } else if (found) {
        self->has_strays |= WIFSIGNALED(status);
        *found = self->subreapers[--self->count];
    }
}

/* The ancestor that is a child of the first process, or 0 if one ended during the scan. */
static pid_t eldest_ancestor(const process_table *table, const process *row)
{
    for (size_t steps = 0; row && steps < table->count; steps++) {
        if (row->parent == 1)
            return row->pid;
        row = find_process(table, row->parent);
    }
    return 0;
}

static void kill_at(subreaper *doomed, int64_t time)
{
    if (time < doomed->kill_time)
        doomed->kill_time = time;
}

size_t kill_tracked(tracker *self, const char *id)
{
    if (!knows(self, id))
        return 0;
    size_t alive = 0;
    read_processes(&self->processes);
    for (size_t i = 0; i < self->processes.count; i++) {
        const process *row = &self->processes.rows[i];
        const subreaper *keeper = find_subreaper(self, eldest_ancestor(&self->processes, row));
        if (keeper && keeper->pid != row->pid && strcmp(keeper->id, id) == 0) {
            kill(row->pid, SIGKILL);
            alive += !row->is_zombie;
        }
    }
    for (size_t i = 0; i < self->count; i++)
        if (strcmp(self->subreapers[i].id, id) == 0)
            kill_at(&self->subreapers[i], read_clock(CLOCK_MONOTONIC) + PATIENCE);
    return alive;
}

void kill_all_tracked_at(tracker *self, int64_t time)
{
    for (size_t i = 0; i < self->count; i++)
        kill_at(&self->subreapers[i], time);
}

bool has_ended(const tracker *self, const char *id)
{
    return !self->has_strays && !knows(self, id);
}

/* Returns how many there are, zombies included. */
static size_t kill_strays(tracker *self)
{
    size_t found = 0;
    read_processes(&self->processes);
    for (size_t i = 0; i < self->processes.count; i++) {
        const process *row = &self->processes.rows[i];
        pid_t eldest = eldest_ancestor(&self->processes, row);
        if (eldest && !find_subreaper(self, eldest) && has_subreaper_mark(eldest)) {
            kill(row->pid, SIGKILL);
            found++;
        }
    }
    return found;
}

/* Nothing is reaped between the scans. The dead so keep their places under the process limit, and a
 * fork bomb cannot refill them. */
static void sweep(tracker *self)
{
    size_t found = 0;
    for (int scans = 0; scans < MAX_SCANS_IN_SWEEP; scans++) {
        size_t before = found;
        found = kill_strays(self);
        if (found == before)
            break;
    }
    self->has_strays = found > 0;
    self->sweep_time = read_clock(CLOCK_MONOTONIC) + PATIENCE;
}

int64_t continue_killing(tracker *self)
{
    int64_t now = read_clock(CLOCK_MONOTONIC);
    if (self->has_strays && self->sweep_time <= now)
        sweep(self);
    int64_t next = self->has_strays ? self->sweep_time : NEVER;
    for (size_t i = 0; i < self->count; i++) {
        subreaper *each = &self->subreapers[i];
        if (each->kill_time <= now) {
            kill(each->pid, SIGKILL);
            each->kill_time = NEVER;
        }
        next = each->kill_time < next ? each->kill_time : next;
    }
    return next;
}
