/* The hardened pod that the k8s backend asks a cluster for. */
#ifndef HC_SANDBOX_BACKENDS_K8S_MANIFEST_H
#define HC_SANDBOX_BACKENDS_K8S_MANIFEST_H

#include "sandbox/backends/k8s/config.h"

/* Free `json` with hc_free. */
hc_status hc_k8s_manifest(const hc_backend_request *request, const hc_k8s_config *config,
                          const char *name, char **json, hc_error **error);
/* The first patched field that is not known to leave the hardening whole, or NULL. */
const char *hc_k8s_unvouched_field(const hc_k8s_config *config);

#endif
