/* cmocka, with the headers that it needs first, and assertions on statuses. */
#ifndef HC_TESTS_CHECK_H
#define HC_TESTS_CHECK_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <hostcall/base.h>

/* cmocka 2 deprecates the only name that cmocka 1 has. */
#ifdef assert_int_in_range
#undef assert_in_range
#define assert_in_range assert_int_in_range
#endif

#define TEST(name) static void name(void **state __attribute__((unused)))

/* Pass &test_error as the `error` of a call inside assert_ok or assert_fails. */
extern _Thread_local hc_error *test_error;

#define assert_ok(call) check_status((call), HC_OK, "", __FILE__, __LINE__)
#define assert_fails(call, status, words) check_status((call), status, words, __FILE__, __LINE__)
#define assert_contains(text, words) check_contains(text, words, __FILE__, __LINE__)

void check_status(hc_status got, hc_status wanted, const char *words, const char *file, int line);
void check_contains(const char *text, const char *words, const char *file, int line);

/* A seeded generator for property tests. */
uint64_t test_random(uint64_t *seed);

#endif
