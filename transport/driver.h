/* The transport: carrying calls between a program in a sandbox and the host's registry.
 *
 * Most sandboxes offer only exec and files, and any exec can be slow, lost or repeated. So the work
 * is divided. A channel moves messages and decides nothing. The supervisor decides, and does no
 * I/O, so the same rules hold on every channel and are tested in memory. A guest has the processes
 * and files, and an execution has one program's calls, deadline and output.
 *
 * This is the driver of a run, which is a guest with one execution: it carries out the
 * supervisor's actions from the launch to the removal. */
#ifndef HC_TRANSPORT_DRIVER_H
#define HC_TRANSPORT_DRIVER_H

#include "transport/execution.h"

typedef struct hc_run_plan {
    hc_sandbox *sandbox;
    const hc_layout *layout;
    hc_launch_settings launch;
    hc_channel channel;
    hc_execution_config execution;
    const hc_guest_file *files; /* uploaded with the launcher */
    size_t file_count;
    const char *remove; /* the directory to remove at the end */

    /* Before the program starts; a failure is the run's. */
    hc_status (*put_inputs)(const hc_guest *guest, hc_bound bound, void *user, hc_error **error);
    /* Between the stop and the removal. It may change the outcome. */
    void (*take_outputs)(const hc_guest *guest, void *user);
    void *user;
} hc_run_plan;

/* Fails only if the sandbox was never touched. Whatever happens later is told by `outcome`. */
hc_status hc_drive_run(const hc_run_plan *plan, hc_outcome *outcome, hc_error **error);

#endif
