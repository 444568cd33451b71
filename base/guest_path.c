#include "base/guest_path.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_PATH_BYTES = 4095, MAX_NAME_BYTES = 255, QUOTED_BYTES = 200 };

static hc_status refuse(const char *path, const char *what, const char *fault, hc_error **error)
{
    hc_buffer quoted = {0};
    hc_buffer_append_printable(&quoted, path, strlen(path), QUOTED_BYTES);
    hc_fail(error, HC_ERR_INVALID, "%s \"%s\" %s", what, hc_buffer_text(&quoted), fault);
    hc_buffer_free(&quoted);
    return HC_ERR_INVALID;
}

/* Returns what is wrong with `path`, or NULL. */
static const char *append_segments(const char *path, hc_buffer *clean)
{
    size_t total = 0;
    for (size_t size = 0; *path; path += size) {
        path += strspn(path, "/");
        size = strcspn(path, "/");
        if (size == 0 || (size == 1 && path[0] == '.'))
            continue;
        if (size == 2 && path[0] == '.' && path[1] == '.')
            return "must not have a \"..\" segment";
        if (size > MAX_NAME_BYTES)
            return "is too long: a name holds at most 255 bytes";
        total += 1 + size;
        if (total > MAX_PATH_BYTES)
            return "is too long: a path holds at most 4095 bytes";
        hc_buffer_putc(clean, '/');
        hc_buffer_append(clean, path, size);
    }
    if (total == 0)
        hc_buffer_putc(clean, '/');
    return NULL;
}

hc_status hc_guest_path_clean(const char *path, const char *what, hc_buffer *clean,
                              hc_error **error)
{
    if (!path || path[0] != '/')
        return refuse(path ? path : "", what, "must be an absolute path", error);
    size_t start = clean->size;
    const char *fault = append_segments(path, clean);
    if (fault) {
        hc_buffer_truncate(clean, start);
        return refuse(path, what, fault, error);
    }
    return clean->failed ? hc_fail_memory(error) : HC_OK;
}

hc_status hc_guest_path_resolve(const char *directory, const char *path, hc_buffer *clean,
                                hc_error **error)
{
    char *joined = path[0] == '/' ? strdup(path) : hc_format("%s/%s", directory, path);
    if (!joined)
        return hc_fail_memory(error);
    hc_status status = hc_guest_path_clean(joined, "the guest path", clean, error);
    free(joined);
    return status;
}

bool hc_guest_path_is_below(const char *path, const char *directory)
{
    size_t size = strcmp(directory, "/") == 0 ? 0 : strlen(directory);
    return strncmp(path, directory, size) == 0 && path[size] == '/' && path[size + 1] != '\0';
}

bool hc_guest_path_is_within(const char *path, const char *directory)
{
    return strcmp(path, directory) == 0 || hc_guest_path_is_below(path, directory);
}
