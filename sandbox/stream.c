/* The faster ways to a guest that some backends offer: a streaming exec, and a guest's FIFO. */
#include <errno.h>
#include <fcntl.h>

#include "base/process.h"
#include "sandbox/call.h"

static bool take_over(int fd)
{
    int flags = fcntl(fd, F_GETFL);
    return flags >= 0 && fcntl(fd, F_SETFL, flags | O_NONBLOCK) == 0 &&
           fcntl(fd, F_SETFD, FD_CLOEXEC) == 0 && hc_make_private(fd) == 0;
}

hc_status hc_sandbox_open_stream(hc_sandbox *sandbox, const char *script, hc_bound bound,
                                 hc_stream *stream, hc_error **error)
{
    *stream = (hc_stream){.to_guest = -1, .from_guest = -1};
    if (!hc_sandbox_backend_ops(sandbox)->open_stream)
        return hc_fail(error, HC_ERR_UNSUPPORTED, "this sandbox has no streaming exec");
    hc_backend_call call = {.op = HC_OP_OPEN_STREAM, .text = script, .stream = *stream};
    hc_status status = hc_backend_invoke(sandbox, &call, bound, error);
    if (status != HC_OK)
        return status;
    *stream = call.stream;
    if (take_over(stream->to_guest) && take_over(stream->from_guest))
        return HC_OK;
    status = hc_fail_errno(error, errno, "cannot use the sandbox's stream");
    hc_stream_close(stream);
    return status;
}

void hc_sandbox_set_fifo_opener(hc_sandbox *sandbox, hc_fifo_opener opener)
{
    sandbox->root->open_fifo = opener;
}

int hc_sandbox_open_fifo(hc_sandbox *sandbox, const char *path, hc_bound bound)
{
    const hc_sandbox *root = sandbox->root;
    if (!root->open_fifo || root->disposed || hc_sandbox_is_inherited(root))
        return -1;
    int fd = root->open_fifo(root->self, path, bound);
    if (fd >= 0 && hc_make_private(fd) != 0)
        hc_descriptor_close(&fd);
    return fd;
}
