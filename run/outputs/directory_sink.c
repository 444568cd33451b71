/* Lands artifacts under a host directory. Each step down is an openat that follows no link, so
 * nothing that is swapped in after a check can carry a write elsewhere. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bound.h"
#include "base/buffer.h"
#include "base/process.h"
#include "base/token.h"
#include "registry/journal/journal.h"
#include "registry/source_files.h"
#include "run/outputs/sink.h"

enum { FOLDER_FLAGS = O_PATH | O_DIRECTORY | O_CLOEXEC, TEMPORARY_NAME_SIZE = 32 };

/* A way down from the root: `rest` is the part of `name` that lies below the folder `fd`. */
typedef struct descent {
    const hc_sink *sink;
    const char *name;
    const char *rest;
    int fd;
} descent;

/* A file waits in the deepest of its folders that exists, so a refusal leaves no new folder. */
typedef struct staged_file {
    char temporary[TEMPORARY_NAME_SIZE]; /* empty unless the file exists */
    size_t folder_size;                  /* of the part of the name that leads to it */
} staged_file;

static hc_status fail_landing(const descent *way, int number, hc_error **error)
{
    return hc_fail_errno(error, number, "the output \"%s\" cannot land in %s", way->name,
                         way->sink->root);
}

static hc_status fail_obstacle(const descent *way, mode_t mode, hc_error **error)
{
    const char *kind = S_ISLNK(mode)   ? "link"
                       : S_ISDIR(mode) ? "folder"
                       : S_ISREG(mode) ? "file"
                                       : "special file";
    int size = (int)(way->rest - way->name) + (int)strcspn(way->rest, "/");
    return hc_fail(error, S_ISLNK(mode) ? HC_ERR_LANDING_NOT_CONFINED : HC_ERR_EXISTS,
                   "the output \"%s\" cannot land, as the %s %s/%.*s is in the way; move it, or "
                   "land elsewhere",
                   way->name, kind, way->sink->root, size, way->name);
}

/* Enters the folders in the first `size` bytes of the name, and stops at one that is absent. */
static hc_status descend(descent *way, size_t size, bool create, hc_error **error)
{
    const char *end;
    while ((end = strchr(way->rest, '/')) && (size_t)(end - way->name) < size) {
        char segment[HC_MAX_SEGMENT_BYTES + 1];
        snprintf(segment, sizeof segment, "%.*s", (int)(end - way->rest), way->rest);
        if (create && mkdirat(way->fd, segment, 0777) != 0 && errno != EEXIST)
            return fail_landing(way, errno, error);
        int below = openat(way->fd, segment, FOLDER_FLAGS | O_NOFOLLOW);
        if (below < 0) {
            int number = errno;
            struct stat info;
            if (fstatat(way->fd, segment, &info, AT_SYMLINK_NOFOLLOW) == 0 &&
                !S_ISDIR(info.st_mode))
                return fail_obstacle(way, info.st_mode, error);
            return number == ENOENT && !create ? HC_OK : fail_landing(way, number, error);
        }
        close(way->fd);
        way->fd = below;
        way->rest = end + 1;
    }
    return HC_OK;
}

/* Close way->fd afterwards, whatever the status. */
static hc_status open_way(descent *way, const hc_sink *sink, const char *name, size_t size,
                          hc_error **error)
{
    *way = (descent){sink, name, name, open(sink->root, FOLDER_FLAGS)};
    return way->fd < 0 ? fail_landing(way, errno, error) : descend(way, size, false, error);
}

/* `replaced` is left alone unless there is a file to replace. */
static hc_status check_destination(const descent *way, struct stat *replaced, hc_error **error)
{
    if (faccessat(way->fd, ".", W_OK, AT_EACCESS) != 0)
        return fail_landing(way, errno, error);
    if (strchr(way->rest, '/'))
        return HC_OK;
    if (fstatat(way->fd, way->rest, replaced, AT_SYMLINK_NOFOLLOW) != 0)
        return errno == ENOENT ? HC_OK : fail_landing(way, errno, error);
    return S_ISREG(replaced->st_mode) ? HC_OK : fail_obstacle(way, replaced->st_mode, error);
}

