#include "sandbox/backends/settings.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/guest_path.h"
#include "base/size.h"

/* Past any machine, and short of what the kernel would overflow on. */
#define MAX_BYTES (UINT64_C(1) << 50)

hc_status hc_setting_work_root(const char *path, hc_buffer *work_root, hc_error **error)
{
    static const char *const taken[] = {"/usr", "/bin", "/sbin", "/lib",  "/lib32",
                                        "/etc", "/dev", "/proc", "/lib64"};
    path = path ? path : "/workspace";
    hc_status status = hc_guest_path_clean(path, "the work root", work_root, error);
    if (status != HC_OK)
        return status;
    if (work_root->failed)
        return hc_fail_memory(error);
    bool usable = work_root->size > 1;
    for (size_t i = 0; usable && i < HC_COUNT(taken); i++)
        usable = !hc_guest_path_is_within(work_root->data, taken[i]);
    if (!usable)
        return hc_fail(error, HC_ERR_INVALID,
                       "the work root %s is among the sandbox's system files; choose a directory "
                       "such as /workspace",
                       path);
    return HC_OK;
}

hc_status hc_setting_size(const char *backend, const hc_backend_setting *setting,
                          uint64_t least_mib, uint64_t *bytes, hc_error **error)
{
    if (!hc_parse_size(setting->value, bytes) || *bytes < least_mib * HC_MIB || *bytes > MAX_BYTES)
        return hc_fail(error, HC_ERR_INVALID,
                       "the %s setting %s=%s is not a size of at least %um; write it like 512m "
                       "or 2g",
                       backend, setting->key, setting->value, (unsigned)least_mib);
    return HC_OK;
}

hc_status hc_setting_count(const char *backend, const hc_backend_setting *setting, uint64_t *count,
                           hc_error **error)
{
    if (!hc_parse_count(setting->value, count) || *count == 0 || *count > INT_MAX)
        return hc_fail(error, HC_ERR_INVALID,
                       "the %s setting %s=%s must be a whole number from 1 to %d", backend,
                       setting->key, setting->value, INT_MAX);
    return HC_OK;
}

hc_status hc_setting_share(const char *backend, const char *path, const char *work_root,
                           hc_buffer *shares, hc_error **error)
{
    char resolved[PATH_MAX];
    if (!realpath(path, resolved))
        return hc_fail(error, HC_ERR_INVALID,
                       "cannot use the %s setting share=%s (%s); name a file or directory of "
                       "the host",
                       backend, path, strerror_r(errno, resolved, sizeof resolved));
    /* An absolute path keeps its spelling, which is the one that the guest's programs expect. */
    bool as_given = path[0] == '/' && !strstr(path, "/..");
    size_t start = shares->size;
    hc_status status = hc_guest_path_clean(as_given ? path : resolved, "a share", shares, error);
    if (status != HC_OK)
        return status;
    hc_buffer_putc(shares, '\0');
    if (shares->failed)
        return hc_fail_memory(error);
    const char *share = shares->data + start;
    if (strcmp(resolved, "/") == 0 || hc_guest_path_is_within(share, work_root) ||
        hc_guest_path_is_within(work_root, share))
        return hc_fail(error, HC_ERR_INVALID,
                       "the %s setting share=%s overlaps the work root %s; share another "
                       "directory, or move the work root",
                       backend, path, work_root);
    return HC_OK;
}
