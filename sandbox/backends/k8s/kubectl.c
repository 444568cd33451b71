#include "sandbox/backends/k8s/kubectl.h"

#include <string.h>

#include "base/bound.h"
#include "sandbox/backends/client.h"

/* kubectl's own --request-timeout would make it ignore the credentials of a host in a pod. */
enum { PATIENCE_SECONDS = 60 };

/* Runs kubectl with `words`, and then "pod/POD" unless that is NULL. */
static hc_status ask(const hc_argv *kubectl, const char *const *words, const char *pod,
                     const char *input, hc_bound bound, hc_buffer *out, hc_error **error)
{
    hc_argv argv = {0};
    hc_argv_extend(&argv, kubectl);
    hc_argv_add_all(&argv, words);
    if (pod)
        hc_argv_printf(&argv, "pod/%s", pod);
    hc_error *cause = NULL;
    hc_bound patience = hc_bound_at_most(bound, PATIENCE_SECONDS * INT64_C(1000));
    hc_status status = hc_client_manage(&argv, input, patience, out, &cause);
    hc_argv_free(&argv);
    if (status != HC_ERR_TIMEOUT)
        return status == HC_OK ? HC_OK : hc_error_pass(error, cause);
    hc_error_free(cause);
    return hc_fail(error, hc_bound_check(bound, NULL) == HC_OK ? HC_ERR_BACKEND : status,
                   "kubectl %s did not finish in time; check that the cluster can be reached",
                   words[0]);
}

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Without this, a later `kubectl config use-context` would send our execs to another cluster. */
static hc_status pin_context(hc_argv *kubectl, hc_bound bound, hc_error **error)
{
    hc_buffer name = {0};
    hc_status status = ask(kubectl, WORDS("config", "view", "--output=jsonpath={.current-context}"),
                           NULL, NULL, bound, &name, error);
    if (status == HC_OK && name.size)
        hc_argv_printf(kubectl, "--context=%s", name.data);
    hc_buffer_free(&name);
    return status;
}

hc_status hc_kubectl_prepare(const hc_k8s_config *config, hc_bound bound, hc_argv *kubectl,
                             hc_error **error)
{
    hc_argv_add(kubectl, "kubectl");
    if (config->kubeconfig)
        hc_argv_printf(kubectl, "--kubeconfig=%s", config->kubeconfig);
    if (config->namespace_name)
        hc_argv_printf(kubectl, "--namespace=%s", config->namespace_name);
    if (config->context)
        hc_argv_printf(kubectl, "--context=%s", config->context);
    hc_status status = config->context ? HC_OK : pin_context(kubectl, bound, error);
    return status == HC_OK && kubectl->failed ? hc_fail_memory(error) : status;
}

hc_status hc_kubectl_create(const hc_argv *kubectl, const char *manifest, hc_bound bound,
                            hc_error **error)
{
    return ask(kubectl, WORDS("create", "--filename=-"), NULL, manifest, bound, NULL, error);
}

hc_status hc_kubectl_delete(const hc_argv *kubectl, const char *pod, hc_bound bound,
                            hc_error **error)
{
    return ask(kubectl, WORDS("delete", "--ignore-not-found"), pod, NULL, bound, NULL, error);
}

hc_status hc_kubectl_list(const hc_argv *kubectl, const char *selector, hc_bound bound,
                          hc_buffer *lines, hc_error **error)
{
    static const char format[] =
        "--output=jsonpath={range .items[*]}{.metadata.name} {.status.phase} "
        "{.metadata.labels.hostcall\\.owner}{\"\\n\"}{end}";
    return ask(kubectl, WORDS("get", "pods", "--selector", selector, format), NULL, NULL, bound,
               lines, error);
}

hc_status hc_kubectl_get(const hc_argv *kubectl, const char *pod, hc_bound bound,
                         hc_value **description, hc_error **error)
{
    *description = NULL;
    hc_buffer json = {0};
    hc_status status = ask(kubectl, WORDS("get", "--ignore-not-found", "--output=json"), pod, NULL,
                           bound, &json, error);
    if (status == HC_OK && json.size) {
        status = hc_value_from_json(json.data, json.size, description, error);
        if (status != HC_OK)
            hc_error_context(error, status, "cannot read kubectl's description of pod %s", pod);
    }
    hc_buffer_free(&json);
    return status;
}
