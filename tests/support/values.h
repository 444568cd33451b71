/* Values from and to JSON text, for tests that expect both to work. */
#ifndef HC_TESTS_VALUES_H
#define HC_TESTS_VALUES_H

#include <hostcall/value.h>

/* The caller owns the result. */
hc_value *value_from_text(const char *json);
void assert_value_text(const hc_value *value, const char *json);

#endif
