/* An execution: one program's ledger, deadline, output and outcome.
 *
 * It feeds what its guest reports to the supervisor, and carries out what that decides about each
 * request and response. It belongs to the thread that runs the guest's loop. */
#ifndef HC_TRANSPORT_EXECUTION_H
#define HC_TRANSPORT_EXECUTION_H

#include <hostcall/journal.h>

#include "transport/egress_record.h"
#include "transport/guest.h"
#include "transport/outcome.h"
#include "transport/supervisor.h"

/* How long after its program has ended an execution waits for tools that still run. Once it is
 * cancelled or past its deadline, it waits only as long as a tool needs to notice that. */
enum { HC_UNFINISHED_AFTER_MS = 10000, HC_TOOL_GRACE_MS = 400 };

/* All of it is borrowed until the execution is cleared. */
typedef struct hc_execution_config {
    hc_registry *registry;
    const char *id;
    hc_ledger_config ledger; /* also has the deadline */
    hc_journal *journal;
    hc_cancel *cancel;
    double timeout; /* as the host gave it, for the message */
    size_t output_kept;
    uint64_t output_stop;
    hc_output_fn on_output;
    void *output_user;
} hc_execution_config;

/* What differs between the one execution of a run and one of many in a session. */
typedef struct hc_execution_hooks {
    /* Gets a call's response into the guest. It may move the buffers out of `response`. */
    void (*deliver)(void *user, uint64_t number, hc_response *response);
    /* Called once, when the program has ended or must be stopped. No further tool starts. */
    void (*on_end)(void *user);
    void *user;
    bool guest_sends_tail; /* otherwise the tail of the output is fetched after the end */
} hc_execution_hooks;

typedef struct hc_execution {
    hc_execution_config config;
    hc_execution_hooks hooks;
    hc_guest *guest;
    hc_supervisor supervisor;
    hc_ledger *ledger;
    int64_t ended_ms;  /* when its tools were told to stop */
    hc_error *failure; /* what ended it, if that was a failure or the sandbox's limit */
    hc_egress_record egress;
    hc_outcome *outcome;
} hc_execution;

/* Seals the registry. `guest` need not be ready yet. Call hc_execution_clear whatever the status.
 */
hc_status hc_execution_init(hc_execution *execution, const hc_execution_config *config,
                            hc_execution_hooks hooks, hc_guest *guest, hc_outcome *outcome,
                            hc_error **error);
void hc_execution_clear(hc_execution *execution);

/* Starts the journal's record of it, and watches the guest's egress. After a success,
 * hc_execution_record_end must follow. */
hc_status hc_execution_record_start(hc_execution *execution, hc_error **error);

/* With an execution as their owner. */
extern const hc_guest_events hc_execution_events;
extern const hc_loop_callbacks hc_execution_loop_callbacks;

/* The deadline, as approvals have moved it by now. */
hc_bound hc_execution_bound(const hc_execution *execution);
/* Events that carry only a number. Once the action is to stop, no further tool starts. */
hc_action hc_execution_step(hc_execution *execution, hc_event event, uint64_t value);
/* Ends it if its deadline has passed, and otherwise sets the loop's alarm for the next check. */
void hc_execution_check_time(hc_execution *execution);
/* Takes `cause`. A failure at the deadline or after cancellation counts as that. */
void hc_execution_fail(hc_execution *execution, hc_error *cause);

/* Once it has ended: waits for tools that still run, at most until `patience`, and sets the
 * outcome's status from the supervisor's ending. */
void hc_execution_conclude(hc_execution *execution, hc_bound patience);
/* Adds the egress decisions to the outcome, which is then final, and writes it to the journal. */
void hc_execution_record_end(hc_execution *execution);

#endif
