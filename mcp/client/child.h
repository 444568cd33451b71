/* A stdio server's process: its environment, its pipes, its stderr and its end. */
#ifndef HC_MCP_CLIENT_CHILD_H
#define HC_MCP_CLIENT_CHILD_H

#include "base/process.h"
#include "mcp/client/confined.h"

typedef struct hc_child {
    hc_confined *confined; /* in place of the next three, for a server in a sandbox */
    hc_process *process;
    hc_process *watchdog; /* ends the server if the host dies */
    int lifeline;         /* the watchdog's stdin, which the kernel closes however the host ends */
    int fds[3];           /* our ends of its stdin, stdout and stderr, which do not block */
    int exit_code;        /* after hc_child_stop; -1 if it had to be signalled */
} hc_child;

/* On failure there is nothing to free. */
hc_status hc_child_start(const hc_server_config *config, hc_child *child, hc_error **error);
/* Turns readable when the server has exited. Poll it; never read it. */
int hc_child_exit_fd(const hc_child *child);
/* Ends and reaps the server and its group: by closing stdin, then SIGTERM, then SIGKILL. */
void hc_child_stop(hc_child *child);
void hc_child_free(hc_child *child);

#endif
