/* The host's side of a guest whose program is a monitor, which starts and watches interpreters.
 * docs/internals/sessions.md has the messages.
 *
 * The guest outlasts its executions, and several may run in it at once, so it has a thread of its
 * own. A caller hands that thread an operation, and waits for it to be handed back. */
#ifndef HC_SESSION_MONITOR_H
#define HC_SESSION_MONITOR_H

#include <stdatomic.h>
#include <sys/queue.h>

#include "transport/execution.h"

typedef struct hc_monitor hc_monitor;

/* One command, from when it is sent until its `done` event or the end of the guest. */
typedef struct hc_operation {
    hc_task task; /* starts it, and later hands it back */
    hc_monitor *monitor;
    char token[HC_TOKEN_SIZE];
    uint64_t interpreter;
    hc_buffer command;       /* a JSON object */
    hc_execution *execution; /* NULL unless the command is `execute` */
    hc_value *done;          /* the event, or NULL if the guest ended first */

    /* The monitor's thread's own. */
    LIST_ENTRY(hc_operation) link;
    int64_t give_up_ms;      /* when the guest counts as lost */
    hc_buffer call_numbers;  /* for each call of the execution, the guest's number, as a uint64_t */
    uint64_t calls_released; /* how many of the first calls are known to wait no longer */
    bool is_over;

    /* Under the monitor's lock. */
    int wakeup; /* an eventfd, on which the caller waits */
    hc_buffer unshown[2];
    bool handed_back;
} hc_operation;

struct hc_monitor {
    atomic_int refcount; /* its family, its interpreters' sessions and a renewal; zero frees it */
    hc_layout *layout;
    hc_guest guest;
    int64_t launched_ms;
    pthread_t thread;
    bool has_thread;

    /* The thread's own, and anybody's to read once `has_ended`. */
    hc_notes notes;
    hc_error *cause; /* of its end */
    bool is_clean;   /* it was seen stopped and removed */
    LIST_HEAD(, hc_operation) operations;
    hc_number_set seen;
    uint64_t fruitless_requests; /* since an operation last began or ended */
    hc_output own_output[2];
    uint64_t next_seq;
    struct {
        uint64_t number;
        hc_request request;
    } early; /* a control request that overtook the one before it */
    bool holds_request;
    uint64_t held_number;
    hc_buffer commands; /* to answer the held request with, separated by commas */
    hc_response_queue outbox;
    bool is_idle;

    pthread_mutex_t lock; /* guards the rest */
    hc_task upkeep;
    bool upkeep_posted;
    bool asked_to_stop;
    bool accepts_tasks;
    atomic_bool has_ended;
};

/* ---- monitor.c: from any thread ---- */

typedef struct hc_monitor_config {
    hc_sandbox *sandbox;
    hc_registry *registry;
    const char *parent; /* the guest directory in which to make its own */
    hc_language language;
    hc_launch_settings launch; /* what it points to is borrowed for the monitor's life */
    hc_channel channel;
} hc_monitor_config;

/* After a failure nothing is left, or the sandbox has been disposed of. */
hc_status hc_monitor_start(const hc_monitor_config *config, hc_bound bound, hc_monitor **monitor,
                           hc_error **error);
/* Ends the guest, if it has not ended, and waits for that. Only one thread may call it. */
void hc_monitor_stop(hc_monitor *monitor);
hc_monitor *hc_monitor_retain(hc_monitor *monitor);
/* The last reference goes only after the stop. Accepts NULL. */
void hc_monitor_release(hc_monitor *monitor);

/* Takes `members`, those of the command besides `do`, `interpreter` and `token`. Clear the
 * operation whatever the status. */
hc_status hc_operation_init(hc_operation *operation, hc_monitor *monitor, const char *verb,
                            uint64_t interpreter, hc_value *members, hc_error **error);
void hc_operation_clear(hc_operation *operation);
/* Sends the command and waits until the operation is over, which a deadline always brings about.
 * An execution's output goes to `on_output` on this thread. */
void hc_operation_perform(hc_operation *operation, hc_output_fn on_output, void *user);

/* ---- operations.c: on the monitor's thread, but for the first three ---- */

/* Has the thread look for cancellations and a stop, and send what is ready. */
void hc_monitor_schedule_upkeep(hc_monitor *monitor);
/* For the execution of an operation. */
hc_execution_hooks hc_operation_hooks(hc_operation *operation);
/* Once the guest has ended: fails the operation's execution, if any, with the monitor's cause. */
void hc_operation_fail(hc_operation *operation);

void hc_operation_start(hc_task *task);
/* An hc_output_fn that keeps an operation's output for its caller's thread. */
void hc_operation_keep_output(hc_output_stream stream, const char *bytes, size_t size, void *user);
/* Takes `done`, a copy of the event. */
void hc_operation_finish(hc_operation *operation, hc_value *done);
/* Once the guest has ended: as hc_operation_fail, and hands the operation back. */
void hc_operation_abandon(hc_operation *operation);
/* Queues `json` as the response to a request. A channel is never called from its own event. */
void hc_monitor_respond(hc_monitor *monitor, uint64_t number, const char *json);
/* Ends the guest, and with it every operation. Takes `cause`; the first one stands. */
void hc_monitor_fail(hc_monitor *monitor, hc_error *cause);
extern const hc_loop_callbacks hc_monitor_loop_callbacks;

/* ---- events.c ---- */

extern const hc_guest_events hc_monitor_events;

#endif
