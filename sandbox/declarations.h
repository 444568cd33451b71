/* Checks and names for the words in which sandboxes are described. */
#ifndef HC_SANDBOX_DECLARATIONS_H
#define HC_SANDBOX_DECLARATIONS_H

#include <hostcall/sandbox.h>

/* HC_ERR_INVALID unless it is exactly one of the enum's values. */
hc_status hc_isolation_check(hc_isolation isolation, hc_error **error);
hc_status hc_egress_check(hc_egress egress, hc_error **error);

#endif
