#include "conformance/probe.h"

enum { MAX_DETAIL_BYTES = 400, MAX_STDOUT_BYTES = 8 * 1024 * 1024 };

static void record(hc_probe *probe, hc_probe_outcome outcome, const char *format, va_list arguments)
{
    if (outcome < probe->outcome || (outcome == probe->outcome && probe->detail.size))
        return;
    hc_buffer raw = {0};
    hc_buffer_vprintf(&raw, format, arguments);
    while (raw.size && raw.data[raw.size - 1] == '\n')
        hc_buffer_truncate(&raw, raw.size - 1);
    probe->outcome = outcome;
    hc_buffer_truncate(&probe->detail, 0);
    hc_buffer_append_printable(&probe->detail, hc_buffer_text(&raw), raw.size, MAX_DETAIL_BYTES);
    probe->out_of_memory |= raw.failed || probe->detail.failed;
    hc_buffer_free(&raw);
}

bool hc_probe_fail(hc_probe *probe, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    record(probe, HC_PROBE_FAILED, format, arguments);
    va_end(arguments);
    return false;
}

bool hc_probe_skip(hc_probe *probe, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    record(probe, HC_PROBE_SKIPPED, format, arguments);
    va_end(arguments);
    return false;
}

void hc_probe_weaker(hc_probe *probe, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    record(probe, HC_PROBE_WEAKER, format, arguments);
    va_end(arguments);
}

void hc_probe_note(hc_probe *probe, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    record(probe, HC_PROBE_PASSED, format, arguments);
    va_end(arguments);
}

bool hc_probe_ok(hc_probe *probe, hc_status status, hc_error **error, const char *what)
{
    if (status != HC_OK)
        hc_probe_fail(probe, "%s: %s", what,
                      *error ? hc_error_message(*error) : hc_status_name(status));
    probe->out_of_memory |= status == HC_ERR_NO_MEMORY;
    hc_error_clear(error);
    return status == HC_OK;
}

bool hc_probe_refused(hc_probe *probe, hc_status status, hc_status wanted, hc_error **error,
                      const char *what)
{
    if (status == HC_OK)
        hc_probe_fail(probe, "%s was not refused", what);
    else if (status != wanted)
        hc_probe_fail(probe, "%s failed as %s, not as %s: %s", what, hc_status_name(status),
                      hc_status_name(wanted), hc_error_message(*error));
    probe->out_of_memory |= status == HC_ERR_NO_MEMORY;
    hc_error_clear(error);
    return status == wanted;
}

bool hc_probe_allocated(hc_probe *probe, const void *pointer)
{
    probe->out_of_memory |= !pointer;
    return pointer != NULL;
}

hc_status hc_probe_try(const hc_probe *probe, const char *script, const char *const *arguments,
                       hc_bound bound, hc_exec_result *result, hc_error **error)
{
    *result = (hc_exec_result){0};
    hc_buffer whole = {0};
    hc_buffer_puts(&whole, "cd ");
    hc_buffer_append_shell_word(&whole, probe->dir);
    hc_buffer_puts(&whole, " || exit\nset --");
    for (; arguments && *arguments; arguments++) {
        hc_buffer_putc(&whole, ' ');
        hc_buffer_append_shell_word(&whole, *arguments);
    }
    hc_buffer_printf(&whole, "\n%s", script);
    hc_status status = whole.failed ? hc_fail_memory(error)
                                    : hc_sandbox_run(probe->sandbox, whole.data, NULL, 0,
                                                     MAX_STDOUT_BYTES, bound, result, error);
    hc_buffer_free(&whole);
    return status;
}

bool hc_probe_exec(hc_probe *probe, const char *script, const char *const *arguments,
                   hc_exec_result *result)
{
    hc_error *error = NULL;
    hc_status status = hc_probe_try(probe, script, arguments, probe->bound, result, &error);
    return hc_probe_ok(probe, status, &error, "exec failed");
}

bool hc_probe_require(hc_probe *probe, const char *script, const char *const *arguments,
                      const char *what)
{
    hc_exec_result result;
    bool held = hc_probe_exec(probe, script, arguments, &result);
    if (held && result.exit_code != 0)
        held = hc_probe_fail(probe, "%s%s%s", what, result.err.size ? ": " : "",
                             hc_buffer_text(&result.err));
    hc_exec_result_clear(&result);
    return held;
}

bool hc_probe_needs_command(hc_probe *probe, const char *command)
{
    hc_exec_result result;
    bool found = hc_probe_exec(probe, "command -v \"$1\"", HC_WORDS(command), &result);
    if (found && result.exit_code != 0)
        found = hc_probe_skip(probe, "the guest has no %s", command);
    hc_exec_result_clear(&result);
    return found;
}
