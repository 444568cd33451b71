#include "sandbox/backends/qemu/command.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sandbox/agent/vm/layout.h"
#include "sandbox/backends/qemu/initramfs.h"
#include "sandbox/backends/settings.h"

/* With HC_VM_SHARES, all that the machine can read, even if a guest takes over its kernel. */
#define EXPORT "/export"
#define SOURCES "/sources"

static void add_file(hc_argv *command, int fd, const char *path)
{
    HC_ARGV_ADD(command, "--perms", "0555", "--file");
    hc_argv_printf(command, "%d", fd);
    hc_argv_add(command, path);
}

static void add_word(hc_buffer *words, const char *word)
{
    hc_buffer_append(words, word, strlen(word) + 1);
}

static bool is_share(const hc_bwrap_config *config, const char *path)
{
    for (size_t at = 0; at < config->shares.size; at += strlen(config->shares.data + at) + 1)
        if (strcmp(path, config->shares.data + at) == 0)
            return true;
    return false;
}

/* Exports what the guest's own bwrap command would take from the host, and points that command at
 * it. The directories of programs keep their places, for QEMU and for bwrap in the machine. */
static void export_sources(const hc_bwrap_config *config, const char *const *guest,
                           hc_argv *command, hc_buffer *guest_command)
{
    for (unsigned sources = 0; *guest; guest++) {
        bool is_bind = strcmp(*guest, "--ro-bind") == 0 || strcmp(*guest, "--ro-bind-try") == 0;
        add_word(guest_command, *guest);
        if ((is_bind || strcmp(*guest, "--symlink") == 0) && hc_bwrap_holds_programs(guest[2])) {
            HC_ARGV_ADD(command, guest[0], guest[1], guest[2], guest[0], guest[1]);
            hc_argv_printf(command, EXPORT "%s", guest[2]);
        } else if (is_bind) {
            HC_ARGV_ADD(command, guest[0], guest[1]);
            bool is_live = is_share(config, guest[1]);
            hc_argv_printf(command, "%s/%u", is_live ? HC_VM_SHARES : EXPORT SOURCES, sources);
            hc_buffer_printf(guest_command, "%s/%u%c", is_live ? HC_VM_SHARES : SOURCES, sources++,
                             '\0');
            guest++;
        }
    }
}

static void add_export(hc_argv *command)
{
    HC_ARGV_ADD(command, "--dir", EXPORT "/dev", "--dir", EXPORT "/proc", "--dir", EXPORT "/tmp");
    HC_ARGV_ADD(command, "--dir", EXPORT HC_VM_START, "--dir", EXPORT HC_VM_SHARES, "--dir",
                HC_VM_SHARES);
    add_file(command, HC_QEMU_GUEST_COMMAND_FD, EXPORT HC_VM_COMMAND);
    for (int fd = HC_INIT_PROGRAM_FD; fd < HC_BWRAP_FD_COUNT; fd++) {
        char path[32];
        snprintf(path, sizeof path, EXPORT HC_VM_START "/%d", fd);
        add_file(command, HC_QEMU_GUEST_FDS + fd, path);
    }
}

static void add_9p_device(hc_argv *command, const char *tag, const char *path)
{
    hc_argv_add(command, "-fsdev");
    hc_argv_printf(command, "local,id=%s,path=%s,security_model=none,readonly=on,multidevs=remap",
                   tag, path);
    hc_argv_add(command, "-device");
    hc_argv_printf(command, "virtio-9p-pci,fsdev=%s,mount_tag=%s", tag, tag);
}

static void add_qemu(const hc_qemu_config *config, hc_argv *command)
{
    HC_ARGV_ADD(command, "-nodefaults", "-no-user-config", "-display", "none", "-nic", "none");
    HC_ARGV_ADD(command, "-no-reboot", "-sandbox",
                "on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny");
    /* Under emulation, the microvm board often hangs while the kernel calibrates its clock. */
    HC_ARGV_ADD(command, "-machine", "q35,sata=off,smbus=off,vmport=off", "-cpu", "max");
    HC_ARGV_ADD(command, "-accel", config->is_emulated ? "tcg,tb-size=256" : "kvm", "-m");
    hc_argv_printf(command, "%" PRIu64 "M", config->memory_bytes / HC_MIB);
    hc_argv_add(command, "-smp");
    hc_argv_printf(command, "%" PRIu64, config->cpus);
    HC_ARGV_ADD(command, "-kernel", "/kernel", "-initrd", "/initramfs", "-append");
    hc_argv_add(command, "console=ttyS0 loglevel=1 panic=-1 reboot=t no_timer_check "
                         "printk.time=0 cryptomgr.notests LD_LIBRARY_PATH=" HC_QEMU_LIBRARIES);
    add_9p_device(command, HC_VM_MOUNT_TAG, EXPORT);
    add_9p_device(command, HC_VM_SHARES_TAG, HC_VM_SHARES);
    HC_ARGV_ADD(command, "-serial", "file:/proc/self/fd/2", "-chardev");
    hc_argv_printf(command, "socket,id=port,fd=%d", HC_VM_PORT_FD);
    HC_ARGV_ADD(command, "-device", "virtio-serial-pci,max_ports=2", "-device",
                "virtserialport,chardev=port,nr=1");
}

void hc_qemu_command(const hc_qemu_config *config, const char *qemu, hc_argv *command,
                     hc_buffer *guest_command)
{
    const char **guest = hc_bwrap_command(&config->guest, true);
    if (!guest) {
        command->failed = true;
        return;
    }
    /* QEMU is confined as a guest of bwrap is, up to where that command says what the guest sees.
     */
    for (const char **word = guest; strcmp(*word, "--clearenv") != 0; word++)
        hc_argv_add(command, *word);
    HC_ARGV_ADD(command, "--clearenv", "--proc", "/proc", "--dev", "/dev");
    if (!config->is_emulated)
        HC_ARGV_ADD(command, "--dev-bind", HC_QEMU_KVM_DEVICE, HC_QEMU_KVM_DEVICE);
    export_sources(&config->guest, guest, command, guest_command);
    free((void *)guest);
    add_export(command);
    add_file(command, HC_QEMU_KERNEL_FD, "/kernel");
    add_file(command, HC_QEMU_INITRAMFS_FD, "/initramfs");
    HC_ARGV_ADD(command, "--remount-ro", "/dev", "--remount-ro", "/", "--as-pid-1", "--");
    hc_argv_printf(command, "/proc/self/fd/%d", HC_QEMU_BRIDGE_FD);
    HC_ARGV_ADD(command, "outside", qemu);
    add_qemu(config, command);
}
