/* Puts a run's inputs in the guest. Where a write costs an exec, small files share one. */
#include <stdlib.h>
#include <string.h>

#include "launcher/retry.h"
#include "run/inputs.h"
#include "sandbox/files/exec_files.h"

enum {
    SMALL_FILE_BYTES = 24 * 1024,
    /* A batch that has reached this has room for one more small file and its quoted path. */
    ARGUMENT_BATCH_BYTES = 48 * 1024,
    STDIN_BATCH_BYTES = 1024 * 1024,
    REPLY_BYTES = 4096
};

typedef struct input_upload {
    const hc_inputs *inputs;
    hc_sandbox *sandbox;
    const char *directory;
    hc_bound bound;
    bool by_stdin; /* which holds more, and shows in no process list */
} input_upload;

typedef void (*append_fn)(hc_buffer *script, const hc_input *input, const char *path);

static bool is_small_file(const hc_input *input)
{
    return input->kind != HC_INPUT_EMPTY_FOLDER && input->size <= SMALL_FILE_BYTES;
}

static void append_small_file(hc_buffer *script, const hc_input *input, const char *path)
{
    if (is_small_file(input))
        hc_append_write_command(script, path, input->bytes, input->size);
}

/* A backend's own write may act as root, and the program could not use the folders that it made. */
static void append_parent(hc_buffer *script, const hc_input *input, const char *path)
{
    if (!strchr(input->name, '/'))
        return;
    hc_buffer_puts(script, "make_parent ");
    hc_buffer_append_shell_word(script, path);
    hc_buffer_putc(script, '\n');
}

static void append_folder_or_mode(hc_buffer *script, const hc_input *input, const char *path)
{
    if (input->kind == HC_INPUT_FILE)
        return;
    bool is_folder = input->kind == HC_INPUT_EMPTY_FOLDER;
    hc_buffer_puts(script, is_folder ? "mkdir -p " : "make_executable ");
    hc_buffer_append_shell_word(script, path);
    hc_buffer_puts(script, " || exit\n");
}

static hc_status run_batch(const input_upload *upload, const hc_buffer *commands, hc_error **error)
{
    char *script = hc_format("%s%secho written\n", hc_embedded_files_sh, hc_buffer_text(commands));
    if (!script)
        return hc_fail_memory(error);
    hc_exec_result result = {0};
    hc_retry retry = {.left = HC_RETRIES_BRIEF};
    hc_status status;
    do {
        hc_exec_result_clear(&result);
        status = hc_sandbox_run(upload->sandbox, upload->by_stdin ? "exec sh" : script, script,
                                upload->by_stdin ? strlen(script) : 0, REPLY_BYTES, upload->bound,
                                &result, error);
    } while (hc_retry_again(&retry, status, upload->bound, error));
    if (status == HC_OK && !strstr(hc_buffer_text(&result.out), "written"))
        status = hc_fail_exec(error, HC_ERR_GUEST, "write inputs to", upload->directory, &result);
    hc_exec_result_clear(&result);
    free(script);
    return status;
}

static hc_status run_batches(const input_upload *upload, append_fn append, hc_error **error)
{
    size_t full = upload->by_stdin ? STDIN_BATCH_BYTES : ARGUMENT_BATCH_BYTES;
    hc_buffer commands = {0};
    hc_status status = HC_OK;
    for (size_t i = 0; status == HC_OK && i < upload->inputs->count; i++) {
        const hc_input *input = &upload->inputs->items[i];
        char *path = hc_format("%s/%s", upload->directory, input->name);
        if (path)
            append(&commands, input, path);
        if (!path || commands.failed) {
            status = hc_fail_memory(error);
        } else if (commands.size >= full || (commands.size && i + 1 == upload->inputs->count)) {
            status = run_batch(upload, &commands, error);
            hc_buffer_truncate(&commands, 0);
        }
        free(path);
    }
    hc_buffer_free(&commands);
    return status;
}

static hc_status write_one(const input_upload *upload, const hc_input *input, hc_error **error)
{
    char *path = hc_format("%s/%s", upload->directory, input->name);
    if (!path)
        return hc_fail_memory(error);
    hc_status status = hc_write_with_retries(upload->sandbox, path, input->bytes, input->size,
                                             upload->bound, error);
    free(path);
    return status;
}

hc_status hc_inputs_upload(const hc_inputs *inputs, hc_sandbox *sandbox, const char *directory,
                           hc_bound bound, hc_error **error)
{
    const hc_sandbox_ops *ops = hc_sandbox_backend_ops(sandbox);
    bool by_stdin = (ops->flags & HC_EXEC_STDIN) && (ops->flags & HC_EXEC_BINARY);
    input_upload upload = {inputs, sandbox, directory, bound, by_stdin};
    bool batched = !ops->write && inputs->count > 1;
    hc_status status = batched ? run_batches(&upload, append_small_file, error) : HC_OK;
    if (status == HC_ERR_GUEST) {
        /* The guest may lack base64. If not, a single write names the file at fault. */
        hc_error_clear(error);
        status = HC_OK;
        batched = false;
    }
    if (ops->write)
        status = run_batches(&upload, append_parent, error);
    for (size_t i = 0; status == HC_OK && i < inputs->count; i++) {
        const hc_input *input = &inputs->items[i];
        if (input->kind != HC_INPUT_EMPTY_FOLDER && !(batched && is_small_file(input)))
            status = write_one(&upload, input, error);
    }
    if (status == HC_OK)
        status = run_batches(&upload, append_folder_or_mode, error);
    return status == HC_OK ? HC_OK : hc_error_context(error, status, "cannot upload the inputs");
}
