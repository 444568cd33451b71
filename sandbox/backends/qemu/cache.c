#include "sandbox/backends/qemu/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "sandbox/backends/bwrap/control.h"
#include "sandbox/backends/qemu/boot_file.h"

enum { DIGEST_BYTES = 16, KEPT_SECONDS = 30 * 24 * 60 * 60 };

void hc_cache_name(hc_cache_entry *entry, const char *kind, const hc_buffer *const *sources)
{
    unsigned char digest[DIGEST_BYTES];
    char name[2 * DIGEST_BYTES + 1];
    crypto_generichash_state state;
    bool has_sodium = sodium_init() >= 0;
    crypto_generichash_init(&state, NULL, 0, sizeof digest);
    for (; *sources; sources++)
        crypto_generichash_update(&state, (const unsigned char *)(*sources)->data,
                                  (*sources)->size);
    crypto_generichash_final(&state, digest, sizeof digest);
    sodium_bin2hex(name, sizeof name, digest, sizeof digest);
    const char *cache = getenv("XDG_CACHE_HOME");
    bool has_cache = cache && cache[0] == '/';
    const char *base = has_cache ? cache : getenv("HOME");
    if (!has_sodium || !base || base[0] != '/' ||
        snprintf(entry->path, PATH_MAX, "%s%s/hostcall/qemu/%s-%s", base,
                 has_cache ? "" : "/.cache", kind, name) >= PATH_MAX)
        entry->path[0] = '\0';
}

static bool is_ours_alone(const char *path)
{
    struct stat file;
    return lstat(path, &file) == 0 && file.st_uid == geteuid() &&
           !(file.st_mode & (S_IWGRP | S_IWOTH));
}

bool hc_cache_load(const hc_cache_entry *entry, hc_buffer *content)
{
    hc_buffer stored = {0};
    unsigned char digest[DIGEST_BYTES];
    bool is_whole = is_ours_alone(entry->path) && hc_qemu_read_file(entry->path, &stored) == 0 &&
                    stored.size > sizeof digest;
    if (is_whole) {
        size_t size = stored.size - sizeof digest;
        crypto_generichash(digest, sizeof digest, (unsigned char *)stored.data, size, NULL, 0);
        is_whole = memcmp(stored.data + size, digest, sizeof digest) == 0;
        hc_buffer_truncate(&stored, size);
    }
    hc_buffer_free(is_whole ? content : &stored);
    if (is_whole)
        *content = stored;
    return is_whole;
}

static void make_parents(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
}

/* Each upgrade of the kernel would leave its files for ever. One that is still in use is made
 * again. */
static void remove_old_entries(const char *path)
{
    DIR *folder = opendir(path);
    struct stat file;
    for (const struct dirent *each; folder && (each = readdir(folder));)
        if (fstatat(dirfd(folder), each->d_name, &file, AT_SYMLINK_NOFOLLOW) == 0 &&
            file.st_mtime < time(NULL) - KEPT_SECONDS)
            unlinkat(dirfd(folder), each->d_name, 0);
    if (folder)
        closedir(folder);
}

/* The file gets its name only once it is whole, so a host that is killed leaves nothing. Its digest
 * follows it, which shows the damage of a power cut without an fsync. */
void hc_cache_store(const hc_cache_entry *entry, const hc_buffer *content)
{
    if (!entry->path[0])
        return;
    hc_cache_entry folder = *entry;
    make_parents(folder.path);
    *strrchr(folder.path, '/') = '\0';
    remove_old_entries(folder.path);
    unsigned char digest[DIGEST_BYTES];
    crypto_generichash(digest, sizeof digest, (unsigned char *)content->data, content->size, NULL,
                       0);
    int fd = open(folder.path, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    char unnamed[32];
    snprintf(unnamed, sizeof unnamed, "/proc/self/fd/%d", fd);
    if (fd < 0 || !hc_bwrap_fill(fd, content->data, content->size) ||
        pwrite(fd, digest, sizeof digest, (off_t)content->size) != sizeof digest ||
        (unlink(entry->path) != 0 && errno != ENOENT) ||
        linkat(AT_FDCWD, unnamed, AT_FDCWD, entry->path, AT_SYMLINK_FOLLOW) != 0)
        hc_log(HC_LOG_DEBUG, "cannot cache %s", entry->path);
    hc_bwrap_close(&fd, 1);
}
