#include "run/inputs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "run/options.h"

enum { MAX_TOTAL_BYTES = 1 << 30, FIRST_CAPACITY = 16, READ_BYTES = 1 << 16 };

/* One host path on its way in. Both buffers grow and shrink as the walk goes down and up. */
typedef struct input_walk {
    hc_inputs *inputs;
    hc_buffer path;
    hc_buffer name;
} input_walk;

static void truncate_inputs(hc_inputs *inputs, size_t count)
{
    while (inputs->count > count) {
        hc_input *input = &inputs->items[--inputs->count];
        inputs->total_size -= input->size;
        free(input->name);
        free(input->bytes);
    }
    hc_name_tree_clear(&inputs->names);
}

void hc_inputs_clear(hc_inputs *inputs)
{
    truncate_inputs(inputs, 0);
    free(inputs->items);
    *inputs = (hc_inputs){0};
}

static hc_status check_room(const hc_inputs *inputs, const char *name, uint64_t size,
                            hc_error **error)
{
    if (size <= MAX_TOTAL_BYTES - inputs->total_size)
        return HC_OK;
    return hc_fail_name(error, HC_ERR_LIMIT, "input", name, "takes the inputs over 1 GiB in all");
}

static hc_status take_name(hc_inputs *inputs, const char *name, hc_input_kind kind,
                           hc_error **error)
{
    hc_status status = HC_OK;
    /* The tree is dropped when an addition is undone. */
    for (size_t i = inputs->names.files ? inputs->count : 0; !status && i < inputs->count; i++)
        status = hc_name_tree_add_input(&inputs->names, inputs->items[i].name,
                                        inputs->items[i].kind == HC_INPUT_EMPTY_FOLDER, error);
    if (status == HC_OK)
        status = hc_name_tree_add_input(&inputs->names, name, kind == HC_INPUT_EMPTY_FOLDER, error);
    if (status != HC_OK)
        hc_name_tree_clear(&inputs->names);
    return status;
}

static bool reserve_item(hc_inputs *inputs)
{
    if (inputs->count < inputs->capacity)
        return true;
    size_t capacity = inputs->capacity ? 2 * inputs->capacity : FIRST_CAPACITY;
    hc_input *items = realloc(inputs->items, capacity * sizeof *items);
    if (!items)
        return false;
    inputs->items = items;
    inputs->capacity = capacity;
    return true;
}

static hc_status add(hc_inputs *inputs, const char *name, const void *bytes, size_t size,
                     hc_input_kind kind, hc_error **error)
{
    hc_status status = hc_check_relative_name(name, "input", error);
    if (status == HC_OK)
        status = check_room(inputs, name, size, error);
    if (status != HC_OK)
        return status;
    if (!reserve_item(inputs))
        return hc_fail_memory(error);
    hc_input input = {strdup(name), malloc(size + 1), size, kind};
    status =
        input.name && input.bytes ? take_name(inputs, name, kind, error) : hc_fail_memory(error);
    if (status != HC_OK || !input.bytes) {
        free(input.name);
        free(input.bytes);
        return status;
    }
    memcpy(input.bytes, size ? bytes : "", size);
    inputs->items[inputs->count++] = input;
    inputs->total_size += size;
    return HC_OK;
}

hc_status hc_run_options_add_input(hc_run_options *options, const char *name, const void *bytes,
                                   size_t size, hc_error **error)
{
    if (size && !bytes)
        return hc_fail(error, HC_ERR_INVALID, "an input with a size needs bytes");
    return add(&options->inputs, name, bytes, size, HC_INPUT_FILE, error);
}

static hc_status fail_reading(const input_walk *walk, int number, hc_error **error)
{
    char reason[128];
    char *problem = hc_format("cannot be read: %s", hc_errno_text(number, reason, sizeof reason));
    if (!problem)
        return hc_fail_memory(error);
    hc_status status = hc_fail_name(error, number == ENOENT ? HC_ERR_NOT_FOUND : HC_ERR_SYSTEM,
                                    "input", hc_buffer_text(&walk->path), problem);
    free(problem);
    return status;
}

