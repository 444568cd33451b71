/* Makes the Nth of something fail. A program that uses this must be named test_*_sweeps, for which
 * the linker sends the library's allocations and thread starts through `allocations`. */
#ifndef HC_TESTS_COUNTDOWN_H
#define HC_TESTS_COUNTDOWN_H

#include <stdatomic.h>
#include <stdbool.h>

/* {0} fails nothing. */
typedef struct countdown {
    atomic_bool running;
    atomic_bool from_then_on;
    atomic_long left;
} countdown;

extern countdown allocations;

/* `nth` counts from 0. */
void countdown_start(countdown *self, long nth, bool from_then_on);
/* Counts one, and says whether it is to fail. */
bool countdown_is_due(countdown *self);
/* Says whether anything was made to fail. */
bool countdown_stop(countdown *self);

#endif
