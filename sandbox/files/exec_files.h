/* The file primitives for a backend that has only exec. None confines its path. */
#ifndef HC_SANDBOX_FILES_EXEC_FILES_H
#define HC_SANDBOX_FILES_EXEC_FILES_H

#include "sandbox/sandbox.h"

/* The least `max_exec_output` that can carry a file. */
enum { HC_MIN_EXEC_OUTPUT = 64 };

hc_status hc_stat_by_exec(hc_sandbox *sandbox, const char *path, hc_bound bound, hc_file_info *info,
                          hc_error **error);
hc_status hc_read_by_exec(hc_sandbox *sandbox, const char *path, uint64_t offset, size_t size,
                          hc_bound bound, hc_buffer *bytes, hc_error **error);
hc_status hc_write_by_exec(hc_sandbox *sandbox, const char *path, const char *bytes, size_t size,
                           hc_bound bound, hc_error **error);
/* Leaves a listing that does not fit in `entries->overflowed`. */
hc_status hc_list_by_exec(hc_sandbox *sandbox, const char *path, hc_bound bound, hc_reply *entries,
                          hc_error **error);
hc_status hc_unlink_by_exec(hc_sandbox *sandbox, const char *path, hc_bound bound,
                            hc_error **error);
/* Goes from the work root towards `path`, which is it or lies below it, through directories only.
 * Gives the number of names passed, and describes the last. */
hc_status hc_descend_by_exec(hc_sandbox *sandbox, const char *path, hc_bound bound, size_t *steps,
                             hc_file_info *info, hc_error **error);

extern const char hc_embedded_files_sh[];

/* Appends a line that writes a file or ends the shell, to a script that starts with files.sh. */
void hc_append_write_command(hc_buffer *script, const char *path, const char *bytes, size_t size);

/* Fails with "cannot VERB PATH: what the exec printed on stderr". */
hc_status hc_fail_exec(hc_error **error, hc_status status, const char *verb, const char *path,
                       const hc_exec_result *result);

#endif
