#include "sandbox/files/confine.h"

#include <string.h>

#include "base/guest_path.h"
#include "sandbox/files/exec_files.h"
#include "sandbox/files/names.h"

/* ".." is refused, not resolved: the name before it may be a link. */
static bool climbs(const char *path)
{
    for (const char *dots = strstr(path, ".."); dots; dots = strstr(dots + 1, ".."))
        if ((dots == path || dots[-1] == '/') && (dots[2] == '\0' || dots[2] == '/'))
            return true;
    return false;
}

static hc_status refuse_escape(const char *top, const char *path, const char *fault,
                               hc_error **error)
{
    hc_fail_path(error, HC_ERR_NOT_CONFINED, path, fault);
    hc_error_context(error, HC_ERR_NOT_CONFINED, "a path must stay inside %s", top);
    return HC_ERR_NOT_CONFINED;
}

/* Fills the empty `clean` with `path` as seen from clean `top`, by text alone. */
static hc_status resolve(const char *top, const char *path, hc_buffer *clean, hc_error **error)
{
    if (!path || !*path) {
        hc_fail(error, HC_ERR_INVALID, "the guest path is empty; \".\" names %s", top);
        return HC_ERR_INVALID;
    }
    if (climbs(path))
        return refuse_escape(top, path, "has a \"..\" segment", error);
    hc_status status = hc_guest_path_resolve(top, path, clean, error);
    if (status != HC_OK || strcmp(clean->data, top) == 0 ||
        hc_guest_path_is_below(clean->data, top))
        return status;
    return refuse_escape(top, path, "lies outside", error);
}

static size_t end_of_next_name(const char *path, size_t offset)
{
    return offset + 1 + strcspn(path + offset + 1, "/");
}

/* Moves `*end` from the work root down `path`, past directories only, and describes what is there.
 */
static hc_status descend(hc_sandbox *sandbox, hc_buffer *path, size_t *end, hc_bound bound,
                         hc_file_info *info, hc_error **error)
{
    if (!hc_sandbox_backend_ops(sandbox)->stat) {
        size_t steps = 0;
        hc_status status = hc_descend_by_exec(sandbox, path->data, bound, &steps, info, error);
        for (; steps > 0 && *end < path->size; steps--)
            *end = end_of_next_name(path->data, *end);
        return status;
    }
    for (;; *end = end_of_next_name(path->data, *end)) {
        char next = path->data[*end];
        path->data[*end] = '\0';
        hc_status status = hc_sandbox_stat_raw(sandbox, path->data, bound, info, error);
        path->data[*end] = next;
        if (status != HC_OK || !next || info->type != HC_FILE_DIRECTORY)
            return status;
    }
}

static hc_status refuse_link(const char *path, hc_error **error)
{
    return hc_fail_path(error, HC_ERR_LINK, path,
                        "is a symbolic link, and links are never followed; use the real path");
}

static hc_status walk(hc_sandbox *sandbox, hc_bound bound, hc_confined *found, hc_error **error)
{
    size_t end = strlen(hc_sandbox_work_root(sandbox));
    hc_file_info last = {HC_FILE_ABSENT, -1};
    hc_status status = descend(sandbox, &found->path, &end, bound, &last, error);
    if (status != HC_OK)
        return status;
    bool arrived = end == found->path.size;
    if (last.type == HC_FILE_LINK && (!arrived || found->is_top)) {
        hc_buffer_truncate(&found->path, end);
        return refuse_link(found->path.data, error);
    }
    if (arrived)
        found->info = last;
    else if (last.type == HC_FILE_DIRECTORY)
        return hc_fail_path(error, HC_ERR_BACKEND, found->path.data,
                            "changed while it was checked");
    else
        found->blocked = last.type != HC_FILE_ABSENT;
    return HC_OK;
}

hc_status hc_confine(hc_sandbox *sandbox, const char *directory, const char *path, hc_bound bound,
                     hc_confined *found, hc_error **error)
{
    *found = (hc_confined){.info = {HC_FILE_ABSENT, -1}};
    hc_buffer top = {0};
    hc_status status = resolve(hc_sandbox_work_root(sandbox), directory, &top, error);
    if (status == HC_OK)
        status = resolve(top.data, path, &found->path, error);
    found->is_top = found->path.size == top.size;
    hc_buffer_free(&top);
    return status == HC_OK ? walk(sandbox, bound, found, error) : status;
}

