/* The parts of the target `replies`. */
#ifndef HC_TESTS_FUZZ_REPLIES_H
#define HC_TESTS_FUZZ_REPLIES_H

#include <hostcall/backend.h>

#include "tests/fuzz/support/one_thread.h"

typedef struct reply {
    hc_span out;
    hc_span err;
    int exit_code;
} reply;

/* HC_ERR_SANDBOX_GONE once the input is used up. */
hc_status next_reply(reply *next, hc_error **error);
/* Its execs give the replies. The bits of `variant` choose what an exec can carry. */
hc_sandbox *replying_sandbox(hc_sandbox_ops ops, unsigned variant);

void check_files(unsigned variant);
void check_exchange(unsigned variant);
void check_stream(unsigned variant);
void check_gc(unsigned variant);
void check_pod(unsigned variant);
void check_client(unsigned variant);

#endif
