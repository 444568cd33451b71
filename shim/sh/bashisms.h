/* Models write bash and call it sh. Where sh is dash, such a script stops halfway, or takes the
 * wrong branch of `[[`, after its tools have acted. */
#ifndef HC_SHIM_SH_BASHISMS_H
#define HC_SHIM_SH_BASHISMS_H

#include <stdbool.h>
#include <stddef.h>

/* Whether the script has syntax or a command of bash's that is an error in POSIX sh. What both read
 * differently, such as {1..3} or `echo -e`, does not count, nor does a script that asks which shell
 * it is in. */
bool hc_has_bashism(const char *script, size_t size);

#endif
