/* What the fuzz targets share. */
#ifndef HC_TESTS_FUZZ_H
#define HC_TESTS_FUZZ_H

#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "launcher/frames.h"

#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))
/* These name the two sides of a function that the linker is told to wrap. */
#define STANDS_IN_FOR(function) __asm__("__wrap_" #function)
#define ORIGINAL(function) __asm__("__real_" #function)

/* Each target defines this. ASan guards both ends of `input`. */
void fuzz_one(hc_span input);

_Noreturn void fuzz_fail(const char *condition, const char *file, int line);

/* Cuts off all up to the first `separator`, or else everything. */
hc_span fuzz_cut(hc_span *input, char separator);
/* Cuts off a few bytes, as one read of a stream would. */
hc_span fuzz_cut_chunk(hc_span *input);
/* The path of a file in memory that now holds `contents`. There is only one such file. */
const char *fuzz_file(hc_span contents);
/* A bound that no load on the machine can reach. */
hc_bound fuzz_bound(void);

/* NULL unless `text` is JSON. */
hc_value *fuzz_value(hc_span text);
/* Also in order and type: 1 is not 1.0, and 0.0 is not -0.0. */
bool fuzz_same_value(const hc_value *a, const hc_value *b);
bool fuzz_same_bytes(const hc_buffer *a, const hc_buffer *b);

/* Requires text that is safe to show: UTF-8 without control characters. */
void fuzz_require_printable(const char *text);
/* Requires a printable error exactly when `status` is a failure, and clears it. */
bool fuzz_succeeded(hc_status status, hc_error **error);

#endif
