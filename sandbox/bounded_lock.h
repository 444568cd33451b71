/* A lock for what a mutex cannot do: a wait for it ends at a deadline or a cancellation, and any
 * thread may release it. It is a pipe, so that one poll covers it and the cancel handle. */
#ifndef HC_SANDBOX_BOUNDED_LOCK_H
#define HC_SANDBOX_BOUNDED_LOCK_H

#include <hostcall/base.h>

/* One that is {0}, or closed, makes nobody wait. */
typedef struct hc_bounded_lock {
    bool open;
    int ends[2]; /* the pipe holds a byte while the lock is free */
} hc_bounded_lock;

hc_status hc_bounded_lock_open(hc_bounded_lock *lock, hc_error **error);
void hc_bounded_lock_close(hc_bounded_lock *lock);
hc_status hc_bounded_lock_acquire(const hc_bounded_lock *lock, hc_bound bound, hc_error **error);
void hc_bounded_lock_release(const hc_bounded_lock *lock);

#endif
