/* Finding out, with one exec, what an unknown client carries. */
#include <string.h>

#include "base/bound.h"
#include "sandbox/backends/client/internal.h"
#include "sandbox/files/exec_files.h"

#define TEXT "some text\n"
#define BYTES "\0\377\200\r\n\033[0m\t\n"
#define BYTES_FOR_PRINTF "\\000\\377\\200\\r\\n\\033[0m\\t\\n"
#define FIND(buffer, literal)                                                                      \
    memmem(hc_buffer_text(buffer), (buffer)->size, literal, sizeof(literal) - 1)

enum {
    TRIES = 7,
    /* Later tries send and ask for a little text only, in case more is what the client fails on. */
    BOLD_TRIES = 4,
    FIRST_PAUSE_MS = 20,
    LINE_BYTES = 1024,
    FILLER_LINES = 1100, /* a little over 1 MiB, the largest cap that is common */
    MAX_REPLY_BYTES = 2 * FILLER_LINES * LINE_BYTES,
    MAX_COMPLAINT_BYTES = 4096,
    /* A banner may be longer another time. */
    SPARE_BYTES = 128
};

extern const char hc_embedded_client_probe_sh[];

/* How much of the reply came before the filler broke off; 0 if it did not, or never began. */
static size_t find_cut(const hc_buffer *out, size_t filler_lines)
{
    const char *filler = FIND(out, "\nfiller\n");
    if (!filler)
        return 0;
    filler += strlen("\nfiller\n");
    size_t size = 0;
    while (filler[size] == ((size + 1) % LINE_BYTES ? '.' : '\n'))
        size++;
    return size && size < filler_lines * LINE_BYTES ? (size_t)(filler - out->data) + size : 0;
}

static hc_status narrow(const hc_client *client, const hc_client_exec *seen, size_t cut,
                        hc_sandbox_ops *ops, hc_error **error)
{
    /* Added returns are a terminal's doing, and a terminal echoes and edits its input. */
    bool has_stdin = !seen->adds_returns && FIND(&seen->out, "got " TEXT);
    if (!has_stdin)
        ops->flags &= ~(unsigned)HC_EXEC_STDIN;
    if (seen->adds_returns || !FIND(&seen->out, "bytes " BYTES) ||
        (has_stdin && !FIND(&seen->out, "got " TEXT BYTES)))
        ops->flags &= ~(unsigned)HC_EXEC_BINARY;
    size_t cap = cut ? cut : client->max_output;
    if (cap || !has_stdin || !(ops->flags & HC_EXEC_BINARY))
        ops->open_stream = NULL;
    if (!cap)
        return HC_OK;
    size_t taken = HC_CLIENT_FRAMING_BYTES + SPARE_BYTES + (cut ? 0 : seen->noise_size);
    ops->max_exec_output = cap > taken ? (cap - taken) / (seen->adds_returns ? 2 : 1) : 0;
    if (ops->max_exec_output >= HC_MIN_EXEC_OUTPUT)
        return HC_OK;
    return hc_fail(error, HC_ERR_UNSUPPORTED,
                   "%s cuts output at %zu bytes, which is too few to use", client->prefix.words[0],
                   cap);
}

static hc_status probe_once(const hc_client *client, bool bold, hc_bound bound, hc_sandbox_ops *ops,
                            hc_error **error)
{
    size_t bytes_size = bold ? sizeof BYTES - 1 : 0;
    size_t filler_lines = bold && !client->max_output ? FILLER_LINES : 0;
    hc_buffer script = {0};
    hc_buffer_printf(&script, "input_size=%zu bytes='%s' filler_lines=%zu\n%s", bytes_size,
                     bold ? BYTES_FOR_PRINTF : "", filler_lines, hc_embedded_client_probe_sh);
    hc_client_exec exec = {.script = script.data,
                           .input = TEXT BYTES,
                           .input_size = strlen(TEXT) + bytes_size,
                           .max_out = MAX_REPLY_BYTES,
                           .max_err = MAX_COMPLAINT_BYTES};
    hc_status status =
        script.failed ? hc_fail_memory(error) : hc_client_run(client, &exec, bound, error);
    size_t cut = find_cut(&exec.out, filler_lines);
    if (status == HC_OK || (status == HC_ERR_BACKEND && cut)) {
        hc_error_clear(error);
        status = narrow(client, &exec, cut, ops, error);
    }
    hc_client_exec_clear(&exec);
    hc_buffer_free(&script);
    return status;
}

hc_status hc_client_probe(const hc_client *client, hc_bound bound, hc_sandbox_ops *ops,
                          hc_error **error)
{
    for (int tried = 0;; tried++) {
        hc_status status = probe_once(client, tried < BOLD_TRIES, bound, ops, error);
        if (status != HC_ERR_BACKEND || tried + 1 == TRIES)
            return status;
        hc_error_clear(error);
        status = hc_bound_sleep(bound, (int64_t)FIRST_PAUSE_MS << tried, error);
        if (status != HC_OK)
            return status;
    }
}
