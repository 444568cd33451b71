/* What a request asks of a virtual machine, checked. */
#ifndef HC_SANDBOX_BACKENDS_QEMU_CONFIG_H
#define HC_SANDBOX_BACKENDS_QEMU_CONFIG_H

#include "sandbox/backends/bwrap/config.h"

typedef struct hc_qemu_config {
    hc_bwrap_config guest; /* the bubblewrap inside the machine */
    bool is_emulated;
    uint64_t memory_bytes;
    uint64_t cpus;
    const char *kernel; /* borrowed from the request, or NULL */
} hc_qemu_config;

/* Clear `config->guest` afterwards, whatever the status. */
hc_status hc_qemu_config_read(const hc_backend_request *request, hc_qemu_config *config,
                              hc_error **error);
hc_status hc_qemu_read_accel(const hc_backend_request *request, bool *is_emulated,
                             hc_error **error);

#endif
