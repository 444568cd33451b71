/* Whether a pod can take an exec, and why not. */
#ifndef HC_SANDBOX_BACKENDS_K8S_STATE_H
#define HC_SANDBOX_BACKENDS_K8S_STATE_H

#include "base/argv.h"

/* These fail with HC_ERR_SANDBOX_GONE and the cause if waiting cannot help. A NULL `container`
 * stands for the one that kubectl would choose. */

/* Succeeds also for a pod that is still starting. */
hc_status hc_k8s_check_pod(const hc_argv *kubectl, const char *pod, const char *container,
                           hc_bound bound, hc_error **error);
hc_status hc_k8s_await_pod(const hc_argv *kubectl, const char *pod, const char *container,
                           hc_bound bound, hc_error **error);

#endif
