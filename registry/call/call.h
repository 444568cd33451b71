/* A call's way through a ledger: ledger.c receives it, gates.c admits it, schedule.c runs it and
 * call.c answers it. "The lock" is the registry's; of all callbacks only `respond` runs under it.
 */
#ifndef HC_REGISTRY_CALL_CALL_H
#define HC_REGISTRY_CALL_CALL_H

#include "registry/call/ledger.h"
#include "registry/call/review.h"
#include "registry/journal/journal.h"
#include "registry/tool.h"

typedef LIST_HEAD(hc_call_list, hc_call) hc_call_list;

struct hc_ledger {
    hc_registry *registry;
    char *run_id;
    hc_journal *journal; /* may be NULL */
    int64_t journal_began_us;
    hc_ledger_config limits;
    hc_response_fn respond;
    void *user;
    atomic_bool closed; /* set under the lock */
    _Atomic uint64_t response_bytes_left;

    /* Under the lock. */
    bool freed; /* its last running call then destroys it */
    hc_ledger_counts counts;
    hc_review review;
    hc_call_list running;
    uint64_t running_count;
    pthread_cond_t idle;
    hc_call_list waiting; /* for a slot, or for their tool's turn */
    hc_call_queue awaiting_slot;
    uint64_t waiting_bytes;
    uint64_t waiting_with_timeout;
    int64_t shortest_timeout_ms; /* of the calls that ever waited */
};

struct hc_call {
    hc_ledger *ledger;
    uint64_t number;
    uint64_t ordinal; /* 1 for the first call that the ledger received */
    hc_request request;
    hc_tool *tool;
    hc_question question;
    void *span;
    bool check_put_off; /* its arguments are still to be checked */
    bool deferred;
    atomic_bool started;
    atomic_bool ended;    /* by its tool */
    atomic_bool answered; /* whoever sets it, the tool or its timeout, gives the answer */

    /* Under the lock. */
    int holds;          /* on its slot and turn: the body, the call's end, and a timeout's answer */
    int64_t timeout_at; /* INT64_MAX if the tool has no timeout */
    hc_cancel *cancel;
    LIST_ENTRY(hc_call) in_ledger;
    hc_call_queue *queue; /* where it waits */
    TAILQ_ENTRY(hc_call) in_queue;
};

/* ---- gates.c: each returns false after refusing the call's request ---- */

/* On arrival. It finds the call's tool. */
bool hc_gates_admit(hc_call *call);
/* The gates that may shut while a call waits, passed again just before its tool runs. */
bool hc_gates_allow_start(hc_call *call);
/* Under the lock, for a call that cannot start yet. */
bool hc_gates_allow_waiting(hc_call *call);

/* ---- arguments.c ---- */

/* On arrival: refuses the request, passes it, or puts a long check off. */
void hc_arguments_check(hc_call *call);
/* On the call's worker. Returns false after refusing the request. */
bool hc_arguments_finish_check(hc_call *call);

/* ---- schedule.c ---- */

/* Runs or queues an admitted call and takes it, or returns false after refusing its request. */
bool hc_schedule(hc_call *call);
/* Under the lock: takes a waiting call out of its queue. */
void hc_schedule_withdraw(hc_call *call);
/* Lets go of one hold. The last frees the call and starts those that waited for it. */
void hc_schedule_release(hc_call *call);

/* ---- call.c ---- */

/* True for the first to ask, who must then answer. */
bool hc_call_claim_answer(hc_call *call);
/* Tells the observer and the guest. `reason` may be NULL for want of memory. */
void hc_call_answer_refusal(hc_call *call, hc_refusal refusal, const char *reason);
void hc_call_answer_timeout(hc_call *call);
void hc_call_free(hc_call *call);

/* ---- ledger.c ---- */

void hc_ledger_lock(hc_ledger *ledger);
void hc_ledger_unlock(hc_ledger *ledger);
/* Unlocks, and destroys the ledger if it was freed and runs no call. */
void hc_ledger_unlock_and_collect(hc_ledger *ledger);

#endif
