/* A real bubblewrap sandbox for each test. */
#ifndef HC_TESTS_BWRAP_H
#define HC_TESTS_BWRAP_H

#include "sandbox/sandbox.h"
#include "tests/support/check.h"

#define BWRAP_TEST(name) cmocka_unit_test_setup_teardown(name, bwrap_set_up, bwrap_tear_down)
#define assert_prints(script, wanted) assert_string_equal(bwrap_output(script), wanted)

/* The sandbox of the test that is running. */
extern hc_sandbox *bwrap_box;

int bwrap_set_up(void **state);
int bwrap_tear_down(void **state);
/* A bound that no healthy call reaches. */
hc_bound bwrap_patience(void);
/* Replaces bwrap_box, and frees `options`. */
hc_status bwrap_reopen(hc_sandbox_options *options);
hc_status bwrap_reopen_with(const char *key, const char *value);
/* The script's stdout, until the next call. */
const char *bwrap_output(const char *script);

#endif
