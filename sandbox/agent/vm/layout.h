/* What the library, the program beside QEMU and the machine's /init agree on. */
#ifndef HC_SANDBOX_AGENT_VM_LAYOUT_H
#define HC_SANDBOX_AGENT_VM_LAYOUT_H

/* In the initramfs: modules, named 0, 1, 2 and so on in the order in which they load. */
#define HC_VM_MODULES "/modules"

/* The 9p export, which becomes the machine's root. */
#define HC_VM_MOUNT_TAG "root"
/* A second export, and where it is mounted. The host may change a share while the machine runs. */
#define HC_VM_SHARES_TAG "shares"
#define HC_VM_SHARES "/shares"
/* In the root: the bwrap command line, each word with its NUL. Beside it, a file for each
 * descriptor that the command inherits, named by its number. */
#define HC_VM_START "/start"
#define HC_VM_COMMAND HC_VM_START "/command"

/* The exit code of the program beside QEMU when the machine ends by itself. Its stderr says why. */
enum { HC_VM_ENDED = 70 };

/* QEMU's end of the virtio-serial port. */
enum { HC_VM_PORT_FD = 3 };

#endif
