#include "tests/support/proxy_fixture.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "tests/support/check.h"
#include "tests/support/private_network.h"

enum { PATIENCE_SECONDS = 60, MAX_DESCRIPTORS = 1024, TEXT_SIZE = 4096 };

static bool is_ours[MAX_DESCRIPTORS];

int enter_proxy_network(void **state)
{
    if (enter_user_namespace(state) != 0 || unshare(CLONE_NEWNET) != 0)
        return -1;
    run_ip("link set lo up\n"
           "address add " PUBLIC_ADDRESS " dev lo\n"
           "address add " OTHER_PUBLIC_ADDRESS " dev lo\n"
           "address add " PRIVATE_ADDRESS " dev lo\n"
           "address add " LINK_LOCAL_ADDRESS " dev lo\n");
    return 0;
}

static int keep(int fd)
{
    const struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    assert_in_range(fd, 0, MAX_DESCRIPTORS - 1);
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    is_ours[fd] = true;
    return fd;
}

static int open_socket(const char *address, uint16_t port, bool listens)
{
    hc_host host;
    struct sockaddr_storage place;
    assert_null(hc_host_parse(address, strlen(address), &host));
    socklen_t size = hc_address_to_socket(&host.address, port, &place);
    int fd = keep(socket(place.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (listens) {
        setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
        assert_int_equal(bind(fd, (struct sockaddr *)&place, size), 0);
        assert_int_equal(listen(fd, SOMAXCONN), 0);
    } else {
        assert_int_equal(connect(fd, (struct sockaddr *)&place, size), 0);
    }
    return fd;
}

int listen_at(const char *address, uint16_t port)
{
    return open_socket(address, port, true);
}

int connect_to(const char *address, uint16_t port)
{
    return open_socket(address, port, false);
}

int accept_from(int listener)
{
    return keep(accept4(listener, NULL, NULL, SOCK_CLOEXEC));
}

int paired_guest(hc_proxy *proxy)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
    keep(ends[0]);
    return hc_proxy_serve(proxy, ends[1], NULL) == HC_OK ? ends[0] : -1;
}

void hang_up(int fd)
{
    is_ours[fd] = false;
    close(fd);
}

void close_sockets(void)
{
    for (int fd = 0; fd < MAX_DESCRIPTORS; fd++)
        if (is_ours[fd])
            hang_up(fd);
}

void listen_for_guests(hc_proxy *proxy)
{
    int fd = listen_at("127.0.0.1", HC_PROXY_GUEST_PORT);
    is_ours[fd] = false;
    assert_ok(hc_proxy_listen(proxy, fd, &test_error));
}

void say(int fd, const char *text)
{
    assert_int_equal(send(fd, text, strlen(text), MSG_NOSIGNAL), strlen(text));
}

void hear(int fd, const char *text)
{
    char heard[TEXT_SIZE] = "";
    assert_true(strlen(text) < sizeof heard);
    recv(fd, heard, strlen(text), MSG_WAITALL);
    assert_string_equal(heard, text);
}

const char *hear_rest(int fd)
{
    static char heard[TEXT_SIZE];
    size_t size = 0;
    for (ssize_t got; (got = recv(fd, heard + size, sizeof heard - 1 - size, 0)) != 0;) {
        assert_true(got > 0);
        size += (size_t)got;
    }
    heard[size] = '\0';
    return heard;
}

size_t hear_reset(int fd)
{
    char heard[TEXT_SIZE];
    size_t size = 0;
    ssize_t got;
    while ((got = recv(fd, heard, sizeof heard, 0)) > 0)
        size += (size_t)got;
    assert_int_equal(got < 0 ? errno : 0, ECONNRESET);
    return size;
}

bool becomes_readable(int fd, int within_ms)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, within_ms) == 1;
}
