/* Removing a directory tree in the guest, by exec alone if need be. */
#ifndef HC_SANDBOX_FILES_TREE_H
#define HC_SANDBOX_FILES_TREE_H

#include "sandbox/sandbox.h"

/* Defines the sh function `remove_tree PATH`, which succeeds only if PATH is gone afterwards. It
 * needs only rm, uses chmod for unreadable directories where there is one, and follows no link at
 * or below PATH. */
extern const char hc_embedded_remove_tree_sh[];
/* Appends that definition and a call of it, with no check of `path`. */
void hc_append_removal_script(hc_buffer *script, const char *path);

/* Refuses a path that is not canonical and strictly under the work root. HC_ERR_NOT_RECLAIMED if
 * something is left. */
hc_status hc_sandbox_remove_tree(hc_sandbox *sandbox, const char *path, hc_bound bound,
                                 hc_error **error);

#endif
