/* Reading the settings that several backends share. `backend` is the name to put in an error. */
#ifndef HC_SANDBOX_BACKENDS_SETTINGS_H
#define HC_SANDBOX_BACKENDS_SETTINGS_H

#include "base/buffer.h"
#include "sandbox/backends/builtin.h"

#define HC_MIB (UINT64_C(1) << 20)

/* Where a sandbox that we make can mount its workspace. A NULL `path` means /workspace. */
hc_status hc_setting_work_root(const char *path, hc_buffer *work_root, hc_error **error);
hc_status hc_setting_size(const char *backend, const hc_backend_setting *setting,
                          uint64_t least_mib, uint64_t *bytes, hc_error **error);
hc_status hc_setting_count(const char *backend, const hc_backend_setting *setting, uint64_t *count,
                           hc_error **error);
/* Appends the absolute form of a host path to `shares`, with its NUL. */
hc_status hc_setting_share(const char *backend, const char *path, const char *work_root,
                           hc_buffer *shares, hc_error **error);

#endif
