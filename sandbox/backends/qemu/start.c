/* Starting a machine, or saying what the host lacks. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "sandbox/agent/vm/layout.h"
#include "sandbox/backends/provider_error.h"
#include "sandbox/backends/qemu/command.h"
#include "sandbox/backends/qemu/initramfs.h"
#include "sandbox/backends/qemu/machine.h"

#define KVM_REMEDY                                                                                 \
    "enable virtualisation in the firmware and join the group kvm, or give --sandbox-opt "         \
    "accel=tcg for emulation, which is slower and counts only as container isolation"

typedef struct boot_files {
    hc_buffer kernel;
    hc_buffer initramfs;
} boot_files;

static hc_status check_host(const hc_qemu_config *config, const char **qemu, hc_error **error)
{
    /* It has to lie in what its sandbox shows. */
    static const char *const places[] = {"/usr/local/bin/qemu-system-x86_64",
                                         "/usr/bin/qemu-system-x86_64"};
    char reason[128];
    struct utsname host = {0};
    if (uname(&host) != 0 || strcmp(host.machine, "x86_64") != 0)
        return hc_fail(error, HC_ERR_UNSUPPORTED,
                       "the qemu sandbox needs an x86-64 host, and this is %s", host.machine);
    if (!config->is_emulated && access(HC_QEMU_KVM_DEVICE, R_OK | W_OK) != 0)
        return hc_fail(error, HC_ERR_UNSUPPORTED,
                       "the qemu sandbox cannot use " HC_QEMU_KVM_DEVICE " (%s); " KVM_REMEDY,
                       hc_errno_text(errno, reason, sizeof reason));
    for (size_t i = 0; i < HC_COUNT(places); i++) {
        *qemu = places[i];
        if (access(*qemu, X_OK) == 0)
            return HC_OK;
    }
    return hc_fail(error, HC_ERR_UNSUPPORTED,
                   "the qemu sandbox needs %s; install it (apt install qemu-system-x86), or choose "
                   "another sandbox",
                   *qemu);
}

static hc_status prepare_kernel(const char *path, hc_bound bound, boot_files *files,
                                hc_error **error)
{
    hc_kernel kernel;
    hc_status status = hc_kernel_read(path, &kernel, error);
    if (status == HC_OK)
        status = hc_qemu_initramfs(&kernel, bound, &files->initramfs, error);
    if (status == HC_OK)
        hc_kernel_unpack(&kernel, bound);
    files->kernel = kernel.image;
    if (status != HC_OK) {
        hc_buffer_free(&files->kernel);
        hc_buffer_free(&files->initramfs);
    }
    return status;
}

/* The running kernel may be one without 9p, so the others get their turn. The error is the first's.
 */
static hc_status prepare_installed_kernel(hc_bound bound, boot_files *files, hc_error **error)
{
    hc_argv paths = {0};
    hc_kernel_list_installed(&paths);
    hc_status status = paths.failed  ? hc_fail_memory(error)
                       : paths.count ? prepare_kernel(paths.words[0], bound, files, error)
                                     : hc_fail(error, HC_ERR_UNSUPPORTED,
                                               "the qemu sandbox needs a kernel, and there is no "
                                               "/boot/vmlinuz-*; " HC_QEMU_KERNEL_REMEDY);
    for (size_t i = 1;
         i < paths.count && (status == HC_ERR_UNSUPPORTED || status == HC_ERR_INVALID); i++) {
        if (prepare_kernel(paths.words[i], bound, files, NULL) == HC_OK) {
            hc_error_clear(error);
            status = HC_OK;
        }
    }
    hc_argv_free(&paths);
    return status;
}

static bool open_descriptors(const boot_files *files, const hc_buffer *guest_command,
                             int fds[HC_QEMU_FD_COUNT])
{
    const struct {
        int fd;
        const char *bytes;
        size_t size;
    } contents[] = {
        {HC_QEMU_BRIDGE_FD, hc_vm_program, hc_vm_program_size},
        {HC_QEMU_KERNEL_FD, files->kernel.data, files->kernel.size},
        {HC_QEMU_INITRAMFS_FD, files->initramfs.data, files->initramfs.size},
        {HC_QEMU_GUEST_COMMAND_FD, guest_command->data, guest_command->size},
    };
    for (size_t i = 0; i < HC_COUNT(contents); i++)
        if ((fds[contents[i].fd] = hc_bwrap_sealed_file(contents[i].bytes, contents[i].size)) < 0)
            return false;
    return hc_bwrap_open_inherited(fds) && hc_bwrap_open_inherited(fds + HC_QEMU_GUEST_FDS);
}

static hc_status explain(const hc_bwrap_failure *why, hc_error **error)
{
    if (why->exit_code != HC_VM_ENDED)
        return hc_bwrap_explain(why, error);
    if (strcasestr(why->message, "kvm"))
        return hc_fail_provider(error, HC_ERR_UNSUPPORTED,
                                "QEMU cannot use " HC_QEMU_KVM_DEVICE "; " KVM_REMEDY " (%s)",
                                why->message);
    return hc_fail_provider(error, HC_ERR_UNSUPPORTED, "the virtual machine did not start: %s",
                            why->message);
}

static hc_status boot(hc_machine *self, const hc_qemu_config *config, const char *qemu,
                      const boot_files *files, hc_bound bound, hc_error **error)
{
    hc_argv command = {0};
    hc_buffer guest_command = {0};
    hc_bwrap_failure why = {0};
    int fds[HC_QEMU_FD_COUNT];
    memset(fds, -1, sizeof fds);
    hc_qemu_command(config, qemu, &command, &guest_command);
    hc_status status = command.failed || guest_command.failed ? hc_fail_memory(error) : HC_OK;
    if (status == HC_OK && !open_descriptors(files, &guest_command, fds))
        status = hc_fail_errno(error, errno, "cannot prepare the qemu sandbox");
    if (status == HC_OK)
        status = hc_bwrap_start(&self->bwrap, (const char *const *)command.words, fds,
                                HC_COUNT(fds), bound, &why, error);
    self->last_words = fds[STDERR_FILENO];
    fds[STDERR_FILENO] = -1;
    hc_bwrap_close(fds, HC_COUNT(fds));
    hc_argv_free(&command);
    hc_buffer_free(&guest_command);
    return status == HC_ERR_SANDBOX_GONE ? explain(&why, error) : status;
}

hc_status hc_machine_start(hc_machine *self, const hc_qemu_config *config, hc_bound bound,
                           hc_error **error)
{
    const char *qemu = NULL;
    boot_files files = {0};
    hc_status status = check_host(config, &qemu, error);
    if (status == HC_OK)
        status = config->kernel ? prepare_kernel(config->kernel, bound, &files, error)
                                : prepare_installed_kernel(bound, &files, error);
    if (status == HC_OK)
        status = boot(self, config, qemu, &files, bound, error);
    hc_buffer_free(&files.kernel);
    hc_buffer_free(&files.initramfs);
    return status;
}
