#include "sandbox/backends/k8s/config.h"

#include <string.h>

#include "sandbox/backends/settings.h"

static const char digits[] = "0123456789";

static hc_status refuse(const hc_backend_setting *setting, const char *expected, hc_error **error)
{
    return hc_fail(error, HC_ERR_INVALID, "the k8s setting %s=%s must be %s", setting->key,
                   setting->value, expected);
}

static hc_status read_cpus(const hc_backend_setting *setting, const char **cpus, hc_error **error)
{
    const char *end = setting->value + strspn(setting->value, digits);
    if (*end == '.')
        end += 1 + strspn(end + 1, digits);
    if (*end || !strpbrk(setting->value, digits + 1))
        return refuse(setting, "a number above 0, such as 2 or 0.5", error);
    *cpus = setting->value;
    return HC_OK;
}

static hc_status read_patch(const hc_backend_setting *setting, hc_value **patch, hc_error **error)
{
    if (*patch)
        return hc_fail(error, HC_ERR_INVALID,
                       "the k8s setting %s is given twice; put its fields in one object",
                       setting->key);
    hc_status status = hc_value_from_json(setting->value, strlen(setting->value), patch, error);
    if (status != HC_OK)
        return hc_error_context(error, status, "the k8s setting %s", setting->key);
    return hc_value_type(*patch) == HC_OBJECT ? HC_OK : refuse(setting, "a JSON object", error);
}

/* kubectl takes an empty name as "the current one", which an unset shell variable must not pick. */
static hc_status read_name(const hc_backend_setting *setting, const char **name, hc_error **error)
{
    *name = setting->value;
    return setting->value[0] ? HC_OK : refuse(setting, "a name, or be left out", error);
}

static const char **cluster_member(const char *key, hc_k8s_config *config)
{
    if (strcmp(key, "kubeconfig") == 0)
        return &config->kubeconfig;
    if (strcmp(key, "context") == 0)
        return &config->context;
    return strcmp(key, "namespace") == 0 ? &config->namespace_name : NULL;
}

static hc_status read_setting(const hc_backend_setting *setting, hc_k8s_config *config,
                              hc_error **error)
{
    const char **member = cluster_member(setting->key, config);
    if (member)
        return read_name(setting, member, error);
    if (strcmp(setting->key, "runtime") == 0)
        return read_name(setting, &config->runtime_class, error);
    if (strcmp(setting->key, "memory") == 0)
        return hc_setting_size("k8s", setting, 16, &config->memory_bytes, error);
    if (strcmp(setting->key, "workspace") == 0)
        return hc_setting_size("k8s", setting, 1, &config->workspace_bytes, error);
    if (strcmp(setting->key, "cpus") == 0)
        return read_cpus(setting, &config->cpus, error);
    if (strcmp(setting->key, "user") == 0)
        return hc_setting_count("k8s", setting, &config->user, error);
    if (strcmp(setting->key, "pod-spec") == 0)
        return read_patch(setting, &config->pod_patch, error);
    if (strcmp(setting->key, "container-spec") == 0)
        return read_patch(setting, &config->container_patch, error);
    return hc_fail(error, HC_ERR_INVALID,
                   "the k8s sandbox has no setting \"%s\"; it has kubeconfig, context, namespace, "
                   "runtime, memory, workspace, cpus, user, pod-spec and container-spec",
                   setting->key);
}

hc_status hc_k8s_config_read(const hc_backend_request *request, hc_k8s_config *config,
                             hc_error **error)
{
    *config = (hc_k8s_config){.container = "guest",
                              .cpus = "1",
                              .memory_bytes = 2048 * HC_MIB,
                              .workspace_bytes = 512 * HC_MIB,
                              .user = 65534};
    hc_status status = hc_setting_work_root(request->work_root, &config->work_root, error);
    for (size_t i = 0; status == HC_OK && i < request->setting_count; i++)
        status = read_setting(&request->settings[i], config, error);
    return status;
}

hc_status hc_k8s_config_read_attach(const hc_backend_request *request, hc_k8s_config *config,
                                    hc_error **error)
{
    *config = (hc_k8s_config){0};
    hc_status status = HC_OK;
    for (size_t i = 0; status == HC_OK && i < request->setting_count; i++) {
        const hc_backend_setting *setting = &request->settings[i];
        const char **member = strcmp(setting->key, "container") == 0
                                  ? &config->container
                                  : cluster_member(setting->key, config);
        status = member ? read_name(setting, member, error)
                        : hc_fail(error, HC_ERR_INVALID,
                                  "the k8s-attach sandbox has no setting \"%s\"; it has "
                                  "kubeconfig, context, namespace and container",
                                  setting->key);
    }
    return status;
}

void hc_k8s_config_clear(hc_k8s_config *config)
{
    hc_buffer_free(&config->work_root);
    hc_value_free(config->pod_patch);
    hc_value_free(config->container_patch);
}
