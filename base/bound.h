/* A bound is a deadline and a cancel handle. Every wait in the library takes one, so that neither a
 * guest nor a sandbox that hangs can keep the host waiting for ever. The deadline is a moment and
 * not a duration, so the steps of an operation share one bound without adding up their times. */
#ifndef HC_BASE_BOUND_H
#define HC_BASE_BOUND_H

#include <poll.h>

#include <hostcall/base.h>

enum { HC_MAX_POLLED = 4 };

/* Adds a reference, to be dropped with hc_cancel_free. Accepts NULL. */
hc_cancel *hc_cancel_retain(hc_cancel *cancel);

/* HC_ERR_CANCELLED or HC_ERR_TIMEOUT once the bound is reached. */
hc_status hc_bound_check(hc_bound bound, hc_error **error);
/* Milliseconds left, as a timeout for poll. */
int hc_bound_remaining_ms(hc_bound bound);
/* The same bound, ending at most `milliseconds` from now. */
hc_bound hc_bound_at_most(hc_bound bound, int64_t milliseconds);
/* Waits once, until one of `watched` is ready, the bound is reached or a signal arrives. All three
 * are HC_OK, so a caller can take what is ready before it checks the bound. */
hc_status hc_bound_poll(hc_bound bound, struct pollfd *watched, size_t count, hc_error **error);
/* Waits for poll `events` on `fd`; with -1, for the bound alone. */
hc_status hc_bound_wait(hc_bound bound, int fd, short events, hc_error **error);
/* Sleeps, and fails if the bound comes first. */
hc_status hc_bound_sleep(hc_bound bound, int64_t milliseconds, hc_error **error);

#endif