/* A rename needs no permission on the file that it replaces, and root needs none at all. */
static bool is_read_only(const descent *way, const struct stat *file)
{
    return !(file->st_mode & S_IWUSR) ||
           (faccessat(way->fd, way->rest, W_OK, AT_EACCESS) != 0 && errno == EACCES);
}

static hc_status check_replaceable(const descent *way, const struct stat *file,
                                   hc_protected_files protected_files, hc_error **error)
{
    const char *what;
    if (protected_files.journal && hc_journal_is_file(protected_files.journal, file))
        what = "the run's journal";
    else if (protected_files.registry &&
             hc_registry_has_source_file(protected_files.registry, file))
        what = "the run's tools file";
    else if (is_read_only(way, file))
        what = "read-only";
    else
        return HC_OK;
    return hc_fail(error, HC_ERR_EXISTS,
                   "the output \"%s\" cannot land, as %s/%s is %s; land it elsewhere", way->name,
                   way->sink->root, way->name, what);
}

static hc_status check_name(const hc_sink *sink, const char *name,
                            hc_protected_files protected_files, hc_error **error)
{
    descent way;
    struct stat replaced = {0};
    hc_status status = open_way(&way, sink, name, SIZE_MAX, error);
    if (status == HC_OK)
        status = check_destination(&way, &replaced, error);
    if (status == HC_OK && replaced.st_mode)
        status = check_replaceable(&way, &replaced, protected_files, error);
    hc_descriptor_close(&way.fd);
    return status;
}

/* Gives `fd` the owner, group and mode of the file that it replaces, as far as this user may. The
 * set-ID bits go, as they do when a file is written to. Returns 0 or an errno value. */
static int inherit_access(int fd, const struct stat *replaced)
{
    if (fchown(fd, replaced->st_uid, replaced->st_gid) != 0 &&
        fchown(fd, (uid_t)-1, replaced->st_gid) != 0 && errno == EDQUOT)
        return errno;
    return fchmod(fd, replaced->st_mode & 0777) == 0 || errno == EPERM ? 0 : errno;
}

/* Returns 0 or an errno value. */
static int fill(int fd, const hc_artifact *artifact, const struct stat *replaced)
{
    int number = replaced->st_mode ? inherit_access(fd, replaced) : 0;
    if (number)
        return number;
    for (size_t done = 0; done < artifact->size;) {
        ssize_t written = write(fd, artifact->bytes + done, artifact->size - done);
        if (written < 0 && errno != EINTR)
            return errno;
        done += written < 0 ? 0 : (size_t)written;
    }
    return fdatasync(fd) == 0 || errno == EINVAL ? 0 : errno;
}

static hc_status write_aside(const descent *way, const hc_artifact *artifact,
                             const struct stat *replaced, staged_file *file, hc_error **error)
{
    char token[17];
    hc_token_make(token, sizeof token);
    snprintf(file->temporary, sizeof file->temporary, ".hostcall-%s", token);
    file->folder_size = (size_t)(way->rest - way->name);
    int fd = openat(way->fd, file->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                    replaced->st_mode ? 0600 : 0666);
    if (fd < 0) {
        file->temporary[0] = '\0';
        return fail_landing(way, errno, error);
    }
    int number = fill(fd, artifact, replaced);
    if (close(fd) != 0 && !number)
        number = errno;
    return number ? fail_landing(way, number, error) : HC_OK;
}

static hc_status stage(const hc_landing *landing, hc_artifact *artifact, staged_file *file,
                       hc_error **error)
{
    const hc_sink *sink = landing->sink;
    artifact->handle =
        hc_format("%s/%s", strcmp(sink->root, "/") ? sink->root : "", artifact->name);
    if (!artifact->handle)
        return hc_fail_memory(error);
    descent way;
    struct stat replaced = {0};
    hc_status status = open_way(&way, sink, artifact->name, SIZE_MAX, error);
    if (status == HC_OK)
        status = check_destination(&way, &replaced, error);
    if (status == HC_OK && replaced.st_mode) {
        if (landing->program_failed)
            hc_artifact_hold_back(artifact);
        else
            status = check_replaceable(&way, &replaced, landing->protected_files, error);
    }
    if (status == HC_OK && !artifact->held_back)
        status = write_aside(&way, artifact, &replaced, file, error);
    hc_descriptor_close(&way.fd);
    return status;
}

