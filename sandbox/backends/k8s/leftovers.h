/* Finding pods by their labels, whichever process made them. Both are hooks of an hc_builtin. */
#ifndef HC_SANDBOX_BACKENDS_K8S_LEFTOVERS_H
#define HC_SANDBOX_BACKENDS_K8S_LEFTOVERS_H

#include "sandbox/gc.h"

hc_status hc_k8s_dispose(const hc_backend_request *request, hc_bound bound, size_t *count,
                         hc_error **error);
hc_status hc_k8s_gc(const hc_backend_request *request, hc_gc_state *gc, hc_bound bound,
                    hc_error **error);

#endif
