/* The default sandbox, made with bubblewrap, which needs no daemon, image or root. bwrap runs
 * one command, and files must last between execs, so that command is our agent (sandbox/agent/).
 * It stays as process 1, and starts shells and opens files when the host asks over a socket. */
#ifndef HC_SANDBOX_BACKENDS_BWRAP_BACKEND_H
#define HC_SANDBOX_BACKENDS_BWRAP_BACKEND_H

#include "base/process.h"
#include "sandbox/backends/bwrap/command.h"
#include "sandbox/backends/bwrap/control.h"

#include <hostcall/backend.h>

typedef struct hc_bwrap {
    int control;
    hc_process *process; /* bwrap itself, which exits once the sandbox is empty */
} hc_bwrap;

/* What bwrap left when it gave up. */
typedef struct hc_bwrap_failure {
    int exit_code;
    char message[1024];
    bool keeps_user; /* it was for a confined server, which has no other sandbox to choose */
} hc_bwrap_failure;

/* Opens what hc_bwrap_command inherits, with a file for its stderr, or sets errno. Close all of
 * `fds` afterwards in either case. */
bool hc_bwrap_open_inherited(int fds[HC_BWRAP_FD_COUNT]);
/* Starts the command with the control socket among `fds`, closes those from there on, and waits
 * until the sandbox is ready. If bwrap gives up: HC_ERR_SANDBOX_GONE with `why`, and no `error`. */
hc_status hc_bwrap_start(hc_bwrap *self, const char *const *argv, int *fds, size_t fd_count,
                         hc_bound bound, hc_bwrap_failure *why, hc_error **error);
hc_status hc_bwrap_explain(const hc_bwrap_failure *why, hc_error **error);
hc_status hc_bwrap_connect_gateway(const hc_bwrap *self, hc_gateway *gateway, hc_bound bound,
                                   hc_error **error);
/* Starts a sandbox and connects its gateway. End it and close `control`, whatever the status. */
hc_status hc_bwrap_launch(hc_bwrap *self, const hc_bwrap_config *config, hc_bound bound,
                          hc_error **error);
/* Returns bwrap's exit code, or -1. */
int hc_bwrap_end(hc_bwrap *self);

/* Makes a request that takes stdin, stdout and stderr, and serves them until it is answered. */
hc_status hc_bwrap_capture(const hc_bwrap *sandbox, hc_bwrap_request request, hc_capture *capture,
                           hc_bound bound, hc_init_answer *answer, hc_error **error);
hc_status hc_bwrap_exec(void *self, hc_exec *exec, hc_bound bound, hc_error **error);
/* With a NULL `id`, a plain exec. */
hc_status hc_bwrap_exec_tracked(void *self, const char *id, hc_exec *exec, hc_bound bound,
                                hc_error **error);
hc_status hc_bwrap_end_tracked(void *self, const char *id, hc_bound bound, size_t *killed,
                               hc_error **error);
bool hc_bwrap_remove_tree(void *self, const char *path, hc_bound bound);
int hc_bwrap_watch_limits(void *self, hc_bound bound);
hc_status hc_bwrap_open_stream(void *self, const char *script, hc_bound bound, hc_stream *stream,
                               hc_error **error);

/* The errors for a file that the first process could not open. */
hc_status hc_bwrap_fail_read(hc_error **error, const char *path, int errno_value);
hc_status hc_bwrap_fail_write(hc_error **error, const char *path, int errno_value);
hc_status hc_bwrap_stat(void *self, const char *path, hc_bound bound, hc_file_info *info,
                        hc_error **error);
hc_status hc_bwrap_read(void *self, const char *path, uint64_t offset, size_t size, hc_bound bound,
                        hc_reply *bytes, hc_error **error);
hc_status hc_bwrap_write(void *self, const char *path, const void *bytes, size_t size,
                         hc_bound bound, hc_error **error);
int hc_bwrap_open_fifo(void *self, const char *path, hc_bound bound);

#endif
