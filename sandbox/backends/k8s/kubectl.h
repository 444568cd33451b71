/* Kubernetes, through kubectl, which brings the user's contexts and credential plugins with it.
 * `k8s` makes a pod (manifest.c), waits until it runs (state.c) and deletes it afterwards.
 * `k8s-attach` uses a pod that exists.
 *
 * This header asks a cluster about pods. Each `kubectl` is the command with the flags that pick
 * a cluster. */
#ifndef HC_SANDBOX_BACKENDS_K8S_KUBECTL_H
#define HC_SANDBOX_BACKENDS_K8S_KUBECTL_H

#include "base/argv.h"
#include "sandbox/backends/k8s/config.h"

/* Names the context that is current now, so that `kubectl config use-context` cannot redirect a
 * sandbox that is open. The caller frees `kubectl` whatever this returns. */
hc_status hc_kubectl_prepare(const hc_k8s_config *config, hc_bound bound, hc_argv *kubectl,
                             hc_error **error);
hc_status hc_kubectl_create(const hc_argv *kubectl, const char *manifest, hc_bound bound,
                            hc_error **error);
/* Returns once the pod's processes have ended. One that is absent is a success. */
hc_status hc_kubectl_delete(const hc_argv *kubectl, const char *pod, hc_bound bound,
                            hc_error **error);
/* Appends a line "NAME PHASE OWNER" for each pod that the label selector matches. */
hc_status hc_kubectl_list(const hc_argv *kubectl, const char *selector, hc_bound bound,
                          hc_buffer *lines, hc_error **error);
/* Leaves *description NULL if there is no such pod. */
hc_status hc_kubectl_get(const hc_argv *kubectl, const char *pod, hc_bound bound,
                         hc_value **description, hc_error **error);

#endif
