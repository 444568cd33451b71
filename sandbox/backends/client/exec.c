/* One exec through a client. Marks around the guest's output and exit code set them apart from the
 * client's. The script holds no whole mark, so a client that prints its arguments forges none. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/bound.h"
#include "base/process_exit.h"
#include "base/token.h"
#include "sandbox/backends/client/internal.h"

enum {
    NOISE_BYTES = 256 * 1024,
    MAX_QUOTED_SCRIPT_BYTES = 120 * 1024,
    QUOTE_GROWTH = 3,     /* ' becomes '\'' */
    REQUOTED_GROWTH = 12, /* and each of those three does again */
    LINGER_MS = 1000,
    MAX_LINGERS = 10,
    STREAM_COUNT = 3
};

extern const char hc_embedded_client_exec_sh[];

typedef struct marks {
    char name[HC_CLIENT_MARK_SIZE];
    char out_start[HC_CLIENT_MARK_SIZE + 1];
    char out_end[HC_CLIENT_MARK_SIZE + 1];
    char err_start[HC_CLIENT_MARK_SIZE + 1];
    char err_end[HC_CLIENT_MARK_SIZE + 1];
} marks;

static void make_marks(marks *made)
{
    hc_token_make(made->name, sizeof made->name);
    (void)snprintf(made->out_start, sizeof made->out_start, "%s<", made->name);
    (void)snprintf(made->out_end, sizeof made->out_end, "%s>", made->name);
    (void)snprintf(made->err_start, sizeof made->err_start, "%s(", made->name);
    (void)snprintf(made->err_end, sizeof made->err_end, "%s)", made->name);
}

/* Quoting multiplies apostrophes. Where that would overfill an argument, a character that the
 * script lacks stands in for them. */
static char choose_stand_in(const char *script, bool requotes)
{
    size_t size = strlen(script);
    for (const char *at = script; (at = strchr(at, '\'')); at++)
        size += requotes ? REQUOTED_GROWTH : QUOTE_GROWTH;
    for (const char *spare = "~^@`\2\3\4\5\6\16\17\20"; size > MAX_QUOTED_SCRIPT_BYTES && *spare;
         spare++)
        if (!strchr(script, *spare))
            return *spare;
    return 0;
}

static void wrap_script(hc_buffer *text, const hc_client *client, const hc_client_exec *exec,
                        const marks *mark)
{
    const char stand_in[] = {choose_stand_in(exec->script, client->requotes), 0};
    hc_buffer_printf(text, "hc_mark=%s hc_stand_in='%s' hc_input=", mark->name, stand_in);
    if (exec->input_size && !exec->counts_input)
        hc_buffer_puts(text, "all");
    else
        hc_buffer_printf(text, "%zu", exec->input_size);
    hc_buffer_puts(text, " hc_script=");
    if (*stand_in) {
        hc_buffer_putc(text, '\'');
        for (const char *at = exec->script; *at; at++)
            hc_buffer_append(text, *at == '\'' ? stand_in : at, 1);
        hc_buffer_puts(text, "\n'");
    } else {
        hc_buffer_append_shell_word(text, exec->script);
    }
    hc_buffer_printf(text, "\n%s", hc_embedded_client_exec_sh);
}

static const char *find(const hc_buffer *bytes, const char *mark)
{
    return memmem(hc_buffer_text(bytes), bytes->size, mark, strlen(mark));
}

/* Some clients stay for as long as a background child holds the guest's output. Only the client is
 * ended then, since that child may be in its group. */
static void await_client_exit(hc_capture_pipes *pipes, hc_process *process, const marks *mark,
                              hc_bound bound)
{
    hc_capture *capture = pipes->capture;
    capture->until = NULL;
    for (int round = 0; round < MAX_LINGERS; round++) {
        hc_status status = hc_capture_pump(pipes, hc_process_exit_fd(process),
                                           hc_bound_at_most(bound, LINGER_MS), NULL);
        if (status == HC_OK)
            return;
        if (status != HC_ERR_TIMEOUT || find(&capture->err, mark->err_end) ||
            find(&capture->out, mark->err_end))
            break;
    }
    kill(hc_process_id(process), SIGKILL);
}

static hc_status capture_client(const hc_client *client, const char *script, const marks *mark,
                                hc_capture *capture, hc_bound bound, hc_error **error)
{
    hc_capture_pipes pipes = {capture, {-1, -1, -1}, 0};
    int child_fds[STREAM_COUNT] = {-1, -1, -1};
    hc_process *process = NULL;
    hc_status status = hc_capture_open(&pipes, child_fds, error);
    if (status == HC_OK)
        status = hc_client_start(client, script, child_fds, &process, error);
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        hc_descriptor_close(&child_fds[stream]);
    if (status == HC_OK)
        status = hc_capture_pump(&pipes, hc_process_exit_fd(process), bound, error);
    if (status == HC_OK && find(&capture->out, mark->out_end))
        await_client_exit(&pipes, process, mark, bound);
    if (status == HC_OK)
        status = hc_process_collect(process, false, &capture->exit_code, error);
    hc_process_free(process);
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        hc_descriptor_close(&pipes.fds[stream]);
    return status;
}

