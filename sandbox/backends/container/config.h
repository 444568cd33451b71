/* What a request asks of a container that we make, checked. */
#ifndef HC_SANDBOX_BACKENDS_CONTAINER_CONFIG_H
#define HC_SANDBOX_BACKENDS_CONTAINER_CONFIG_H

#include "sandbox/backends/container/engine.h"

/* Strings are borrowed from the request. */
typedef struct hc_container_config {
    const hc_engine *engine;
    const char *runtime; /* NULL: the engine's */
    const char *user;
    const char *cpus; /* NULL: no limit */
    const char *pull;
    bool network;
    uint64_t workspace_bytes;
    uint64_t memory_bytes;
    uint64_t processes;
    hc_buffer work_root;
    hc_buffer shares; /* absolute paths, each with its NUL */
} hc_container_config;

/* Clear `config` afterwards, whatever the status. */
hc_status hc_container_config_read(const hc_backend_request *request, hc_container_config *config,
                                   hc_error **error);
void hc_container_config_clear(hc_container_config *config);

/* HC_ERR_INVALID for a path that a client cannot be told to mount. */
hc_status hc_container_check_mountable(const char *path, hc_error **error);

#endif
