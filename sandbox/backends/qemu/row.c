/* The qemu sandbox's row in the table of built-in backends. */
#include <stdlib.h>

#include "sandbox/backends/qemu/machine.h"

/* QEMU's security policy covers hardware virtualisation only. Under emulation, what is left is the
 * bubblewrap around it. */
static hc_status find_isolation(const hc_backend_request *request, hc_bound bound,
                                hc_isolation *isolation, hc_error **error)
{
    (void)bound;
    bool is_emulated;
    hc_status status = hc_qemu_read_accel(request, &is_emulated, error);
    *isolation = is_emulated ? HC_ISOLATION_CONTAINER : HC_ISOLATION_MICROVM;
    return status;
}

static hc_status open_configured(const hc_qemu_config *config, hc_bound bound, hc_sandbox **sandbox,
                                 hc_error **error)
{
    const hc_bwrap_config *guest = &config->guest;
    hc_machine *self = malloc(sizeof *self);
    if (!self)
        return hc_fail_memory(error);
    *self = (hc_machine){.bwrap = {.control = -1}, .last_words = -1};
    hc_status status = hc_machine_start(self, config, bound, error);
    if (status == HC_OK && guest->gateway)
        status = hc_bwrap_connect_gateway(&self->bwrap, guest->gateway, bound, error);
    if (status != HC_OK) {
        hc_machine_ops.release(self);
        return status;
    }
    status = hc_sandbox_new(&hc_machine_ops, self, guest->work_root.data, sandbox, error);
    if (status == HC_OK)
        hc_sandbox_set_tracking(*sandbox, &hc_machine_tracking,
                                (hc_sum_limits){guest->memory_bytes, guest->cpu_seconds});
    return status;
}

static hc_status open_machine(const hc_backend_request *request, hc_bound bound,
                              hc_sandbox **sandbox, hc_error **error)
{
    hc_qemu_config config;
    hc_status status = hc_qemu_config_read(request, &config, error);
    if (status == HC_OK)
        status = open_configured(&config, bound, sandbox, error);
    hc_bwrap_config_clear(&config.guest);
    return status;
}

const hc_builtin hc_qemu_builtin = {.name = "qemu",
                                    .egress_modes = HC_EGRESS_CLOSED | HC_EGRESS_ALLOWLIST |
                                                    HC_EGRESS_UNRESTRICTED,
                                    .has_only_proxy = true,
                                    .open = open_machine,
                                    .find_isolation = find_isolation};
