/* The keeper of warm sandboxes. Opening a sandbox can take seconds, and its files should last from
 * one call to the next, so a sandbox is opened on first use and kept under its key and kind. It is
 * reused while it is healthy, and replaced once it is not. Each backend of a router has a keeper.
 *
 * Any thread may call it. No callback runs under the table's mutex, so a slow provider delays only
 * callers of the same key and kind. */
#ifndef HC_SANDBOX_KEEPER_H
#define HC_SANDBOX_KEEPER_H

#include <hostcall/backend.h>

#include "base/buffer.h"

typedef struct hc_keeper hc_keeper;

/* Which sandbox a caller wants, and how to get one. It is borrowed for the call alone. */
typedef struct hc_keeper_request {
    hc_key key;       /* a NULL part counts as "", so a keeper of one sandbox may leave these out */
    const char *kind; /* likewise */
    /* What cannot change once the sandbox exists, such as its image. If the sandbox that is kept
     * was opened with other bytes, the request fails with HC_ERR_EXISTS. It may be NULL. */
    const hc_buffer *shape;
    /* Sets `sandbox` if it returns HC_OK, and `error` if not. It never runs twice at once for one
     * key and kind. A failure is not remembered: the next caller tries again. */
    hc_status (*open)(void *user, hc_bound bound, hc_sandbox **sandbox, hc_error **error);
    /* Asked before a sandbox is reused, under no lock, so several callers may ask at once. With
     * NULL, a sandbox is healthy until it is disposed of or its backend reports it gone. */
    bool (*is_healthy)(void *user, hc_sandbox *sandbox, hc_bound bound);
    void *user;
} hc_keeper_request;

/* They never apply to a sandbox that is being acquired, or on which somebody holds a handle. */
typedef struct hc_keeper_limits {
    double idle_seconds;
    size_t max_sandboxes; /* beyond it, those that have been idle longest go */
    bool only_releases;   /* and does not dispose, as another process may be using the sandbox */
} hc_keeper_limits;

/* NULL means no memory. */
hc_keeper *hc_keeper_new(void);
/* Drops the keeper's reference to each sandbox. No other thread may be using the keeper. */
void hc_keeper_free(hc_keeper *keeper);

/* A new keeper has none. Set them before it is shared. A thread of its own applies them. */
void hc_keeper_set_limits(hc_keeper *keeper, hc_keeper_limits limits);

/* Gives a new handle on the sandbox, to be freed with hc_sandbox_free. `bound` also limits the wait
 * for another caller's opening. An unhealthy sandbox is replaced at most once in a call; those who
 * still hold it may go on using it, unless it is known to be gone. */
hc_status hc_keeper_acquire(hc_keeper *keeper, const hc_keeper_request *request, hc_bound bound,
                            hc_sandbox **sandbox, hc_error **error);

/* Ends the key's sandboxes of every kind, for all who hold them, and returns how many were live. A
 * NULL `agent_dir` stands for all of them. `at_provider` may be NULL. It is called first, once the
 * sandboxes can no longer be acquired, so that a provider can end and count them itself. */
size_t hc_keeper_dispose(hc_keeper *keeper, const hc_key *key, void (*at_provider)(void *user),
                         void *user);

#endif
