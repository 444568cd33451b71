/* Back-off for backend calls that are safe to repeat. */
#ifndef HC_LAUNCHER_RETRY_H
#define HC_LAUNCHER_RETRY_H

#include <hostcall/sandbox.h>

/* How many failures in a row are tried again: for about 2 s at either end of a run, and for about
 * 10 s while there is a running program to lose. */
enum { HC_RETRIES_BRIEF = 7, HC_RETRIES_PATIENT = 15 };

typedef struct hc_retry {
    unsigned left;
    unsigned failures;
    /* A want of descriptors then uses up no try, so only the bound ends the wait for other runs to
     * free theirs. For the steps whose failure disposes of a sandbox that those runs share. */
    bool awaits_descriptors;
} hc_retry;

/* The pause before another try after `status`, or -1 if there is to be none. */
int64_t hc_retry_delay_ms(hc_retry *retry, hc_status status);
/* Pauses and clears the error if there is to be another try. The failure stands otherwise. */
bool hc_retry_again(hc_retry *retry, hc_status status, hc_bound bound, hc_error **error);

/* An unconfined write, with brief retries. */
hc_status hc_write_with_retries(hc_sandbox *sandbox, const char *path, const void *bytes,
                                size_t size, hc_bound bound, hc_error **error);

#endif
