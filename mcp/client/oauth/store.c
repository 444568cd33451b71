#include "mcp/client/oauth/store.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bound.h"
#include "base/json.h"

enum { LOCK_RETRY_MS = 10, MAX_RECORD_BYTES = 16 << 20 };

/* False if the environment names no folder. */
static bool find_path(const char *url, const char *suffix, char path[PATH_MAX])
{
    const char *state = getenv("XDG_STATE_HOME");
    bool has_state = state && state[0] == '/';
    const char *base = has_state ? state : getenv("HOME");
    unsigned char digest[crypto_hash_sha256_BYTES];
    char name[sizeof digest * 2 + 1];
    crypto_hash_sha256(digest, (const unsigned char *)url, strlen(url));
    sodium_bin2hex(name, sizeof name, digest, sizeof digest);
    return base && base[0] == '/' &&
           snprintf(path, PATH_MAX, "%s%s/hostcall/oauth/%s%s", base,
                    has_state ? "" : "/.local/state", name, suffix) < PATH_MAX;
}

static hc_status fail_homeless(hc_error **error)
{
    return hc_fail(error, HC_ERR_SYSTEM,
                   "there is no folder for tokens; set HOME or XDG_STATE_HOME to an absolute path");
}

static hc_status read_open_file(int fd, const char *path, hc_value **record, hc_error **error)
{
    struct stat info;
    if (fstat(fd, &info) != 0)
        return hc_fail_errno(error, errno, "cannot read %s", path);
    if (info.st_uid != geteuid() || (info.st_mode & (S_IRWXG | S_IRWXO)))
        return hc_fail(error, HC_ERR_SYSTEM,
                       "%s holds tokens and is not yours alone; delete it and sign in again", path);
    size_t size = info.st_size < MAX_RECORD_BYTES ? (size_t)info.st_size : 0;
    char *text = malloc(size + 1);
    if (!text)
        return hc_fail_memory(error);
    hc_status status = HC_OK;
    ssize_t got = read(fd, text, size);
    if (got < 0)
        status = hc_fail_errno(error, errno, "cannot read %s", path);
    else if (hc_json_read(text, (size_t)got, HC_DEFAULT_NESTING, record, NULL) == HC_ERR_NO_MEMORY)
        status = hc_fail_memory(error);
    free(text);
    return status;
}

hc_status hc_token_store_read(const char *url, hc_value **record, hc_error **error)
{
    char path[PATH_MAX];
    *record = NULL;
    if (!find_path(url, ".json", path))
        return HC_OK;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    /* A service often runs with another user's HOME, and most servers need no token. */
    if (fd < 0 && (errno == ENOENT || errno == ENOTDIR || errno == EACCES))
        return HC_OK;
    if (fd < 0)
        return hc_fail_errno(error, errno, "cannot read %s", path);
    hc_status status = read_open_file(fd, path, record, error);
    close(fd);
    return status;
}

uint64_t hc_token_store_version(const char *url)
{
    char path[PATH_MAX];
    struct stat info;
    if (!url || !find_path(url, ".json", path) || stat(path, &info) != 0)
        return 0;
    return info.st_ino + (uint64_t)info.st_mtim.tv_sec * 1000000000 +
           (uint64_t)info.st_mtim.tv_nsec;
}

/* A failure shows when the file is opened. */
static void make_folders_above(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        (void)mkdir(path, S_IRWXU);
        *slash = '/';
    }
}

hc_status hc_token_store_lock(const char *url, hc_bound bound, int *lock, hc_error **error)
{
    char path[PATH_MAX];
    *lock = -1;
    if (!find_path(url, ".lock", path))
        return fail_homeless(error);
    make_folders_above(path);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR);
    if (fd < 0)
        return hc_fail_errno(error, errno, "cannot store tokens: cannot open %s", path);
    hc_status status = HC_OK;
    while (status == HC_OK && flock(fd, LOCK_EX | LOCK_NB) != 0)
        status = errno == EWOULDBLOCK ? hc_bound_sleep(bound, LOCK_RETRY_MS, error)
                                      : hc_fail_errno(error, errno, "cannot lock %s", path);
    if (status == HC_OK)
        *lock = fd;
    else
        close(fd);
    return status;
}

void hc_token_store_unlock(int lock)
{
    if (lock < 0)
        return;
    /* Closing alone would leave it locked by a fork's copy. */
    (void)flock(lock, LOCK_UN);
    close(lock);
}

static hc_status replace_file(const char *path, const char *draft, const hc_buffer *text,
                              hc_error **error)
{
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0)
        return hc_fail_errno(error, errno, "cannot write %s", draft);
    hc_status status = HC_OK;
    errno = ENOSPC; /* what a short write means */
    if (write(fd, text->data, text->size) != (ssize_t)text->size || fsync(fd) != 0 ||
        rename(draft, path) != 0) {
        status = hc_fail_errno(error, errno, "cannot write %s", path);
        (void)unlink(draft);
    }
    close(fd);
    return status;
}

hc_status hc_token_store_write(const char *url, const hc_value *record, hc_error **error)
{
    char path[PATH_MAX];
    char draft[PATH_MAX];
    if (!find_path(url, ".json", path) || !find_path(url, ".new", draft))
        return fail_homeless(error);
    (void)unlink(draft);
    if (!record)
        return unlink(path) == 0 || errno == ENOENT
                   ? HC_OK
                   : hc_fail_errno(error, errno, "cannot delete %s", path);
    hc_buffer text = {0};
    hc_status status = hc_json_write(record, (hc_json_format){0}, &text, error);
    if (status == HC_OK)
        status = replace_file(path, draft, &text, error);
    hc_buffer_free(&text);
    return status;
}
