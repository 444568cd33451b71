#include "sandbox/backends/bwrap/control.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/bound.h"
#include "base/fork.h"
#include "base/process.h"

#ifndef MFD_EXEC
#define MFD_EXEC 0x10U
#endif

static hc_status fail_socket(hc_error **error, int errno_value)
{
    if (errno_value == EPIPE || errno_value == ECONNRESET || errno_value == ENOTCONN)
        return hc_fail(error, HC_ERR_SANDBOX_GONE, "the sandbox has ended; open a new one");
    return hc_fail_errno(error, errno_value, "cannot reach the sandbox");
}

static hc_status send_request(int control, const hc_bwrap_request *request, int answers,
                              hc_bound bound, hc_error **error)
{
    char operation = (char)request->operation;
    struct iovec parts[] = {{&operation, 1},
                            {(void *)request->id, request->id ? strlen(request->id) + 1 : 0},
                            {(void *)request->text, strlen(request->text)}};
    if (parts[1].iov_len > HC_INIT_MAX_ID + 1)
        return hc_fail(error, HC_ERR_INVALID, "a run's id is longer than %d bytes", HC_INIT_MAX_ID);
    if (parts[2].iov_len > HC_INIT_MAX_TEXT)
        return hc_fail(error, HC_ERR_LIMIT,
                       "a script or path of %zu bytes is longer than the %d that Linux takes",
                       parts[2].iov_len, HC_INIT_MAX_TEXT);
    const int fds[] = {answers, request->stdio[0], request->stdio[1], request->stdio[2]};
    hc_status status = hc_bound_check(bound, error);
    while (status == HC_OK &&
           hc_init_send(control, parts, HC_COUNT(parts), fds, 1 + request->stdio_count) < 0)
        status = errno == EAGAIN ? hc_bound_wait(bound, control, POLLOUT, error)
                                 : fail_socket(error, errno);
    return status;
}

hc_status hc_bwrap_ask(int control, const hc_bwrap_request *request, hc_bound bound, int *answers,
                       hc_error **error)
{
    int ends[2];
    if (hc_private_socket_pair(ends) != 0)
        return fail_socket(error, errno);
    hc_status status = send_request(control, request, ends[1], bound, error);
    close(ends[1]);
    if (status == HC_OK)
        *answers = ends[0];
    else
        close(ends[0]);
    return status;
}

hc_status hc_bwrap_await(int answers, hc_bound bound, hc_init_answer *answer, int *fd,
                         hc_error **error)
{
    /* An answer that has come counts, even if the bound has come too. */
    bool has_come = poll(&(struct pollfd){answers, POLLIN, 0}, 1, 0) > 0;
    hc_status status = has_come ? HC_OK : hc_bound_wait(bound, answers, POLLIN, error);
    if (status != HC_OK)
        return status;
    int fds[HC_INIT_MAX_FDS];
    ssize_t size = hc_init_receive(answers, answer, sizeof *answer, fds);
    if (size != (ssize_t)sizeof *answer) {
        status = fail_socket(error, size < 0 ? errno : EPIPE);
    } else if (fd) {
        *fd = fds[0];
        fds[0] = -1;
    }
    hc_bwrap_close(fds, HC_COUNT(fds));
    return status;
}

bool hc_bwrap_fill(int fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = pwrite(fd, (const char *)bytes + done, size - done, (off_t)done);
        if (written < 0 && errno != EINTR)
            return false;
        if (written > 0)
            done += (size_t)written;
    }
    return true;
}

int hc_bwrap_sealed_file(const void *bytes, size_t size)
{
    /* Since Linux 6.3 a file that is to be run may have to say so; older kernels refuse the flag.
     */
    int fd = memfd_create("hostcall", MFD_CLOEXEC | MFD_ALLOW_SEALING | MFD_EXEC);
    if (fd < 0)
        fd = memfd_create("hostcall", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd >= 0 && (!hc_bwrap_fill(fd, bytes, size) ||
                    fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK) != 0))
        hc_bwrap_close(&fd, 1);
    return fd;
}

void hc_bwrap_close(int *fds, size_t count)
{
    int saved = errno;
    for (size_t i = 0; i < count; i++)
        hc_descriptor_close(&fds[i]);
    errno = saved;
}
