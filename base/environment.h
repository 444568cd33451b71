/* Variables that a user sets for a child process, as a list of NAME=VALUE. */
#ifndef HC_BASE_ENVIRONMENT_H
#define HC_BASE_ENVIRONMENT_H

#include "base/argv.h"

/* The value of the variable whose name is the first `size` bytes of `name`, or NULL. */
const char *hc_environment_find(const hc_argv *variables, const char *name, size_t size);
/* Adds `words` to `argv`. Whoever sets PATH in `variables` means it for the program too, so that is
 * searched for there first. */
void hc_environment_add_command(const hc_argv *variables, char *const *words, hc_argv *argv);

#endif
