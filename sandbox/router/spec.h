/* What a kind of workload needs of its sandbox. */
#ifndef HC_SANDBOX_ROUTER_SPEC_H
#define HC_SANDBOX_ROUTER_SPEC_H

#include <hostcall/router.h>

#include "sandbox/files/declared.h"

struct hc_spec {
    char *kind;
    char *image;
    char *work_dir; /* canonical, or NULL for the sandbox's work root */
    hc_isolation floor;
    hc_egress egress;
    char **hosts;
    size_t host_count;
    unsigned capabilities;
    unsigned os_family;  /* 0 if any will do */
    unsigned identities; /* a bit, 1 << identity, for each */
    hc_outputs outputs;
    bool allows_call_time_outputs;
    hc_error *fault; /* the first failure of a setter */
};

/* Reports a NULL spec, a setter's failure, or settings that contradict one another. */
hc_status hc_spec_check(const hc_spec *spec, hc_error **error);

#endif
