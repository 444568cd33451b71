/* The public file primitives: behind their capabilities, and confined to the work root. */
#include "sandbox/files/confine.h"

hc_status hc_sandbox_stat(hc_sandbox *sandbox, const char *path, hc_bound bound, hc_file_info *info,
                          hc_error **error)
{
    *info = (hc_file_info){HC_FILE_ABSENT, -1};
    hc_status status = hc_sandbox_require(sandbox, HC_CAP_FILES_OUT, "stat a file", error);
    if (status != HC_OK)
        return status;
    return hc_confined_stat(sandbox, hc_sandbox_work_root(sandbox), path, bound, info, error);
}

hc_status hc_sandbox_read(hc_sandbox *sandbox, const char *path, size_t max_size, hc_bound bound,
                          char **bytes, size_t *size, hc_error **error)
{
    *bytes = NULL;
    hc_buffer content = {0};
    hc_status status = hc_sandbox_require(sandbox, HC_CAP_FILES_OUT, "read a file", error);
    if (status == HC_OK)
        status = hc_confined_read(sandbox, hc_sandbox_work_root(sandbox), path, max_size, bound,
                                  &content, error);
    if (status == HC_OK) {
        *bytes = hc_buffer_take(&content, size);
        status = *bytes ? HC_OK : hc_fail_memory(error);
    }
    hc_buffer_free(&content);
    return status;
}

hc_status hc_sandbox_write(hc_sandbox *sandbox, const char *path, const void *bytes, size_t size,
                           hc_bound bound, hc_error **error)
{
    hc_status status = hc_sandbox_require(sandbox, HC_CAP_FILES_IN, "write a file", error);
    if (status != HC_OK)
        return status;
    return hc_confined_write(sandbox, hc_sandbox_work_root(sandbox), path, bytes, size, bound,
                             error);
}

hc_status hc_sandbox_remove(hc_sandbox *sandbox, const char *path, bool recursive, hc_bound bound,
                            hc_error **error)
{
    hc_status status = hc_sandbox_require(sandbox, HC_CAP_FILES_DELETE, "remove a file", error);
    if (status != HC_OK)
        return status;
    return hc_confined_remove(sandbox, hc_sandbox_work_root(sandbox), path, recursive, bound,
                              error);
}

hc_status hc_sandbox_list(hc_sandbox *sandbox, const char *path, size_t max_entries, hc_bound bound,
                          hc_listing **listing, hc_error **error)
{
    *listing = NULL;
    hc_status status = hc_sandbox_require(sandbox, HC_CAP_FILES_LIST, "list a directory", error);
    if (status != HC_OK)
        return status;
    return hc_confined_list(sandbox, hc_sandbox_work_root(sandbox), path, max_entries, bound,
                            listing, error);
}
