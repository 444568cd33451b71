#include "sandbox/backends/bwrap/mounts.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/guest_path.h"

/* Of several at one path, the last in this order counts. */
typedef enum mount_kind {
    FOLDER,  /* empty */
    FRAME,   /* an empty and read-only folder in /tmp, which is writable */
    SCRATCH, /* empty, writable, and gone with the sandbox */
    LINK,
    NEED, /* read-only, unless it lies in a WRITE */
    READ,
    WRITE,
    DENY_WRITE,
    DENY_READ,
} mount_kind;

typedef struct mount {
    mount_kind kind;
    char *path;
    char *target; /* of a LINK */
} mount;

typedef struct plan {
    mount *mounts;
    size_t count;
    bool failed; /* for want of memory */
    hc_error **error;
} plan;

static void add(plan *self, mount_kind kind, const char *path, const char *target)
{
    mount added = {kind, strdup(path), strdup(target ? target : "")};
    mount *mounts = added.path && added.target
                        ? reallocarray(self->mounts, self->count + 1, sizeof *mounts)
                        : NULL;
    if (!mounts) {
        free(added.path);
        free(added.target);
        self->failed = true;
        return;
    }
    self->mounts = mounts;
    mounts[self->count++] = added;
}

/* The innermost mount of the kinds from `first` to `last` that holds `path`, or NULL. */
static const mount *find_around(const plan *self, const char *path, mount_kind first,
                                mount_kind last)
{
    const mount *found = NULL;
    for (size_t i = 0; i < self->count; i++) {
        const mount *each = &self->mounts[i];
        if (each->kind >= first && each->kind <= last &&
            hc_guest_path_is_within(path, each->path) &&
            (!found || strlen(each->path) >= strlen(found->path)))
            found = each;
    }
    return found;
}

/* As realpath, where the end of the path may be missing. Returns whether all of it exists. */
static bool find_real(const char *path, char real[PATH_MAX])
{
    char head[PATH_MAX];
    snprintf(head, sizeof head, "%s", path);
    while (!realpath(*head ? head : "/", real) && strrchr(head, '/'))
        *strrchr(head, '/') = '\0';
    const char *missing = path + strlen(head);
    size_t size = *missing && strcmp(real, "/") == 0 ? 0 : strlen(real);
    snprintf(real + size, PATH_MAX - size, "%s", missing);
    return !*missing;
}

/* ---- Links that the command could have made ----
 * It is started again after a crash, and on every later run. Without this check it could put a link
 * in a folder that it may write, and be shown the link's target the next time. */

/* A venv's interpreter and a shared node_modules are links that users do make. */
static bool is_code(const char *real)
{
    struct stat file;
    return stat(real, &file) == 0 &&
           (S_ISDIR(file.st_mode) ? strcmp(strrchr(real, '/'), "/node_modules") == 0
                                  : (file.st_mode & S_IXUSR) != 0);
}

static hc_status check_links(const plan *self, const hc_argv *links, bool are_needs)
{
    for (size_t i = 0; i < links->count; i++) {
        char real[PATH_MAX];
        const char *link = links->words[i];
        const mount *writable = find_around(self, link, WRITE, WRITE);
        find_real(link, real);
        if (!writable || hc_guest_path_is_within(real, writable->path) ||
            (are_needs &&
             (hc_is_in_every_guest(real) || is_code(real) || find_around(self, real, READ, WRITE))))
            continue;
        return hc_fail(self->error, HC_ERR_INVALID,
                       "%s is a link out of a folder that the server may write, so the server "
                       "could have made it; if you did, list %s itself%s",
                       link, real, are_needs ? " in \"read\"" : " in its place");
    }
    return HC_OK;
}

static hc_status add_links_to(plan *self, const char *path, bool is_listed)
{
    char head[PATH_MAX];
    snprintf(head, sizeof head, "%s", path);
    while (access(head, F_OK) != 0 && strrchr(head, '/'))
        *strrchr(head, '/') = '\0';
    hc_needs way = {0};
    hc_status status = hc_needs_add_file(&way, head, self->error);
    if (status == HC_OK && is_listed)
        status = check_links(self, &way.links, false);
    for (size_t i = 0; i < way.count; i++)
        if (way.items[i].target)
            add(self, LINK, way.items[i].path, way.items[i].target);
    hc_needs_clear(&way);
    return status;
}

/* ---- What is shown ---- */

