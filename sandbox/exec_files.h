/* Stat, read and write for a backend that has only exec, as their hc_sandbox_*_raw namesakes. */
#ifndef HC_SANDBOX_EXEC_FILES_H
#define HC_SANDBOX_EXEC_FILES_H

#include "sandbox/sandbox.h"

/* The least `max_exec_output` that can carry a file. */
enum { HC_MIN_EXEC_OUTPUT = 64 };

hc_status hc_stat_by_exec(hc_sandbox *sandbox, const char *path, hc_bound bound, hc_file_info *info,
                          hc_error **error);
hc_status hc_read_by_exec(hc_sandbox *sandbox, const char *path, uint64_t offset, size_t size,
                          hc_bound bound, hc_buffer *bytes, hc_error **error);
hc_status hc_write_by_exec(hc_sandbox *sandbox, const char *path, const char *bytes, size_t size,
                           hc_bound bound, hc_error **error);

/* Fails with "cannot VERB PATH: what the exec printed on stderr". */
hc_status hc_fail_exec(hc_error **error, hc_status status, const char *verb, const char *path,
                       const hc_exec_result *result);

#endif
