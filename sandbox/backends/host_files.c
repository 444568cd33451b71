/* File operations for backends whose guest's files are on the host's own file system. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bound.h"
#include "sandbox/backends/host.h"

/* A guest may put a link, a FIFO or a terminal where a file was. */
#define WARY_FLAGS (O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY)

enum { READ_BYTES = 32 * 1024, FILE_MODE = 0666, DIRECTORY_MODE = 0777 };

static bool means_absent(int failure)
{
    return failure == ENOENT || failure == ENOTDIR;
}

static hc_status fail_file(hc_error **error, int failure, const char *verb, const char *path)
{
    if (failure == EMFILE || failure == ENFILE)
        return hc_fail_errno(error, failure, "cannot %s %s", verb, path);
    char reason[128];
    return hc_fail(error, HC_ERR_GUEST, "cannot %s %s: %s", verb, path,
                   failure == ELOOP || failure == ENXIO
                       ? "not a regular file"
                       : strerror_r(failure, reason, sizeof reason));
}

/* Returns -1 with errno set, which is ELOOP or ENXIO for what is not a regular file. */
static int open_regular(const char *path, int flags)
{
    int fd = open(path, flags | WARY_FLAGS, FILE_MODE);
    struct stat status;
    if (fd < 0 || (fstat(fd, &status) == 0 && S_ISREG(status.st_mode)))
        return fd;
    close(fd);
    errno = ENXIO;
    return -1;
}

hc_status hc_host_stat(void *self, const char *path, hc_bound bound, hc_file_info *info,
                       hc_error **error)
{
    (void)self;
    (void)bound;
    struct stat status;
    *info = (hc_file_info){HC_FILE_ABSENT, -1};
    if (lstat(path, &status) != 0)
        return means_absent(errno) ? HC_OK : fail_file(error, errno, "stat", path);
    if (S_ISREG(status.st_mode))
        *info = (hc_file_info){HC_FILE_REGULAR, status.st_size};
    else if (S_ISDIR(status.st_mode))
        info->type = HC_FILE_DIRECTORY;
    else
        info->type = S_ISLNK(status.st_mode) ? HC_FILE_LINK : HC_FILE_OTHER;
    return HC_OK;
}

hc_status hc_host_read(void *self, const char *path, uint64_t offset, size_t size, hc_bound bound,
                       hc_reply *bytes, hc_error **error)
{
    (void)self;
    int fd = open_regular(path, O_RDONLY);
    if (fd < 0 && means_absent(errno))
        return hc_fail(error, HC_ERR_NOT_FOUND, "cannot read %s: no such file", path);
    if (fd < 0)
        return fail_file(error, errno, "read", path);
    hc_status status = HC_OK;
    while (status == HC_OK && size > 0) {
        char chunk[READ_BYTES];
        ssize_t got = pread(fd, chunk, size < sizeof chunk ? size : sizeof chunk, (off_t)offset);
        if (got < 0)
            status = fail_file(error, errno, "read", path);
        if (got <= 0)
            break;
        offset += (size_t)got;
        size -= (size_t)got;
        status = hc_reply_append(bytes, chunk, (size_t)got);
        if (status == HC_OK)
            status = hc_bound_check(bound, error);
    }
    close(fd);
    return status;
}

static hc_status make_parents(const char *path, hc_error **error)
{
    char *parent = strdup(path);
    if (!parent)
        return hc_fail_memory(error);
    hc_status status = HC_OK;
    for (char *slash = strchr(parent + 1, '/'); slash && status == HC_OK;
         slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(parent, DIRECTORY_MODE) != 0 && errno != EEXIST)
            status = fail_file(error, errno, "make", parent);
        *slash = '/';
    }
    free(parent);
    return status;
}

hc_status hc_host_write(void *self, const char *path, const void *bytes, size_t size,
                        hc_bound bound, hc_error **error)
{
    (void)self;
    (void)bound;
    const int flags = O_WRONLY | O_CREAT | O_TRUNC;
    hc_status status = HC_OK;
    int fd = open_regular(path, flags);
    if (fd < 0 && errno == ENOENT) {
        status = make_parents(path, error);
        if (status != HC_OK)
            return status;
        fd = open_regular(path, flags);
    } else if (fd < 0 && (errno == ELOOP || errno == ENXIO) && unlink(path) == 0) {
        fd = open_regular(path, flags);
    }
    if (fd < 0)
        return fail_file(error, errno, "write", path);
    for (size_t sent = 0; sent < size && status == HC_OK;) {
        ssize_t written = write(fd, (const char *)bytes + sent, size - sent);
        if (written >= 0)
            sent += (size_t)written;
        else if (errno != EINTR)
            status = fail_file(error, errno, "write", path);
    }
    if (close(fd) != 0 && status == HC_OK)
        status = fail_file(error, errno, "write", path);
    return status;
}
