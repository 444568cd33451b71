/* Docker and Podman. Their clients take nearly the same commands, so one backend serves both.
 * `docker` and `podman` make a hardened container and remove it afterwards. The `-attach` forms
 * use a container that is somebody else's, and never remove it. These are the hooks of those
 * four rows. */
#ifndef HC_SANDBOX_BACKENDS_CONTAINER_CONTAINER_H
#define HC_SANDBOX_BACKENDS_CONTAINER_CONTAINER_H

#include "sandbox/gc.h"

hc_status hc_container_open(const hc_backend_request *request, hc_bound bound, hc_sandbox **sandbox,
                            hc_error **error);
hc_status hc_container_attach(const hc_backend_request *request, hc_bound bound,
                              hc_sandbox **sandbox, hc_error **error);
hc_status hc_container_find_isolation(const hc_backend_request *request, hc_bound bound,
                                      hc_isolation *isolation, hc_error **error);
hc_status hc_container_dispose(const hc_backend_request *request, hc_bound bound, size_t *count,
                               hc_error **error);
hc_status hc_container_gc(const hc_backend_request *request, hc_gc_state *gc, hc_bound bound,
                          hc_error **error);

#endif
