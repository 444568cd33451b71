#include "sandbox/backends/bwrap/config.h"

#include <string.h>

#include "sandbox/backends/settings.h"

static hc_status fail_unknown(const char *backend, const char *key, const char *const *own_keys,
                              hc_error **error)
{
    hc_buffer own = {0};
    for (; own_keys && *own_keys; own_keys++)
        hc_buffer_printf(&own, "%s, ", *own_keys);
    hc_fail(error, HC_ERR_INVALID,
            "the %s sandbox has no setting \"%s\"; it has %sworkspace, memory, processes, "
            "cpu-seconds, share and interpreter",
            backend, key, hc_buffer_text(&own));
    hc_buffer_free(&own);
    return HC_ERR_INVALID;
}

static hc_status read_setting(const char *backend, const hc_backend_setting *setting,
                              const char *const *own_keys, hc_bwrap_config *config,
                              hc_error **error)
{
    if (strcmp(setting->key, "workspace") == 0)
        return hc_setting_size(backend, setting, 1, &config->workspace_bytes, error);
    if (strcmp(setting->key, "memory") == 0)
        return hc_setting_size(backend, setting, 16, &config->memory_bytes, error);
    if (strcmp(setting->key, "processes") == 0)
        return hc_setting_count(backend, setting, &config->processes, error);
    if (strcmp(setting->key, "cpu-seconds") == 0)
        return hc_setting_count(backend, setting, &config->cpu_seconds, error);
    if (strcmp(setting->key, "share") == 0)
        return hc_setting_share(backend, setting->value, config->work_root.data, &config->shares,
                                error);
    if (strcmp(setting->key, "interpreter") == 0)
        return hc_needs_add_program(&config->needs, setting->value, error);
    for (const char *const *key = own_keys; key && *key; key++)
        if (strcmp(setting->key, *key) == 0)
            return HC_OK;
    return fail_unknown(backend, setting->key, own_keys, error);
}

hc_status hc_bwrap_config_read(const hc_backend_request *request, const char *const *own_keys,
                               hc_bwrap_config *config, hc_error **error)
{
    *config = (hc_bwrap_config){.network = request->egress == HC_EGRESS_UNRESTRICTED,
                                .gateway = request->gateway,
                                .workspace_bytes = 512 * HC_MIB,
                                .processes = 3072,
                                .memory_bytes = 4096 * HC_MIB};
    if (request->argument)
        return hc_fail(error, HC_ERR_INVALID, "the %s sandbox takes no argument; drop \":%s\"",
                       request->backend, request->argument);
    hc_status status = hc_setting_work_root(request->work_root, &config->work_root, error);
    for (size_t i = 0; status == HC_OK && i < request->setting_count; i++)
        status = read_setting(request->backend, &request->settings[i], own_keys, config, error);
    return status;
}

void hc_bwrap_config_clear(hc_bwrap_config *config)
{
    hc_buffer_free(&config->work_root);
    hc_buffer_free(&config->shares);
    hc_needs_clear(&config->needs);
    hc_argv_free(&config->mounts);
}
