/* Checks and names for the words in which sandboxes are described. */
#ifndef HC_SANDBOX_DECLARATIONS_H
#define HC_SANDBOX_DECLARATIONS_H

#include <hostcall/router.h>

enum {
    HC_DEFAULT_CAPABILITIES = HC_CAP_EXEC | HC_CAP_FILES_IN,
    /* All that can be derived from exec. */
    HC_EXEC_CAPABILITIES = HC_CAP_EXEC | HC_CAP_HOST_TOOLS | HC_CAP_FILES_IN | HC_CAP_FILES_OUT |
                           HC_CAP_FILES_LIST | HC_CAP_FILES_DELETE,
    HC_ALL_CAPABILITIES = 2 * HC_CAP_ATTACHED_IDENTITY - 1
};

/* HC_ERR_INVALID unless it is exactly one of the enum's values. */
hc_status hc_isolation_check(hc_isolation isolation, hc_error **error);
hc_status hc_egress_check(hc_egress egress, hc_error **error);
/* HC_ERR_INVALID if a flag is unknown. */
hc_status hc_capabilities_check(unsigned capabilities, hc_error **error);

/* A set of identities has the bit 1 << identity for each but HC_IDENTITY_NONE. */
void hc_identities_add(unsigned *identities, hc_identity identity, hc_error **error);
const char *hc_first_identity_name(unsigned identities);

#endif
