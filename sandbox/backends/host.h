/* Backend callbacks for a guest that is this machine. Those with `self` ignore it. */
#ifndef HC_SANDBOX_BACKENDS_HOST_H
#define HC_SANDBOX_BACKENDS_HOST_H

#include <hostcall/backend.h>

#include "base/process.h"

/* Serve an exec or a stream with `command`, which has the script among its arguments. */
hc_status hc_host_exec(const hc_command *command, hc_exec *exec, hc_bound bound, hc_error **error);
hc_status hc_host_open_stream(const hc_command *command, hc_stream *stream, hc_error **error);
/* The capture that serves `exec`, and the move of its results into `exec`. */
hc_capture hc_host_capture_for(const hc_exec *exec);
void hc_host_hand_back(const hc_capture *capture, hc_exec *exec);
/* TMPDIR, or else /tmp. A local sandbox's private work root is there, as PREFIX RANDOM.OWNER. */
const char *hc_host_temporary_directory(void);
#define HC_LOCAL_ROOT_PREFIX "hostcall-local-"
/* Logs a failure. */
void hc_host_remove_tree(const char *path);

hc_status hc_host_stat(void *self, const char *path, hc_bound bound, hc_file_info *info,
                       hc_error **error);
hc_status hc_host_read(void *self, const char *path, uint64_t offset, size_t size, hc_bound bound,
                       hc_reply *bytes, hc_error **error);
hc_status hc_host_write(void *self, const char *path, const void *bytes, size_t size,
                        hc_bound bound, hc_error **error);

#endif
