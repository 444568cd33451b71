/* The default sandbox, made with bubblewrap, which needs no daemon, image or root. bwrap runs
 * one command, and files must last between execs, so that command is our agent (sandbox/agent/).
 * It stays as process 1, and starts shells and opens files when the host asks over a socket. */
#ifndef HC_SANDBOX_BACKENDS_BWRAP_BACKEND_H
#define HC_SANDBOX_BACKENDS_BWRAP_BACKEND_H

#include "base/process.h"
#include "sandbox/backends/bwrap/control.h"

#include <hostcall/backend.h>

typedef struct hc_bwrap {
    int control;
    hc_process *process; /* bwrap itself, which exits once the sandbox is empty */
} hc_bwrap;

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

hc_status hc_bwrap_stat(void *self, const char *path, hc_bound bound, hc_file_info *info,
                        hc_error **error);
hc_status hc_bwrap_read(void *self, const char *path, uint64_t offset, size_t size, hc_bound bound,
                        hc_reply *bytes, hc_error **error);
hc_status hc_bwrap_write(void *self, const char *path, const void *bytes, size_t size,
                         hc_bound bound, hc_error **error);
int hc_bwrap_open_fifo(void *self, const char *path, hc_bound bound);

#endif
