/* The backends that hc_backend_open can make. */
#ifndef HC_SANDBOX_BACKENDS_BUILTIN_H
#define HC_SANDBOX_BACKENDS_BUILTIN_H

#include <hostcall/backend.h>

typedef struct hc_backend_setting {
    char *key;
    char *value;
} hc_backend_setting;

typedef struct hc_backend_request {
    const char *argument;  /* after the colon in the name, or NULL */
    const char *work_root; /* or NULL */
    hc_egress egress;
    const hc_backend_setting *settings;
    size_t setting_count;
    const hc_key *key; /* with the kind, what a provider labels its sandbox with */
    const char *kind;
} hc_backend_request;

hc_status hc_local_open(const hc_backend_request *request, hc_bound bound, hc_sandbox **sandbox,
                        hc_error **error);
hc_status hc_bwrap_open(const hc_backend_request *request, hc_bound bound, hc_sandbox **sandbox,
                        hc_error **error);

#endif
