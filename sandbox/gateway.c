#include "sandbox/gateway.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/fork.h"

struct hc_gateway {
    hc_proxy *proxy;
    char *hosts; /* as they were given, with commas between them */
    unsigned fork_generation;
    pthread_mutex_t lock; /* for the rest, and held while a watcher is called */
    LIST_HEAD(, hc_gateway_watcher) watchers;
    hc_egress_log unseen; /* made while nobody watched, as by a session's background process */
};

static bool hand_over(const hc_proxy_decision *decision, void *user)
{
    hc_gateway *gateway = user;
    bool recorded = true;
    pthread_mutex_lock(&gateway->lock);
    hc_gateway_watcher *watcher = LIST_FIRST(&gateway->watchers);
    const hc_egress_entry entry = {.decision = *decision,
                                   .shared = !watcher || LIST_NEXT(watcher, link),
                                   .is_past = !watcher,
                                   .count = 1};
    if (!watcher)
        hc_egress_log_add(&gateway->unseen, &entry);
    for (; watcher; watcher = LIST_NEXT(watcher, link))
        recorded &= watcher->on_decision(&entry, watcher->user);
    pthread_mutex_unlock(&gateway->lock);
    return recorded;
}

static char *join_hosts(char *const *hosts, size_t count)
{
    hc_buffer text = {0};
    for (size_t i = 0; i < count; i++) {
        const char *host = hosts[i];
        int size = (int)hc_allowlist_trim(&host);
        hc_buffer_printf(&text, "%s%.*s", i ? ", " : "", size, host);
    }
    return hc_buffer_take(&text, NULL);
}

/* Takes `text`, which is NULL for want of memory. */
static hc_status open_gateway(const hc_allowlist *allowlist, char *text, hc_gateway **gateway,
                              hc_error **error)
{
    hc_gateway *made = text ? malloc(sizeof *made) : NULL;
    if (!made) {
        free(text);
        return hc_fail_memory(error);
    }
    *made = (hc_gateway){
        .hosts = text, .fork_generation = hc_fork_generation(), .lock = PTHREAD_MUTEX_INITIALIZER};
    /* With no hosts nothing goes upstream, so the host's proxy settings cannot be at fault. */
    static const char *const no_variables[] = {NULL};
    const hc_proxy_config config = {.allowlist = allowlist,
                                    .on_decision = hand_over,
                                    .user = made,
                                    .environment = *text ? NULL : no_variables};
    hc_status status = hc_proxy_new(&config, &made->proxy, error);
    if (status == HC_OK)
        *gateway = made;
    else
        hc_gateway_free(made);
    return status;
}

hc_status hc_gateway_new(char *const *hosts, size_t count, hc_gateway **gateway, hc_error **error)
{
    hc_allowlist *allowlist = NULL;
    *gateway = NULL;
    hc_status status = hc_allowlist_new((const char *const *)hosts, count, &allowlist, error);
    if (status == HC_OK)
        status = open_gateway(allowlist, join_hosts(hosts, count), gateway, error);
    hc_allowlist_free(allowlist);
    return status;
}

hc_status hc_gateway_new_unrestricted(hc_gateway **gateway, hc_error **error)
{
    hc_allowlist *allowlist = NULL;
    *gateway = NULL;
    hc_status status = hc_allowlist_new_unrestricted(&allowlist, error);
    if (status == HC_OK)
        status = open_gateway(allowlist, hc_format("any host"), gateway, error);
    hc_allowlist_free(allowlist);
    return status;
}

/* In a fork, the proxy's thread may have been changing what the lock guards. */
static bool is_inherited(const hc_gateway *gateway)
{
    return gateway->fork_generation != hc_fork_generation();
}

void hc_gateway_free(hc_gateway *gateway)
{
    if (!gateway)
        return;
    hc_proxy_free(gateway->proxy);
    if (!is_inherited(gateway)) {
        hc_egress_log_clear(&gateway->unseen);
        pthread_mutex_destroy(&gateway->lock);
    }
    free(gateway->hosts);
    free(gateway);
}

hc_status hc_gateway_listen(hc_gateway *gateway, int listener, hc_error **error)
{
    return hc_proxy_listen(gateway->proxy, listener, error);
}

hc_status hc_gateway_serve(hc_gateway *gateway, int connection, hc_error **error)
{
    return hc_proxy_serve(gateway->proxy, connection, error);
}

const char *const *hc_gateway_variables(const hc_gateway *gateway)
{
    static const char *const none[] = {NULL};
    return gateway ? hc_proxy_guest_variables : none;
}

const char *hc_gateway_hosts(const hc_gateway *gateway)
{
    return gateway->hosts;
}

void hc_gateway_watch(hc_gateway *gateway, hc_gateway_watcher *watcher)
{
    if (!gateway || is_inherited(gateway))
        return;
    watcher->gateway = gateway;
    pthread_mutex_lock(&gateway->lock);
    if (watcher->takes_unseen) {
        for (size_t i = 0; i < gateway->unseen.count; i++)
            (void)watcher->on_decision(&gateway->unseen.entries[i], watcher->user);
        watcher->missed = gateway->unseen.omitted;
        hc_egress_log_clear(&gateway->unseen);
    }
    LIST_INSERT_HEAD(&gateway->watchers, watcher, link);
    pthread_mutex_unlock(&gateway->lock);
}

void hc_gateway_unwatch(hc_gateway_watcher *watcher)
{
    hc_gateway *gateway = watcher->gateway;
    if (!gateway)
        return;
    pthread_mutex_lock(&gateway->lock);
    LIST_REMOVE(watcher, link);
    pthread_mutex_unlock(&gateway->lock);
    watcher->gateway = NULL;
}
