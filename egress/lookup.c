#include "egress/lookup.h"

#include <netdb.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/workers.h"

struct hc_resolver {
    hc_resolve_fn resolve;
    unsigned max_running;
    atomic_uint refcount; /* the proxy's, and one for each running lookup */
    pthread_mutex_t lock;
    hc_loop *loop; /* under the lock; NULL once the proxy is gone */
};

static int resolve_by_system(const char *name, hc_address *addresses, size_t *count)
{
    struct addrinfo *found;
    int failure = getaddrinfo(name, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (failure)
        return failure;
    for (const struct addrinfo *each = found; each && *count < HC_MAX_RESOLVED;
         each = each->ai_next)
        *count += hc_address_from_socket(each->ai_addr, &addresses[*count]);
    freeaddrinfo(found);
    return 0;
}

hc_resolver *hc_resolver_new(hc_loop *loop, hc_resolve_fn resolve, unsigned max_running)
{
    hc_resolver *resolver = malloc(sizeof *resolver);
    if (resolver)
        *resolver = (hc_resolver){.resolve = resolve ? resolve : resolve_by_system,
                                  .max_running = max_running,
                                  .refcount = 1,
                                  .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .loop = loop};
    return resolver;
}

static void release(hc_resolver *resolver)
{
    if (--resolver->refcount)
        return;
    pthread_mutex_destroy(&resolver->lock);
    free(resolver);
}

void hc_resolver_free(hc_resolver *resolver)
{
    if (!resolver)
        return;
    pthread_mutex_lock(&resolver->lock);
    resolver->loop = NULL;
    pthread_mutex_unlock(&resolver->lock);
    release(resolver);
}

static void deliver(hc_task *task)
{
    hc_lookup *lookup = (hc_lookup *)task;
    lookup->is_done = true;
    if (lookup->waker.wake)
        lookup->waker.wake(lookup->waker.owner);
    else
        free(lookup);
}

static void look_up(void *argument)
{
    hc_lookup *lookup = argument;
    hc_resolver *resolver = lookup->resolver;
    lookup->failure = resolver->resolve(lookup->host.text, lookup->addresses, &lookup->count);
    if (!lookup->failure && !lookup->count)
        lookup->failure = EAI_NONAME;
    pthread_mutex_lock(&resolver->lock);
    if (resolver->loop)
        hc_loop_post(resolver->loop, &lookup->task);
    else
        free(lookup);
    pthread_mutex_unlock(&resolver->lock);
    release(resolver);
}

hc_lookup *hc_lookup_start(hc_resolver *resolver, const hc_host *host, hc_waker waker)
{
    hc_lookup *lookup = malloc(sizeof *lookup);
    if (!lookup)
        return NULL;
    if (host->is_address) {
        *lookup = (hc_lookup){.is_done = true, .count = 1, .addresses = {host->address}};
        return lookup;
    }
    *lookup = (hc_lookup){.task.run = deliver, .resolver = resolver, .waker = waker, .host = *host};
    unsigned running = resolver->refcount++ - 1;
    if (running < resolver->max_running && hc_workers_run(look_up, lookup, NULL) == HC_OK)
        return lookup;
    resolver->refcount--;
    free(lookup);
    return NULL;
}

void hc_lookup_free(hc_lookup *lookup)
{
    if (lookup && !lookup->is_done)
        lookup->waker = (hc_waker){0};
    else
        free(lookup);
}
