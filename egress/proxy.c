/* The proxy's thread, and how connections get in. */
#include "egress/proxy.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/fork.h"
#include "base/workers.h"
#include "egress/connection.h"

enum { ACCEPT_AGAIN_MS = 100 };
/* A connection holds two descriptors, so a guest can take at most a quarter of the host's. */
enum { FILE_LIMIT_PER_CONNECTION = 8 };

static const hc_proxy_limits default_limits = {
    .connections = 256,
    .header_bytes = (size_t)64 * 1024,
    .header_ms = (int64_t)30 * 1000,
    .connect_ms = (int64_t)30 * 1000,
    .idle_ms = (int64_t)15 * 60 * 1000,
    .total_bytes = (uint64_t)64 << 30,
};

/* A socket that the proxy was given: a listener, or a connection that waits for room. */
typedef struct entrance {
    hc_task task;
    TAILQ_ENTRY(entrance) link;
    hc_proxy *proxy;
    int fd;
    hc_socket *listener;
} entrance;

TAILQ_HEAD(entrances, entrance);

struct hc_proxy {
    hc_task stop;
    hc_loop loop;
    pthread_t thread;
    bool has_thread;
    unsigned fork_generation;
    hc_allowlist *allowlist;
    hc_connections connections;
    struct entrances listeners;
    struct entrances waiting;
    atomic_uint waiting_count; /* with those that are posted and have not arrived */
};

static bool has_room(const hc_proxy *proxy)
{
    return proxy->connections.count < proxy->connections.config.limits.connections;
}

static void accept_from(hc_proxy *proxy, hc_socket *listener)
{
    while (has_room(proxy) && hc_socket_take(listener, UV_READABLE)) {
        int fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (fd >= 0) {
            hc_connections_add(&proxy->connections, fd);
        } else if (errno != EAGAIN) {
            /* For want of descriptors, say. The listener stays readable, and would spin the loop.
             */
            hc_loop_wake_at(&proxy->loop, hc_now_ms() + ACCEPT_AGAIN_MS);
            break;
        }
    }
    hc_socket_watch(listener);
}

static void let_in(void *owner)
{
    hc_proxy *proxy = owner;
    entrance *each;
    while (has_room(proxy) && (each = TAILQ_FIRST(&proxy->waiting))) {
        TAILQ_REMOVE(&proxy->waiting, each, link);
        proxy->waiting_count--;
        hc_connections_add(&proxy->connections, each->fd);
        free(each);
    }
    for (each = TAILQ_FIRST(&proxy->listeners); each; each = TAILQ_NEXT(each, link))
        accept_from(proxy, each->listener);
}

static void on_alarm(void *owner)
{
    hc_proxy *proxy = owner;
    hc_connections_check_deadlines(&proxy->connections);
    let_in(proxy);
}

static void add_listener(hc_task *task)
{
    entrance *added = (entrance *)task;
    hc_proxy *proxy = added->proxy;
    added->listener = hc_socket_open(&proxy->loop, added->fd, (hc_waker){let_in, proxy});
    if (!added->listener) {
        hc_log(HC_LOG_WARNING, "the egress proxy cannot watch its socket, and has closed it");
        free(added);
        return;
    }
    TAILQ_INSERT_TAIL(&proxy->listeners, added, link);
    let_in(proxy);
}

static void add_waiting(hc_task *task)
{
    entrance *added = (entrance *)task;
    TAILQ_INSERT_TAIL(&added->proxy->waiting, added, link);
    let_in(added->proxy);
}

static hc_status post_socket(hc_proxy *proxy, int fd, void (*add)(hc_task *), hc_error **error)
{
    entrance *added = hc_make_private(fd) == 0 ? malloc(sizeof *added) : NULL;
    if (!added) {
        hc_status status = hc_fail_errno(error, errno, "cannot give the egress proxy a socket");
        close(fd);
        return status;
    }
    *added = (entrance){.task.run = add, .proxy = proxy, .fd = fd};
    hc_loop_post(&proxy->loop, &added->task);
    return HC_OK;
}

hc_status hc_proxy_listen(hc_proxy *proxy, int listening_fd, hc_error **error)
{
    return post_socket(proxy, listening_fd, add_listener, error);
}

