#include "sandbox/tracking.h"

#include <errno.h>
#include <sys/socket.h>

#include "sandbox/call.h"

enum { MAX_EVENT_BYTES = 512 };

void hc_sandbox_set_tracking(hc_sandbox *sandbox, const hc_tracking_ops *ops, hc_sum_limits limits)
{
    sandbox->root->tracking = ops;
    sandbox->root->sum_limits = limits;
}

hc_sum_limits hc_sandbox_sum_limits(const hc_sandbox *sandbox)
{
    return sandbox->root->sum_limits;
}

bool hc_sandbox_tracks_processes(const hc_sandbox *sandbox)
{
    return sandbox->root->tracking != NULL;
}

hc_status hc_sandbox_end_tracked(hc_sandbox *sandbox, const char *id, hc_bound bound,
                                 size_t *killed, hc_error **error)
{
    hc_sandbox *root = sandbox->root;
    *killed = 0;
    if (!root->tracking)
        return hc_fail(error, HC_ERR_UNSUPPORTED, "this sandbox does not track processes");
    if (atomic_load(&root->disposed))
        return hc_fail(error, HC_ERR_SANDBOX_GONE, "the sandbox was disposed of; open a new one");
    hc_status status = root->tracking->end(root->self, id, bound, killed, error);
    if (status == HC_ERR_SANDBOX_GONE)
        atomic_store(&root->died, true);
    return status;
}

bool hc_sandbox_remove_natively(hc_sandbox *sandbox, const char *path, hc_bound bound)
{
    const hc_sandbox *root = sandbox->root;
    return root->tracking && !root->disposed &&
           root->tracking->remove_tree(root->self, path, bound);
}

int hc_sandbox_watch_limits(hc_sandbox *sandbox, hc_bound bound)
{
    const hc_sandbox *root = sandbox->root;
    return root->tracking && !root->disposed ? root->tracking->watch_limits(root->self, bound) : -1;
}

hc_error *hc_sandbox_take_limit(int fd, bool *closed)
{
    char message[MAX_EVENT_BYTES];
    hc_error *event = NULL;
    ssize_t size = recv(fd, message, sizeof message, MSG_DONTWAIT);
    *closed = size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR);
    if (size > 0)
        hc_fail(&event, HC_ERR_LIMIT, "%.*s", (int)size, message);
    return event;
}
