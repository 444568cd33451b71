#include "base/bound.h"

#include <assert.h>
#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"

/* About 30 years: far enough to mean "never", near enough that sums cannot overflow. */
#define MAX_SECONDS 1e9

struct hc_cancel {
    atomic_int refcount;
    atomic_bool requested;
    int fd;
};

hc_cancel *hc_cancel_new(void)
{
    hc_cancel *cancel = malloc(sizeof *cancel);
    if (!cancel)
        return NULL;
    atomic_init(&cancel->refcount, 1);
    atomic_init(&cancel->requested, false);
    cancel->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (cancel->fd < 0) {
        int cause = errno;
        free(cancel);
        errno = cause;
        return NULL;
    }
    return cancel;
}

hc_cancel *hc_cancel_retain(hc_cancel *cancel)
{
    if (cancel)
        atomic_fetch_add(&cancel->refcount, 1);
    return cancel;
}

void hc_cancel_free(hc_cancel *cancel)
{
    if (!cancel || atomic_fetch_sub(&cancel->refcount, 1) > 1)
        return;
    close(cancel->fd);
    free(cancel);
}

void hc_cancel_request(hc_cancel *cancel)
{
    if (!cancel || atomic_exchange(&cancel->requested, true))
        return;
    int saved = errno; /* a signal handler may be the caller */
    eventfd_write(cancel->fd, 1);
    errno = saved;
}

bool hc_cancel_requested(const hc_cancel *cancel)
{
    return cancel && atomic_load(&cancel->requested);
}

int hc_cancel_fd(const hc_cancel *cancel)
{
    return cancel ? cancel->fd : -1;
}

int64_t hc_now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

hc_bound hc_within(double seconds, hc_cancel *cancel)
{
    if (!(seconds > 0))
        seconds = 0;
    if (seconds > MAX_SECONDS)
        seconds = MAX_SECONDS;
    return (hc_bound){hc_now_ms() + (int64_t)(seconds * 1000), cancel};
}

hc_status hc_bound_check(hc_bound bound, hc_error **error)
{
    if (hc_cancel_requested(bound.cancel))
        return hc_fail(error, HC_ERR_CANCELLED, "cancelled");
    if (hc_now_ms() >= bound.deadline_ms)
        return hc_fail(error, HC_ERR_TIMEOUT, "the deadline passed");
    return HC_OK;
}

int hc_bound_remaining_ms(hc_bound bound)
{
    int64_t now = hc_now_ms();
    if (bound.deadline_ms <= now)
        return 0;
    return bound.deadline_ms - now > INT_MAX ? INT_MAX : (int)(bound.deadline_ms - now);
}

hc_bound hc_bound_at_most(hc_bound bound, int64_t milliseconds)
{
    int64_t sooner = hc_now_ms() + milliseconds;
    if (sooner < bound.deadline_ms)
        bound.deadline_ms = sooner;
    return bound;
}

/* Not libuv, although it runs our event loops: a wait must be able to fail, and making a libuv loop
 * aborts the host if memory or descriptors have run out. Closing one aborts it too, if the loop got
 * descriptor 0, 1 or 2 because the host had closed that. poll needs no memory and no descriptor. */
hc_status hc_bound_poll(hc_bound bound, struct pollfd *watched, size_t count, hc_error **error)
{
    assert(count <= HC_MAX_POLLED);
    struct pollfd all[HC_MAX_POLLED + 1];
    for (size_t i = 0; i < count; i++)
        all[i] = (struct pollfd){watched[i].fd, watched[i].events, 0};
    all[count] = (struct pollfd){hc_cancel_fd(bound.cancel), POLLIN, 0};
    if (poll(all, count + 1, hc_bound_remaining_ms(bound)) < 0 && errno != EINTR)
        return hc_fail_errno(error, errno, "cannot wait");
    for (size_t i = 0; i < count; i++)
        watched[i].revents = all[i].revents;
    return HC_OK;
}

hc_status hc_bound_wait(hc_bound bound, int fd, short events, hc_error **error)
{
    struct pollfd watched = {fd, events, 0};
    hc_status status = HC_OK;
    while (status == HC_OK && !watched.revents) {
        status = hc_bound_check(bound, error);
        if (status == HC_OK)
            status = hc_bound_poll(bound, &watched, 1, error);
    }
    return status;
}

hc_status hc_bound_sleep(hc_bound bound, int64_t milliseconds, hc_error **error)
{
    (void)hc_bound_wait(hc_bound_at_most(bound, milliseconds), -1, 0, NULL);
    return hc_bound_check(bound, error);
}
