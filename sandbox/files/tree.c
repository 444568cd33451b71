#include "sandbox/files/tree.h"

#include <string.h>

#include "base/guest_path.h"
#include "sandbox/files/exec_files.h"
#include "sandbox/tracking.h"

enum { MAX_OUTPUT_BYTES = 4096 };

static hc_status check_removable(const hc_sandbox *sandbox, const char *path, hc_error **error)
{
    const char *work_root = hc_sandbox_work_root(sandbox);
    hc_buffer clean = {0};
    hc_status status = hc_guest_path_clean(path, "the directory to remove", &clean, error);
    if (status == HC_OK &&
        (strcmp(clean.data, path) != 0 || !hc_guest_path_is_below(path, work_root)))
        status = hc_fail(error, HC_ERR_INVALID,
                         "refusing to remove %s: give a canonical path under the work root, %s",
                         path, work_root);
    hc_buffer_free(&clean);
    return status;
}

void hc_append_removal_script(hc_buffer *script, const char *path)
{
    hc_buffer_printf(script, "%sremove_tree ", hc_embedded_remove_tree_sh);
    hc_buffer_append_shell_word(script, path);
}

hc_status hc_sandbox_remove_tree(hc_sandbox *sandbox, const char *path, hc_bound bound,
                                 hc_error **error)
{
    hc_status status = check_removable(sandbox, path, error);
    if (status != HC_OK || hc_sandbox_remove_natively(sandbox, path, bound))
        return status;
    hc_buffer script = {0};
    hc_exec_result result = {0};
    hc_append_removal_script(&script, path);
    status = script.failed ? hc_fail_memory(error)
                           : hc_sandbox_run(sandbox, script.data, NULL, 0, MAX_OUTPUT_BYTES, bound,
                                            &result, error);
    if (status == HC_OK && result.exit_code != 0)
        status = hc_fail_exec(error, HC_ERR_NOT_RECLAIMED, "remove", path, &result);
    hc_exec_result_clear(&result);
    hc_buffer_free(&script);
    return status;
}
