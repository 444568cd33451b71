#include "sandbox/bounded_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "base/bound.h"
#include "base/error.h"

hc_status hc_bounded_lock_open(hc_bounded_lock *lock, hc_error **error)
{
    if (pipe2(lock->ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return hc_fail_errno(error, errno, "cannot make a sandbox's queue");
    lock->open = true;
    hc_bounded_lock_release(lock);
    return HC_OK;
}

void hc_bounded_lock_close(hc_bounded_lock *lock)
{
    if (!lock->open)
        return;
    close(lock->ends[0]);
    close(lock->ends[1]);
    lock->open = false;
}

hc_status hc_bounded_lock_acquire(const hc_bounded_lock *lock, hc_bound bound, hc_error **error)
{
    hc_status status = HC_OK;
    char token;
    while (lock->open && status == HC_OK && read(lock->ends[0], &token, 1) != 1)
        status = hc_bound_wait(bound, lock->ends[0], POLLIN, error);
    return status;
}

void hc_bounded_lock_release(const hc_bounded_lock *lock)
{
    if (lock->open && write(lock->ends[1], "", 1) != 1)
        hc_log(HC_LOG_WARNING, "cannot release the lock of a sandbox's queue");
}
