/* The settings of a built-in sandbox. */
#ifndef HC_SANDBOX_OPTIONS_H
#define HC_SANDBOX_OPTIONS_H

#include "base/buffer.h"
#include "sandbox/backends/builtin.h"

struct hc_sandbox_options {
    hc_isolation floor;
    hc_egress egress;
    hc_buffer hosts;   /* that are allowed, each with its NUL */
    unsigned declared; /* which of the next two the operator gave */
    hc_isolation declared_isolation;
    hc_egress declared_egress;
    char *work_root;
    hc_backend_setting *settings;
    size_t setting_count;
    hc_error *fault; /* the first failure of a setter */
};

extern const hc_sandbox_options hc_default_sandbox_options;

/* Reports a setter's failure. NULL stands for the defaults. The copy has no allowed hosts, which
 * belong to one sandbox and not to its backend. */
hc_status hc_sandbox_options_copy(const hc_sandbox_options *options, hc_sandbox_options **copy,
                                  hc_error **error);

#endif
