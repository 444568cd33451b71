/* The command line that starts QEMU inside bubblewrap. */
#ifndef HC_SANDBOX_BACKENDS_QEMU_COMMAND_H
#define HC_SANDBOX_BACKENDS_QEMU_COMMAND_H

#include "base/argv.h"
#include "sandbox/backends/bwrap/command.h"
#include "sandbox/backends/qemu/config.h"

#define HC_QEMU_KVM_DEVICE "/dev/kvm"

/* What it inherits. The first are those of any bwrap command. */
enum {
    HC_QEMU_BRIDGE_FD = HC_BWRAP_FD_COUNT,
    HC_QEMU_KERNEL_FD,
    HC_QEMU_INITRAMFS_FD,
    HC_QEMU_GUEST_COMMAND_FD,
    /* From here on, again those of a bwrap command, to be copied into the machine. */
    HC_QEMU_GUEST_FDS,
    HC_QEMU_FD_COUNT = HC_QEMU_GUEST_FDS + HC_BWRAP_FD_COUNT
};

/* `guest_command` gets what belongs at HC_QEMU_GUEST_COMMAND_FD. Check both for `failed`. */
void hc_qemu_command(const hc_qemu_config *config, const char *qemu, hc_argv *command,
                     hc_buffer *guest_command);

#endif
