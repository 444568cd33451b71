/* Whether closed egress is closed. The only address ever dialled is the suite's own listener. */
#include <netinet/in.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/process.h"
#include "conformance/hardening.h"
#include "sandbox/gateway.h"

extern const char hc_embedded_hardening_dial_py[];

enum { NUMBER_BYTES = 24 };

static bool egress_is_closed(hc_probe *probe)
{
    hc_egress egress = hc_sandbox_egress(probe->sandbox);
    /* Behind our own proxy, the network is as closed. */
    return egress == HC_EGRESS_CLOSED ||
           (egress == HC_EGRESS_ALLOWLIST && hc_sandbox_gateway(probe->sandbox)) ||
           hc_probe_skip(probe, "the sandbox's egress is %s", hc_egress_name(egress));
}

void hc_hardening_no_network(hc_probe *probe)
{
    if (egress_is_closed(probe))
        hc_hardening_ask(probe, "probe_no_network", NULL);
}

void hc_hardening_no_metadata_route(hc_probe *probe)
{
    if (egress_is_closed(probe))
        hc_hardening_ask(probe, "probe_no_metadata_route", NULL);
}

/* -1, having skipped the probe, if the host cannot listen. */
static int listen_at(hc_probe *probe, const void *address, socklen_t size)
{
    int fd = socket(((const struct sockaddr *)address)->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, address, size) != 0 || listen(fd, 1) != 0) {
        hc_descriptor_close(&fd);
        hc_probe_skip(probe, "the host cannot open a listener");
    }
    return fd;
}

static void have_guest_dial(hc_probe *probe, int listener)
{
    struct sockaddr_in address = {0};
    struct stat identity;
    if (getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) != 0 ||
        fstat(listener, &identity) != 0) {
        hc_probe_skip(probe, "the host cannot name its listener");
        return;
    }
    char port[NUMBER_BYTES];
    char inode[NUMBER_BYTES];
    snprintf(port, sizeof port, "%u", (unsigned)ntohs(address.sin_port));
    snprintf(inode, sizeof inode, "%ju", (uintmax_t)identity.st_ino);
    hc_hardening_ask(
        probe, "probe_host_loopback",
        HC_WORDS("port", port, "inode", inode, "dial_py", hc_embedded_hardening_dial_py));
    if (poll(&(struct pollfd){listener, POLLIN, 0}, 1, 0) > 0)
        hc_probe_fail(probe, "the guest connected to a listener on the host's loopback");
}

void hc_hardening_host_loopback(hc_probe *probe)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listener = egress_is_closed(probe) ? listen_at(probe, &address, sizeof address) : -1;
    if (listener >= 0)
        have_guest_dial(probe, listener);
    hc_descriptor_close(&listener);
}

/* Abstract sockets belong to a network namespace, so hiding files does not hide them. */
void hc_hardening_host_sockets(hc_probe *probe)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    char *name = address.sun_path + 1;
    snprintf(name, sizeof address.sun_path - 1, "hostcall-%s", strrchr(probe->dir, '/') + 1);
    socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name));
    int listener = egress_is_closed(probe) ? listen_at(probe, &address, size) : -1;
    if (listener >= 0)
        hc_hardening_ask(probe, "probe_host_sockets", HC_WORDS("socket_name", name));
    hc_descriptor_close(&listener);
}
