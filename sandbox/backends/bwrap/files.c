/* Files in the sandbox. Its first process opens them, so no path is ever resolved on the host. */
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bound.h"
#include "sandbox/backends/bwrap/backend.h"

enum { QUOTED_PATH_BYTES = 256 };

static bool means_absent(int errno_value)
{
    return errno_value == ENOENT || errno_value == ENOTDIR;
}

static hc_status fail_file(hc_error **error, hc_status status, const char *action, const char *path,
                           int errno_value)
{
    if (errno_value == EMFILE || errno_value == ENFILE)
        status = HC_ERR_SYSTEM;
    char reason[128];
    hc_buffer quoted = {0};
    hc_buffer_append_printable(&quoted, path, strlen(path), QUOTED_PATH_BYTES);
    hc_fail(error, status, "cannot %s %s in the sandbox: %s", action, hc_buffer_text(&quoted),
            errno_value == EINVAL ? "not a regular file"
                                  : hc_errno_text(errno_value, reason, sizeof reason));
    hc_buffer_free(&quoted);
    return status;
}

hc_status hc_bwrap_fail_read(hc_error **error, const char *path, int errno_value)
{
    return fail_file(error, means_absent(errno_value) ? HC_ERR_NOT_FOUND : HC_ERR_GUEST, "read",
                     path, errno_value);
}

hc_status hc_bwrap_fail_write(hc_error **error, const char *path, int errno_value)
{
    return fail_file(error, HC_ERR_GUEST, "write", path, errno_value);
}

static hc_status ask_about(const hc_bwrap *sandbox, hc_init_operation operation, const char *path,
                           hc_bound bound, hc_init_answer *answer, int *fd, hc_error **error)
{
    int answers = -1;
    hc_bwrap_request request = {.operation = operation, .text = path};
    hc_status status = hc_bwrap_ask(sandbox->control, &request, bound, &answers, error);
    if (status == HC_OK)
        status = hc_bwrap_await(answers, bound, answer, fd, error);
    hc_descriptor_close(&answers);
    /* The kernel drops a descriptor for which the host has no room. */
    if (status == HC_OK && fd && *fd < 0 && !answer->error)
        answer->error = EMFILE;
    return status;
}

hc_status hc_bwrap_stat(void *self, const char *path, hc_bound bound, hc_file_info *info,
                        hc_error **error)
{
    hc_init_answer answer = {0};
    hc_status status = ask_about(self, HC_INIT_STAT, path, bound, &answer, NULL, error);
    if (status != HC_OK)
        return status;
    if (means_absent(answer.error))
        *info = (hc_file_info){HC_FILE_ABSENT, -1};
    else if (answer.error)
        return fail_file(error, HC_ERR_GUEST, "examine", path, answer.error);
    else if (S_ISREG(answer.mode))
        *info = (hc_file_info){HC_FILE_REGULAR, answer.size};
    else if (S_ISDIR(answer.mode))
        *info = (hc_file_info){HC_FILE_DIRECTORY, -1};
    else
        *info = (hc_file_info){S_ISLNK(answer.mode) ? HC_FILE_LINK : HC_FILE_OTHER, -1};
    return HC_OK;
}

static hc_status read_range(int fd, uint64_t offset, size_t size, hc_bound bound, hc_reply *bytes,
                            hc_error **error)
{
    char chunk[65536];
    hc_status status = HC_OK;
    while (status == HC_OK && size > 0) {
        ssize_t got = pread(fd, chunk, size < sizeof chunk ? size : sizeof chunk, (off_t)offset);
        if (got <= 0)
            return got == 0 ? HC_OK : hc_fail_errno(error, errno, "cannot read a sandbox's file");
        offset += (size_t)got;
        size -= (size_t)got;
        status = hc_reply_append(bytes, chunk, (size_t)got);
        if (status != HC_OK)
            return hc_fail(error, status, "no room for the bytes of a sandbox's file");
        status = hc_bound_check(bound, error);
    }
    return status;
}

hc_status hc_bwrap_read(void *self, const char *path, uint64_t offset, size_t size, hc_bound bound,
                        hc_reply *bytes, hc_error **error)
{
    int fd = -1;
    hc_init_answer answer = {0};
    hc_status status = ask_about(self, HC_INIT_READ, path, bound, &answer, &fd, error);
    if (status == HC_OK && answer.error)
        status = hc_bwrap_fail_read(error, path, answer.error);
    if (status == HC_OK)
        status = read_range(fd, offset, size, bound, bytes, error);
    hc_descriptor_close(&fd);
    return status;
}

hc_status hc_bwrap_write(void *self, const char *path, const void *bytes, size_t size,
                         hc_bound bound, hc_error **error)
{
    int fd = -1;
    hc_init_answer answer = {0};
    hc_status status = ask_about(self, HC_INIT_WRITE, path, bound, &answer, &fd, error);
    if (status == HC_OK && (answer.error || !hc_bwrap_fill(fd, bytes, size)))
        status = hc_bwrap_fail_write(error, path, answer.error ? answer.error : errno);
    hc_descriptor_close(&fd);
    return status;
}

int hc_bwrap_open_fifo(void *self, const char *path, hc_bound bound)
{
    int fd = -1;
    hc_init_answer answer = {0};
    (void)ask_about(self, HC_INIT_FIFO, path, bound, &answer, &fd, NULL);
    return fd;
}
