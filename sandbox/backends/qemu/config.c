#include "sandbox/backends/qemu/config.h"

#include <inttypes.h>
#include <string.h>

#include "sandbox/backends/settings.h"

enum { LEAST_MEMORY_MIB = 256, MOST_CPUS = 255, DEFAULT_PROCESSES = 1024 };

hc_status hc_qemu_read_accel(const hc_backend_request *request, bool *is_emulated, hc_error **error)
{
    *is_emulated = false;
    for (size_t i = 0; i < request->setting_count; i++) {
        const hc_backend_setting *setting = &request->settings[i];
        if (strcmp(setting->key, "accel") != 0)
            continue;
        *is_emulated = strcmp(setting->value, "tcg") == 0;
        if (!*is_emulated && strcmp(setting->value, "kvm") != 0)
            return hc_fail(error, HC_ERR_INVALID,
                           "the qemu setting accel=%s must be kvm, for hardware virtualisation, or "
                           "tcg, for emulation",
                           setting->value);
    }
    return HC_OK;
}

static hc_status read_setting(const hc_backend_setting *setting, hc_qemu_config *config,
                              hc_error **error)
{
    if (strcmp(setting->key, "memory") == 0)
        return hc_setting_size("qemu", setting, LEAST_MEMORY_MIB, &config->memory_bytes, error);
    if (strcmp(setting->key, "kernel") == 0)
        config->kernel = setting->value;
    if (strcmp(setting->key, "cpus") == 0 &&
        (hc_setting_count("qemu", setting, &config->cpus, NULL) != HC_OK ||
         config->cpus > MOST_CPUS))
        return hc_fail(error, HC_ERR_INVALID,
                       "the qemu setting cpus=%s must be a whole number from 1 to %d",
                       setting->value, MOST_CPUS);
    return HC_OK;
}

/* The first process should stop a guest, and name the setting, before the machine's kernel has to.
 */
static uint64_t memory_for_processes(uint64_t machine_bytes)
{
    return machine_bytes - machine_bytes / 16 - 128 * HC_MIB;
}

static bool has_setting(const hc_backend_request *request, const char *key)
{
    for (size_t i = 0; i < request->setting_count; i++)
        if (strcmp(request->settings[i].key, key) == 0)
            return true;
    return false;
}

/* Files are in the machine's memory. A full workspace should be an error for the program that
 * writes, and not the end of the machine. */
static hc_status fit_guest(const hc_backend_request *request, hc_qemu_config *config,
                           hc_error **error)
{
    hc_bwrap_config *guest = &config->guest;
    guest->network = false;
    guest->memory_bytes = memory_for_processes(config->memory_bytes);
    if (!has_setting(request, "processes"))
        guest->processes = DEFAULT_PROCESSES;
    if (!has_setting(request, "workspace") && guest->workspace_bytes > config->memory_bytes / 4)
        guest->workspace_bytes = config->memory_bytes / 4;
    if (guest->workspace_bytes > guest->memory_bytes)
        return hc_fail(error, HC_ERR_INVALID,
                       "a workspace of %" PRIu64 " MiB does not fit in a machine of %" PRIu64
                       " MiB; raise the qemu setting memory",
                       guest->workspace_bytes / HC_MIB, config->memory_bytes / HC_MIB);
    return HC_OK;
}

hc_status hc_qemu_config_read(const hc_backend_request *request, hc_qemu_config *config,
                              hc_error **error)
{
    static const char *const own_keys[] = {"accel", "kernel", "cpus", NULL};
    *config = (hc_qemu_config){.memory_bytes = 2048 * HC_MIB, .cpus = 1};
    hc_status status = hc_qemu_read_accel(request, &config->is_emulated, error);
    for (size_t i = 0; status == HC_OK && i < request->setting_count; i++)
        status = read_setting(&request->settings[i], config, error);
    if (status == HC_OK)
        status = hc_bwrap_config_read(request, own_keys, &config->guest, error);
    return status == HC_OK ? fit_guest(request, config, error) : status;
}
