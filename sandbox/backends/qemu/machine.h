/* The qemu sandbox: the bwrap sandbox, inside a virtual machine, inside bubblewrap. A bridge beside
 * QEMU (sandbox/agent/vm/) answers on the control socket as bwrap's first process does, so the two
 * backends share most of their operations. */
#ifndef HC_SANDBOX_BACKENDS_QEMU_MACHINE_H
#define HC_SANDBOX_BACKENDS_QEMU_MACHINE_H

#include "sandbox/backends/bwrap/backend.h"
#include "sandbox/backends/qemu/config.h"
#include "sandbox/tracking.h"

typedef struct hc_machine {
    hc_bwrap bwrap;
    int last_words; /* a file in which the bridge says why the machine ended */
} hc_machine;

/* `self` starts with its descriptors at -1. */
hc_status hc_machine_start(hc_machine *self, const hc_qemu_config *config, hc_bound bound,
                           hc_error **error);

/* Each takes an hc_machine from malloc. */
extern const hc_sandbox_ops hc_machine_ops;
extern const hc_tracking_ops hc_machine_tracking;

#endif
