/* The life of a sandbox and of the handles on it. */
#include "sandbox/sandbox.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/guest_path.h"
#include "base/process.h"
#include "sandbox/call.h"
#include "sandbox/declarations.h"
#include "sandbox/files/exec_files.h"

void hc_copy_table(void *copy, size_t size, const void *table)
{
    size_t given = table ? *(const size_t *)table : 0;
    given = given < size ? given : size;
    memset(copy, 0, size);
    /* Rounded down, so that an odd size cannot leave half of a function pointer. */
    if (table)
        memcpy(copy, table, given - given % sizeof(void *));
    *(size_t *)copy = size;
}

static unsigned capabilities_of(const hc_sandbox_ops *ops)
{
    unsigned found = ops->run_code ? HC_CAP_RUN_CODE : 0;
    if (ops->exec)
        found |= HC_EXEC_CAPABILITIES;
    if (ops->stat && ops->write)
        found |= HC_CAP_FILES_IN;
    if (ops->stat && ops->read)
        found |= HC_CAP_FILES_OUT;
    if (ops->stat && ops->list)
        found |= HC_CAP_FILES_LIST;
    if (ops->stat && ops->remove)
        found |= HC_CAP_FILES_DELETE;
    return found;
}

static hc_status check_ops(const hc_sandbox_ops *ops, hc_error **error)
{
    if (!ops->exec && !ops->run_code)
        return hc_fail(
            error, HC_ERR_INVALID,
            "a backend needs `exec` or `run_code`, and `size` set to sizeof(hc_sandbox_ops)");
    if (ops->max_exec_output && ops->max_exec_output < HC_MIN_EXEC_OUTPUT)
        return hc_fail(error, HC_ERR_INVALID, "`max_exec_output` must be 0 or at least %d",
                       HC_MIN_EXEC_OUTPUT);
    return HC_OK;
}

hc_status hc_sandbox_new(const hc_sandbox_ops *ops, void *self, const char *work_root,
                         hc_sandbox **sandbox, hc_error **error)
{
    hc_sandbox_ops table;
    hc_copy_table(&table, sizeof table, ops);
    hc_bounded_lock run_code_lock = {0};
    hc_buffer clean = {0};
    hc_status status = check_ops(&table, error);
    if (status == HC_OK)
        status = hc_guest_path_clean(work_root, "the work root", &clean, error);
    if (status == HC_OK && table.flags & HC_SERIAL_RUN_CODE)
        status = hc_bounded_lock_open(&run_code_lock, error);
    hc_sandbox *made = status == HC_OK ? calloc(1, sizeof *made) : NULL;
    *sandbox = made;
    if (!made) {
        hc_bounded_lock_close(&run_code_lock);
        hc_buffer_free(&clean);
        if (table.release)
            table.release(self);
        return status == HC_OK ? hc_fail_memory(error) : status;
    }
    atomic_init(&made->refcount, 1);
    made->root = made;
    /* Until a router says otherwise, claim the weakest: no isolation and an open network. */
    made->claims =
        (hc_claims){.capabilities = capabilities_of(&table), .egress = HC_EGRESS_UNRESTRICTED};
    made->run_code_lock = run_code_lock;
    made->ops = table;
    made->self = self;
    made->fork_generation = hc_fork_generation();
    made->work_root = clean.data;
    return HC_OK;
}

void hc_sandbox_free(hc_sandbox *sandbox)
{
    while (sandbox && atomic_fetch_sub(&sandbox->refcount, 1) == 1) {
        hc_sandbox *metered = sandbox->metered;
        assert((sandbox->root == sandbox) == !metered);
        if (sandbox->ops.release && !hc_sandbox_is_inherited(sandbox))
            sandbox->ops.release(sandbox->self);
        hc_gateway_free(sandbox->gateway);
        hc_bounded_lock_close(&sandbox->run_code_lock);
        free(sandbox->work_root);
        free(sandbox);
        sandbox = metered;
    }
}

const char *hc_sandbox_work_root(const hc_sandbox *sandbox)
{
    return sandbox->root->work_root;
}

