#include "sandbox/backends/qemu/kernel.h"

#include <elf.h>
#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "sandbox/backends/qemu/boot_file.h"
#include "sandbox/backends/qemu/cache.h"

/* From the x86 boot protocol. */
enum {
    SETUP_SECTORS_AT = 0x1f1,
    SETUP_AT = 0x200,
    MAGIC_AT = 0x202,
    VERSION_POINTER_AT = 0x20e,
    PAYLOAD_AT = 0x248,
    HEADER_BYTES = 0x268,
    SECTOR_BYTES = 512,
};

static int newest_first(const void *left, const void *right)
{
    return strverscmp(*(char *const *)right, *(char *const *)left);
}

void hc_kernel_list_installed(hc_argv *paths)
{
    static const char *const patterns[] = {"/boot/vmlinuz-*", "/usr/lib/modules/*/vmlinuz"};
    struct utsname running = {0};
    uname(&running);
    glob_t found = {0};
    for (size_t i = 0; i < HC_COUNT(patterns); i++)
        paths->failed |= glob(patterns[i], i ? GLOB_APPEND : 0, NULL, &found) == GLOB_NOSPACE;
    if (found.gl_pathc)
        qsort((void *)found.gl_pathv, found.gl_pathc, sizeof *found.gl_pathv, newest_first);
    for (int is_running = 1; is_running >= 0; is_running--)
        for (size_t i = 0; i < found.gl_pathc; i++)
            if ((strstr(found.gl_pathv[i], running.release) != NULL) == is_running)
                hc_argv_add(paths, found.gl_pathv[i]);
    globfree(&found);
}

static bool read_release(hc_kernel *kernel)
{
    const hc_buffer *image = &kernel->image;
    if (image->size < HEADER_BYTES || memcmp(image->data + MAGIC_AT, "HdrS", 4) != 0)
        return false;
    uint16_t pointer;
    memcpy(&pointer, image->data + VERSION_POINTER_AT, sizeof pointer);
    size_t at = SETUP_AT + (size_t)pointer;
    return at < image->size &&
           sscanf(image->data + at, "%64[-+._~0-9A-Za-z]", kernel->release) == 1;
}

hc_status hc_kernel_read(const char *path, hc_kernel *kernel, hc_error **error)
{
    *kernel = (hc_kernel){.path = path};
    char reason[128];
    int failure = hc_qemu_read_file(path, &kernel->image);
    if (failure == ENOMEM)
        return hc_fail_memory(error);
    if (failure == EACCES)
        return hc_fail(error, HC_ERR_UNSUPPORTED,
                       "this user may not read the kernel %s; make it readable (chmod a+r), or "
                       "give a readable copy as --sandbox-opt kernel=FILE",
                       path);
    if (failure)
        return hc_fail(error, HC_ERR_INVALID, "cannot read the kernel %s (%s); %s", path,
                       hc_errno_text(failure, reason, sizeof reason), HC_QEMU_KERNEL_REMEDY);
    if (!read_release(kernel))
        return hc_fail(error, HC_ERR_INVALID, "%s is not a Linux kernel image for x86; %s", path,
                       HC_QEMU_KERNEL_REMEDY);
    return HC_OK;
}

static void copy_payload(const hc_buffer *image, hc_buffer *payload)
{
    struct {
        uint32_t offset;
        uint32_t size;
    } place;
    memcpy(&place, image->data + PAYLOAD_AT, sizeof place);
    size_t start =
        ((size_t)(uint8_t)image->data[SETUP_SECTORS_AT] + 1) * SECTOR_BYTES + place.offset;
    if (place.size <= sizeof(uint32_t) || start + place.size > image->size)
        return;
    /* It ends with its unpacked size, which only gzip takes for part of its own format. */
    bool is_gzip = image->data[start] == '\x1f';
    hc_buffer_append(payload, image->data + start, place.size - (is_gzip ? 0 : sizeof(uint32_t)));
}

/* QEMU boots an ELF file through the entry point that Xen's PVH note names. */
static bool is_bootable_elf(const hc_buffer *file)
{
    static const char pvh_note[] = "\x12\0\0\0Xen";
    return strncmp(hc_buffer_text(file), ELFMAG, SELFMAG) == 0 &&
           memmem(file->data, file->size, pvh_note, sizeof pvh_note);
}

void hc_kernel_unpack(hc_kernel *kernel, hc_bound bound)
{
    hc_cache_entry entry;
    hc_cache_name(&entry, "kernel", (const hc_buffer *[]){&kernel->image, NULL});
    if (hc_cache_load(&entry, &kernel->image))
        return;
    hc_buffer payload = {0};
    copy_payload(&kernel->image, &payload);
    if (hc_qemu_unpack(&payload, kernel->path, bound, NULL) == HC_OK && is_bootable_elf(&payload)) {
        hc_buffer_free(&kernel->image);
        kernel->image = hc_buffer_move(&payload);
        hc_cache_store(&entry, &kernel->image);
    }
    hc_buffer_free(&payload);
}
