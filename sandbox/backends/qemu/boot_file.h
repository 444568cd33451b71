/* Reading the files that a machine boots from. */
#ifndef HC_SANDBOX_BACKENDS_QEMU_BOOT_FILE_H
#define HC_SANDBOX_BACKENDS_QEMU_BOOT_FILE_H

#include "base/buffer.h"

/* Appends a regular file to `content`. Returns an errno value. */
int hc_qemu_read_file(const char *path, hc_buffer *content);
/* Replaces `content` with what it unpacks to, if it is in the form of xz, zstd or gzip. `name` is
 * for an error. */
hc_status hc_qemu_unpack(hc_buffer *content, const char *name, hc_bound bound, hc_error **error);

#endif
