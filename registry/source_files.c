#include "registry/source_files.h"

#include <errno.h>
#include <stdlib.h>

#include "base/error.h"
#include "registry/tool.h"

/* An entry never changes once it is in the list. */
struct hc_source_file {
    hc_source_file *next;
    char *path; /* absolute and without links; NULL if it has none */
    struct stat loaded;
};

hc_status hc_registry_add_source_file(hc_registry *registry, const char *path, hc_error **error)
{
    struct stat loaded;
    if (stat(path, &loaded) != 0 || !S_ISREG(loaded.st_mode))
        return HC_OK;
    char *absolute = realpath(path, NULL);
    if (!absolute && errno == ENOMEM)
        return hc_fail_memory(error);
    hc_source_file *source = malloc(sizeof *source);
    if (!source) {
        free(absolute);
        return hc_fail_memory(error);
    }
    pthread_mutex_lock(&registry->lock);
    *source = (hc_source_file){.next = registry->source_files, .path = absolute, .loaded = loaded};
    registry->source_files = source;
    pthread_mutex_unlock(&registry->lock);
    return HC_OK;
}

static bool same_inode(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_source(const hc_source_file *source, const struct stat *file)
{
    /* An editor saves by putting a new file at the path. */
    struct stat current;
    if (source->path && stat(source->path, &current) == 0 && same_inode(&current, file))
        return true;
    /* The time tells a file that was moved from another that reuses its inode number. */
    return same_inode(&source->loaded, file) &&
           source->loaded.st_mtim.tv_sec == file->st_mtim.tv_sec &&
           source->loaded.st_mtim.tv_nsec == file->st_mtim.tv_nsec;
}

bool hc_registry_has_source_file(hc_registry *registry, const struct stat *file)
{
    registry = registry->base;
    pthread_mutex_lock(&registry->lock);
    const hc_source_file *source = registry->source_files;
    pthread_mutex_unlock(&registry->lock);
    while (source && !is_source(source, file))
        source = source->next;
    return source != NULL;
}

void hc_source_files_free(hc_source_file *first)
{
    while (first) {
        hc_source_file *next = first->next;
        free(first->path);
        free(first);
        first = next;
    }
}
