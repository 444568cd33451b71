#include "sandbox/scratch.h"

#include "sandbox/backends/bwrap/backend.h"
#include "sandbox/backends/client/internal.h"
#include "sandbox/call.h"

extern const char hc_embedded_remove_tree_sh[];
extern const char hc_embedded_scratch_sh[];

bool hc_scratch_is_private(const hc_sandbox *sandbox)
{
    for (const hc_sandbox *handle = sandbox; handle; handle = handle->metered)
        if (atomic_load(&handle->refcount) != 1)
            return false;
    /* Of the sandboxes behind a client, hostcall disposes only of containers and pods that it made.
     */
    const hc_sandbox_ops *ops = hc_sandbox_backend_ops(sandbox);
    return ops->open_stream == hc_bwrap_open_stream ||
           (ops->open_stream == hc_client_open_stream && ops->dispose);
}

static bool run_script(hc_sandbox *sandbox, const char *spared, bool removes, hc_bound bound,
                       hc_buffer *listing)
{
    hc_buffer script = {0};
    hc_buffer_puts(&script, "work_root=");
    hc_buffer_append_shell_word(&script, hc_sandbox_work_root(sandbox));
    hc_buffer_puts(&script, " spared=");
    hc_buffer_append_shell_word(&script, spared ? spared : "");
    hc_buffer_printf(&script, " removes=%s\n%s%s", removes ? "yes" : "", hc_embedded_remove_tree_sh,
                     hc_embedded_scratch_sh);
    hc_exec_result *result = NULL;
    bool cleared = !script.failed &&
                   hc_sandbox_exec(sandbox, script.data, bound, &result, NULL) == HC_OK &&
                   hc_exec_result_exit_code(result) == 0;
    if (cleared)
        *listing = hc_buffer_move(&result->out);
    hc_exec_result_free(result);
    hc_buffer_free(&script);
    return cleared;
}

bool hc_scratch_clear(hc_sandbox *sandbox, const char *spared, hc_bound bound, hc_buffer *listing)
{
    return run_script(sandbox, spared, true, bound, listing);
}

bool hc_scratch_is_clear(hc_sandbox *sandbox, const char *spared, hc_bound bound,
                         hc_buffer *listing)
{
    return run_script(sandbox, spared, false, bound, listing);
}