static void drop_added_returns(hc_buffer *bytes)
{
    size_t kept = 0;
    for (size_t i = 0; i < bytes->size; i++)
        if (bytes->data[i] != '\r' || bytes->data[i + 1] != '\n')
            bytes->data[kept++] = bytes->data[i];
    hc_buffer_truncate(bytes, kept);
}

/* Drops all up to the end of the mark's line, and says whether that was CRLF. */
static bool drop_through(hc_buffer *bytes, const char *mark)
{
    const char *at = find(bytes, mark);
    if (!at)
        return false;
    at += strlen(mark);
    bool has_return = *at == '\r';
    at += has_return;
    hc_buffer_drop_front(bytes, (size_t)(at - bytes->data) + (*at == '\n'));
    if (has_return)
        drop_added_returns(bytes);
    return has_return;
}

static void drop_from(hc_buffer *bytes, const char *mark)
{
    const char *at = find(bytes, mark);
    if (at)
        hc_buffer_truncate(bytes, (size_t)(at - bytes->data));
}

static bool read_exit_code(const hc_buffer *out, const marks *mark, int *exit_code)
{
    const char *digits = find(out, mark->out_end);
    if (!digits)
        return false;
    digits += strlen(mark->out_end);
    size_t count = strspn(digits, "0123456789");
    if (count == 0 || count > 3 || !strchr("\r\n", digits[count]))
        return false;
    long code = strtol(digits, NULL, 10);
    /* ksh and yash give 256+N and 384+N for signal N. */
    *exit_code = (int)(code > UINT8_MAX ? 128 + code % 128 : code);
    return true;
}

/* Quotes a stream without the lines that marks end. */
static void quote_around_marks(hc_buffer *quoted, const hc_buffer *bytes, const char *name)
{
    const char *at = hc_buffer_text(bytes);
    const char *end = at + bytes->size;
    for (const char *mark; (mark = memmem(at, (size_t)(end - at), name, strlen(name)));) {
        hc_client_quote(quoted, at, (size_t)(mark - at));
        at = memchr(mark, '\n', (size_t)(end - mark));
        if (!at || quoted->size > NOISE_BYTES)
            return;
    }
    hc_client_quote(quoted, at, (size_t)(end - at));
}

static hc_status fail_client(const hc_client *client, hc_client_exec *exec,
                             const hc_capture *capture, const marks *mark, hc_error **error)
{
    bool began = find(&capture->out, mark->out_start);
    quote_around_marks(&exec->complaint, &capture->err, mark->name);
    /* Docker reports a missing shell on stdout. */
    if (!began)
        quote_around_marks(&exec->complaint, &capture->out, mark->name);
    const char *what = "failed";
    if (capture->exit_code == 0)
        what =
            began ? "cut the guest's output short, and ended" : "gave no reply from sh, and ended";
    return hc_fail(error, HC_ERR_BACKEND, "%s %s with code %d%s%s", client->prefix.words[0], what,
                   capture->exit_code, exec->complaint.size ? ": " : "",
                   hc_buffer_text(&exec->complaint));
}

static void take_guest_output(hc_client_exec *exec, hc_capture *capture, const marks *mark)
{
    const char *start = find(&capture->out, mark->out_start);
    if (start) {
        exec->noise_size = (size_t)(start - capture->out.data);
        exec->out = hc_buffer_move(&capture->out);
        exec->adds_returns = drop_through(&exec->out, mark->out_start);
        drop_from(&exec->out, mark->out_end);
    }
    exec->err = hc_buffer_move(&capture->err);
    drop_through(&exec->err, mark->err_start);
    drop_from(&exec->err, mark->err_end);
}

static size_t with_noise(size_t limit)
{
    return limit < SIZE_MAX / 4 ? 2 * limit + NOISE_BYTES : limit;
}

hc_status hc_client_run(const hc_client *client, hc_client_exec *exec, hc_bound bound,
                        hc_error **error)
{
    marks mark = {0};
    hc_buffer script = {0};
    hc_capture capture = {.input = exec->input,
                          .input_size = exec->input_size,
                          .max_out = with_noise(exec->max_out),
                          .max_err = with_noise(exec->max_err),
                          .until = mark.out_end};
    make_marks(&mark);
    wrap_script(&script, client, exec, &mark);
    hc_status status = script.failed ? hc_fail_memory(error) : hc_bound_check(bound, error);
    if (status == HC_OK)
        status = capture_client(client, script.data, &mark, &capture, bound, error);
    if (status == HC_OK && (capture.out.failed || capture.err.failed))
        status = hc_fail_memory(error);
    if (status == HC_OK && !(find(&capture.out, mark.out_start) &&
                             read_exit_code(&capture.out, &mark, &exec->exit_code)))
        status = fail_client(client, exec, &capture, &mark, error);
    take_guest_output(exec, &capture, &mark);
    if (exec->err.size > exec->max_err)
        hc_buffer_truncate(&exec->err, exec->max_err);
    if (exec->out.size > exec->max_out) {
        hc_buffer_truncate(&exec->out, exec->max_out);
        hc_error_clear(error);
        status = hc_fail(error, HC_ERR_LIMIT, "the output is over %zu bytes", exec->max_out);
    }
    hc_buffer_free(&capture.out);
    hc_buffer_free(&script);
    return status;
}

void hc_client_exec_clear(hc_client_exec *exec)
{
    hc_buffer_free(&exec->out);
    hc_buffer_free(&exec->err);
    hc_buffer_free(&exec->complaint);
}
