/* Sizes and counts as people type them. Every flag and setting reads its number here, so that a
 * spelling that works in one works in all. Each caller checks its own range: a number too large for
 * 64 bits is read as UINT64_MAX, which no range includes. */
#ifndef HC_BASE_SIZE_H
#define HC_BASE_SIZE_H

#include <stdbool.h>
#include <stdint.h>

/* Decimal digits and nothing else. On failure *count is 0. */
bool hc_parse_count(const char *text, uint64_t *count);
/* A count that may end in K, M or G, or in KiB, MiB or GiB, in either case, for powers of 1024.
 * "MB" is refused, since it may mean a power of 1000. On failure *bytes is 0. */
bool hc_parse_size(const char *text, uint64_t *bytes);

#endif
