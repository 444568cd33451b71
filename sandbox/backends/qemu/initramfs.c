#include "sandbox/backends/qemu/initramfs.h"

#include <errno.h>
#include <gnu/lib-names.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "sandbox/agent/vm/layout.h"
#include "sandbox/backends/qemu/boot_file.h"
#include "sandbox/backends/qemu/cache.h"

typedef struct cpio {
    hc_buffer *bytes;
    unsigned entries;
    unsigned modules;
} cpio;

static void pad(hc_buffer *bytes)
{
    hc_buffer_append(bytes, "\0\0\0", (4 - bytes->size % 4) % 4);
}

/* In the "newc" format. Owner, time and devices are zero. */
static void add_entry(cpio *self, const char *path, unsigned mode, const char *content, size_t size)
{
    hc_buffer_printf(self->bytes, "070701%08x%08x%016x%08x%08x%08zx%032x%08zx%08x%s",
                     ++self->entries, mode, 0, 1, 0, size, 0, strlen(path) + 1, 0, path);
    hc_buffer_putc(self->bytes, '\0');
    pad(self->bytes);
    hc_buffer_append(self->bytes, content, size);
    pad(self->bytes);
}

static void add_module(void *user, const hc_buffer *module)
{
    cpio *self = user;
    char path[32];
    snprintf(path, sizeof path, HC_VM_MODULES "/%u", self->modules++);
    add_entry(self, path, S_IFREG | 0644, module->data, module->size);
}

typedef struct library {
    const char *name;
    const char *path;
} library;

static int match_library(struct dl_phdr_info *loaded, size_t size, void *user)
{
    (void)size;
    library *wanted = user;
    if (strcmp(basename(loaded->dlpi_name), wanted->name) == 0)
        wanted->path = loaded->dlpi_name;
    return wanted->path != NULL;
}

/* The host's own, which is the one that the first process runs on too. */
static hc_status add_library(cpio *self, const char *name, hc_error **error)
{
    library wanted = {name, NULL};
    dl_iterate_phdr(match_library, &wanted);
    hc_buffer content = {0};
    int failure = wanted.path ? hc_qemu_read_file(wanted.path, &content) : ENOENT;
    char path[64];
    snprintf(path, sizeof path, HC_QEMU_LIBRARIES "/%s", name);
    add_entry(self, path, S_IFREG | 0755, hc_buffer_text(&content), content.size);
    hc_buffer_free(&content);
    return failure ? hc_fail_errno(error, failure, "cannot copy %s for the virtual machine", name)
                   : HC_OK;
}

static hc_status add_programs(cpio *self, hc_error **error)
{
    add_entry(self, "/init", S_IFREG | 0755, hc_vm_program, hc_vm_program_size);
    add_entry(self, HC_VM_MODULES, S_IFDIR | 0755, "", 0);
    add_entry(self, HC_QEMU_LIBRARIES, S_IFDIR | 0755, "", 0);
    hc_status status = add_library(self, LD_SO, error);
    if (status == HC_OK)
        status = add_library(self, LIBC_SO, error);
    return status == HC_OK && self->bytes->failed ? hc_fail_memory(error) : status;
}

hc_status hc_qemu_initramfs(const hc_kernel *kernel, hc_bound bound, hc_buffer *archive,
                            hc_error **error)
{
    cpio self = {.bytes = archive};
    hc_status status = add_programs(&self, error);
    if (status != HC_OK)
        return status;
    /* A kernel loads only the modules of its own build, so the image stands for them. */
    hc_cache_entry entry;
    hc_cache_name(&entry, "initramfs", (const hc_buffer *[]){archive, &kernel->image, NULL});
    if (hc_cache_load(&entry, archive))
        return HC_OK;
    status = hc_kernel_each_module(kernel, add_module, &self, bound, error);
    add_entry(&self, "TRAILER!!!", 0, "", 0);
    if (status == HC_OK && archive->failed)
        return hc_fail_memory(error);
    if (status == HC_OK)
        hc_cache_store(&entry, archive);
    return status;
}
