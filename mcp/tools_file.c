#include <hostcall/tools_file.h>

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bound.h"
#include "base/byte_order_mark.h"
#include "base/json.h"
#include "mcp/tool_entry.h"
#include "registry/catalog.h"

#define FILE_FORM "{\"tools\": {\"NAME\": {\"command\": [\"PROGRAM\"]}}}"

enum { MAX_FILE_MIB = 16, READ_BYTES = 65536 };

static hc_status read_to_end(int fd, hc_bound bound, hc_buffer *text, hc_error **error)
{
    while (text->size <= (size_t)MAX_FILE_MIB << 20) {
        hc_status status = hc_bound_wait(bound, fd, POLLIN, error);
        if (status != HC_OK)
            return status;
        if (!hc_buffer_reserve(text, READ_BYTES))
            return hc_fail_memory(error);
        ssize_t got = read(fd, text->data + text->size, READ_BYTES);
        if (got < 0 && errno != EINTR && errno != EAGAIN)
            return hc_fail_errno(error, errno, "cannot read it");
        hc_buffer_commit(text, got > 0 ? (size_t)got : 0);
        if (got == 0)
            return HC_OK;
    }
    return hc_fail(error, HC_ERR_LIMIT, "it is larger than %d MiB; check the path", MAX_FILE_MIB);
}

static hc_status parse(const hc_buffer *file, hc_value **document, hc_error **error)
{
    size_t size = file->size;
    const char *text = hc_skip_byte_order_mark(hc_buffer_text(file), &size);
    if (size == 0)
        return hc_fail(error, HC_ERR_INVALID, "it is empty; write " FILE_FORM);
    hc_status status = hc_json_read(text, size, HC_DEFAULT_NESTING, document, error);
    if (status == HC_ERR_INVALID)
        return hc_error_context(error, status, "it must be strict JSON");
    return status;
}

static hc_status read_document(const char *path, hc_bound bound, hc_value **document,
                               hc_error **error)
{
    /* Opening a pipe must not block past the bound. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0 && errno == ENOENT)
        return hc_fail(error, HC_ERR_NOT_FOUND, "there is no such file; check the path");
    if (fd < 0)
        return hc_fail_errno(error, errno, "cannot open it");
    hc_buffer text = {0};
    hc_status status = read_to_end(fd, bound, &text, error);
    close(fd);
    if (status == HC_OK)
        status = parse(&text, document, error);
    hc_buffer_free(&text);
    return status;
}

/* Absolute, so that commands do not follow the host to another directory. A pipe has no folder of
 * its own, and takes the current one. */
static hc_status find_folder(const char *path, char **folder, hc_error **error)
{
    struct stat info;
    char *copy = strdup(stat(path, &info) == 0 && S_ISREG(info.st_mode) ? path : ".");
    if (!copy)
        return hc_fail_memory(error);
    *folder = realpath(dirname(copy), NULL);
    hc_status status = *folder ? HC_OK : hc_fail_errno(error, errno, "cannot find its folder");
    free(copy);
    return status;
}

static hc_status check_document(const hc_value *document, hc_error **error)
{
    static const char *const known[] = {"tools", "requireDeclared", NULL};
    static const char *const unenforced[] = {"mcpServers", NULL};
    if (hc_value_type(document) != HC_OBJECT)
        return hc_fail(error, HC_ERR_INVALID, "it must hold an object; write " FILE_FORM);
    const hc_value *tools = hc_value_get(document, "tools");
    if (tools && hc_value_type(tools) != HC_OBJECT)
        return hc_fail(error, HC_ERR_INVALID, "\"tools\" must be an object; write " FILE_FORM);
    const hc_value *required = hc_value_get(document, "requireDeclared");
    if (required && hc_value_type(required) != HC_BOOL)
        return hc_fail(error, HC_ERR_INVALID, "\"requireDeclared\" must be true or false");
    return hc_check_keys(document, known, unenforced, error);
}

static hc_status add_tools(hc_registry *registry, const hc_value *document, const char *folder,
                           hc_error **error)
{
    const hc_value *entries = hc_value_get(document, "tools");
    size_t count = hc_value_count(entries);
    hc_tool **tools = calloc(count + 1, sizeof(hc_tool *));
    if (!tools)
        return hc_fail_memory(error);
    hc_status status = HC_OK;
    for (size_t i = 0; status == HC_OK && i < count; i++)
        status = hc_tool_from_entry(entries, i, folder, &tools[i], error);
    if (status == HC_OK) {
        bool required = hc_value_bool(hc_value_get(document, "requireDeclared"));
        status = hc_registry_add_all(registry, tools, count, required, error);
    } else {
        for (size_t i = 0; i < count; i++)
            hc_tool_free(tools[i]);
    }
    free((void *)tools);
    return status;
}

hc_status hc_registry_load(hc_registry *registry, const char *path, hc_bound bound,
                           hc_error **error)
{
    hc_value *document = NULL;
    char *folder = NULL;
    hc_status status = read_document(path, bound, &document, error);
    if (status == HC_OK)
        status = check_document(document, error);
    if (status == HC_OK)
        status = find_folder(path, &folder, error);
    if (status == HC_OK)
        status = add_tools(registry, document, folder, error);
    free(folder);
    hc_value_free(document);
    return status == HC_OK ? HC_OK : hc_error_context(error, status, "tools file %s", path);
}
