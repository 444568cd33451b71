/* What a request asks of a cluster and of a pod, checked. */
#ifndef HC_SANDBOX_BACKENDS_K8S_CONFIG_H
#define HC_SANDBOX_BACKENDS_K8S_CONFIG_H

#include <hostcall/value.h>

#include "base/buffer.h"
#include "sandbox/backends/builtin.h"

/* Text is borrowed from the request, and NULL where it gave none. */
typedef struct hc_k8s_config {
    const char *kubeconfig;
    const char *context;
    const char *namespace_name;
    const char *container;

    hc_buffer work_root;
    const char *runtime_class;
    const char *cpus;
    uint64_t memory_bytes;
    uint64_t workspace_bytes;
    uint64_t user;
    hc_value *pod_patch;
    hc_value *container_patch;
} hc_k8s_config;

/* Clear `config` whatever this returns. */
hc_status hc_k8s_config_read(const hc_backend_request *request, hc_k8s_config *config,
                             hc_error **error);
/* Needs no clearing. */
hc_status hc_k8s_config_read_attach(const hc_backend_request *request, hc_k8s_config *config,
                                    hc_error **error);
void hc_k8s_config_clear(hc_k8s_config *config);

#endif
