/* The ready-made kind: one program, given as text. */
#include <stdlib.h>
#include <string.h>

#include "run/dispatch.h"
#include "run/result.h"
#include "shim/language.h"

/* A model that ends on a bare expression, as in a notebook, would otherwise learn nothing. */
static void note_silence(hc_result *result, hc_language language)
{
    if (result->outcome.status != HC_RUN_EXITED || result->outcome.exit_code != 0 ||
        result->outcome.value_text || result->outcome.images)
        return;
    for (unsigned stream = HC_STDOUT; stream <= HC_STDERR; stream++) {
        size_t size = 0;
        hc_result_output(result, (hc_output_stream)stream, &size);
        if (size > 0)
            return;
    }
    hc_notes_add(&result->outcome.notes, "the program printed nothing; to show a value, use %s",
                 hc_language_lookup(language)->print_example);
}

hc_status hc_run_code(hc_sandbox *sandbox, hc_registry *registry, const char *code, size_t size,
                      const hc_run_options *options, hc_cancel *cancel, hc_result **result,
                      hc_error **error)
{
    *result = NULL;
    hc_status status = hc_run_options_resolve(&options, error);
    if (status != HC_OK)
        return status;
    hc_run_options settled = *options;
    /* The interpreter of a single run was chosen for this very program. */
    settled.given.language |= settled.interpreter != NULL;
    options = &settled;
    hc_layout *layout = NULL;
    char *shim = NULL;
    hc_buffer program = {0};
    hc_buffer_append(&program, code ? code : "", size);
    status = hc_run_options_prepare_program(&settled, &program, error);
    if (status == HC_OK)
        status = hc_guest_run_layout(hc_sandbox_work_root(sandbox), options->language, NULL,
                                     &layout, error);
    if (status == HC_OK && options->work_dir) {
        free(layout->work_dir);
        layout->work_dir = strdup(options->work_dir);
        status = layout->work_dir ? HC_OK : hc_fail_memory(error);
    }
    if (status == HC_OK)
        status = hc_host_tool_shim(registry, options->language, &shim, error);
    if (status == HC_OK) {
        const hc_guest_file files[] = {
            {layout->program_path, hc_buffer_text(&program), program.size},
            {layout->shim_path, shim, strlen(shim)},
        };
        hc_dispatch dispatch = {sandbox, registry, layout,          options,
                                cancel,  files,    HC_COUNT(files), layout->run_dir};
        status = hc_dispatch_run(&dispatch, result, error);
        if (status == HC_OK)
            note_silence(*result, options->language);
    }
    hc_buffer_free(&program);
    hc_free(shim);
    hc_layout_free(layout);
    return status;
}
