#include "egress/flow.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/fork.h"

enum { LITTLE_SIZE = 32, READ_SIZE = 64 * 1024, PIPE_SIZE = 256 * 1024, SPLICE_SIZE = 1024 * 1024 };

static void close_pipe(hc_splice_pipe *pipe)
{
    if (pipe->is_open) {
        close(pipe->ends[0]);
        close(pipe->ends[1]);
    }
    *pipe = (hc_splice_pipe){0};
}

void hc_traffic_close_pipes(hc_traffic *traffic)
{
    for (size_t i = 0; i < HC_SHARED_PIPES; i++)
        close_pipe(&traffic->pipes[i]);
}

static hc_splice_pipe *find_empty_pipe(hc_traffic *traffic)
{
    for (hc_splice_pipe *pipe = traffic->pipes; pipe < traffic->pipes + HC_SHARED_PIPES; pipe++) {
        if (pipe->held)
            continue;
        if (!pipe->is_open && hc_private_pipe(pipe->ends) == 0) {
            pipe->is_open = true;
            /* A user's pipes share a quota, so only the one that is used most is large. */
            fcntl(pipe->ends[0], F_SETPIPE_SZ, pipe == traffic->pipes ? SPLICE_SIZE : PIPE_SIZE);
        }
        return pipe->is_open ? pipe : NULL;
    }
    return NULL;
}

static bool note_write(hc_flow *flow, hc_socket *to, ssize_t size)
{
    if (size < 0 && errno == EAGAIN)
        to->wanted |= UV_WRITABLE;
    else if (size <= 0)
        flow->write_failed = true;
    return size > 0;
}

bool hc_flow_flush(hc_flow *flow, hc_socket *to)
{
    flow->write_failed |= flow->output.failed;
    if (flow->write_failed)
        return false;
    while (flow->written < flow->output.size) {
        ssize_t size =
            send(to->fd, flow->output.data + flow->written, flow->output.size - flow->written,
                 MSG_NOSIGNAL | (flow->pipe ? MSG_MORE : 0));
        if (!note_write(flow, to, size))
            return false;
        flow->written += (size_t)size;
    }
    hc_buffer_truncate(&flow->output, 0);
    flow->written = 0;
    /* splice has no MSG_NOSIGNAL, but the proxy's thread blocks every signal. */
    while (flow->pipe) {
        ssize_t size =
            splice(flow->pipe->ends[0], NULL, to->fd, NULL, flow->pipe->held, SPLICE_F_NONBLOCK);
        if (!note_write(flow, to, size))
            return false;
        flow->pipe->held -= (size_t)size;
        if (!flow->pipe->held)
            flow->pipe = NULL;
    }
    return true;
}

/* Returns the number of bytes that were read. */
static size_t note_read(hc_flow *flow, ssize_t size)
{
    flow->read_failed = size < 0 && errno != EAGAIN;
    flow->has_ended = size == 0 || flow->read_failed;
    if (size <= 0)
        return 0;
    flow->traffic->bytes_read += (size_t)size;
    return (size_t)size;
}

static void read_input(hc_flow *flow, const hc_socket *from, size_t most)
{
    if (!hc_buffer_reserve(&flow->input, most)) {
        flow->has_ended = flow->read_failed = true;
        return;
    }
    ssize_t size = recv(from->fd, flow->input.data + flow->input.size, most, 0);
    hc_buffer_commit(&flow->input, note_read(flow, size));
}

bool hc_flow_read(hc_flow *flow, hc_socket *from)
{
    if (flow->has_ended || !hc_socket_take(from, UV_READABLE))
        return false;
    read_input(flow, from, READ_SIZE);
    return true;
}

bool hc_flow_read_little(hc_flow *flow, hc_socket *from)
{
    if (flow->has_ended || !hc_socket_take(from, UV_READABLE))
        return false;
    read_input(flow, from, LITTLE_SIZE);
    if (flow->input.size == LITTLE_SIZE)
        from->ready |= UV_READABLE;
    return true;
}

static size_t at_most(size_t size, uint64_t limit)
{
    return size < limit ? size : (size_t)limit;
}

bool hc_flow_pass(hc_flow *flow, hc_socket *from, uint64_t *left)
{
    if (flow->input.size) {
        size_t size = at_most(flow->input.size, *left);
        hc_buffer_append(&flow->output, flow->input.data, size);
        hc_buffer_drop_front(&flow->input, size);
        *left -= size;
        return true;
    }
    if (flow->has_ended || !hc_socket_take(from, UV_READABLE))
        return false;
    hc_splice_pipe *pipe = find_empty_pipe(flow->traffic);
    ssize_t size = pipe ? splice(from->fd, NULL, pipe->ends[1], NULL, at_most(SPLICE_SIZE, *left),
                                 SPLICE_F_NONBLOCK)
                        : 0;
    /* splice also moves nothing at a byte of urgent data, which recv steps over. */
    if (size == 0 || (size < 0 && errno == EAGAIN)) {
        read_input(flow, from, READ_SIZE);
    } else if (note_read(flow, size)) {
        pipe->held = (size_t)size;
        flow->pipe = pipe;
        *left -= pipe->held;
    }
    return true;
}

void hc_flow_drop_output(hc_flow *flow)
{
    hc_buffer_free(&flow->output);
    flow->written = 0;
    flow->write_failed = false;
    if (flow->pipe)
        close_pipe(flow->pipe);
    flow->pipe = NULL;
}

void hc_flow_reset(hc_flow *flow)
{
    hc_flow_drop_output(flow);
    hc_buffer_free(&flow->input);
    *flow = (hc_flow){.traffic = flow->traffic};
}
