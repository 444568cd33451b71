/* Runs once in a new container, as `listen PORT SOCKET`. It listens at that port of the container's
 * loopback address, passes the listening socket to the host through the Unix socket, and exits.
 * It is linked statically, since an image may have any C library or none. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/un.h>

#include "sandbox/agent/init_protocol.h"
#include "sandbox/agent/loopback.h"

static int fail(const char *step)
{
    perror(step);
    return EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    struct sockaddr_un host = {.sun_family = AF_UNIX};
    if (argc != 3 || strlen(argv[2]) >= sizeof host.sun_path)
        return EXIT_FAILURE;
    memcpy(host.sun_path, argv[2], strlen(argv[2]));
    int listener = listen_on_loopback(argv[1]);
    if (listener < 0)
        return fail("cannot listen");
    int connection = socket(AF_UNIX, SOCK_STREAM, 0);
    if (connection < 0 || connect(connection, (struct sockaddr *)&host, sizeof host) != 0)
        return fail("cannot reach the host's socket");
    char byte = 0;
    if (hc_init_send(connection, &(struct iovec){&byte, 1}, 1, &listener, 1) != 1)
        return fail("cannot pass the listening socket");
    return EXIT_SUCCESS;
}