hc_status hc_confined_expect(const hc_confined *found, hc_file_type type, hc_error **error)
{
    const char *path = found->path.data;
    if (found->info.type == type)
        return HC_OK;
    if (found->info.type == HC_FILE_LINK)
        return refuse_link(path, error);
    if (found->info.type == HC_FILE_ABSENT)
        return hc_fail_path(error, HC_ERR_NOT_FOUND, path, "is absent: no such file or directory");
    return hc_fail_path(error, HC_ERR_GUEST, path,
                        type == HC_FILE_DIRECTORY ? "is not a directory" : "is not a regular file");
}

hc_status hc_confined_stat(hc_sandbox *sandbox, const char *directory, const char *path,
                           hc_bound bound, hc_file_info *info, hc_error **error)
{
    hc_confined found;
    hc_status status = hc_confine(sandbox, directory, path, bound, &found, error);
    *info = found.info;
    hc_buffer_free(&found.path);
    return status;
}

static hc_status read_whole(hc_sandbox *sandbox, const hc_confined *found, size_t max_size,
                            hc_bound bound, hc_buffer *bytes, hc_error **error)
{
    /* The size spares a transfer, but the file may have grown since. */
    if (found->info.size < 0 || (uint64_t)found->info.size <= max_size) {
        size_t start = bytes->size;
        size_t one_more = max_size < SIZE_MAX ? max_size + 1 : max_size;
        hc_status status =
            hc_sandbox_read_raw(sandbox, found->path.data, 0, one_more, bound, bytes, error);
        if (status != HC_OK || bytes->size - start <= max_size)
            return status;
        hc_buffer_truncate(bytes, start);
    }
    hc_fail_path(error, HC_ERR_LIMIT, found->path.data, "is too large");
    return hc_error_context(error, HC_ERR_LIMIT, "cannot read over %zu bytes", max_size);
}

hc_status hc_confined_read(hc_sandbox *sandbox, const char *directory, const char *path,
                           size_t max_size, hc_bound bound, hc_buffer *bytes, hc_error **error)
{
    hc_confined found;
    hc_status status = hc_confine(sandbox, directory, path, bound, &found, error);
    if (status == HC_OK)
        status = hc_confined_expect(&found, HC_FILE_REGULAR, error);
    if (status == HC_OK)
        status = read_whole(sandbox, &found, max_size, bound, bytes, error);
    hc_buffer_free(&found.path);
    return status;
}

static hc_status check_writable(const hc_confined *found, hc_error **error)
{
    const char *path = found->path.data;
    if (found->is_top)
        return hc_fail_path(error, HC_ERR_INVALID, path,
                            "is the working directory itself; name a file inside it");
    if (found->info.type == HC_FILE_LINK)
        return refuse_link(path, error);
    if (found->info.type == HC_FILE_DIRECTORY)
        return hc_fail_path(error, HC_ERR_GUEST, path, "is a directory, so it cannot be written");
    if (found->blocked)
        return hc_fail_path(error, HC_ERR_GUEST, path, "has a parent that is not a directory");
    return HC_OK;
}

hc_status hc_confined_write(hc_sandbox *sandbox, const char *directory, const char *path,
                            const void *bytes, size_t size, hc_bound bound, hc_error **error)
{
    if (!bytes && size > 0)
        return hc_fail(error, HC_ERR_INVALID, "a write of %zu bytes needs the bytes", size);
    hc_confined found;
    hc_status status = hc_confine(sandbox, directory, path, bound, &found, error);
    if (status == HC_OK)
        status = check_writable(&found, error);
    if (status == HC_OK)
        status = hc_sandbox_write_raw(sandbox, found.path.data, bytes, size, bound, error);
    hc_buffer_free(&found.path);
    return status;
}

static hc_status check_removable(const hc_confined *found, bool recursive, hc_error **error)
{
    if (found->is_top)
        return hc_fail_path(error, HC_ERR_INVALID, found->path.data,
                            "is the working directory itself; remove what is inside it");
    if (found->info.type == HC_FILE_DIRECTORY && !recursive)
        return hc_fail_path(error, HC_ERR_INVALID, found->path.data,
                            "is a directory; ask for a recursive removal");
    return HC_OK;
}

hc_status hc_confined_remove(hc_sandbox *sandbox, const char *directory, const char *path,
                             bool recursive, hc_bound bound, hc_error **error)
{
    hc_confined found;
    hc_status status = hc_confine(sandbox, directory, path, bound, &found, error);
    if (status == HC_OK)
        status = check_removable(&found, recursive, error);
    if (status == HC_OK && found.info.type != HC_FILE_ABSENT)
        status = hc_sandbox_remove_raw(sandbox, found.path.data, recursive, bound, error);
    hc_buffer_free(&found.path);
    return status;
}