hc_status hc_proxy_serve(hc_proxy *proxy, int connected_fd, hc_error **error)
{
    hc_status status;
    if (proxy->waiting_count++ < 2 * proxy->connections.config.limits.connections) {
        status = post_socket(proxy, connected_fd, add_waiting, error);
    } else {
        close(connected_fd);
        status = hc_fail(error, HC_ERR_LIMIT, "too many connections wait for the egress proxy");
    }
    if (status != HC_OK)
        proxy->waiting_count--;
    return status;
}

static void close_entrances(struct entrances *list)
{
    for (entrance *each = TAILQ_FIRST(list), *next; each; each = next) {
        next = TAILQ_NEXT(each, link);
        if (each->listener)
            hc_socket_close(each->listener);
        else
            close(each->fd);
        free(each);
    }
    TAILQ_INIT(list);
}

static void stop(hc_task *task)
{
    hc_proxy *proxy = (hc_proxy *)task;
    close_entrances(&proxy->listeners);
    close_entrances(&proxy->waiting);
    hc_connections_close(&proxy->connections);
    hc_loop_stop(&proxy->loop);
}

static void *run(void *loop)
{
    hc_loop_run(loop);
    return NULL;
}

static unsigned default_connections(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) != 0 ||
        files.rlim_cur / FILE_LIMIT_PER_CONNECTION >= default_limits.connections)
        return default_limits.connections;
    return (unsigned)(files.rlim_cur / FILE_LIMIT_PER_CONNECTION);
}

static hc_proxy_limits with_defaults(hc_proxy_limits given)
{
    return (hc_proxy_limits){
        .connections = given.connections ? given.connections : default_connections(),
        .header_bytes = given.header_bytes ? given.header_bytes : default_limits.header_bytes,
        .header_ms = given.header_ms ? given.header_ms : default_limits.header_ms,
        .connect_ms = given.connect_ms ? given.connect_ms : default_limits.connect_ms,
        .idle_ms = given.idle_ms ? given.idle_ms : default_limits.idle_ms,
        .total_bytes = given.total_bytes ? given.total_bytes : default_limits.total_bytes,
    };
}

static hc_status start(hc_proxy *proxy, const hc_proxy_config *config, hc_error **error)
{
    hc_connections *all = &proxy->connections;
    *all = (hc_connections){.loop = &proxy->loop, .config = *config, .on_room = {let_in, proxy}};
    all->config.limits = with_defaults(config->limits);
    all->config.allowlist = proxy->allowlist = hc_allowlist_copy(config->allowlist);
    /* Room for every connection's lookup, and for as many that were given up on. */
    all->resolver =
        hc_resolver_new(&proxy->loop, config->resolve, 2 * all->config.limits.connections);
    if (!proxy->allowlist || !all->resolver)
        return hc_fail_memory(error);
    const char *const *environment =
        config->environment ? config->environment : (const char *const *)environ;
    hc_status status = hc_upstreams_read(environment, &all->upstreams, error);
    if (status != HC_OK)
        return status;
    status =
        hc_loop_open(&proxy->loop, (hc_loop_callbacks){.on_alarm = on_alarm}, proxy, NULL, error);
    if (status != HC_OK)
        return status;
    return hc_thread_start(run, &proxy->loop, &proxy->thread, error);
}

hc_status hc_proxy_new(const hc_proxy_config *config, hc_proxy **proxy, hc_error **error)
{
    *proxy = NULL;
    hc_proxy *made = calloc(1, sizeof *made);
    if (!made)
        return hc_fail_memory(error);
    made->stop.run = stop;
    made->fork_generation = hc_fork_generation();
    TAILQ_INIT(&made->listeners);
    TAILQ_INIT(&made->waiting);
    hc_status status = start(made, config, error);
    made->has_thread = status == HC_OK;
    if (status == HC_OK)
        *proxy = made;
    else
        hc_proxy_free(made);
    return status;
}

void hc_proxy_free(hc_proxy *proxy)
{
    if (!proxy || proxy->fork_generation != hc_fork_generation())
        return;
    if (proxy->has_thread) {
        hc_loop_post(&proxy->loop, &proxy->stop);
        pthread_join(proxy->thread, NULL);
    }
    hc_resolver_free(proxy->connections.resolver);
    hc_loop_close(&proxy->loop);
    hc_upstreams_free(&proxy->connections.upstreams);
    hc_allowlist_free(proxy->allowlist);
    free(proxy);
}
