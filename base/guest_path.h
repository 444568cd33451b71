/* POSIX paths in a guest, as text. The host's file system knows nothing of them, so nothing here
 * looks at a file or follows a link. */
#ifndef HC_BASE_GUEST_PATH_H
#define HC_BASE_GUEST_PATH_H

#include "base/buffer.h"

/* Appends `path` without empty or `.` segments or a trailing slash. Refuses a path that is
 * relative, has a `..` segment or is longer than a guest can open; `what` names it in the error. */
hc_status hc_guest_path_clean(const char *path, const char *what, hc_buffer *clean,
                              hc_error **error);
/* The same for a path that is taken from `directory` unless it is absolute. */
hc_status hc_guest_path_resolve(const char *directory, const char *path, hc_buffer *clean,
                                hc_error **error);
/* Whether clean `path` lies strictly below clean `directory`. */
bool hc_guest_path_is_below(const char *path, const char *directory);
/* The same, or is `directory` itself. */
bool hc_guest_path_is_within(const char *path, const char *directory);

#endif
