#include "launcher/script.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "sandbox/files/tree.h"
#include "sandbox/tracking.h"
#include "shim/language.h"

enum {
    /* Past the deadline, so that a live host stops the run first. */
    LEASE_GRACE_SECONDS = 10,
    BLOCK_BYTES = 512,
    MAX_COMPLAINT_BYTES = 400,
    NOISE_BYTES = 256 * 1024
};

void hc_script_assign(hc_buffer *script, const char *name, const char *value)
{
    hc_buffer_printf(script, "%s=", name);
    hc_buffer_append_shell_word(script, value);
    hc_buffer_putc(script, '\n');
}

void hc_script_append(hc_buffer *script, const char *source)
{
    while (*source) {
        source += strspn(source, " \n");
        size_t size = strcspn(source, "\n");
        if (size && *source != '#') {
            hc_buffer_append(script, source, size);
            hc_buffer_putc(script, '\n');
        }
        source += size;
    }
}

static void assign_tags(hc_buffer *script, const hc_layout *layout)
{
    hc_buffer_printf(script, "mark=%s run_id=%s limit_tag=%" PRIu64 "\n", layout->mark, layout->id,
                     (uint64_t)layout->tag_kib * 1024);
}

void hc_script_prelude(hc_buffer *script, const hc_layout *layout)
{
    assign_tags(script, layout);
    hc_script_append(script, hc_embedded_frames_sh);
    hc_script_append(script, hc_embedded_processes_sh);
}

static void define_export_variables(hc_buffer *script, const hc_launch_settings *settings)
{
    hc_buffer_puts(script, "export_variables() {\n:\n");
    /* Set anew and not kept: in another sandbox these names may hold the host's own credentials. */
    for (const char *const *each = settings->proxy_variables; each && *each; each++) {
        hc_buffer_puts(script, "export ");
        hc_buffer_append_shell_word(script, *each);
        hc_buffer_putc(script, '\n');
    }
    const hc_value *variables = settings->environment;
    for (size_t i = 0; i < hc_value_count(variables); i++) {
        size_t size;
        hc_buffer_puts(script, "export ");
        hc_script_assign(script, hc_value_key_at(variables, i, &size),
                         hc_value_bytes(hc_value_at(variables, i), &size));
    }
    hc_buffer_puts(script, "}\n");
}

double hc_script_lease(double run_seconds)
{
    return ceil(run_seconds) + LEASE_GRACE_SECONDS;
}

void hc_script_launcher(hc_buffer *script, const hc_layout *layout,
                        const hc_launch_settings *settings)
{
    const hc_language_info *language = hc_language_lookup(layout->language);
    hc_script_append(script, hc_embedded_frames_sh);
    hc_script_append(script, hc_embedded_processes_sh);
    hc_script_append(script, hc_embedded_environment_sh);
    /* Node brings its own zones, and knows them only by name. */
    if (language->base != HC_JAVASCRIPT)
        hc_buffer_puts(script, "use_time_zone_rule\n");
    /* First, so that none of the settings below is exported, or unset with the rest. A
     * sandbox that tracks starts its shells with no other variables. */
    hc_buffer_puts(script, "[ \"$1\" != keep ] || [ \"${4-}\" = 1 ] || keep_allowed_variables\n");
    assign_tags(script, layout);
    hc_script_assign(script, "hc_run", layout->run_dir);
    hc_script_assign(script, "hc_work", layout->work_dir);
    hc_script_assign(script, "hc_language", hc_language_name(language->base));
    hc_script_assign(script, "hc_program", layout->program_path);
    hc_script_assign(script, "hc_interpreter",
                     settings->interpreter ? settings->interpreter : language->interpreter);
    const char *fallback = settings->interpreter ? NULL : language->fallback_interpreter;
    hc_script_assign(script, "hc_fallback", fallback ? fallback : "");
    hc_buffer_printf(script, "tag_kib=%" PRIu32 " output_blocks=%" PRIu64 " lease=%.0f\n",
                     layout->tag_kib, settings->output_stop / BLOCK_BYTES + 1,
                     hc_script_lease(settings->timeout));
    hc_buffer_printf(script, "message_bytes=%zu\n", settings->message_bytes);
    define_export_variables(script, settings);
    hc_script_append(script, hc_embedded_remove_tree_sh);
    hc_script_append(script, hc_embedded_launcher_sh);
}

static bool ends_well(const hc_buffer *out, const char *mark)
{
    char last_frame[64];
    size_t size = (size_t)snprintf(last_frame, sizeof last_frame, "%s over", mark);
    return memmem(hc_buffer_text(out), out->size, last_frame, size) != NULL;
}

static void quote_complaint(hc_buffer *quoted, const hc_buffer *text)
{
    size_t size = text->size;
    while (size && text->data[size - 1] == '\n')
        size--;
    hc_buffer_append_printable(quoted, text->data, size, MAX_COMPLAINT_BYTES);
}

#define CUT_HINT ", as when a backend cuts output at a size that it has not declared"

hc_status hc_script_run_tracked(hc_sandbox *sandbox, const char *id, const hc_buffer *script,
                                size_t max_out, hc_bound bound, hc_frame_reader *reply,
                                hc_buffer *complaint, hc_error **error)
{
    if (script->failed)
        return hc_fail_memory(error);
    hc_exec_result result = {0};
    hc_buffer said = {0};
    max_out += NOISE_BYTES;
    hc_status status =
        id ? hc_sandbox_run_tracked(sandbox, id, script->data, max_out, bound, &result, error)
           : hc_sandbox_run(sandbox, script->data, NULL, 0, max_out, bound, &result, error);
    quote_complaint(&said, &result.err);
    if (status == HC_OK && !ends_well(&result.out, reply->mark))
        status =
            hc_fail(error, HC_ERR_BACKEND, "an exec in the sandbox broke off with code %d%s%s%s",
                    result.exit_code, result.exit_code ? "" : CUT_HINT, said.size ? ": " : "",
                    hc_buffer_text(&said));
    if (status == HC_OK) {
        reply->input = hc_buffer_move(&result.out);
        if (complaint)
            *complaint = hc_buffer_move(&said);
    }
    hc_buffer_free(&said);
    hc_exec_result_clear(&result);
    return status;
}

hc_status hc_script_run(hc_sandbox *sandbox, const hc_buffer *script, size_t max_out,
                        hc_bound bound, hc_frame_reader *reply, hc_error **error)
{
    return hc_script_run_tracked(sandbox, NULL, script, max_out, bound, reply, NULL, error);
}
