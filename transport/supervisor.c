#include "transport/supervisor.h"

#include "base/error.h"

enum { REFUSALS_TOLERATED = 1000 };

typedef hc_action (*handler)(hc_supervisor *self, uint64_t value);

uint64_t hc_supervisor_flood_mark(const hc_supervisor *supervisor)
{
    return supervisor->max_calls + REFUSALS_TOLERATED;
}

static hc_action end(hc_supervisor *self, hc_ending ending)
{
    self->ending = ending;
    self->phase = HC_PHASE_STOPPING;
    return HC_ACTION_STOP;
}

static hc_action admit_request(hc_supervisor *self, uint64_t number)
{
    if (hc_number_set_has(&self->seen, number))
        return HC_ACTION_NONE;
    if (self->requests == hc_supervisor_flood_mark(self))
        return end(self, HC_ENDING_CALL_FLOOD);
    if (!hc_number_set_add(&self->seen, number))
        return end(self, HC_ENDING_NO_MEMORY);
    self->requests++;
    return HC_ACTION_SUBMIT;
}

static hc_action admit_response(hc_supervisor *self, uint64_t number)
{
    if (!hc_number_set_has(&self->seen, number) || hc_number_set_has(&self->answered, number))
        return HC_ACTION_NONE;
    if (!hc_number_set_add(&self->answered, number))
        return end(self, HC_ENDING_NO_MEMORY);
    return HC_ACTION_DELIVER;
}

static hc_action check_output(hc_supervisor *self, uint64_t size)
{
    return size > self->max_output ? end(self, HC_ENDING_OUTPUT_FLOOD) : HC_ACTION_NONE;
}

static hc_action check_time(hc_supervisor *self, uint64_t now)
{
    return (int64_t)now >= self->deadline_ms ? end(self, HC_ENDING_TIMEOUT) : HC_ACTION_NONE;
}

static hc_action move_deadline(hc_supervisor *self, uint64_t deadline)
{
    self->deadline_ms = (int64_t)deadline;
    return HC_ACTION_NONE;
}

static hc_action record_exit(hc_supervisor *self, uint64_t code)
{
    self->exit_code = (int)code;
    return end(self, HC_ENDING_EXIT);
}

/* A marker found on the last look is a finished run. */
static hc_action record_late_exit(hc_supervisor *self, uint64_t code)
{
    if (self->ending == HC_ENDING_TIMEOUT || self->ending == HC_ENDING_LAUNCHER_GONE ||
        self->ending == HC_ENDING_FAILURE)
        record_exit(self, code);
    return HC_ACTION_NONE;
}

/* A flood is one however soon the program ended, so the status does not depend on a race. */
static hc_action check_final_output(hc_supervisor *self, uint64_t size)
{
    if (self->ending == HC_ENDING_EXIT || self->ending == HC_ENDING_TIMEOUT)
        check_output(self, size);
    return HC_ACTION_NONE;
}

/* A process that was killed for the limit may be seen to end before the limit is seen. */
static hc_action record_late_limit(hc_supervisor *self, uint64_t unused)
{
    (void)unused;
    if (self->ending == HC_ENDING_EXIT || self->ending == HC_ENDING_LAUNCHER_GONE ||
        self->ending == HC_ENDING_FAILURE)
        self->ending = HC_ENDING_SANDBOX_LIMIT;
    return HC_ACTION_NONE;
}

/* A program whose output has a hole must not look like a success. */
static hc_action record_lost_output(hc_supervisor *self, uint64_t unused)
{
    (void)unused;
    if (self->ending == HC_ENDING_EXIT)
        self->ending = HC_ENDING_OUTPUT_LOST;
    return HC_ACTION_NONE;
}

/* An event that no row names changes nothing. A row decides for itself, or moves to `next`. */
static const struct transition {
    hc_phase phase;
    hc_event event;
    handler decide;
    hc_phase next;
    hc_action action;
    hc_ending ending;
} transitions[] = {
#define DECIDE(phase, event, function)                                                             \
    {                                                                                              \
        HC_PHASE_##phase, HC_EVENT_##event, .decide = (function)                                   \
    }
#define MOVE(phase, event, to, act)                                                                \
    {                                                                                              \
        HC_PHASE_##phase, HC_EVENT_##event, .next = HC_PHASE_##to, .action = HC_ACTION_##act       \
    }
#define END(phase, event, why)                                                                     \
    {                                                                                              \
        HC_PHASE_##phase, HC_EVENT_##event, NULL, HC_PHASE_STOPPING, HC_ACTION_STOP,               \
            HC_ENDING_##why                                                                        \
    }
    DECIDE(SERVING, REQUEST, admit_request),
    DECIDE(SERVING, RESPONSE, admit_response),
    DECIDE(SERVING, TIME, check_time),
    DECIDE(SERVING, DEADLINE, move_deadline),
    DECIDE(SERVING, OUTPUT_SIZE, check_output),
    DECIDE(SERVING, EXIT, record_exit),
    END(SERVING, LAUNCHER_GONE, LAUNCHER_GONE),
    END(SERVING, SANDBOX_LIMIT, SANDBOX_LIMIT),
    END(SERVING, FAILURE, FAILURE),
    END(SERVING, CANCEL, CANCEL),
    MOVE(NEW, START, LAUNCHING, LAUNCH),
    MOVE(LAUNCHING, LAUNCHED, SERVING, SERVE),
    DECIDE(LAUNCHING, TIME, check_time),
    END(LAUNCHING, FAILURE, FAILURE),
    END(LAUNCHING, CANCEL, CANCEL),
    DECIDE(STOPPING, EXIT, record_late_exit),
    DECIDE(STOPPING, OUTPUT_SIZE, check_final_output),
    DECIDE(STOPPING, SANDBOX_LIMIT, record_late_limit),
    DECIDE(STOPPING, OUTPUT_LOST, record_lost_output),
    MOVE(STOPPING, STOPPED, REMOVING, REMOVE),
    MOVE(REMOVING, REMOVED, DONE, FINISH),
};

hc_action hc_supervisor_step(hc_supervisor *supervisor, hc_event event, uint64_t value)
{
    for (size_t i = 0; i < HC_COUNT(transitions); i++) {
        const struct transition *row = &transitions[i];
        if (row->phase != supervisor->phase || row->event != event)
            continue;
        if (row->decide)
            return row->decide(supervisor, value);
        supervisor->phase = row->next;
        if (row->ending != HC_ENDING_NONE)
            supervisor->ending = row->ending;
        return row->action;
    }
    return HC_ACTION_NONE;
}

void hc_supervisor_clear(hc_supervisor *supervisor)
{
    hc_number_set_clear(&supervisor->seen);
    hc_number_set_clear(&supervisor->answered);
}
