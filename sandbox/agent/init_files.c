#include "sandbox/agent/init_files.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <linux/magic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

/* A file in /proc looks regular, but would act with the rights of the host that uses it. */
static bool is_plain_file(int fd)
{
    struct stat file;
    struct statfs system;
    return fstat(fd, &file) == 0 && S_ISREG(file.st_mode) && fstatfs(fd, &system) == 0 &&
           system.f_type != PROC_SUPER_MAGIC;
}

static int open_plain_file(const char *path, int flags)
{
    /* Merely opening a FIFO would wake whoever waits at its other end. */
    struct stat file;
    if (lstat(path, &file) != 0 || S_ISREG(file.st_mode)) {
        int fd = open(path, flags | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0666);
        if (fd < 0 || is_plain_file(fd))
            return fd;
        close(fd);
    }
    errno = EINVAL;
    return -1;
}

static bool make_parents(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        bool exists = mkdir(path, 0777) == 0 || errno == EEXIST;
        *slash = '/';
        if (!exists)
            return false;
    }
    return true;
}

int open_for_reading(const char *path)
{
    return open_plain_file(path, O_RDONLY);
}

int open_for_writing(char *path)
{
    const int flags = O_WRONLY | O_CREAT | O_TRUNC;
    int fd = open_plain_file(path, flags);
    if (fd < 0 && errno == ENOENT && path[0] && make_parents(path))
        return open_plain_file(path, flags);
    if (fd < 0 && errno == EINVAL && unlink(path) == 0)
        return open_plain_file(path, flags);
    return fd;
}

int open_fifo(const char *path)
{
    struct stat file;
    int fd = open(path, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0 || (fstat(fd, &file) == 0 && S_ISFIFO(file.st_mode)))
        return fd;
    close(fd);
    errno = EINVAL;
    return -1;
}

static int remove_entry(const char *path, const struct stat *file, int type, struct FTW *place)
{
    (void)file, (void)type, (void)place;
    return remove(path);
}

int remove_tree(const char *path)
{
    enum { OPEN_DIRECTORIES = 8 };
    return nftw(path, remove_entry, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) != 0;
}
