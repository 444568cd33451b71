#include "sandbox/call.h"

#include <assert.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "base/bound.h"
#include "base/workers.h"

/* How long after the bound a callback may still give its own answer. */
#define GRACE_SECONDS 0.25

static const char *const op_names[] = {"exec",  "run_code", "stat",   "read",
                                       "write", "list",     "remove", "open_stream"};

static hc_status call_back(const hc_sandbox *root, hc_backend_call *call, hc_bound bound,
                           hc_error **error)
{
    assert(root->root == root); /* a meter has no callbacks of its own */
    const hc_sandbox_ops *ops = &root->ops;
    const void *input = call->input_size ? call->input : "";
    call->reached = true;
    switch (call->op) {
    case HC_OP_STAT:
        return ops->stat(root->self, call->text, bound, &call->info, error);
    case HC_OP_READ:
        return ops->read(root->self, call->text, call->offset, call->out.limit, bound, &call->out,
                         error);
    case HC_OP_WRITE:
        return ops->write(root->self, call->text, input, call->input_size, bound, error);
    case HC_OP_LIST:
        return ops->list(root->self, call->text, bound, &call->out, error);
    case HC_OP_REMOVE:
        return ops->remove(root->self, call->text, call->recursive, bound, error);
    case HC_OP_OPEN_STREAM:
        return ops->open_stream(root->self, call->text, bound, &call->stream, error);
    case HC_OP_EXEC:
    case HC_OP_RUN_CODE:
        break;
    }
    hc_exec exec = {call->text, input, call->input_size, &call->out, &call->err, 0};
    hc_status status =
        call->tracking_id
            ? root->tracking->exec(root->self, call->tracking_id, &exec, bound, error)
            : (call->op == HC_OP_EXEC ? ops->exec : ops->run_code)(root->self, &exec, bound, error);
    if (call->op == HC_OP_RUN_CODE)
        hc_bounded_lock_release(&root->run_code_lock);
    call->exit_code = exec.exit_code;
    return status;
}

/* A call on a worker. It owns all that the callback can see, since the caller may leave first. */
typedef struct watched_call {
    hc_backend_call call;
    hc_buffer arguments;
    hc_sandbox *sandbox;
    hc_bound bound;
    hc_status status;
    hc_error *error;
    hc_cancel *returned;  /* requested when the callback returns; the worker has a reference */
    atomic_bool one_left; /* the second of caller and worker to set this frees the call */
} watched_call;

static void free_watched(watched_call *watched)
{
    hc_buffer_free(&watched->arguments);
    hc_cancel_free(watched->bound.cancel);
    hc_cancel_free(watched->returned);
    hc_sandbox_free(watched->sandbox);
    free(watched);
}

static void run_watched(void *argument)
{
    watched_call *watched = argument;
    hc_cancel *returned = watched->returned;
    watched->status = call_back(watched->sandbox, &watched->call, watched->bound, &watched->error);
    if (atomic_exchange(&watched->one_left, true)) {
        /* The caller has given up, so nobody else will free what the callback produced. */
        if (watched->call.op == HC_OP_OPEN_STREAM && watched->status == HC_OK)
            hc_stream_close(&watched->call.stream);
        hc_buffer_free(&watched->call.out.bytes);
        hc_buffer_free(&watched->call.err.bytes);
        hc_error_free(watched->error);
        free_watched(watched);
    }
    hc_cancel_request(returned);
    hc_cancel_free(returned);
}

static watched_call *new_watched(hc_sandbox *root, const hc_backend_call *call, hc_bound bound)
{
    watched_call *watched = calloc(1, sizeof *watched);
    if (!watched)
        return NULL;
    size_t text_size = strlen(call->text) + 1;
    hc_buffer_append(&watched->arguments, call->text, text_size);
    if (call->input_size)
        hc_buffer_append(&watched->arguments, call->input, call->input_size);
    watched->returned = hc_cancel_new();
    if (!watched->returned || watched->arguments.failed) {
        free_watched(watched);
        return NULL;
    }
    watched->call = *call;
    watched->call.text = watched->arguments.data;
    watched->call.input = watched->arguments.data + text_size;
    watched->bound = (hc_bound){bound.deadline_ms, hc_cancel_retain(bound.cancel)};
    watched->sandbox = hc_sandbox_retain(root);
    return watched;
}

