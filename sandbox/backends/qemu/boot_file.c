#include "sandbox/backends/qemu/boot_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/process.h"

enum { MAX_FILE_BYTES = 512 << 20, MAX_COMPLAINT_BYTES = 200 };

static int read_open_file(int fd, hc_buffer *content)
{
    struct stat file;
    if (fstat(fd, &file) != 0)
        return errno;
    if (!S_ISREG(file.st_mode))
        return S_ISDIR(file.st_mode) ? EISDIR : EINVAL;
    if (file.st_size > MAX_FILE_BYTES)
        return EFBIG;
    if (!hc_buffer_reserve(content, (size_t)file.st_size))
        return ENOMEM;
    for (size_t left = (size_t)file.st_size; left > 0;) {
        ssize_t size = read(fd, content->data + content->size, left);
        if (size <= 0)
            return size < 0 ? errno : EIO;
        hc_buffer_commit(content, (size_t)size);
        left -= (size_t)size;
    }
    return 0;
}

int hc_qemu_read_file(const char *path, hc_buffer *content)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    int failure = fd < 0 ? errno : read_open_file(fd, content);
    hc_descriptor_close(&fd);
    return failure;
}

static const char *unpacker_for(const hc_buffer *content)
{
    static const struct {
        const char *magic;
        const char *program;
    } formats[] = {{"\3757zXZ", "xz"}, {"\x28\xb5\x2f\xfd", "zstd"}, {"\x1f\x8b", "gzip"}};
    for (size_t i = 0; i < HC_COUNT(formats); i++)
        if (strncmp(hc_buffer_text(content), formats[i].magic, strlen(formats[i].magic)) == 0)
            return formats[i].program;
    return NULL;
}

hc_status hc_qemu_unpack(hc_buffer *content, const char *name, hc_bound bound, hc_error **error)
{
    const char *program = unpacker_for(content);
    if (!program)
        return HC_OK;
    hc_command command = {.argv = (const char *[]){program, "-dc", NULL}};
    hc_capture capture = {.input = content->data,
                          .input_size = content->size,
                          .max_out = MAX_FILE_BYTES,
                          .max_err = MAX_COMPLAINT_BYTES};
    hc_status status = hc_process_capture(&command, &capture, bound, error);
    if (status == HC_ERR_NOT_FOUND)
        status =
            hc_error_context(error, HC_ERR_UNSUPPORTED, "install %s to unpack %s", program, name);
    else if (status == HC_OK && capture.exit_code != 0)
        status =
            hc_fail(error, HC_ERR_UNSUPPORTED, "cannot unpack %s: %.*s", name,
                    (int)strcspn(hc_buffer_text(&capture.err), "\n"), hc_buffer_text(&capture.err));
    hc_buffer_free(content);
    hc_buffer_free(&capture.err);
    *content = capture.out;
    return status;
}
