/* The calls of a run that wait for the policy or the approver. They hold no slot and no turn. */
#ifndef HC_REGISTRY_CALL_REVIEW_H
#define HC_REGISTRY_CALL_REVIEW_H

#include "registry/call/ledger.h"
#include "registry/tool.h"

struct hc_question {
    hc_call *call;
    bool for_approver;
};

typedef struct hc_tool_use {
    uint64_t calls;
    bool approved; /* for the rest of the run */
} hc_tool_use;

/* Under the registry's lock. */
typedef struct hc_review {
    LIST_HEAD(, hc_call) open;
    hc_call_queue awaiting_approver;
    hc_call *with_approver;
    int64_t asked_at_ms;
    int64_t waited_ms;        /* for the questions before that one */
    _Atomic int64_t grace_ms; /* waited_ms, or all that is allowed while a question is out */
    uint64_t calls;           /* this and the next keep the ledger alive */
    uint64_t callbacks;       /* that have not returned */
    hc_tool_use *uses;        /* by the tool's index; NULL until one is needed */
} hc_review;

/* Takes an admitted call on towards its tool, or returns false after refusing its request. */
bool hc_review_begin(hc_call *call);
/* Refuses the calls for which an answer would come too late, and says whether any others wait. */
bool hc_review_withdraw_late(hc_ledger *ledger);
/* With or without the lock. */
bool hc_review_is_past_deadline(const hc_ledger *ledger);

#endif
