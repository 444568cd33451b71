/* A pod as a sandbox: one that we make and delete, or one that runs already. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/token.h"
#include "sandbox/backends/client.h"
#include "sandbox/backends/k8s/kubectl.h"
#include "sandbox/backends/k8s/leftovers.h"
#include "sandbox/backends/k8s/manifest.h"
#include "sandbox/backends/k8s/state.h"

enum { DELETE_SECONDS = 30, DOUBTFUL_DELETE_SECONDS = 3 };

typedef struct pod {
    hc_argv kubectl;
    char *name;
    char *container; /* or NULL */
    atomic_bool ours_to_delete;
} pod;

static void dispose(void *state)
{
    pod *self = state;
    if (!atomic_exchange(&self->ours_to_delete, false))
        return;
    hc_error *error = NULL;
    if (hc_kubectl_delete(&self->kubectl, self->name, hc_within(DELETE_SECONDS, NULL), &error) !=
        HC_OK)
        hc_log(HC_LOG_WARNING, "pod %s may remain; `hostcall gc --sandbox k8s` removes it: %s",
               self->name, hc_error_message(error));
    hc_error_free(error);
}

static void release(void *state)
{
    pod *self = state;
    dispose(self);
    hc_argv_free(&self->kubectl);
    free(self->name);
    free(self->container);
    free(self);
}

static hc_status diagnose(void *state, const char *complaint, hc_bound bound, hc_error **error)
{
    const pod *self = state;
    if (strstr(complaint, "Error from server (Forbidden)"))
        return hc_fail(error, HC_ERR_SANDBOX_GONE,
                       "the cluster refuses an exec in pod %s; grant pods/exec: %s", self->name,
                       complaint);
    return hc_k8s_check_pod(&self->kubectl, self->name, self->container, bound, error);
}

static pod *pod_new(const char *prefix, const char *name, const char *container)
{
    pod *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    self->name = hc_format("%s%s", prefix, name);
    self->container = container ? strdup(container) : NULL;
    if (self->name && (self->container || !container))
        return self;
    release(self);
    return NULL;
}

/* Takes `self`, whatever it returns. */
static hc_status enter(pod *self, hc_client *client, hc_bound bound, hc_sandbox **sandbox,
                       hc_error **error)
{
    hc_status status = hc_k8s_await_pod(&self->kubectl, self->name, self->container, bound, error);
    if (status != HC_OK) {
        release(self);
        return status;
    }
    client->state = self;
    hc_argv_extend(&client->prefix, &self->kubectl);
    HC_ARGV_ADD(&client->prefix, "exec", "--stdin", "--quiet");
    if (self->container)
        hc_argv_printf(&client->prefix, "--container=%s", self->container);
    hc_argv_printf(&client->prefix, "pod/%s", self->name);
    hc_argv_add(&client->prefix, "--");
    client->diagnose = diagnose;
    client->release = release;
    return hc_client_open(client, bound, sandbox, error);
}

static hc_status create(pod *self, const hc_backend_request *request, const hc_k8s_config *config,
                        hc_bound bound, hc_error **error)
{
    char *manifest = NULL;
    hc_status status = hc_k8s_manifest(request, config, self->name, &manifest, error);
    if (status != HC_OK)
        return status;
    status = hc_kubectl_create(&self->kubectl, manifest, bound, error);
    hc_free(manifest);
    if (status == HC_OK) {
        self->ours_to_delete = true;
        return HC_OK;
    }
    /* The cluster may have made the pod before kubectl failed or was cut short. */
    hc_kubectl_delete(&self->kubectl, self->name, hc_within(DOUBTFUL_DELETE_SECONDS, NULL), NULL);
    return hc_error_context(error, status, "cannot create a pod");
}

static hc_status check_egress(const hc_backend_request *request, const hc_k8s_config *config,
                              hc_error **error)
{
    if (request->egress != HC_EGRESS_UNRESTRICTED &&
        hc_value_bool(hc_value_get(config->pod_patch, "hostNetwork")))
        return hc_fail(error, HC_ERR_EGRESS,
                       "no network policy applies to a pod with hostNetwork; remove that field, or "
                       "declare and ask for unrestricted egress");
    return HC_OK;
}

static hc_status make_configured(const hc_backend_request *request, const hc_k8s_config *config,
                                 hc_bound bound, hc_sandbox **sandbox, hc_error **error)
{
    char unique[HC_NAME_TOKEN_SIZE];
    hc_token_make(unique, sizeof unique);
    pod *self = pod_new("hostcall-", unique, config->container);
    if (!self)
        return hc_fail_memory(error);
    hc_status status = hc_kubectl_prepare(config, bound, &self->kubectl, error);
    if (status == HC_OK)
        status = create(self, request, config, bound, error);
    hc_client client = {.work_root = config->work_root.data, .dispose = dispose};
    if (status == HC_OK)
        return enter(self, &client, bound, sandbox, error);
    release(self);
    return status;
}

static hc_status make(const hc_backend_request *request, hc_bound bound, hc_sandbox **sandbox,
                      hc_error **error)
{
    hc_k8s_config config;
    hc_status status = hc_k8s_config_read(request, &config, error);
    if (status == HC_OK)
        status = check_egress(request, &config, error);
    if (status == HC_OK)
        status = make_configured(request, &config, bound, sandbox, error);
    hc_k8s_config_clear(&config);
    return status;
}

static hc_status attach(const hc_backend_request *request, hc_bound bound, hc_sandbox **sandbox,
                        hc_error **error)
{
    if (!request->argument || !request->argument[0])
        return hc_fail(error, HC_ERR_INVALID,
                       "the k8s-attach sandbox needs a pod's name, as in k8s-attach:worker-0");
    hc_k8s_config config;
    hc_status status = hc_k8s_config_read_attach(request, &config, error);
    if (status != HC_OK)
        return status;
    pod *self = pod_new("", request->argument, config.container);
    if (!self)
        return hc_fail_memory(error);
    status = hc_kubectl_prepare(&config, bound, &self->kubectl, error);
    hc_client client = {.work_root = request->work_root, .probes = true};
    if (status == HC_OK)
        return enter(self, &client, bound, sandbox, error);
    release(self);
    return status;
}

static hc_status find_isolation(const hc_backend_request *request, hc_bound bound,
                                hc_isolation *isolation, hc_error **error)
{
    (void)bound;
    hc_k8s_config config;
    hc_status status = hc_k8s_config_read(request, &config, error);
    const char *field = status == HC_OK ? hc_k8s_unvouched_field(&config) : NULL;
    if (field) {
        *isolation = HC_ISOLATION_NONE;
        hc_log(HC_LOG_WARNING,
               "the pod field %s can undo the hardening, so the pod has no isolation but what you "
               "declare",
               field);
    }
    hc_k8s_config_clear(&config);
    return status;
}

const hc_builtin hc_k8s_builtin = {.name = "k8s",
                                   .isolation = HC_ISOLATION_CONTAINER,
                                   .declared = HC_DECLARED_ISOLATION | HC_DECLARED_EGRESS,
                                   .takes_image = true,
                                   .open = make,
                                   .find_isolation = find_isolation,
                                   .dispose = hc_k8s_dispose,
                                   .gc = hc_k8s_gc};

const hc_builtin hc_k8s_attach_builtin = {
    .name = "k8s-attach", .declared = HC_DECLARED_ISOLATION | HC_DECLARED_EGRESS, .open = attach};
