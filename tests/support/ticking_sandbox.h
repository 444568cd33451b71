/* A sandbox that passes exec, stat, read and write on to another, for measuring the poll channel.
 */
#ifndef HC_TESTS_TICKING_SANDBOX_H
#define HC_TESTS_TICKING_SANDBOX_H

#include <hostcall/backend.h>
#include <stdatomic.h>

typedef struct ticking {
    hc_sandbox *inner;
    /* After an answer, the next probe waits for a multiple of this. With 0 it does not wait. */
    int tick_ms;
    atomic_bool answered;
    /* Round trips to `inner` for the files of calls, apart from probes that found nothing. */
    atomic_int_fast64_t trips;
} ticking;

/* `state` must outlive the sandbox. */
hc_status ticking_sandbox_new(ticking *state, hc_sandbox **sandbox, hc_error **error);

#endif
