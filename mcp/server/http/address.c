#include "mcp/server/http/address.h"

#include <errno.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"

#define DIGITS "0123456789"

bool hc_http_authority_parse(const char *text, hc_authority *authority)
{
    bool bracketed = *text == '[';
    const char *host = text + bracketed;
    size_t size =
        strspn(host, bracketed ? DIGITS "abcdefABCDEF:."
                               : DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-_");
    if (size == 0 || size >= sizeof authority->host || (bracketed && host[size] != ']'))
        return false;
    memcpy(authority->host, host, size);
    authority->host[size] = '\0';
    const char *rest = host + size + bracketed;
    authority->port = rest + (*rest == ':');
    return (*rest == ':' || !*rest) && !authority->port[strspn(authority->port, DIGITS)] &&
           strtoul(authority->port, NULL, 10) <= UINT16_MAX;
}

/* "localhost" is both families, and a client that is given it may try only IPv4. */
static const struct addrinfo *prefer_ipv4(const struct addrinfo *found)
{
    for (const struct addrinfo *at = found; at; at = at->ai_next)
        if (at->ai_family == AF_INET)
            return at;
    return found;
}

/* Returns an errno, or 0. */
static int open_socket(const struct addrinfo *at, int *fd, char port[NI_MAXSERV])
{
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    *fd = socket(at->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (*fd < 0 || setsockopt(*fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(*fd, at->ai_addr, at->ai_addrlen) != 0 || listen(*fd, SOMAXCONN) != 0 ||
        getsockname(*fd, (struct sockaddr *)&bound, &size) != 0)
        return errno;
    return getnameinfo((struct sockaddr *)&bound, size, NULL, 0, port, NI_MAXSERV, NI_NUMERICSERV)
               ? EINVAL
               : 0;
}

hc_status hc_listen_at(const char *address, int *fd, char **url, hc_error **error)
{
    hc_authority wanted;
    if (!hc_http_authority_parse(address, &wanted) || !*wanted.port)
        return hc_fail(error, HC_ERR_INVALID,
                       "cannot listen at '%s': write HOST:PORT, as in 127.0.0.1:8080 for this "
                       "machine alone, or 0.0.0.0:8080 for all who can reach it",
                       address);
    struct addrinfo *found = NULL;
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int fault = getaddrinfo(wanted.host, wanted.port, &hints, &found);
    if (fault)
        return hc_fail(error, HC_ERR_SYSTEM, "cannot listen at %s: %s", address,
                       gai_strerror(fault));
    char port[NI_MAXSERV] = "";
    int cause = open_socket(prefer_ipv4(found), fd, port);
    freeaddrinfo(found);
    if (cause)
        return hc_fail_errno(error, cause, "cannot listen at %s", address);
    *url = hc_format("http://%.*s%s/mcp", (int)(wanted.port - address), address, port);
    return *url ? HC_OK : hc_fail_memory(error);
}
