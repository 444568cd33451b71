/* An allowlist needs a container that shares this machine's kernel with the proxy. The handover is
 * the proof of that. What can be seen beforehand is refused here, with its own cause, before an
 * image is pulled. */
#ifndef HC_SANDBOX_BACKENDS_CONTAINER_LOCALITY_H
#define HC_SANDBOX_BACKENDS_CONTAINER_LOCALITY_H

#include "sandbox/backends/container/engine.h"

/* HC_ERR_EGRESS for an engine that is reached over a network, and for gVisor. */
hc_status hc_container_check_locality(const hc_backend_request *request, hc_bound bound,
                                      hc_error **error);

#endif
