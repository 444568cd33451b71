/* A provider, with the warm sandboxes that this process holds from it. */
#ifndef HC_SANDBOX_ROUTER_BACKEND_H
#define HC_SANDBOX_ROUTER_BACKEND_H

#include <hostcall/backend.h>
#include <pthread.h>

typedef struct hc_warm hc_warm;

struct hc_backend {
    hc_backend_ops ops;
    char *name;
    void *self;
    hc_backend *next; /* in its router */
    pthread_mutex_t lock;
    hc_warm *warm;
};

/* Gets or creates, and gives a new handle. `key` has all three parts. */
hc_status hc_backend_acquire(hc_backend *backend, const hc_key *key, const hc_spec *spec,
                             hc_bound bound, hc_sandbox **sandbox, hc_error **error);
/* A NULL `agent_dir` stands for all of them. Returns how many sandboxes were ended. */
size_t hc_backend_dispose(hc_backend *backend, const hc_key *key, hc_bound bound);
/* Lets go of every warm sandbox, once no other thread uses the backend. */
void hc_backend_forget_all(hc_backend *backend);

#endif
