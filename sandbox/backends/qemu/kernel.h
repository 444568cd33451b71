/* Finding a kernel, and the modules that it needs to reach the port and the host's files. */
#ifndef HC_SANDBOX_BACKENDS_QEMU_KERNEL_H
#define HC_SANDBOX_BACKENDS_QEMU_KERNEL_H

#include "base/argv.h"

#define HC_QEMU_KERNEL_REMEDY                                                                      \
    "install a generic kernel (apt install linux-image-amd64), or unpack its package anywhere "    \
    "and give --sandbox-opt kernel=FOLDER/boot/vmlinuz-VERSION"

typedef struct hc_kernel {
    const char *path; /* borrowed */
    hc_buffer image;
    char release[65]; /* as `uname -r` gives it */
} hc_kernel;

/* The paths of the host's installed kernels: the running one, and then the newest first. */
void hc_kernel_list_installed(hc_argv *paths);
/* Free `kernel->image` afterwards, whatever the status. */
hc_status hc_kernel_read(const char *path, hc_kernel *kernel, hc_error **error);

/* Replaces the image with the ELF file inside it, if QEMU can boot that, and caches it. The machine
 * then need not unpack its kernel, which under emulation is over half of a boot. */
void hc_kernel_unpack(hc_kernel *kernel, hc_bound bound);

/* Calls `take` with each module that is not built in, unpacked, and after those that it needs. */
hc_status hc_kernel_each_module(const hc_kernel *kernel,
                                void (*take)(void *user, const hc_buffer *module), void *user,
                                hc_bound bound, hc_error **error);

#endif
