#include "sandbox/backends/fake/files.h"

#include <stdlib.h>
#include <string.h>

#include "base/guest_path.h"
#include "sandbox/files/names.h"

typedef struct hc_fake_file {
    struct hc_fake_file *next;
    hc_file_type type;
    hc_buffer content;
    char path[];
} fake_file;

static fake_file *find(const hc_fake_files *files, const char *path, size_t size)
{
    fake_file *file = files->first;
    while (file && (strncmp(file->path, path, size) != 0 || file->path[size] != '\0'))
        file = file->next;
    return file;
}

static fake_file *find_or_add(hc_fake_files *files, const char *path, size_t size,
                              hc_file_type type)
{
    fake_file *file = find(files, path, size);
    if (file)
        return file;
    file = calloc(1, sizeof *file + size + 1);
    if (!file)
        return NULL;
    memcpy(file->path, path, size);
    file->type = type;
    file->next = files->first;
    files->first = file;
    return file;
}

static hc_status make_parents(hc_fake_files *files, const char *path, hc_error **error)
{
    for (const char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        const fake_file *parent =
            find_or_add(files, path, (size_t)(slash - path), HC_FILE_DIRECTORY);
        if (!parent)
            return hc_fail_memory(error);
        if (parent->type != HC_FILE_DIRECTORY)
            return hc_fail_path(error, HC_ERR_GUEST, parent->path, "is not a directory");
    }
    return HC_OK;
}

hc_status hc_fake_files_put(hc_fake_files *files, const char *path, hc_file_type type,
                            const void *bytes, size_t size, hc_error **error)
{
    if (type != HC_FILE_DIRECTORY && hc_fake_files_stat(files, path).type == HC_FILE_DIRECTORY)
        return hc_fail_path(error, HC_ERR_GUEST, path, "is a directory");
    if (strcmp(path, "/") == 0)
        return HC_OK;
    hc_status status = make_parents(files, path, error);
    if (status != HC_OK)
        return status;
    hc_buffer content = {0};
    if (type == HC_FILE_REGULAR && size > 0)
        hc_buffer_append(&content, bytes, size);
    fake_file *file = content.failed ? NULL : find_or_add(files, path, strlen(path), type);
    if (!file) {
        hc_buffer_free(&content);
        return hc_fail_memory(error);
    }
    hc_buffer_free(&file->content);
    file->content = content;
    file->type = type;
    return HC_OK;
}

hc_file_info hc_fake_files_stat(const hc_fake_files *files, const char *path)
{
    const fake_file *file = find(files, path, strlen(path));
    if (!file)
        return (hc_file_info){strcmp(path, "/") == 0 ? HC_FILE_DIRECTORY : HC_FILE_ABSENT, -1};
    return (hc_file_info){file->type,
                          file->type == HC_FILE_REGULAR ? (int64_t)file->content.size : -1};
}

hc_status hc_fake_files_read(const hc_fake_files *files, const char *path, uint64_t offset,
                             hc_reply *bytes, hc_error **error)
{
    const fake_file *file = find(files, path, strlen(path));
    if (!file)
        return hc_fail_path(error, HC_ERR_NOT_FOUND, path, "is absent: no such file");
    if (file->type != HC_FILE_REGULAR)
        return hc_fail_path(error, HC_ERR_GUEST, path, "is not a regular file");
    if (offset >= file->content.size)
        return HC_OK;
    return hc_reply_append(bytes, file->content.data + offset, file->content.size - (size_t)offset);
}

hc_status hc_fake_files_list(const hc_fake_files *files, const char *path, hc_reply *entries)
{
    size_t name_offset = strcmp(path, "/") == 0 ? 1 : strlen(path) + 1;
    hc_status status = HC_OK;
    for (const fake_file *file = files->first; file && status == HC_OK; file = file->next)
        if (hc_guest_path_is_below(file->path, path) && !strchr(file->path + name_offset, '/'))
            status = hc_reply_add_entry(entries, file->path + name_offset, file->type);
    return status;
}

void hc_fake_files_remove(hc_fake_files *files, const char *path)
{
    for (fake_file **link = &files->first; *link;) {
        fake_file *file = *link;
        if (strcmp(file->path, path) == 0 || hc_guest_path_is_below(file->path, path)) {
            *link = file->next;
            hc_buffer_free(&file->content);
            free(file);
        } else {
            link = &file->next;
        }
    }
}

void hc_fake_files_clear(hc_fake_files *files)
{
    hc_fake_files_remove(files, "/");
}