/* Returns 0 or an errno value. */
static int rename_file(const descent *from, const char *temporary, const descent *to, bool replace)
{
    if (replace)
        return renameat(from->fd, temporary, to->fd, to->rest) == 0 ? 0 : errno;
    if (renameat2(from->fd, temporary, to->fd, to->rest, RENAME_NOREPLACE) == 0)
        return 0;
    /* NFS lacks that flag, but a link replaces nothing either. */
    if (errno != EINVAL || linkat(from->fd, temporary, to->fd, to->rest, 0) != 0)
        return errno;
    unlinkat(from->fd, temporary, 0);
    return 0;
}

static hc_status move_into_place(const hc_landing *landing, const descent *from,
                                 const char *temporary, hc_artifact *artifact, hc_error **error)
{
    descent to = *from;
    to.fd = fcntl(from->fd, F_DUPFD_CLOEXEC, 0);
    hc_status status =
        to.fd < 0 ? fail_landing(from, errno, error) : descend(&to, SIZE_MAX, true, error);
    if (status == HC_OK) {
        int number = rename_file(from, temporary, &to, !landing->program_failed);
        if (number == 0)
            hc_artifact_mark_landed(artifact);
        else if (number == EEXIST && landing->program_failed)
            hc_artifact_hold_back(artifact); /* a file has appeared since the check */
        else
            status = fail_landing(from, number, error);
    }
    hc_descriptor_close(&to.fd);
    return status;
}

/* Lands a staged file if all has gone well so far, and removes it otherwise. */
static hc_status settle(const hc_landing *landing, hc_artifact *artifact, const staged_file *file,
                        hc_status so_far, hc_error **error)
{
    descent way;
    hc_status opened = open_way(&way, landing->sink, artifact->name, file->folder_size, error);
    hc_status status = so_far == HC_OK ? opened : so_far;
    if (status == HC_OK)
        status = move_into_place(landing, &way, file->temporary, artifact, error);
    if (opened == HC_OK && (status != HC_OK || artifact->held_back))
        unlinkat(way.fd, file->temporary, 0);
    hc_descriptor_close(&way.fd);
    return status;
}

/* Every file is written under a temporary name before any is renamed, so a full disk replaces none.
 */
static hc_status land_all(const hc_landing *landing, hc_artifacts *artifacts, hc_error **error)
{
    staged_file *files = calloc(artifacts->count + 1, sizeof *files);
    if (!files)
        return hc_fail_memory(error);
    hc_status status = HC_OK;
    for (size_t i = 0; status == HC_OK && i < artifacts->count; i++) {
        status = hc_bound_check(landing->bound, error);
        if (status == HC_OK && artifacts->items[i].awaits_landing)
            status = stage(landing, &artifacts->items[i], &files[i], error);
    }
    for (size_t i = 0; i < artifacts->count; i++) {
        if (files[i].temporary[0])
            status = settle(landing, &artifacts->items[i], &files[i], status, error);
    }
    free(files);
    return status;
}

/* Returns the absolute path, or NULL with errno set. */
static char *make_root(const char *root)
{
    char *path = hc_format("%s/", root);
    if (!path) {
        errno = ENOMEM;
        return NULL;
    }
    int refusal = 0;
    for (char *end = strchr(path + 1, '/'); end; end = strchr(end + 1, '/')) {
        *end = '\0';
        if (mkdir(path, 0777) != 0 && errno != EEXIST && errno != ENOENT)
            refusal = errno;
        *end = '/';
    }
    char *absolute = realpath(path, NULL);
    int number = errno == ENOENT && refusal ? refusal : errno;
    free(path);
    errno = number;
    return absolute;
}

hc_status hc_sink_new_directory(const char *root, hc_sink **sink, hc_error **error)
{
    *sink = NULL;
    if (!root || !*root)
        return hc_fail(error, HC_ERR_INVALID, "the folder for outputs needs a name");
    char *absolute = make_root(root);
    if (!absolute)
        return hc_fail_errno(error, errno, "cannot land outputs in %s", root);
    *sink = malloc(sizeof **sink);
    if (!*sink) {
        free(absolute);
        return hc_fail_memory(error);
    }
    **sink = (hc_sink){.check = check_name, .land = land_all, .root = absolute};
    return HC_OK;
}