static hc_status add_listed(plan *self, mount_kind kind, const hc_argv *paths)
{
    for (size_t i = 0; i < paths->count; i++) {
        char real[PATH_MAX];
        const char *path = paths->words[i];
        if (!realpath(path, real))
            return hc_fail(self->error, HC_ERR_INVALID, "cannot show it %s: %s", path,
                           strerror_r(errno, real, sizeof real));
        if (strcmp(real, "/") == 0 || hc_guest_path_is_within(real, "/proc") ||
            hc_guest_path_is_within(real, "/dev"))
            return hc_fail(self->error, HC_ERR_INVALID,
                           "cannot show it %s, as the sandbox has its own /proc and /dev; list "
                           "the folders that it needs",
                           path);
        add(self, kind, real, NULL);
    }
    return HC_OK;
}

static hc_status add_shown(plan *self, const hc_confinement *confinement, const hc_needs *needs)
{
    hc_status status = add_listed(self, READ, &confinement->read);
    if (status == HC_OK)
        status = add_listed(self, WRITE, &confinement->write);
    for (size_t i = 0; status == HC_OK && i < confinement->read.count; i++)
        status = add_links_to(self, confinement->read.words[i], true);
    for (size_t i = 0; status == HC_OK && i < confinement->write.count; i++)
        status = add_links_to(self, confinement->write.words[i], true);
    for (size_t i = 0; i < needs->count; i++)
        add(self, needs->items[i].target ? LINK : NEED, needs->items[i].path,
            needs->items[i].target);
    return status == HC_OK ? check_links(self, &needs->links, true) : status;
}

static hc_status add_folder(plan *self, mount_kind kind, const char *path)
{
    char real[PATH_MAX];
    find_real(path, real);
    add(self, kind, real, NULL);
    return add_links_to(self, path, false);
}

/* npx and uvx cannot start without these caches. */
static hc_status add_home(plan *self, const char *home)
{
    static const char *const caches[] = {".cache", ".npm", ".local/share/uv"};
    char real[PATH_MAX];
    find_real(home, real);
    hc_status status = add_folder(self, FOLDER, home);
    for (size_t i = 0; status == HC_OK && i < HC_COUNT(caches); i++) {
        char *cache = hc_format("%s/%s", strcmp(real, "/") == 0 ? "" : real, caches[i]);
        status = cache ? add_folder(self, SCRATCH, cache) : hc_fail_memory(self->error);
        free(cache);
    }
    return status;
}

static void add_frames(plan *self)
{
    for (size_t i = 0, count = self->count; i < count; i++) {
        char frame[PATH_MAX];
        snprintf(frame, sizeof frame, "%s", self->mounts[i].path);
        if (!hc_guest_path_is_below(frame, "/tmp"))
            continue;
        *strchrnul(frame + strlen("/tmp/"), '/') = '\0';
        add(self, FRAME, frame, NULL);
    }
}

/* ---- What is denied ---- */

/* A mount point cannot be renamed. So a folder that holds a restricted path is made one, or the
 * command could move the path to where the next start does not restrict it. */
static void pin_parents(plan *self, const char *real)
{
    char parent[PATH_MAX];
    snprintf(parent, sizeof parent, "%s", real);
    for (char *slash; (slash = strrchr(parent, '/'));) {
        *slash = '\0';
        const mount *around = find_around(self, parent, READ, DENY_READ);
        if (around && around->kind == WRITE)
            add(self, WRITE, parent, NULL);
    }
}

static hc_status add_denied(plan *self, mount_kind kind, const hc_argv *paths)
{
    for (size_t i = 0; i < paths->count; i++) {
        char real[PATH_MAX];
        bool exists = find_real(paths->words[i], real);
        bool is_exposed = kind == DENY_WRITE
                              ? find_around(self, real, WRITE, WRITE) != NULL
                              : find_around(self, real, NEED, WRITE) || hc_is_in_every_guest(real);
        if (is_exposed && !exists)
            return hc_fail(self->error, HC_ERR_INVALID,
                           "\"%s\" cannot be enforced for %s, which does not exist and lies in a "
                           "folder that the server %s; create it, or remove it from the list",
                           kind == DENY_WRITE ? "denyWrite" : "denyRead", paths->words[i],
                           kind == DENY_WRITE ? "may write" : "sees");
        add(self, kind, real, NULL);
    }
    return HC_OK;
}

/* ---- The options ---- */

