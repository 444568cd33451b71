/* Making a hardened container. */
#ifndef HC_SANDBOX_BACKENDS_CONTAINER_CREATE_H
#define HC_SANDBOX_BACKENDS_CONTAINER_CREATE_H

#include "sandbox/backends/container/config.h"

/* Pulls the request's image if need be, and starts it as `name`. A failure leaves no container. */
hc_status hc_container_create(const hc_backend_request *request, const hc_container_config *config,
                              const char *name, hc_bound bound, hc_error **error);
/* Removes it within a time of its own, and logs a failure. */
void hc_container_discard(const hc_engine *engine, const char *name);

#endif
