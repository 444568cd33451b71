/* Relative file names: which are well formed, and which cannot share one tree. */
#ifndef HC_SANDBOX_FILES_NAMES_H
#define HC_SANDBOX_FILES_NAMES_H

#include <hostcall/value.h>

enum { HC_MAX_SEGMENT_BYTES = 255 };

/* Fails with: the WHAT "NAME" PROBLEM. */
hc_status hc_fail_name(hc_error **error, hc_status status, const char *what, const char *name,
                       const char *problem);
/* Fails with "PATH FAULT", where the path is quoted, bounded and made printable. */
hc_status hc_fail_path(hc_error **error, hc_status status, const char *path, const char *fault);
/* Refuses a name that is not a plain way down from a directory. */
hc_status hc_check_relative_name(const char *name, const char *what, hc_error **error);
/* Also refuses one that is unsafe to show, or to land on another system. */
hc_status hc_check_artifact_name(const char *name, const char *what, hc_error **error);

/* Names that are taken, and the folders above them. Start from {0}. */
typedef struct hc_name_tree {
    hc_value *files;
    hc_value *folders;
} hc_name_tree;

/* These fail with HC_ERR_NAME_COLLISION. The second ignores case and Unicode form. */
hc_status hc_name_tree_add_input(hc_name_tree *tree, const char *name, bool is_folder,
                                 hc_error **error);
hc_status hc_name_tree_add_output(hc_name_tree *tree, const char *name, hc_error **error);
void hc_name_tree_clear(hc_name_tree *tree);

#endif
