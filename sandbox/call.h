/* One call of a backend's callback. A backend is other people's code, and may ignore its
 * deadline or hang. Unless it declares HC_KEEPS_BOUNDS, the callback therefore runs on a worker
 * thread with its own copy of the arguments, and the caller leaves at the deadline whether or
 * not it has returned. */
#ifndef HC_SANDBOX_CALL_H
#define HC_SANDBOX_CALL_H

#include <stdatomic.h>

#include "base/fork.h"
#include "sandbox/bounded_lock.h"
#include "sandbox/gateway.h"
#include "sandbox/sandbox.h"
#include "sandbox/tracking.h"

struct hc_reply {
    hc_buffer bytes;
    size_t limit;
    bool drops_excess; /* for stderr, whose length must not fail an exec */
    bool overflowed;
};

/* What a handle says of its sandbox. A router may give two handles on one sandbox different claims.
 */
typedef struct hc_claims {
    unsigned capabilities;
    hc_isolation isolation;
    hc_egress egress;
    unsigned denied_capabilities; /* by the router that gave the handle out */
    unsigned denied_identities;
} hc_claims;

/* A handle. The root is the one that hc_sandbox_new made; every other is a meter on top of it. */
struct hc_sandbox {
    /* Held by the handle's owner, each meter made from it, and each callback still on a worker.
     * When the root's reaches zero, the backend's `release` is called. */
    atomic_int refcount;
    atomic_uint_fast64_t op_count;
    hc_sandbox *metered; /* in a meter, the handle that it was made from */
    hc_claims claims;
    hc_sandbox *root; /* the handle whose members below are set */

    hc_sandbox_ops ops;
    hc_fifo_opener open_fifo;
    const hc_tracking_ops *tracking;
    hc_sum_limits sum_limits;
    hc_gateway *gateway;
    void *self;
    char *work_root;
    unsigned fork_generation; /* of the process that opened it */
    atomic_bool disposed;
    atomic_bool died;              /* a callback said so */
    hc_bounded_lock run_code_lock; /* open only with HC_SERIAL_RUN_CODE */
};

/* True in a fork of the process that opened it. Such a sandbox's backend is never called. */
static inline bool hc_sandbox_is_inherited(const hc_sandbox *sandbox)
{
    return sandbox->root->fork_generation != hc_fork_generation();
}

hc_status hc_fail_inherited(hc_error **error);

typedef enum hc_backend_op {
    HC_OP_EXEC,
    HC_OP_RUN_CODE,
    HC_OP_STAT,
    HC_OP_READ,
    HC_OP_WRITE,
    HC_OP_LIST,
    HC_OP_REMOVE,
    HC_OP_OPEN_STREAM
} hc_backend_op;

typedef struct hc_backend_call {
    hc_backend_op op;
    const char *text;        /* the script or the path */
    const char *tracking_id; /* for an exec in a sandbox that tracks, which keeps its bounds */
    const void *input;
    size_t input_size;
    uint64_t offset;
    bool recursive;

    hc_reply out; /* the caller sets the limits and frees the bytes, whatever the status */
    hc_reply err;
    bool reached; /* the callback was called, or will be */
    int exit_code;
    hc_file_info info;
    hc_stream stream;
} hc_backend_call;

hc_status hc_backend_invoke(hc_sandbox *sandbox, hc_backend_call *call, hc_bound bound,
                            hc_error **error);

#endif
