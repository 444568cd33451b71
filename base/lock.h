/* Lets a function state, in debug builds, that its caller has taken a mutex. */
#ifndef HC_BASE_LOCK_H
#define HC_BASE_LOCK_H

#include <assert.h>
#include <pthread.h>
#include <stdbool.h>

/* POSIX cannot tell which thread has a plain mutex, so this is true if any has. A caller that
 * forgot to lock is still caught whenever no other thread is in the way. */
static inline bool hc_mutex_is_locked(const pthread_mutex_t *mutex)
{
    pthread_mutex_t *probed = (pthread_mutex_t *)mutex;
    if (pthread_mutex_trylock(probed) != 0)
        return true;
    pthread_mutex_unlock(probed);
    return false;
}

/* With NDEBUG it does nothing, yet still counts as a use of its argument. */
#define HC_ASSERT_LOCKED(mutex) ((void)(mutex), assert(hc_mutex_is_locked(mutex)))

#endif
