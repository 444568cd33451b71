/* Whether the chosen runtime is gVisor. Its name proves nothing, so the engine is asked. */
#include <hostcall/value.h>
#include <string.h>

#include "sandbox/backends/container/config.h"
#include "sandbox/backends/container/container.h"
#include "sandbox/backends/provider_error.h"

static bool runs_gvisor(const hc_value *entry)
{
    const char *shim = hc_value_string(hc_value_get(entry, "runtimeType"), NULL);
    const char *path = hc_value_string(hc_value_get(entry, "path"), NULL);
    const char *slash = path ? strrchr(path, '/') : NULL;
    return (shim && strcmp(shim, "io.containerd.runsc.v1") == 0) ||
           (path && strcmp(slash ? slash + 1 : path, "runsc") == 0);
}

static hc_status refuse_runtime(const char *runtime, const hc_value *runtimes, hc_error **error)
{
    hc_buffer known = {0};
    for (size_t i = 0; i < hc_value_count(runtimes); i++)
        hc_buffer_printf(&known, "%s%s", i ? ", " : "", hc_value_key_at(runtimes, i, NULL));
    hc_status status = hc_fail_provider(
        error, HC_ERR_NOT_FOUND,
        "docker has no runtime \"%s\"; add it to the daemon's configuration, or use one of: %s",
        runtime, hc_buffer_text(&known));
    hc_buffer_free(&known);
    return status;
}

static hc_status ask_docker(const hc_container_config *config, hc_bound bound, hc_buffer *answer,
                            bool *is_gvisor, hc_error **error)
{
    hc_value *runtimes = NULL;
    hc_status status = hc_engine_ask(
        config->engine, HC_WORDS("info", "--format", "{{json .Runtimes}}"), bound, answer, error);
    if (status == HC_OK)
        status = hc_value_from_json(hc_buffer_text(answer), answer->size, &runtimes, error);
    /* With a format, `info` succeeds although the daemon is down. `version` says why. */
    if (status == HC_OK && hc_value_count(runtimes) == 0)
        status = hc_engine_ask(config->engine, HC_WORDS("version"), bound, NULL, error);
    const hc_value *entry = hc_value_get(runtimes, config->runtime);
    if (status == HC_OK && !entry)
        status = refuse_runtime(config->runtime, runtimes, error);
    *is_gvisor = runs_gvisor(entry);
    hc_value_free(runtimes);
    return status;
}

static hc_status ask_podman(const hc_container_config *config, hc_bound bound, hc_buffer *answer,
                            bool *is_gvisor, hc_error **error)
{
    static const char banner[] = "runsc version";
    hc_status status = hc_engine_ask(
        config->engine,
        HC_WORDS("--runtime", config->runtime, "info", "--format", "{{.Host.OCIRuntime.Version}}"),
        bound, answer, error);
    *is_gvisor = strncmp(hc_buffer_text(answer), banner, sizeof banner - 1) == 0;
    return status;
}

hc_status hc_container_find_isolation(const hc_backend_request *request, hc_bound bound,
                                      hc_isolation *isolation, hc_error **error)
{
    hc_container_config config;
    hc_buffer answer = {0};
    bool is_gvisor = false;
    hc_status status = hc_container_config_read(request, &config, error);
    if (status == HC_OK && config.runtime)
        status = (config.engine->is_podman ? ask_podman : ask_docker)(&config, bound, &answer,
                                                                      &is_gvisor, error);
    if (status == HC_OK && is_gvisor)
        *isolation = HC_ISOLATION_HARDENED_CONTAINER;
    hc_buffer_free(&answer);
    hc_container_config_clear(&config);
    return status;
}