static hc_status call_on_worker(hc_sandbox *root, hc_backend_call *call, hc_bound bound,
                                hc_error **error)
{
    watched_call *watched = new_watched(root, call, bound);
    if (!watched)
        return hc_fail_exhausted(error);
    int returned_fd = hc_cancel_fd(hc_cancel_retain(watched->returned));
    hc_status status = hc_workers_run(run_watched, watched, error);
    if (status != HC_OK) {
        hc_cancel_free(watched->returned);
        free_watched(watched);
        return status;
    }
    call->reached = true;
    status = hc_bound_wait(bound, returned_fd, POLLIN, NULL);
    if (status != HC_OK)
        (void)hc_bound_wait(hc_within(GRACE_SECONDS, NULL), returned_fd, POLLIN, NULL);
    if (!atomic_exchange(&watched->one_left, true))
        return hc_fail(error, status, "%s, and the sandbox's %s has not returned",
                       status == HC_ERR_CANCELLED ? "cancelled" : "the deadline passed",
                       op_names[call->op]);
    watched->call.text = call->text;
    watched->call.input = call->input;
    *call = watched->call;
    status = watched->status;
    *error = watched->error;
    free_watched(watched);
    return status;
}

/* Enforces the API's rule, which a callback may break, that an error is set exactly when the status
 * is not HC_OK. */
static hc_status settle(const hc_backend_call *call, hc_status status, hc_error *cause,
                        hc_error **error)
{
    if (call->out.bytes.failed || call->err.bytes.failed) {
        hc_error_free(cause);
        return hc_fail_memory(error);
    }
    bool cut = call->out.overflowed && (status == HC_OK || status == HC_ERR_LIMIT);
    if (cut || status == HC_OK)
        hc_error_clear(&cause);
    if (cut && (call->op == HC_OP_EXEC || call->op == HC_OP_RUN_CODE))
        return hc_fail(error, HC_ERR_LIMIT, "an exec's output is over %zu bytes", call->out.limit);
    if (cut || status == HC_OK)
        return HC_OK;
    if (cause)
        (void)hc_error_pass(error, cause);
    return hc_fail(error, status, "the sandbox's %s failed: %s", op_names[call->op],
                   hc_status_name(status));
}

hc_status hc_fail_inherited(hc_error **error)
{
    return hc_fail(error, HC_ERR_INVALID,
                   "the sandbox was opened before this process was forked, and belongs to the "
                   "parent; open a new one after the fork");
}

hc_status hc_backend_invoke(hc_sandbox *sandbox, hc_backend_call *call, hc_bound bound,
                            hc_error **error)
{
    hc_sandbox *root = sandbox->root;
    if (hc_sandbox_is_inherited(root))
        return hc_fail_inherited(error);
    if (atomic_load(&root->disposed))
        return hc_fail(error, HC_ERR_SANDBOX_GONE, "the sandbox was disposed of; open a new one");
    hc_status status = hc_bound_check(bound, error);
    if (status != HC_OK)
        return status;
    /* A call through a meter also counts for each handle that it was made from. */
    for (hc_sandbox *handle = sandbox; handle; handle = handle->metered)
        atomic_fetch_add(&handle->op_count, 1);
    hc_error *cause = NULL;
    status = root->ops.flags & HC_KEEPS_BOUNDS ? call_back(root, call, bound, &cause)
                                               : call_on_worker(root, call, bound, &cause);
    if (status == HC_ERR_SANDBOX_GONE)
        atomic_store(&root->died, true);
    return settle(call, status, cause, error);
}
