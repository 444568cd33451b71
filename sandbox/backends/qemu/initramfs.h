/* The machine's first file system: our /init, the C library that it runs on, and a few modules. */
#ifndef HC_SANDBOX_BACKENDS_QEMU_INITRAMFS_H
#define HC_SANDBOX_BACKENDS_QEMU_INITRAMFS_H

#include "sandbox/backends/qemu/kernel.h"

/* Where the x86-64 ABI puts the dynamic loader. */
#define HC_QEMU_LIBRARIES "/lib64"

extern const char hc_vm_program[];
extern const size_t hc_vm_program_size;

/* Takes it from the user's cache, or makes it and puts it there. */
hc_status hc_qemu_initramfs(const hc_kernel *kernel, hc_bound bound, hc_buffer *archive,
                            hc_error **error);

#endif
