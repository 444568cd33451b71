/* A file tree in memory, with the file callbacks of hc_sandbox_ops over it. Its links lead nowhere.
 * Paths are absolute and clean. Start from {0}; the caller locks. */
#ifndef HC_SANDBOX_BACKENDS_FAKE_FILES_H
#define HC_SANDBOX_BACKENDS_FAKE_FILES_H

#include "sandbox/sandbox.h"

typedef struct hc_fake_files {
    struct hc_fake_file *first;
} hc_fake_files;

void hc_fake_files_clear(hc_fake_files *files);
/* Makes the parents, and replaces anything but a directory. */
hc_status hc_fake_files_put(hc_fake_files *files, const char *path, hc_file_type type,
                            const void *bytes, size_t size, hc_error **error);
hc_file_info hc_fake_files_stat(const hc_fake_files *files, const char *path);
hc_status hc_fake_files_read(const hc_fake_files *files, const char *path, uint64_t offset,
                             hc_reply *bytes, hc_error **error);
hc_status hc_fake_files_list(const hc_fake_files *files, const char *path, hc_reply *entries);
void hc_fake_files_remove(hc_fake_files *files, const char *path);

#endif
