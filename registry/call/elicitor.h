/* How a tool that is running puts a question to the person behind its run. The question and the
 * answer stay on the host, so the guest neither sees the one nor gives the other. */
#ifndef HC_REGISTRY_CALL_ELICITOR_H
#define HC_REGISTRY_CALL_ELICITOR_H

#include <hostcall/registry.h>

/* The kinds of question, as bits: a form to fill in, or an address to visit. */
enum { HC_ELICIT_FORM = 1, HC_ELICIT_URL = 2 };

typedef struct hc_elicitor {
    /* Returns the answer, or NULL if there is none. It gives up as soon as the bound is reached or
     * `withdrawn`, which may be NULL, is requested. */
    hc_value *(*ask)(const hc_value *question, hc_bound bound, hc_cancel *withdrawn, void *user);
    void *user;
    unsigned modes;    /* that the person can answer; 0 if there is nobody to ask */
    uint64_t audience; /* the same for runs that have the same person behind them */
} hc_elicitor;

const hc_elicitor *hc_call_elicitor(const hc_call *call);
/* As hc_call_bound, for a tool that may ask. From now on the call's timeout stands still while its
 * run waits for the person, so the timeout arrives as a cancellation. */
hc_bound hc_call_elicitation_bound(hc_call *call);
/* Asks on any thread, after the above and before the call ends. The wait counts as one for approval
 * does. NULL if no answer came. */
hc_value *hc_call_elicit(hc_call *call, const hc_value *question, hc_cancel *withdrawn);

#endif