static int parents_first(const void *left, const void *right)
{
    const mount *a = left, *b = right;
    int order = strcmp(a->path, b->path);
    return order ? order : (int)a->kind - (int)b->kind;
}

static void hide(const char *path, hc_argv *options, hc_argv *last)
{
    struct stat file;
    if (stat(path, &file) == 0 && S_ISDIR(file.st_mode)) {
        HC_ARGV_ADD(options, "--perms", "0", "--tmpfs", path);
        HC_ARGV_ADD(last, "--remount-ro", path);
    } else {
        /* The mount allows no devices, so it cannot be opened. */
        HC_ARGV_ADD(options, "--ro-bind", "/dev/null", path);
    }
}

/* `before` holds the mounts that come earlier, and `last` the options that must follow them all. */
static void write_mount(const plan *before, const mount *each, hc_argv *options, hc_argv *last)
{
    const char *path = each->path;
    const mount *denial = find_around(before, path, DENY_READ, DENY_READ);
    bool is_shown = find_around(before, path, NEED, WRITE) || hc_is_in_every_guest(path);
    if (denial && (each->kind > FRAME || is_shown))
        return;
    if (each->kind == DENY_READ && is_shown) {
        hide(path, options, last);
    } else if (each->kind == WRITE && !find_around(before, path, DENY_WRITE, DENY_WRITE)) {
        HC_ARGV_ADD(options, "--bind", path, path);
    } else if (each->kind == READ || each->kind == WRITE || (each->kind == NEED && !is_shown) ||
               (each->kind == DENY_WRITE && is_shown)) {
        HC_ARGV_ADD(options, "--ro-bind", path, path);
    } else if (is_shown) {
        return;
    } else if (each->kind == LINK) {
        HC_ARGV_ADD(options, "--symlink", each->target, path);
    } else if (each->kind == SCRATCH) {
        hc_argv_add(options, "--size");
        hc_argv_printf(options, "%lld", (long long)HC_BWRAP_SCRATCH_BYTES);
        HC_ARGV_ADD(options, "--tmpfs", path);
    } else if (each->kind == FRAME) {
        HC_ARGV_ADD(options, "--tmpfs", path);
        HC_ARGV_ADD(last, "--remount-ro", path);
    } else if (each->kind == FOLDER) {
        HC_ARGV_ADD(options, "--dir", path);
    }
}

/* A denial replaces what it covers, but one that covers nothing leaves an empty folder alone. */
static bool is_replaced(const mount *each, const mount *next)
{
    return strcmp(each->path, next->path) == 0 &&
           (next->kind < DENY_WRITE || each->kind == next->kind);
}

static void write_options(plan *self, hc_argv *options)
{
    hc_argv last = {0};
    qsort(self->mounts, self->count, sizeof *self->mounts, parents_first);
    for (size_t i = 0; i < self->count; i++) {
        const mount *each = &self->mounts[i];
        if (i + 1 == self->count || !is_replaced(each, each + 1))
            write_mount(&(plan){.mounts = self->mounts, .count = i}, each, options, &last);
    }
    hc_argv_extend(options, &last);
    /* Root owns the files there, and their modes are the same in every namespace. */
    HC_ARGV_ADD(options, "--remount-ro", "/proc");
    self->failed |= last.failed || options->failed;
    hc_argv_free(&last);
}

hc_status hc_bwrap_mounts(const hc_confinement *confinement, const hc_needs *needs,
                          const char *directory, const char *home, hc_argv *options,
                          hc_error **error)
{
    plan self = {.error = error};
    hc_status status = add_shown(&self, confinement, needs);
    if (status == HC_OK)
        status = add_folder(&self, FOLDER, directory);
    if (status == HC_OK)
        status = add_home(&self, home);
    add_frames(&self);
    if (status == HC_OK)
        status = add_denied(&self, DENY_WRITE, &confinement->deny_write);
    if (status == HC_OK)
        status = add_denied(&self, DENY_READ, &confinement->deny_read);
    for (size_t i = 0, count = self.count; i < count; i++)
        if (self.mounts[i].kind >= READ)
            pin_parents(&self, self.mounts[i].path);
    if (status == HC_OK && !self.failed)
        write_options(&self, options);
    for (size_t i = 0; i < self.count; i++) {
        free(self.mounts[i].path);
        free(self.mounts[i].target);
    }
    free(self.mounts);
    return status == HC_OK && self.failed ? hc_fail_memory(error) : status;
}
