#include "sandbox/backends/qemu/config.h"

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

hc_status hc_qemu_config_read(const hc_backend_request *request, hc_qemu_config *config,
                              hc_error **error)
{
    static const char *const own_keys[] = {"accel", "kernel", "cpus", NULL};
    *config = (hc_qemu_config){.memory_bytes = 2048 * HC_MIB, .cpus = 1};
    hc_status status = hc_qemu_read_accel(request, &config->is_emulated, error);
    bool limits_processes = false;
    for (size_t i = 0; status == HC_OK && i < request->setting_count; i++) {
        status = read_setting(&request->settings[i], config, error);
        limits_processes |= strcmp(request->settings[i].key, "processes") == 0;
    }
    if (status == HC_OK)
        status = hc_bwrap_config_read(request, own_keys, &config->guest, error);
    config->guest.network = false;
    config->guest.memory_bytes = memory_for_processes(config->memory_bytes);
    if (!limits_processes)
        config->guest.processes = DEFAULT_PROCESSES;
    return status;
}
