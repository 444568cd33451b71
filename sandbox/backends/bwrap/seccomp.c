/* The system-call filter. Namespaces hide the host but leave the whole kernel open to attack, so
 * this closes the parts that ordinary programs can do without. It kills nothing: a refused call
 * gets the error that makes its callers take another way. */
#include <errno.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <linux/netlink.h>

#include "sandbox/backends/bwrap/command.h"

/* Calls that libseccomp 2.5.0 cannot name. New calls come in one order on every architecture. */
enum { MOUNT_SETATTR = SCMP_SYS(open_tree) + 14, OPEN_TREE_ATTR = SCMP_SYS(open_tree) + 39 };

#ifdef __s390__
enum { CLONE_FLAGS_ARGUMENT = 1 };
#else
enum { CLONE_FLAGS_ARGUMENT = 0 };
#endif

/* ENOSYS, as from a kernel that was built without them. */
static const int absent_calls[] = {
    /* Keyrings belong to no namespace. */
    SCMP_SYS(add_key), SCMP_SYS(keyctl), SCMP_SYS(request_key),
    /* What io_uring does for a program passes no filter. */
    SCMP_SYS(io_uring_setup), SCMP_SYS(io_uring_enter), SCMP_SYS(io_uring_register),
    /* Its flags are in memory, which a filter cannot read. The C library then uses clone. */
    SCMP_SYS(clone3),
    /* The newer mount API. */
    SCMP_SYS(fsopen), SCMP_SYS(fsconfig), SCMP_SYS(fsmount), SCMP_SYS(fspick), SCMP_SYS(move_mount),
    SCMP_SYS(open_tree), OPEN_TREE_ATTR, MOUNT_SETATTR,
    /* Segments for 16-bit and 32-bit code. */
    SCMP_SYS(modify_ldt)};

/* EPERM, as from a kernel that keeps them for its administrator. */
static const int privileged_calls[] = {
    /* Common steps in attacks on the kernel. */
    SCMP_SYS(bpf), SCMP_SYS(perf_event_open), SCMP_SYS(userfaultfd),
    /* Mounts, and ways round them. */
    SCMP_SYS(mount), SCMP_SYS(umount), SCMP_SYS(umount2), SCMP_SYS(pivot_root), SCMP_SYS(setns),
    SCMP_SYS(open_by_handle_at),
    /* Loading code into the kernel. */
    SCMP_SYS(init_module), SCMP_SYS(finit_module), SCMP_SYS(delete_module), SCMP_SYS(kexec_load),
    SCMP_SYS(kexec_file_load),
    /* The host's kernel log. */
    SCMP_SYS(syslog)};

/* Each of these returns 0 or a negative errno, as libseccomp does. */

static int refuse_calls(scmp_filter_ctx filter, const int *calls, size_t count, int error)
{
    int result = 0;
    for (size_t i = 0; result == 0 && i < count; i++)
        result = seccomp_rule_add(filter, SCMP_ACT_ERRNO(error), calls[i], 0);
    return result;
}

static int refuse_absent_calls(scmp_filter_ctx filter)
{
    return refuse_calls(filter, absent_calls, HC_COUNT(absent_calls), ENOSYS);
}

static int refuse_privileged_calls(scmp_filter_ctx filter)
{
    return refuse_calls(filter, privileged_calls, HC_COUNT(privileged_calls), EPERM);
}

/* A guest has no capabilities, so it needs a user namespace before it can make any other kind. */
static int refuse_user_namespaces(scmp_filter_ctx filter)
{
    struct scmp_arg_cmp has_flag = SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_NEWUSER, CLONE_NEWUSER);
    int result = seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(unshare), 1, has_flag);
    has_flag.arg = CLONE_FLAGS_ARGUMENT;
    return result ? result
                  : seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(clone), 1, has_flag);
}

/* The kernel ignores the upper half of a request, so the filter must too. */
static int refuse_terminal_injection(scmp_filter_ctx filter)
{
    static const scmp_datum_t requests[] = {TIOCSTI, TIOCLINUX};
    int result = 0;
    for (size_t i = 0; result == 0 && i < HC_COUNT(requests); i++)
        result = seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(ioctl), 1,
                                  SCMP_A1(SCMP_CMP_MASKED_EQ, UINT32_MAX, requests[i]));
    return result;
}

/* Leaves Unix, IPv4 and IPv6 sockets, and the netlink protocol that lists interfaces. A family
 * with any upper bit set counts as greater than AF_NETLINK. */
static int refuse_exotic_sockets(scmp_filter_ctx filter)
{
    const uint32_t unsupported = SCMP_ACT_ERRNO(EAFNOSUPPORT);
    int result = seccomp_rule_add(filter, unsupported, SCMP_SYS(socket), 1,
                                  SCMP_A0(SCMP_CMP_GT, AF_NETLINK, 0));
    for (scmp_datum_t family = AF_INET + 1; result == 0 && family < AF_NETLINK; family++)
        if (family != AF_INET6)
            result = seccomp_rule_add(filter, unsupported, SCMP_SYS(socket), 1,
                                      SCMP_A0(SCMP_CMP_EQ, family, 0));
    if (result == 0)
        result = seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPROTONOSUPPORT), SCMP_SYS(socket), 2,
                                  SCMP_A0(SCMP_CMP_EQ, AF_NETLINK, 0),
                                  SCMP_A2(SCMP_CMP_NE, NETLINK_ROUTE, 0));
    return result ? result
                  : seccomp_rule_add(filter, unsupported, SCMP_SYS(socketpair), 1,
                                     SCMP_A0(SCMP_CMP_NE, AF_UNIX, 0));
}

/* Another ABI, such as i386 or x32 on x86-64, numbers the same calls differently. */
static int refuse_foreign_abis(scmp_filter_ctx filter)
{
    return seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS));
}

static int write_filter(int fd)
{
    static int (*const steps[])(scmp_filter_ctx) = {
        refuse_foreign_abis,    refuse_absent_calls,       refuse_privileged_calls,
        refuse_user_namespaces, refuse_terminal_injection, refuse_exotic_sockets};
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    if (!filter)
        return -ENOMEM;
    int result = seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, 1);
    for (size_t i = 0; result == 0 && i < HC_COUNT(steps); i++)
        result = steps[i](filter);
    if (result == 0)
        result = seccomp_export_bpf(filter, fd);
    seccomp_release(filter);
    return result;
}

int hc_bwrap_open_filter(void)
{
    int fd = memfd_create("bwrap-filter", MFD_CLOEXEC);
    if (fd < 0)
        return -1;
    int result = write_filter(fd);
    if (result == 0 && lseek(fd, 0, SEEK_SET) == 0)
        return fd;
    int error = result ? -result : errno;
    close(fd);
    errno = error;
    return -1;
}
