/* The two halves of hc_process_wait, for a caller that waits on other descriptors too. */
#ifndef HC_BASE_PROCESS_EXIT_H
#define HC_BASE_PROCESS_EXIT_H

#include "base/process.h"

/* Turns readable when the child has exited. Poll it; never read it. */
int hc_process_exit_fd(const hc_process *process);
/* Reaps a child that has exited. `ends_group` first kills what it left in its group. */
hc_status hc_process_collect(hc_process *process, bool ends_group, int *exit_code,
                             hc_error **error);

#endif