unsigned hc_sandbox_capabilities(const hc_sandbox *sandbox)
{
    return sandbox->claims.capabilities;
}

hc_isolation hc_sandbox_isolation(const hc_sandbox *sandbox)
{
    return sandbox->claims.isolation;
}

hc_egress hc_sandbox_egress(const hc_sandbox *sandbox)
{
    return sandbox->claims.egress;
}

void hc_sandbox_set_gateway(hc_sandbox *sandbox, hc_gateway *gateway)
{
    sandbox->root->gateway = gateway;
}

hc_gateway *hc_sandbox_gateway(const hc_sandbox *sandbox)
{
    return sandbox->root->gateway;
}

hc_status hc_sandbox_require(const hc_sandbox *sandbox, unsigned capabilities, const char *action,
                             hc_error **error)
{
    if (hc_sandbox_is_inherited(sandbox))
        return hc_fail_inherited(error);
    unsigned denied = capabilities & sandbox->claims.denied_capabilities;
    if (denied)
        return hc_fail(error, HC_ERR_CAPABILITY_DENIED, "cannot %s: the router denies %s", action,
                       hc_capability_name((hc_capability)(denied & -denied)));
    unsigned missing = capabilities & ~sandbox->claims.capabilities;
    if (!missing)
        return HC_OK;
    return hc_fail(error, HC_ERR_CAPABILITY, "cannot %s: the sandbox's backend does not declare %s",
                   action, hc_capability_name((hc_capability)(missing & -missing)));
}

hc_status hc_sandbox_admit_tools(const hc_sandbox *sandbox, unsigned identities, hc_error **error)
{
    unsigned denied = identities & sandbox->claims.denied_identities;
    if (denied)
        return hc_fail(error, HC_ERR_IDENTITY_DENIED,
                       "the router denies the %s identity; remove the tools that use it",
                       hc_first_identity_name(denied));
    /* Any backend with the other three can carry calls, so only a denial of host tools counts. */
    unsigned needed = HC_CAP_EXEC | HC_CAP_FILES_IN | HC_CAP_FILES_OUT |
                      (sandbox->claims.denied_capabilities & HC_CAP_HOST_TOOLS);
    return hc_sandbox_require(sandbox, needed, "serve host tools", error);
}

const hc_sandbox_ops *hc_sandbox_backend_ops(const hc_sandbox *sandbox)
{
    return &sandbox->root->ops;
}

bool hc_sandbox_dispose(hc_sandbox *sandbox)
{
    hc_sandbox *root = sandbox->root;
    if (!root->ops.dispose || hc_sandbox_is_inherited(root))
        return false;
    if (!atomic_exchange(&root->disposed, true))
        root->ops.dispose(root->self);
    return true;
}

bool hc_sandbox_is_known_gone(const hc_sandbox *sandbox)
{
    return atomic_load(&sandbox->root->disposed) || atomic_load(&sandbox->root->died);
}

hc_sandbox *hc_sandbox_retain(hc_sandbox *sandbox)
{
    if (sandbox) {
        assert(atomic_load(&sandbox->refcount) > 0);
        atomic_fetch_add(&sandbox->refcount, 1);
    }
    return sandbox;
}

hc_sandbox *hc_sandbox_meter(hc_sandbox *sandbox)
{
    hc_sandbox *meter = calloc(1, sizeof *meter);
    if (!meter)
        return NULL;
    atomic_init(&meter->refcount, 1);
    meter->metered = hc_sandbox_retain(sandbox);
    meter->root = sandbox->root;
    meter->claims = sandbox->claims;
    return meter;
}

uint64_t hc_sandbox_op_count(const hc_sandbox *meter)
{
    return atomic_load(&meter->op_count);
}

void hc_stream_close(hc_stream *stream)
{
    /* One socket may serve both ways. */
    if (stream->from_guest == stream->to_guest)
        stream->from_guest = -1;
    hc_descriptor_close(&stream->to_guest);
    hc_descriptor_close(&stream->from_guest);
    if (stream->close)
        stream->close(stream->state);
    stream->close = NULL;
    stream->state = NULL;
}
