/* Starting a program in a sandbox that offers only exec.
 *
 * An exec gives no pid, may be retried or lost, and may not return while a child lives. So the host
 * does not exec the program. It starts a detached sh launcher, which reports the program's process
 * ids before any of the program's code runs, and then waits for the host's go-ahead. The launcher
 * also keeps the output in files, records the exit code, and holds a lease, so that the program
 * ends even if the host dies. stop.h has the other end of a program's life. */
#ifndef HC_LAUNCHER_LAUNCH_H
#define HC_LAUNCHER_LAUNCH_H

#include "launcher/script.h"

/* What the guest was found to have. */
enum {
    HC_HAS_SETSID = 1 << 0,
    HC_HAS_SLEEP = 1 << 1,
    HC_HAS_CAT = 1 << 2,
    HC_HAS_FIFO = 1 << 3,
    HC_HAS_HEAD = 1 << 4,
    HC_HAS_TAIL = 1 << 5,
    HC_HAS_WC = 1 << 6,
    HC_HAS_GREP = 1 << 7,
    HC_HAS_PROC = 1 << 8,
    HC_HAS_BASE64 = 1 << 9,
    HC_HAS_SLICING = HC_HAS_HEAD | HC_HAS_TAIL | HC_HAS_WC
};

enum { HC_MAX_LAUNCH_FILES = 40 };

typedef struct hc_guest_file {
    const char *path; /* absolute, or relative to the run's host_tools directory */
    const char *bytes;
    size_t size;
} hc_guest_file;

/* Set the first three and zero the rest. */
typedef struct hc_launch {
    hc_sandbox *sandbox;
    const hc_layout *layout;
    hc_launch_settings settings;
    unsigned attempt;
    unsigned has;
    /* From the launcher's report; 0 where unknown. */
    uint64_t pid;
    uint64_t group;
    uint64_t started;
    uint64_t launcher_pid;
} hc_launch;

/* Makes the run's directories, uploads `files`, and leaves a launcher waiting for the go-ahead. */
hc_status hc_launch_prepare(hc_launch *launch, const hc_guest_file *files, size_t count,
                            hc_bound bound, hc_error **error);
/* Appends the names of the `wanted` programs that the guest lacks, and says whether there are any.
 */
bool hc_launch_lacks(const hc_launch *launch, unsigned wanted, hc_buffer *names);

/* One exec each, safe to repeat. The look replies with an `exit` or `gone` frame if the run is
 * over. */
hc_status hc_launch_go_ahead(const hc_launch *launch, hc_channel channel, hc_bound bound,
                             hc_error **error);
hc_status hc_launch_look(const hc_launch *launch, hc_bound bound, hc_frame_reader *reply,
                         hc_error **error);

/* Makes the lease cover the timeout plus `extra_seconds`. Safe to repeat. */
hc_status hc_launch_extend_lease(const hc_launch *launch, double extra_seconds, hc_bound bound,
                                 hc_error **error);

/* The command that starts the relay, up to the arguments of its mode. The relay gives the go-ahead.
 */
void hc_launch_relay_command(const hc_launch *launch, hc_channel mode, hc_buffer *script);

/* How an exec's reply carries bytes: "raw", "base64", or NULL if it cannot. */
const char *hc_launch_encoding(const hc_launch *launch);
/* How much of each output stream is fetched while the program runs. */
size_t hc_launch_head_bytes(const hc_launch *launch);
/* Shells other than the usual ones report signal N as 256+N or 384+N. */
int hc_launch_exit_code(uint64_t reported);

#endif
