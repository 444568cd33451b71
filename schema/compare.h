/* Values as JSON Schema compares them: 1 equals 1.0, and bytes are their base64 text. A float
 * stands for its shortest decimal form, so that 0.3 is a multiple of 0.1. */
#ifndef HC_SCHEMA_COMPARE_H
#define HC_SCHEMA_COMPARE_H

#include "base/buffer.h"
#include "schema/meter.h"

/* ---- number.c ---- */

/* Negative, zero or positive. */
int hc_number_compare(const hc_value *a, const hc_value *b, hc_meter *meter);
bool hc_number_is_multiple(const hc_value *number, const hc_value *divisor, hc_meter *meter);
uint64_t hc_number_hash(const hc_value *number, hc_meter *meter);

/* ---- compare.c ---- */

/* The text of a string, or of bytes by way of `scratch`, which the caller frees. Empty once the
 * meter has stopped. */
const char *hc_schema_text(const hc_value *value, hc_buffer *scratch, size_t *size,
                           hc_meter *meter);
bool hc_schema_equal(const hc_value *a, const hc_value *b, hc_meter *meter);
uint64_t hc_schema_hash_bytes(const void *bytes, size_t size, uint64_t seed);
/* Equal values have equal hashes. */
uint64_t hc_schema_hash(const hc_value *value, hc_meter *meter);

#endif