static hc_status add_file(input_walk *walk, int fd, const struct stat *info, hc_error **error)
{
    const char *name = hc_buffer_text(&walk->name);
    hc_buffer content = {0};
    hc_status status = check_room(walk->inputs, name, (uint64_t)info->st_size, error);
    for (ssize_t got = 1; status == HC_OK && got != 0 && content.size <= MAX_TOTAL_BYTES;) {
        if (!hc_buffer_reserve(&content, READ_BYTES))
            status = hc_fail_memory(error);
        else if ((got = read(fd, content.data + content.size, READ_BYTES)) > 0)
            hc_buffer_commit(&content, (size_t)got);
        else if (got < 0 && errno != EINTR)
            status = fail_reading(walk, errno, error);
    }
    if (status == HC_OK)
        status = add(walk->inputs, name, content.data, content.size,
                     info->st_mode & S_IXUSR ? HC_INPUT_EXECUTABLE : HC_INPUT_FILE, error);
    hc_buffer_free(&content);
    return status;
}

static hc_status add_entry(input_walk *walk, int parent, const char *entry, hc_error **error);

static int is_child(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): the limit on a name's length bounds the depth. */
static hc_status add_folder(input_walk *walk, int fd, hc_error **error)
{
    struct dirent **entries = NULL;
    int count = scandirat(fd, ".", &entries, is_child, alphasort);
    if (count < 0)
        return fail_reading(walk, errno, error);
    size_t path_size = walk->path.size;
    size_t name_size = walk->name.size;
    hc_status status = HC_OK;
    if (count == 0 && name_size)
        status = add(walk->inputs, walk->name.data, NULL, 0, HC_INPUT_EMPTY_FOLDER, error);
    for (int i = 0; i < count; i++) {
        const char *entry = entries[i]->d_name;
        hc_buffer_printf(&walk->path, "/%s", entry);
        hc_buffer_printf(&walk->name, "%s%s", name_size ? "/" : "", entry);
        if (status == HC_OK)
            status = add_entry(walk, fd, entry, error);
        hc_buffer_truncate(&walk->path, path_size);
        hc_buffer_truncate(&walk->name, name_size);
        free(entries[i]);
    }
    free((void *)entries);
    return status;
}

/* Follows a link only at the path that the caller named, whose `parent` is AT_FDCWD.
 * NOLINTNEXTLINE(misc-no-recursion) */
static hc_status add_entry(input_walk *walk, int parent, const char *entry, hc_error **error)
{
    if (walk->path.failed || walk->name.failed)
        return hc_fail_memory(error);
    bool named = parent == AT_FDCWD;
    struct stat info;
    if (fstatat(parent, entry, &info, named ? 0 : AT_SYMLINK_NOFOLLOW) != 0)
        return fail_reading(walk, errno, error);
    if (!S_ISREG(info.st_mode) && !S_ISDIR(info.st_mode))
        return hc_fail_name(error, HC_ERR_INVALID, "input", walk->path.data,
                            S_ISLNK(info.st_mode)
                                ? "is a link inside a folder; remove it, or name it by itself"
                                : "is neither a regular file nor a folder");
    if (walk->name.size && hc_check_relative_name(walk->name.data, "input", error) != HC_OK)
        return HC_ERR_INVALID;
    int fd = openat(parent, entry,
                    O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC | (named ? 0 : O_NOFOLLOW));
    if (fd < 0)
        return fail_reading(walk, errno, error);
    hc_status status =
        S_ISDIR(info.st_mode) ? add_folder(walk, fd, error) : add_file(walk, fd, &info, error);
    close(fd);
    return status;
}

hc_status hc_run_options_add_input_path(hc_run_options *options, const char *path, const char *name,
                                        hc_error **error)
{
    if (!path || !*path)
        return hc_fail(error, HC_ERR_INVALID, "an input needs a path");
    size_t size = strlen(path);
    while (size > 1 && path[size - 1] == '/')
        size--;
    input_walk walk = {.inputs = &options->inputs};
    hc_buffer_append(&walk.path, path, size);
    const char *slash = strrchr(hc_buffer_text(&walk.path), '/');
    const char *last = slash ? slash + 1 : hc_buffer_text(&walk.path);
    if (name || (strcmp(last, ".") != 0 && strcmp(last, "..") != 0))
        hc_buffer_puts(&walk.name, name ? name : last);

    size_t count = options->inputs.count;
    hc_status status = add_entry(&walk, AT_FDCWD, path, error);
    if (status != HC_OK)
        truncate_inputs(&options->inputs, count);
    hc_buffer_free(&walk.path);
    hc_buffer_free(&walk.name);
    return status;
}
