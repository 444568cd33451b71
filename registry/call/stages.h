/* The stages of a call. Whatever the sandbox or channel, a guest reaches a tool only through these,
 * in this order:
 *
 *   gates.c      the run's limits, and whether the tool exists and may be called
 *   arguments.c  the tool's input schema
 *   review.c     the tool's call cap, the host's policy and a person's approval
 *   schedule.c   a slot of the run, and a tool that is free
 *   (the tool)
 *   answer.c     the journal, the observer and the response
 *
 * A stage only gives a verdict. driver.c alone moves a call to the next stage, starts threads and
 * frees calls. A stage that refuses a call leaves the reason in the call's request. */
#ifndef HC_REGISTRY_CALL_STAGES_H
#define HC_REGISTRY_CALL_STAGES_H

#include "registry/call/call.h"

typedef enum hc_verdict {
    HC_VERDICT_PASS,
    HC_VERDICT_WAIT, /* the stage keeps the call, and gives it back from a later step */
    HC_VERDICT_REFUSE
} hc_verdict;

/* ---- gates.c: these never make a call wait, so false means refused ---- */

/* On arrival. It finds the call's tool. */
bool hc_gates_admit(hc_call *call);
/* The gates that may shut while a call waits, passed again just before its tool runs. */
bool hc_gates_allow_start(hc_call *call);
/* Under the lock, for a call that cannot start yet. */
bool hc_gates_allow_waiting(hc_call *call);

/* ---- arguments.c: false means refused ---- */

/* On arrival. A long check passes for now, and is put off. */
bool hc_arguments_check(hc_call *call);
/* On the call's worker: does a check that was put off. */
bool hc_arguments_finish_check(hc_call *call);

/* ---- review.c: all but the first are called under the lock ---- */

/* What a step of the review leaves for the driver to do once it has unlocked. */
typedef struct hc_review_work {
    hc_call *to_ask;       /* its question is to be put; hc_review_end_callback must follow */
    hc_call_queue decided; /* passed or refused, each with a reference for hc_review_release */
} hc_review_work;

bool hc_review_is_needed(const hc_call *call);
hc_verdict hc_review_enter(hc_call *call, hc_review_work *work);
/* Applies the answer to the call's question, which may decide other calls too. */
void hc_review_answer(hc_call *call, hc_answer answer, const char *reason, hc_review_work *work);
void hc_review_end_callback(hc_ledger *ledger);
/* Refuses a call for which an answer would come too late, and returns it with its answer claimed
 * and a reference. NULL if there is none. */
hc_call *hc_review_claim_late(hc_ledger *ledger);
/* Adds to the timeout of a running call that may ask the time that its run has waited since. */
void hc_review_move_timeout(hc_call *call, int64_t now_ms);
/* Drops a reference. True for the last: the call has then left the review. */
bool hc_review_release(hc_call *call);

/* ---- schedule.c: all under the lock. Calls that may start now are added to `starting`. ---- */

/* A call that starts has a reference for its tool's function to return, and one for its end. */
enum { HC_STARTING_REFCOUNT = 2 };

hc_verdict hc_schedule_enter(hc_call *call, hc_call_queue *starting);
/* Drops `count` references. True for the last: the call's slot and tool have then passed on. */
bool hc_schedule_release(hc_call *call, int count, hc_call_queue *starting);
/* Returns a running call that is past its timeout, with its answer claimed and a reference; or
 * else NULL, and in `next_ms` when there may be one. */
hc_call *hc_schedule_claim_overdue(hc_ledger *ledger, int64_t now_ms, int64_t *next_ms);
/* Tells the running calls to stop, and moves the waiting ones to `dropped`. */
void hc_schedule_cancel_all(hc_ledger *ledger, hc_call_queue *dropped);

/* ---- answer.c: without the lock, by whoever has claimed the call's answer ---- */

/* A NULL `value` or `reason` stands for a lack of memory. */
/* `content` and `data` may be NULL. */
void hc_answer_with_value(hc_call *call, const hc_value *value, const hc_value *content);
void hc_answer_with_error_data(hc_call *call, hc_refusal refusal, const char *reason,
                               const hc_value *data);
void hc_answer_with_refusal(hc_call *call, hc_refusal refusal, const char *reason);
/* As the tool reported it. Without a `message` the guest learns only that the tool failed. */
void hc_answer_with_failure(hc_call *call, hc_refusal refusal, const char *message);
void hc_answer_with_timeout(hc_call *call);

#endif
