#include "sandbox/backends/container/config.h"

#include <string.h>

#include "sandbox/backends/settings.h"

/* gVisor's own threads count against the limit, and it crashes when they reach it. */
enum { PROCESSES = 1024, PROCESSES_WITH_RUNTIME = 4096 };

static hc_status read_word(const char *backend, const hc_backend_setting *setting, bool is_valid,
                           const char *advice, const char **word, hc_error **error)
{
    *word = setting->value;
    if (is_valid)
        return HC_OK;
    return hc_fail(error, HC_ERR_INVALID, "cannot use the %s setting %s=%s; give %s", backend,
                   setting->key, setting->value, advice);
}

static bool is_positive_decimal(const char *text)
{
    return !text[strspn(text, "0123456789.")] && strchr(text, '.') == strrchr(text, '.') &&
           strpbrk(text, "123456789");
}

static bool is_pull_policy(const char *text)
{
    return strcmp(text, "missing") == 0 || strcmp(text, "never") == 0 ||
           strcmp(text, "always") == 0;
}

static hc_status read_setting(const hc_backend_setting *setting, hc_container_config *config,
                              hc_error **error)
{
    const char *name = config->engine->program;
    const char *key = setting->key;
    const char *value = setting->value;
    if (strcmp(key, "workspace") == 0)
        return hc_setting_size(name, setting, 1, &config->workspace_bytes, error);
    if (strcmp(key, "memory") == 0)
        return hc_setting_size(name, setting, 16, &config->memory_bytes, error);
    if (strcmp(key, "processes") == 0)
        return hc_setting_count(name, setting, &config->processes, error);
    if (strcmp(key, "share") == 0)
        return hc_setting_share(name, value, config->work_root.data, &config->shares, error);
    if (strcmp(key, "cpus") == 0)
        return read_word(name, setting, is_positive_decimal(value), "a number such as 2 or 0.5",
                         &config->cpus, error);
    if (strcmp(key, "runtime") == 0)
        return read_word(name, setting, *value, "a name such as runsc", &config->runtime, error);
    if (strcmp(key, "user") == 0)
        return read_word(name, setting, *value, "USER or USER:GROUP", &config->user, error);
    if (strcmp(key, "pull") == 0)
        return read_word(name, setting, is_pull_policy(value), "missing, never or always",
                         &config->pull, error);
    return hc_fail(error, HC_ERR_INVALID,
                   "the %s sandbox has no setting \"%s\"; it has runtime, user, pull, workspace, "
                   "memory, processes, cpus and share",
                   name, key);
}

/* The clients split a mount's description at these, and have no common way to escape them. */
hc_status hc_container_check_mountable(const char *path, hc_error **error)
{
    if (!strpbrk(path, ":,\"\n"))
        return HC_OK;
    return hc_fail(error, HC_ERR_INVALID,
                   "cannot mount %s in a container; choose a path with no colon, comma, quote or "
                   "line break",
                   path);
}

static hc_status check_mountable(const hc_buffer *paths, hc_error **error)
{
    hc_status status = HC_OK;
    for (size_t at = 0; status == HC_OK && at < paths->size; at += strlen(paths->data + at) + 1)
        status = hc_container_check_mountable(paths->data + at, error);
    return status;
}

hc_status hc_container_config_read(const hc_backend_request *request, hc_container_config *config,
                                   hc_error **error)
{
    *config = (hc_container_config){.engine = hc_engine_of(request),
                                    .user = "65534:65534",
                                    .pull = "missing",
                                    .network = request->egress == HC_EGRESS_UNRESTRICTED,
                                    .workspace_bytes = 512 * HC_MIB,
                                    .memory_bytes = 2048 * HC_MIB};
    hc_status status = hc_setting_work_root(request->work_root, &config->work_root, error);
    for (size_t i = 0; status == HC_OK && i < request->setting_count; i++)
        status = read_setting(&request->settings[i], config, error);
    if (!config->processes)
        config->processes = config->runtime ? PROCESSES_WITH_RUNTIME : PROCESSES;
    if (status == HC_OK)
        status = check_mountable(&config->work_root, error);
    return status == HC_OK ? check_mountable(&config->shares, error) : status;
}

void hc_container_config_clear(hc_container_config *config)
{
    hc_buffer_free(&config->work_root);
    hc_buffer_free(&config->shares);
}
