/* Starting a client, and reporting what it says. */
#include <ctype.h>
#include <string.h>

#include "sandbox/backends/client/internal.h"

enum { QUOTED_BYTES = 1000, MAX_ANSWER_BYTES = 16 * 1024 * 1024, MAX_COMPLAINT_BYTES = 256 * 1024 };

static hc_status explain_absence(hc_status status, const char *program, hc_error **error)
{
    if (status != HC_ERR_NOT_FOUND)
        return status;
    hc_error_clear(error);
    return hc_fail(error, status, "the sandbox's client \"%s\" is not found; %s", program,
                   strchr(program, '/') ? "check its path" : "install it, or put it on PATH");
}

hc_status hc_client_start(const hc_client *client, const char *script, const int *fds,
                          hc_process **process, hc_error **error)
{
    hc_argv argv = {0};
    hc_buffer quoted = {0};
    if (client->requotes)
        hc_buffer_append_shell_word(&quoted, script);
    hc_argv_extend(&argv, &client->prefix);
    HC_ARGV_ADD(&argv, "sh", "-c", client->requotes ? hc_buffer_text(&quoted) : script);
    hc_command command = {.argv = (const char *const *)argv.words};
    hc_status status = argv.failed || quoted.failed
                           ? hc_fail_memory(error)
                           : hc_process_start(&command, fds, 3, process, error);
    hc_buffer_free(&quoted);
    hc_argv_free(&argv);
    return explain_absence(status, client->prefix.words[0], error);
}

void hc_client_quote(hc_buffer *quoted, const char *text, size_t size)
{
    const char *end = text + size;
    if (size > QUOTED_BYTES)
        text = end - QUOTED_BYTES;
    while (text < end) {
        const char *newline = memchr(text, '\n', (size_t)(end - text));
        size_t length = (size_t)((newline ? newline : end) - text);
        while (length && isspace((unsigned char)text[length - 1]))
            length--;
        if (length && quoted->size)
            hc_buffer_puts(quoted, "; ");
        hc_buffer_append_printable(quoted, text, length, QUOTED_BYTES);
        text = newline ? newline + 1 : end;
    }
}

static hc_status fail_command(const char *program, const hc_capture *capture, hc_error **error)
{
    hc_buffer said = {0};
    hc_client_quote(&said, hc_buffer_text(&capture->err), capture->err.size);
    if (!said.size)
        hc_client_quote(&said, hc_buffer_text(&capture->out), capture->out.size);
    hc_fail(error, HC_ERR_BACKEND, "%s failed with code %d%s%s", program, capture->exit_code,
            said.size ? ": " : "", hc_buffer_text(&said));
    hc_buffer_free(&said);
    return HC_ERR_BACKEND;
}

hc_status hc_client_manage(const hc_argv *argv, const char *input, hc_bound bound, hc_buffer *out,
                           hc_error **error)
{
    if (argv->failed)
        return hc_fail_memory(error);
    hc_command command = {.argv = (const char *const *)argv->words};
    hc_capture capture = {.input = input,
                          .input_size = input ? strlen(input) : 0,
                          .max_out = MAX_ANSWER_BYTES,
                          .max_err = MAX_COMPLAINT_BYTES};
    hc_status status = hc_process_capture(&command, &capture, bound, error);
    if (status == HC_OK && capture.exit_code != 0)
        status = fail_command(argv->words[0], &capture, error);
    if (out)
        hc_buffer_append(out, hc_buffer_text(&capture.out), capture.out.size);
    if (status == HC_OK && out && out->failed)
        status = hc_fail_memory(error);
    hc_buffer_free(&capture.out);
    hc_buffer_free(&capture.err);
    return explain_absence(status, argv->words[0], error);
}
