/* Files in a sandbox. A guest can plant a symbolic link anywhere that it can write, and a
 * provider's file API may follow it with more rights than the guest has. So every path is
 * walked, name by name, before it is used. From the top: files.c checks capabilities, confine.c
 * walks, raw.c calls the backend, and exec_files.c stands in with shell scripts for what the
 * backend lacks.
 *
 * These functions fail as their public namesakes do, with `directory` in the work root's place,
 * and check no capability. `directory` is the work root or lies below it. A link is refused
 * anywhere from the work root down, so also above `directory`. */
#ifndef HC_SANDBOX_FILES_CONFINE_H
#define HC_SANDBOX_FILES_CONFINE_H

#include "sandbox/sandbox.h"

/* A path that has passed the walk. Free `path` whatever the status. */
typedef struct hc_confined {
    hc_buffer path; /* absolute and clean */
    hc_file_info info;
    bool is_top;  /* it is `directory` itself */
    bool blocked; /* absent, because a parent is neither a directory nor absent */
} hc_confined;

/* The one walk. It costs one exec where the backend has no `stat`. */
hc_status hc_confine(hc_sandbox *sandbox, const char *directory, const char *path, hc_bound bound,
                     hc_confined *found, hc_error **error);
/* Fails, as a read does, unless the path is of `type`: regular or directory. */
hc_status hc_confined_expect(const hc_confined *found, hc_file_type type, hc_error **error);

hc_status hc_confined_stat(hc_sandbox *sandbox, const char *directory, const char *path,
                           hc_bound bound, hc_file_info *info, hc_error **error);
/* Appends the whole file, or nothing. */
hc_status hc_confined_read(hc_sandbox *sandbox, const char *directory, const char *path,
                           size_t max_size, hc_bound bound, hc_buffer *bytes, hc_error **error);
hc_status hc_confined_write(hc_sandbox *sandbox, const char *directory, const char *path,
                            const void *bytes, size_t size, hc_bound bound, hc_error **error);
hc_status hc_confined_list(hc_sandbox *sandbox, const char *directory, const char *path,
                           size_t max_entries, hc_bound bound, hc_listing **listing,
                           hc_error **error);
hc_status hc_confined_remove(hc_sandbox *sandbox, const char *directory, const char *path,
                             bool recursive, hc_bound bound, hc_error **error);

#endif
