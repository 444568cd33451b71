/* How the host talks to the first process of a bubblewrap sandbox.
 *
 * A request is one packet on the control socket: an operation byte, then a script or a path. Its
 * first descriptor is a socket of its own for the answer, so requests never wait for each other.
 * Closing that socket kills the group of a shell that still runs. Closing the control socket ends
 * the sandbox. */
#ifndef HC_SANDBOX_AGENT_INIT_PROTOCOL_H
#define HC_SANDBOX_AGENT_INIT_PROTOCOL_H

#include <errno.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>

enum {
    HC_INIT_CONTROL_FD = 3,
    HC_INIT_PROGRAM_FD = 4,
    HC_INIT_MAX_FDS = 4,
    HC_INIT_MAX_ID = 63,
    HC_INIT_MAX_TEXT = 128 * 1024 - 1, /* the longest argument that Linux takes */
    HC_INIT_NO_BWRAP = 127,            /* an exit code */
};
#define HC_INIT_PROGRAM_PATH "/proc/self/fd/4"

typedef enum hc_init_operation {
    HC_INIT_EXEC,   /* with stdin, stdout and stderr; answered when the shell exits */
    HC_INIT_STREAM, /* with stdin and stdout; answered when the shell starts, too */
    HC_INIT_STAT,
    HC_INIT_READ, /* these three are answered with a descriptor */
    HC_INIT_WRITE,
    HC_INIT_FIFO,
    HC_INIT_EXEC_TRACKED, /* as HC_INIT_EXEC; an id and a NUL come before the script */
    HC_INIT_END_TRACKED,  /* with an id; answered when all is gone, with the count as `size` */
    HC_INIT_WATCH_LIMITS, /* answered with a message, as text, each time that a limit is passed */
    HC_INIT_REMOVE,       /* with a path; answered with the exit code 0 if its tree is gone */
    HC_INIT_LISTEN,       /* with a port; answered with a socket that listens there on 127.0.0.1 */
    /* A descriptor cannot leave a virtual machine, so its bridge serves these two in place of
     * HC_INIT_READ and HC_INIT_WRITE. They are as HC_INIT_EXEC_TRACKED, with "OFFSET SIZE" for the
     * id and a path for the script. The file's bytes go to stdout, or come from stdin. */
    HC_INIT_COPY_OUT,
    HC_INIT_COPY_IN,
} hc_init_operation;

/* An empty one on the control socket says that the sandbox is ready. */
typedef struct hc_init_answer {
    int32_t error; /* an errno value; EINVAL for a file that is not regular */
    int32_t exit_code;
    int64_t mode;
    int64_t size;
} hc_init_answer;

typedef union hc_init_rights {
    char bytes[CMSG_SPACE(HC_INIT_MAX_FDS * sizeof(int))];
    struct cmsghdr header;
} hc_init_rights;

/* Sends one packet with `fd_count` descriptors, without blocking. */
static inline ssize_t hc_init_send(int socket, struct iovec *parts, size_t part_count,
                                   const int *fds, size_t fd_count)
{
    hc_init_rights rights = {{0}};
    struct msghdr packet = {.msg_iov = parts, .msg_iovlen = part_count};
    if (fd_count) {
        packet.msg_control = &rights;
        packet.msg_controllen = CMSG_SPACE(fd_count * sizeof(int));
        rights.header.cmsg_level = SOL_SOCKET;
        rights.header.cmsg_type = SCM_RIGHTS;
        rights.header.cmsg_len = CMSG_LEN(fd_count * sizeof(int));
        memcpy(rights.bytes + CMSG_LEN(0), fds, fd_count * sizeof(int));
    }
    return sendmsg(socket, &packet, MSG_DONTWAIT | MSG_NOSIGNAL);
}

/* Answers a request, with `fd` unless that is -1. */
static inline void hc_init_reply(int socket, hc_init_answer content, int fd)
{
    struct iovec part = {&content, sizeof content};
    if (hc_init_send(socket, &part, 1, &fd, fd >= 0) < 0 && fd >= 0) {
        content.error = errno;
        hc_init_send(socket, &part, 1, NULL, 0);
    }
}

/* Receives one packet without blocking. Descriptors that did not come are -1. */
static inline ssize_t hc_init_receive(int socket, void *bytes, size_t size,
                                      int fds[HC_INIT_MAX_FDS])
{
    hc_init_rights rights = {{0}};
    struct iovec part = {bytes, size};
    struct msghdr packet = {
        .msg_iov = &part, .msg_iovlen = 1, .msg_control = &rights, .msg_controllen = sizeof rights};
    for (size_t i = 0; i < HC_INIT_MAX_FDS; i++)
        fds[i] = -1;
    ssize_t got = recvmsg(socket, &packet, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (got >= 0 && rights.header.cmsg_type == SCM_RIGHTS)
        memcpy(fds, rights.bytes + CMSG_LEN(0), rights.header.cmsg_len - CMSG_LEN(0));
    return got;
}

#endif
