/* What sandboxes and their engines answer. The first byte chooses who asks, and the second a
 * variant. A form feed ends each reply, in which a vertical tab leads to its exit code, as one
 * byte, and its stderr. */
#include "tests/fuzz/replies/replies.h"

enum { CAPPED_OUTPUT = 700 };

static hc_span unread;

hc_status next_reply(reply *next, hc_error **error)
{
    *next = (reply){0};
    if (!unread.size)
        return hc_fail(error, HC_ERR_SANDBOX_GONE, "no reply is left");
    next->err = fuzz_cut(&unread, '\f');
    next->out = fuzz_cut(&next->err, '\v');
    if (next->err.size) {
        next->exit_code = (unsigned char)*next->err.data++;
        next->err.size--;
    }
    return HC_OK;
}

static hc_status give_reply(void *self, hc_exec *exec, hc_bound bound, hc_error **error)
{
    (void)self, (void)bound;
    reply next;
    hc_status status = next_reply(&next, error);
    if (status == HC_OK) {
        hc_reply_append(exec->out, next.out.data, next.out.size);
        hc_reply_append(exec->err, next.err.data, next.err.size);
        exec->exit_code = next.exit_code;
    }
    return status;
}

hc_sandbox *replying_sandbox(hc_sandbox_ops ops, unsigned variant)
{
    ops.size = sizeof ops;
    ops.exec = give_reply;
    ops.flags = HC_KEEPS_BOUNDS | HC_EXEC_STDIN | (variant & 1 ? HC_EXEC_BINARY : 0);
    ops.max_exec_output = variant & 2 ? CAPPED_OUTPUT : 0;
    hc_sandbox *sandbox = NULL;
    REQUIRE(hc_sandbox_new(&ops, NULL, "/work", &sandbox, NULL) == HC_OK);
    return sandbox;
}

void fuzz_one(hc_span input)
{
    static void (*const checks[])(unsigned variant) = {check_files, check_exchange, check_stream,
                                                       check_gc,    check_pod,      check_client};
    if (input.size < 2)
        return;
    unread = (hc_span){input.data + 2, input.size - 2};
    checks[(unsigned char)input.data[0] % HC_COUNT(checks)]((unsigned char)input.data[1]);
}
