/* What this process holds of the kernel's. */
#ifndef HC_TESTS_CENSUS_H
#define HC_TESTS_CENSUS_H

#include <stdbool.h>
#include <stddef.h>

size_t census_descriptors(void);
size_t census_threads(void);
size_t census_resident_bytes(void);
/* Whether a child has ended and is not reaped. */
bool census_has_zombie(void);

#endif
