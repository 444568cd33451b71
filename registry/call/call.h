/* What the driver and the stages share: a call, and the ledger of its run. stages.h tells how a
 * call moves.
 *
 * "The lock" in this folder is the registry's. One lock serves all of a registry's runs because
 * they compete for its tools. Of the host's callbacks only `watcher` and `respond` run under it. */
#ifndef HC_REGISTRY_CALL_CALL_H
#define HC_REGISTRY_CALL_CALL_H

#include "base/lock.h"
#include "registry/call/ledger.h"
#include "registry/journal/journal.h"
#include "registry/tool.h"

typedef LIST_HEAD(hc_call_list, hc_call) hc_call_list;

struct hc_question {
    hc_call *call;
    bool for_approver;
};

typedef struct hc_tool_use {
    uint64_t calls;
    bool approved; /* for the rest of the run */
} hc_tool_use;

/* A run's calls that wait for the policy or the approver. */
typedef struct hc_review {
    hc_call_list open; /* undecided */
    hc_call_queue awaiting_approver;
    hc_call *with_approver;   /* a person gets one question at a time */
    uint64_t elicitations;    /* the questions of running tools that are out */
    int64_t asked_at_ms;      /* since when a question of either kind has been out */
    int64_t waited_ms;        /* for the questions before that */
    _Atomic int64_t grace_ms; /* waited_ms, or all that is allowed while a question is out */
    uint64_t calls;           /* this and the next keep the ledger alive */
    uint64_t callbacks;       /* that have not returned */
    hc_tool_use *uses;        /* by the tool's rank; NULL until one is needed */
} hc_review;

struct hc_ledger {
    hc_registry *registry;
    char *run_id;
    hc_journal *journal; /* may be NULL */
    int64_t journal_began_us;
    hc_ledger_config config;
    hc_response_fn respond;
    void *user;
    atomic_bool closed; /* set under the lock */
    _Atomic uint64_t response_bytes_left;

    /* Under the lock. */
    bool freed; /* its last running call then destroys it */
    hc_ledger_counts counts;
    hc_failures failures;
    hc_review review;
    hc_call_list running;
    uint64_t running_count;
    pthread_cond_t idle;
    hc_call_list waiting; /* in `awaiting_slot`, or in their tool's queue */
    hc_call_queue awaiting_slot;
    uint64_t waiting_bytes;
    uint64_t waiting_with_timeout;
    int64_t shortest_timeout_ms; /* of the calls that ever waited */
    const hc_tool *awaited_tool; /* a busy tool for which a call still waited at the close */
};

struct hc_call {
    hc_ledger *ledger;
    uint64_t number;
    uint64_t ordinal; /* 1 for the first call that the ledger received */
    hc_request request;
    hc_tool *tool;
    hc_question question;
    void *span;         /* the observer's */
    bool check_put_off; /* its arguments are still to be checked */
    bool deferred;
    atomic_bool started;
    atomic_bool ended;    /* by its tool */
    atomic_bool answered; /* whoever sets it, the tool or its timeout, gives the answer */

    /* Under the lock. */
    /* In review: its open question or its place in the approver's queue, and a refusal for
     * lateness while that is sent; zero moves it on. Running: the tool's function, the call's end,
     * and a timeout's answer while that is sent; zero frees its slot, its tool and the call. */
    int refcount;
    _Atomic int64_t timeout_at; /* INT64_MAX if the tool has no timeout */
    bool may_elicit;            /* if so, `timeout_at` moves as the run waits for a person */
    int64_t waited_ms;          /* by the run, when `timeout_at` last moved */
    hc_cancel *cancel;
    LIST_ENTRY(hc_call) in_ledger; /* in `review.open`, `waiting` or `running` */
    hc_call_queue *queue;          /* where it waits, or last waited */
    TAILQ_ENTRY(hc_call) in_queue;
};

/* A tool and its timeout race to answer. True for the first to ask, who must then do so. */
bool hc_call_claim_answer(hc_call *call);
/* As hc_call_fail, for a tool that only forwards its calls and knows that this one did not run. The
 * call is refused as `unavailable`, and the journal has it as not started. */
void hc_call_fail_unstarted(hc_call *call, const char *message, const char *detail);
void hc_call_free(hc_call *call);

static inline bool hc_call_is_refused(const hc_call *call)
{
    return call->request.refusal != HC_REFUSAL_NONE;
}

static inline bool hc_call_waited_for_tool(const hc_call *call)
{
    return call->queue == &call->tool->queue;
}

void hc_ledger_lock(hc_ledger *ledger);
void hc_ledger_unlock(hc_ledger *ledger);
/* Unlocks, and destroys the ledger if it was freed and no call uses it any more. */
void hc_ledger_unlock_and_collect(hc_ledger *ledger);

static inline void hc_ledger_assert_locked(const hc_ledger *ledger)
{
    HC_ASSERT_LOCKED(&ledger->registry->base->lock);
}

#endif
