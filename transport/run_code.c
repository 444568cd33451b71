/* The ready-made kind: one program, given as text. */
#include <string.h>

#include "launcher/language.h"
#include "transport/dispatch.h"

hc_status hc_run_code(hc_sandbox *sandbox, hc_registry *registry, const char *code, size_t size,
                      const hc_run_options *options, hc_cancel *cancel, hc_result **result,
                      hc_error **error)
{
    *result = NULL;
    hc_layout *layout = NULL;
    char *shim = NULL;
    hc_buffer program = {0};
    hc_status status = hc_run_options_resolve(&options, error);
    if (status == HC_OK)
        status = hc_guest_run_layout(hc_sandbox_work_root(sandbox), options->language, NULL,
                                     &layout, error);
    if (status == HC_OK)
        status = hc_host_tool_shim(registry, options->language, &shim, error);
    if (status == HC_OK) {
        hc_language_append_program(options->language, code ? code : "", size, &program);
        status = program.failed ? hc_fail_memory(error) : HC_OK;
    }
    if (status == HC_OK) {
        const hc_guest_file files[] = {
            {layout->program_path, hc_buffer_text(&program), program.size},
            {layout->shim_path, shim, strlen(shim)},
        };
        hc_dispatch dispatch = {sandbox, registry, layout,          options,
                                cancel,  files,    HC_COUNT(files), layout->run_dir};
        status = hc_dispatch_run(&dispatch, result, error);
    }
    hc_buffer_free(&program);
    hc_free(shim);
    hc_layout_free(layout);
    return status;
}
