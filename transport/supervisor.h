/* The life of a run as a state machine without I/O: one event in, one action out. */
#ifndef HC_TRANSPORT_SUPERVISOR_H
#define HC_TRANSPORT_SUPERVISOR_H

#include <hostcall/run.h>

#include "transport/number_set.h"

typedef enum hc_phase {
    HC_PHASE_NEW,
    HC_PHASE_LAUNCHING,
    HC_PHASE_SERVING,
    HC_PHASE_STOPPING,
    HC_PHASE_REMOVING,
    HC_PHASE_DONE
} hc_phase;

/* The comments give the meaning of an event's value. */
typedef enum hc_event {
    HC_EVENT_START,
    HC_EVENT_LAUNCHED,
    HC_EVENT_REQUEST,     /* the call's number */
    HC_EVENT_RESPONSE,    /* the call's number */
    HC_EVENT_OUTPUT_SIZE, /* bytes written to one stream so far */
    HC_EVENT_EXIT,        /* the exit code in the marker */
    HC_EVENT_LAUNCHER_GONE,
    HC_EVENT_SANDBOX_LIMIT,
    HC_EVENT_OUTPUT_LOST,
    HC_EVENT_FAILURE,
    HC_EVENT_TIME,     /* now, in milliseconds */
    HC_EVENT_DEADLINE, /* where waiting for approval has moved it */
    HC_EVENT_CANCEL,
    HC_EVENT_STOPPED, /* whether or not the stop worked */
    HC_EVENT_REMOVED  /* likewise */
} hc_event;

typedef enum hc_action {
    HC_ACTION_NONE,
    HC_ACTION_LAUNCH,
    HC_ACTION_SERVE,
    HC_ACTION_SUBMIT,  /* pass the event's request to the ledger */
    HC_ACTION_DELIVER, /* send the event's response to the guest */
    HC_ACTION_STOP,
    HC_ACTION_REMOVE,
    HC_ACTION_FINISH
} hc_action;

typedef enum hc_ending {
    HC_ENDING_NONE,
    HC_ENDING_EXIT,
    HC_ENDING_TIMEOUT,
    HC_ENDING_CANCEL,
    HC_ENDING_CALL_FLOOD,
    HC_ENDING_OUTPUT_FLOOD,
    HC_ENDING_OUTPUT_LOST,
    HC_ENDING_SANDBOX_LIMIT,
    HC_ENDING_LAUNCHER_GONE,
    HC_ENDING_NO_MEMORY,
    HC_ENDING_FAILURE
} hc_ending;

/* Set the first three and zero the rest. */
typedef struct hc_supervisor {
    int64_t deadline_ms;
    uint64_t max_calls;
    uint64_t max_output;
    hc_phase phase;
    hc_ending ending;
    int exit_code;
    uint64_t requests;
    hc_number_set seen;
    hc_number_set answered;
} hc_supervisor;

hc_action hc_supervisor_step(hc_supervisor *supervisor, hc_event event, uint64_t value);
/* How many requests a guest may make before it is stopped. Those past the cap are refused. */
uint64_t hc_supervisor_flood_mark(const hc_supervisor *supervisor);
void hc_supervisor_clear(hc_supervisor *supervisor);

#endif
