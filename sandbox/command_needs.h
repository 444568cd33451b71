/* What a whole command line needs in order to start: its program as in needs.h and, if that is an
 * interpreter, the script or module that it is given. No other argument is taken for a path. */
#ifndef HC_SANDBOX_COMMAND_NEEDS_H
#define HC_SANDBOX_COMMAND_NEEDS_H

#include "sandbox/needs.h"

/* `variables` are the command's, as NAME=VALUE, with PATH and HOME among them. `directory` is where
 * it starts. HC_ERR_NOT_FOUND if there is no such program. */
hc_status hc_needs_add_command(hc_needs *needs, char *const *argv, const hc_argv *variables,
                               const char *directory, hc_error **error);

#endif
