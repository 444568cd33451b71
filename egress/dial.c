#include "egress/dial.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>

/* A step that has an alternative gets this share of the time: an address that is not the last, or
 * the lookup before an upstream proxy, on a network that may have no DNS. */
enum { STEPS_IN_TIME_ALLOWED = 15 };

static hc_dial_outcome fail(hc_dial *dial, hc_dial_outcome outcome, const char *what,
                            const char *cause)
{
    snprintf(dial->reason, sizeof dial->reason, "%s%s: %s", what,
             dial->upstream ? " the host's upstream proxy" : " it", cause);
    return outcome;
}

static void allow_time(hc_dial *dial, bool has_alternative)
{
    int64_t deadline_ms = dial->started_ms + dial->allowed_ms;
    int64_t step_ends_ms = hc_now_ms() + dial->allowed_ms / STEPS_IN_TIME_ALLOWED;
    dial->wake_ms = has_alternative && step_ends_ms < deadline_ms ? step_ends_ms : deadline_ms;
}

/* The families take turns, since a network often drops all packets of one. */
static hc_address take_address(hc_dial *dial, bool is_first)
{
    hc_lookup *left = dial->lookup;
    size_t chosen = 0;
    while (!is_first && chosen < left->count &&
           hc_address_is_ipv4(&left->addresses[chosen]) == dial->tried_ipv4)
        chosen++;
    if (chosen == left->count)
        chosen = 0;
    hc_address address = left->addresses[chosen];
    left->count--;
    memmove(left->addresses + chosen, left->addresses + chosen + 1,
            (left->count - chosen) * sizeof address);
    dial->tried_ipv4 = hc_address_is_ipv4(&address);
    return address;
}

/* Returns 0 or an errno. */
static int start_connecting(hc_dial *dial, const hc_address *address)
{
    struct sockaddr_storage peer;
    uint16_t port = dial->upstream ? dial->upstream->port : dial->port;
    socklen_t size = hc_address_to_socket(address, port, &peer);
    if (!dial->upstream)
        dial->address = hc_host_of_address(address);
    int fd = socket(peer.ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    dial->socket = fd < 0 ? NULL : hc_socket_open(dial->loop, fd, dial->waker);
    if (!dial->socket || (connect(fd, (struct sockaddr *)&peer, size) != 0 && errno != EINPROGRESS))
        return errno;
    dial->socket->wanted = UV_WRITABLE;
    allow_time(dial, dial->lookup->count > 0);
    return 0;
}

/* `failure` is the errno of the last attempt, or 0 before the first. */
static hc_dial_outcome try_next_address(hc_dial *dial, int failure)
{
    dial->stage = HC_DIAL_CONNECTING;
    do {
        hc_socket_close(dial->socket);
        dial->socket = NULL;
        if (!dial->lookup->count) {
            char space[HC_REASON_SIZE / 2];
            return fail(dial, failure == ETIMEDOUT ? HC_DIAL_TIMED_OUT : HC_DIAL_FAILED,
                        "cannot connect to", hc_errno_text(failure, space, sizeof space));
        }
        hc_address address = take_address(dial, failure == 0);
        failure = start_connecting(dial, &address);
    } while (failure);
    return HC_DIAL_PENDING;
}

static hc_dial_outcome await_connection(hc_dial *dial)
{
    if (!hc_socket_take(dial->socket, UV_WRITABLE))
        return hc_now_ms() < dial->wake_ms ? HC_DIAL_PENDING : try_next_address(dial, ETIMEDOUT);
    int failure = 0;
    getsockopt(dial->socket->fd, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof failure});
    return failure ? try_next_address(dial, failure) : HC_DIAL_CONNECTED;
}

/* The guest reads this, so it names no address that a lookup gave. */
static void explain_refusal(hc_dial *dial, const hc_address *forbidden)
{
    const char *kind = hc_address_special_kind(forbidden);
    if (strcmp(dial->host->text, "localhost") == 0)
        snprintf(dial->reason, sizeof dial->reason,
                 "its address is %s, so the allowlist must also have %s:%u", kind,
                 hc_address_is_ipv4(forbidden) ? "127.0.0.1" : "[::1]", dial->port);
    else
        snprintf(dial->reason, sizeof dial->reason,
                 "its address is %s, so the allowlist must also have that address, with port %u",
                 kind, dial->port);
}

/* Leaves only the permitted addresses. False if that is not enough to go on. */
static bool check_addresses(hc_dial *dial)
{
    hc_lookup *found = dial->lookup;
    size_t kept = 0;
    hc_address forbidden = {0};
    for (size_t i = 0; i < found->count; i++) {
        if (hc_allowlist_permits_address(dial->allowlist, &found->addresses[i], dial->port))
            found->addresses[kept++] = found->addresses[i];
        else if (kept == i || hc_address_is_ipv4(&found->addresses[i]))
            forbidden = found->addresses[i];
    }
    /* An upstream proxy might choose any of them. */
    bool may_go_on = dial->upstream ? kept == found->count : kept > 0;
    found->count = kept;
    if (!may_go_on) {
        dial->address = hc_host_of_address(&forbidden);
        explain_refusal(dial, &forbidden);
    }
    return may_go_on;
}

static hc_dial_outcome await_lookup(hc_dial *dial)
{
    bool is_only_a_check = dial->upstream && dial->stage == HC_DIAL_CHECKING;
    if (!dial->lookup) {
        const hc_host *host = dial->stage == HC_DIAL_CHECKING ? dial->host : &dial->upstream->host;
        dial->lookup = hc_lookup_start(dial->resolver, host, dial->waker);
        allow_time(dial, is_only_a_check);
    }
    const hc_lookup *lookup = dial->lookup;
    if (!lookup)
        return fail(dial, HC_DIAL_FAILED, "cannot reach", "too many lookups are running");
    if (!lookup->is_done && hc_now_ms() < dial->wake_ms)
        return HC_DIAL_PENDING;
    bool is_resolved = lookup->is_done && !lookup->failure;
    if (is_resolved && dial->stage == HC_DIAL_CHECKING && !check_addresses(dial))
        return HC_DIAL_REFUSED;
    if (is_only_a_check) {
        hc_lookup_free(dial->lookup);
        dial->lookup = NULL;
        dial->stage = HC_DIAL_FINDING_UPSTREAM;
        return HC_DIAL_PENDING;
    }
    if (is_resolved)
        return try_next_address(dial, 0);
    return lookup->is_done
               ? fail(dial, HC_DIAL_FAILED, "cannot resolve", gai_strerror(lookup->failure))
               : fail(dial, HC_DIAL_TIMED_OUT, "cannot resolve", "the lookup timed out");
}

hc_dial_outcome hc_dial_advance(hc_dial *dial)
{
    if (dial->stage == HC_DIAL_CONNECTING)
        return await_connection(dial);
    hc_dial_outcome outcome = await_lookup(dial);
    /* The target has passed its check, and the upstream proxy's own name is next. */
    return outcome == HC_DIAL_PENDING && !dial->lookup ? await_lookup(dial) : outcome;
}

void hc_dial_close(hc_dial *dial)
{
    hc_lookup_free(dial->lookup);
    hc_socket_close(dial->socket);
    *dial = (hc_dial){0};
}
