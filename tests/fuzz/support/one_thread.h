/* One thread and no clock: work for the pool waits for fuzz_do_work, and a sleep ends at once. */
#ifndef HC_TESTS_FUZZ_ONE_THREAD_H
#define HC_TESTS_FUZZ_ONE_THREAD_H

#include <hostcall/registry.h>

#include "tests/fuzz/support/fuzz.h"

/* Does the work that waits, and all that it adds. Says whether there was any. */
bool fuzz_do_work(void);
/* The tools `echo` and `files.read_text`, which return their arguments. */
hc_registry *fuzz_registry(void);

#endif
