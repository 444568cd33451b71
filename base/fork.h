/* For a host that forks and does not exec, as process pools and preforking servers do. The fork
 * has copies of our objects and descriptors, but none of our threads or child processes. It must
 * neither use nor end what belongs to its parent, and must not keep it alive. */
#ifndef HC_BASE_FORK_H
#define HC_BASE_FORK_H

#include <sys/queue.h>

/* Is greater in a fork than in its parent. An object notes it when it is made, and is inherited if
 * the value differs later. It makes no system call. */
unsigned hc_fork_generation(void);

/* ---- Private descriptors ----
 * Sandboxes, servers and commands learn that their input has ended, or that the host has died, when
 * a descriptor closes. A fork's copy would hold it open, so in a fork a private descriptor is
 * /dev/null. Close one in any way. These return 0, or else -1 and set errno. */

/* Both ends are close-on-exec and stay clear of 0 to 2, which a host may have closed. On failure
 * they are -1. */
int hc_private_pipe(int ends[2]);
/* The same, for a pair of SOCK_SEQPACKET sockets. */
int hc_private_socket_pair(int ends[2]);
/* For a pipe, FIFO or socket that was opened elsewhere. */
int hc_make_private(int fd);

/* ---- Objects that a fork may go on using ---- */

typedef struct hc_fork_hook {
    LIST_ENTRY(hc_fork_hook) link;
    void (*reset)(void *object);
    void *object;
} hc_fork_hook;

/* `reset` runs in each fork before fork() returns there. Another thread may have been in the middle
 * of a change, so it overwrites locks and pointers, and neither follows nor frees them. */
void hc_fork_hook_add(hc_fork_hook *hook, void (*reset)(void *object), void *object);
void hc_fork_hook_remove(hc_fork_hook *hook);

#endif
