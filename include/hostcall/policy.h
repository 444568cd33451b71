/* Deciding on each call: the host's policy, and a person's approval. */
#ifndef HOSTCALL_POLICY_H
#define HOSTCALL_POLICY_H

#include <hostcall/run.h>

HC_BEGIN_DECLS

/* Whether one call, which has passed validation, may run. */
typedef struct hc_question hc_question;

/* From a policy, HC_ALLOW_FOR_RUN means the same as HC_ALLOW. */
typedef enum hc_answer { HC_DENY, HC_ALLOW, HC_ALLOW_FOR_RUN } hc_answer;

/* Runs on a worker thread, and may block. Each question must be answered exactly once, before the
 * function returns or later from any thread, even after its bound is reached. */
typedef void (*hc_question_fn)(hc_question *question, void *user);

/* The call that is asked about. */
HC_API const hc_call *hc_question_call(const hc_question *question);
/* Once it is reached, the call is refused whatever the answer. */
HC_API hc_bound hc_question_bound(hc_question *question);
/* Ends the question; it, its call and its bound must not be used afterwards. The guest may read
 * `reason`, which is for a denial and may be NULL. */
HC_API void hc_question_answer(hc_question *question, hc_answer answer, const char *reason);

/* Asked about every call of every run. Takes `user` whatever it returns, and fails once the
 * registry is sealed. */
HC_API hc_status hc_registry_set_policy(hc_registry *registry, hc_question_fn policy, void *user,
                                        hc_release_fn release, hc_error **error);
/* Refuses tools with any other identity from now on, and fails if it holds one already, both with
 * HC_ERR_IDENTITY_DENIED. HC_IDENTITY_NONE is always allowed. */
HC_API hc_status hc_registry_allow_identities(hc_registry *registry, const hc_identity *identities,
                                              size_t count, hc_error **error);

/* Asked after the policy about tools that need approval, one question of a run at a time. Without
 * an approver their calls are denied. `user` is released once the options are freed and their
 * runs' last question has ended, which can be after the run. */
HC_API void hc_run_options_set_approver(hc_run_options *options, hc_question_fn approver,
                                        void *user, hc_release_fn release);
/* How long a run may wait for its approver in all, on top of its timeout. The default is 600 s. */
HC_API void hc_run_options_set_approval_timeout(hc_run_options *options, double seconds);

HC_END_DECLS

#endif
