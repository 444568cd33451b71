/* Waiting within a deadline and a cancel handle. */
#ifndef HC_BASE_BOUND_H
#define HC_BASE_BOUND_H

#include <hostcall/base.h>

/* Another owner, to be let go with hc_cancel_free. Accepts NULL. */
hc_cancel *hc_cancel_retain(hc_cancel *cancel);

/* HC_ERR_CANCELLED or HC_ERR_TIMEOUT once the bound is reached. */
hc_status hc_bound_check(hc_bound bound, hc_error **error);
/* Milliseconds left, as a timeout for poll. */
int hc_bound_remaining_ms(hc_bound bound);
/* The same bound, ending at most `milliseconds` from now. */
hc_bound hc_bound_at_most(hc_bound bound, int64_t milliseconds);
/* Waits for poll `events` on `fd`; with -1, for the bound alone. */
hc_status hc_bound_wait(hc_bound bound, int fd, short events, hc_error **error);
/* Sleeps, and fails if the bound comes first. */
hc_status hc_bound_sleep(hc_bound bound, int64_t milliseconds, hc_error **error);

#endif
