/* A kernel's modules. A package that is only unpacked has no modules.dep, so the files are found by
 * name, and each says itself what it depends on. */
#include <errno.h>
#include <fts.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sandbox/backends/qemu/boot_file.h"
#include "sandbox/backends/qemu/kernel.h"

enum { MAX_MODULES = 64 };

typedef struct search {
    const hc_kernel *kernel;
    char folder[PATH_MAX];
    hc_buffer files;    /* paths, each with a newline */
    hc_buffer built_in; /* likewise */
    hc_argv seen;       /* names */
    void (*take)(void *user, const hc_buffer *module);
    void *user;
    hc_bound bound;
} search;

static hc_status find_folder(search *self, hc_error **error)
{
    /* From the image's folder: an unpacked package, a kernel among its modules, and a copy. */
    static const char *const beside[] = {"../lib/modules", "../usr/lib/modules", "..",
                                         "lib/modules"};
    const hc_kernel *kernel = self->kernel;
    char home[PATH_MAX];
    if (!realpath(kernel->path, home))
        return hc_fail_errno(error, errno, "cannot find the kernel %s", kernel->path);
    *strrchr(home, '/') = '\0';
    for (size_t i = 0; i <= HC_COUNT(beside); i++) {
        bool is_beside = i < HC_COUNT(beside);
        hc_buffer list = {0};
        hc_buffer_printf(&list, "%s/%s/%s/modules.builtin", is_beside ? home : "",
                         is_beside ? beside[i] : "lib/modules", kernel->release);
        int failure = list.failed ? ENOMEM : hc_qemu_read_file(list.data, &self->built_in);
        if (!failure) {
            *strrchr(list.data, '/') = '\0';
            failure = realpath(list.data, self->folder) ? 0 : errno;
        }
        hc_buffer_free(&list);
        if (!failure)
            return HC_OK;
        if (failure != ENOENT && failure != ENOTDIR)
            return hc_fail_errno(error, failure, "cannot read the modules of %s", kernel->path);
    }
    return hc_fail(error, HC_ERR_UNSUPPORTED,
                   "the modules of the kernel %s are neither in ../lib/modules/%s beside it nor in "
                   "/lib/modules; %s",
                   kernel->path, kernel->release, HC_QEMU_KERNEL_REMEDY);
}

static hc_status list_files(search *self, hc_error **error)
{
    FTS *tree = fts_open((char *const[]){self->folder, NULL},
                         FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);
    if (!tree)
        return hc_fail_errno(error, errno, "cannot list %s", self->folder);
    for (const FTSENT *entry; (entry = fts_read(tree));)
        if (strstr(entry->fts_name, ".ko"))
            hc_buffer_printf(&self->files, "%s\n", entry->fts_path);
    fts_close(tree);
    return self->files.failed ? hc_fail_memory(error) : HC_OK;
}

/* In a module's name, - and _ are the same. */
static bool is_file_of(const char *file, const char *name)
{
    for (; *name; file++, name++)
        if (*file != *name && !(*file && strchr("-_", *file) && strchr("-_", *name)))
            return false;
    return strncmp(file, ".ko", 3) == 0;
}

static bool find_line(const hc_buffer *lines, const char *name, char path[PATH_MAX])
{
    for (const char *line = hc_buffer_text(lines), *end; (end = strchr(line, '\n'));
         line = end + 1) {
        const char *slash = memrchr(line, '/', (size_t)(end - line));
        if (slash && is_file_of(slash + 1, name))
            return snprintf(path, PATH_MAX, "%.*s", (int)(end - line), line) < PATH_MAX;
    }
    return false;
}

static bool was_seen(const search *self, const char *name)
{
    for (size_t i = 0; i < self->seen.count; i++)
        if (strcmp(self->seen.words[i], name) == 0)
            return true;
    return false;
}

static hc_status read_module(const search *self, const char *name, hc_buffer *module,
                             hc_error **error)
{
    char path[PATH_MAX];
    if (!find_line(&self->files, name, path))
        return hc_fail(error, HC_ERR_UNSUPPORTED,
                       "the kernel %s lacks the module %s, as kernels for clouds do: it is not in "
                       "%s; %s",
                       self->kernel->path, name, self->folder, HC_QEMU_KERNEL_REMEDY);
    int failure = hc_qemu_read_file(path, module);
    return failure ? hc_fail_errno(error, failure, "cannot read the module %s", path)
                   : hc_qemu_unpack(module, path, self->bound, error);
}

/* From the module's .modinfo section, with commas between them. */
static const char *dependencies_of(const hc_buffer *module)
{
    static const char key[] = "\0depends=";
    const char *found = memmem(hc_buffer_text(module), module->size, key, sizeof key - 1);
    return found ? found + sizeof key - 1 : "";
}

/* NOLINTNEXTLINE(misc-no-recursion): each level adds to `seen`, which is bounded */
static hc_status take_modules(search *self, const char *names, hc_error **error)
{
    hc_status status = HC_OK;
    for (; status == HC_OK && *names; names += *names == ',') {
        char name[NAME_MAX + 1];
        char unused[PATH_MAX];
        int size = (int)strcspn(names, ",");
        snprintf(name, sizeof name, "%.*s", size, names);
        names += size;
        if (was_seen(self, name) || find_line(&self->built_in, name, unused))
            continue;
        hc_argv_add(&self->seen, name);
        if (self->seen.failed)
            return hc_fail_memory(error);
        if (self->seen.count > MAX_MODULES)
            return hc_fail(error, HC_ERR_UNSUPPORTED, "the kernel %s needs more than %d modules",
                           self->kernel->path, MAX_MODULES);
        hc_buffer module = {0};
        status = read_module(self, name, &module, error);
        if (status == HC_OK)
            status = take_modules(self, dependencies_of(&module), error);
        if (status == HC_OK)
            self->take(self->user, &module);
        hc_buffer_free(&module);
    }
    return status;
}

hc_status hc_kernel_each_module(const hc_kernel *kernel,
                                void (*take)(void *user, const hc_buffer *module), void *user,
                                hc_bound bound, hc_error **error)
{
    search self = {.kernel = kernel, .take = take, .user = user, .bound = bound};
    hc_status status = find_folder(&self, error);
    if (status == HC_OK)
        status = list_files(&self, error);
    if (status == HC_OK)
        status = take_modules(&self, "virtio_pci,virtio_console,9pnet_virtio,9p", error);
    hc_buffer_free(&self.files);
    hc_buffer_free(&self.built_in);
    hc_argv_free(&self.seen);
    return status;
}
