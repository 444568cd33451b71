#include "sandbox/backends/k8s/leftovers.h"

#include <string.h>

#include "sandbox/backends/k8s/kubectl.h"
#include "sandbox/backends/labels.h"

typedef hc_status (*visitor)(void *user, const hc_leftover *pod, hc_bound bound, hc_error **error);

static hc_status remove_pod(void *kubectl, const char *name, hc_bound bound, hc_error **error)
{
    return hc_kubectl_delete(kubectl, name, bound, error);
}

static hc_status visit_pods(const hc_backend_request *request, const char *selector, visitor visit,
                            void *user, hc_bound bound, hc_error **error)
{
    hc_k8s_config config;
    hc_argv kubectl = {0};
    hc_buffer lines = {0};
    hc_status status = hc_k8s_config_read(request, &config, error);
    if (status == HC_OK)
        status = hc_kubectl_prepare(&config, bound, &kubectl, error);
    if (status == HC_OK)
        status = hc_kubectl_list(&kubectl, selector, bound, &lines, error);
    for (char *rest = lines.data; status == HC_OK && rest && *rest;) {
        char *owner = strsep(&rest, "\n");
        const char *name = strsep(&owner, " ");
        const char *phase = owner ? strsep(&owner, " ") : "";
        hc_leftover pod = {.type = "pod",
                           .name = name,
                           .owner = owner ? owner : "",
                           .has_ended =
                               strcmp(phase, "Failed") == 0 || strcmp(phase, "Succeeded") == 0,
                           .remove = remove_pod,
                           .state = &kubectl};
        status = visit(user, &pod, bound, error);
    }
    hc_buffer_free(&lines);
    hc_argv_free(&kubectl);
    hc_k8s_config_clear(&config);
    return status;
}

typedef struct disposal {
    size_t removed;
    hc_error *first_failure;
} disposal;

/* A pod that cannot be deleted does not spare the others. */
static hc_status remove_and_count(void *user, const hc_leftover *pod, hc_bound bound,
                                  hc_error **error)
{
    (void)error;
    disposal *self = user;
    if (pod->remove(pod->state, pod->name, bound, &self->first_failure) == HC_OK)
        self->removed++;
    return HC_OK;
}

hc_status hc_k8s_dispose(const hc_backend_request *request, hc_bound bound, size_t *count,
                         hc_error **error)
{
    hc_label labels[HC_LABEL_COUNT];
    hc_status status = hc_labels_make(request->key, NULL, labels, error);
    if (status != HC_OK)
        return status;
    hc_buffer selector = {0};
    size_t used = request->key->agent_dir ? HC_LABELS_OF_KEY : HC_LABELS_OF_SCOPE;
    for (size_t i = 0; i < used; i++)
        hc_buffer_printf(&selector, "%s%s=%s", i ? "," : "", labels[i].name, labels[i].value);
    disposal done = {0};
    status = selector.failed
                 ? hc_fail_memory(error)
                 : visit_pods(request, selector.data, remove_and_count, &done, bound, error);
    hc_buffer_free(&selector);
    *count += done.removed;
    return done.first_failure ? hc_error_pass(error, done.first_failure) : status;
}

static hc_status offer(void *gc, const hc_leftover *pod, hc_bound bound, hc_error **error)
{
    (void)bound;
    return hc_gc_offer(gc, pod, error);
}

hc_status hc_k8s_gc(const hc_backend_request *request, hc_gc_state *gc, hc_bound bound,
                    hc_error **error)
{
    return visit_pods(request, HC_OWNER_LABEL, offer, gc, bound, error);
}
