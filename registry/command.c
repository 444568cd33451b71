/* Tools that are commands: arguments as JSON on stdin, the value as JSON on stdout. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/byte_order_mark.h"
#include "base/environment.h"
#include "base/json.h"
#include "base/process.h"
#include "registry/call/call.h"
#include "registry/catalog.h"

enum {
    DEFAULT_TIMEOUT_SECONDS = 60,
    MAX_STDERR_BYTES = 4096,
    QUOTED_STDOUT_BYTES = 200,
    /* Indentation and \u escapes make a command's text longer than the response that it becomes. */
    STDOUT_MESSAGES = 4
};

static hc_status read_output(const hc_buffer *out, unsigned max_nesting, hc_value **value,
                             hc_error **error)
{
    size_t size = out->size;
    const char *text = hc_skip_byte_order_mark(hc_buffer_text(out), &size);
    if (strspn(text, " \t\r\n") < size)
        return hc_json_read(text, size, max_nesting, value, error);
    *value = hc_value_new_null();
    return *value ? HC_OK : hc_fail_memory(error);
}

static void fail_with_exit_code(hc_call *call, const hc_capture *capture)
{
    hc_value *output = NULL;
    (void)read_output(&capture->out, HC_DEFAULT_NESTING, &output, NULL);
    const char *message = hc_value_string(hc_value_get(output, "error"), NULL);
    /* A command that explained itself to the guest has nothing to add to the log. */
    char *detail =
        message ? NULL : hc_format("its command exited with status %d", capture->exit_code);
    hc_call_fail(call, HC_REFUSAL_FAILED, message, detail);
    free(detail);
    hc_value_free(output);
}

static void fail_past_limit(hc_call *call, const char *how)
{
    char *message = hc_format("tool \"%s\" ran, but its value is %s the limit of one response; "
                              "ask it for less at a time",
                              call->tool->name, how);
    hc_call_fail(call, HC_REFUSAL_LIMIT, message, NULL);
    free(message);
}

static void return_output(hc_call *call, const hc_buffer *out)
{
    hc_value *value = NULL;
    hc_error *error = NULL;
    hc_status status = read_output(out, call->ledger->config.nesting, &value, &error);
    if (status == HC_OK) {
        hc_call_return(call, value);
    } else if (status == HC_ERR_LIMIT) {
        fail_past_limit(call, "nested deeper than");
    } else {
        hc_buffer detail = {0};
        hc_buffer_printf(
            &detail, "its stdout must be one JSON value: %s; it begins: ", hc_error_message(error));
        hc_buffer_append_printable(&detail, out->data, out->size, QUOTED_STDOUT_BYTES);
        hc_call_fail(call, HC_REFUSAL_FAILED, NULL, hc_buffer_text(&detail));
        hc_buffer_free(&detail);
    }
    hc_error_free(error);
}

static void fail_with_error(hc_call *call, const hc_error *error)
{
    hc_status status = hc_error_status(error);
    if (status == HC_ERR_LIMIT)
        fail_past_limit(call, "larger than");
    else if (status == HC_ERR_TIMEOUT)
        hc_call_fail(call, HC_REFUSAL_TIMEOUT, NULL, NULL);
    else if (status == HC_ERR_CANCELLED)
        hc_call_fail(call, HC_REFUSAL_UNAVAILABLE, NULL, NULL);
    else
        hc_call_fail(call, HC_REFUSAL_FAILED, NULL, hc_error_message(error));
}

static hc_status capture_with_variables(const hc_tool *tool, hc_capture *capture, hc_bound bound,
                                        hc_error **error)
{
    hc_argv argv = {0};
    hc_argv environment = {0};
    hc_environment_add_command(&tool->variables, tool->argv, &argv);
    hc_argv_extend(&environment, &tool->variables);
    for (char **each = environ; tool->variables.count > 0 && each && *each; each++)
        if (!hc_environment_find(&tool->variables, *each, strcspn(*each, "=")))
            hc_argv_add(&environment, *each);
    hc_command command = {(const char *const *)argv.words, (const char *const *)environment.words,
                          tool->directory};
    hc_status status = argv.failed || environment.failed
                           ? hc_fail_memory(error)
                           : hc_process_capture(&command, capture, bound, error);
    hc_argv_free(&argv);
    hc_argv_free(&environment);
    return status;
}

static hc_status capture_command(hc_call *call, hc_capture *capture, hc_error **error)
{
    hc_bound bound = hc_call_bound(call);
    if (!bound.cancel)
        return hc_fail_exhausted(error);
    hc_buffer input = {0};
    hc_status status = hc_json_write(hc_call_arguments(call), (hc_json_format){0}, &input, error);
    hc_buffer_putc(&input, '\n'); /* so that a shell's `read` succeeds */
    if (status == HC_OK && input.failed)
        status = hc_fail_memory(error);
    if (status == HC_OK) {
        capture->input = input.data;
        capture->input_size = input.size;
        status = capture_with_variables(call->tool, capture, bound, error);
    }
    hc_buffer_free(&input);
    return status;
}

static void log_stderr(const hc_call *call, const hc_buffer *err, bool succeeded)
{
    size_t size = err->size;
    while (size > 0 && (err->data[size - 1] == '\n' || err->data[size - 1] == '\r'))
        size--;
    if (size > 0)
        hc_log(succeeded ? HC_LOG_NOTICE : HC_LOG_WARNING, "tool \"%s\" wrote to stderr: %.*s",
               call->tool->name, (int)size, err->data);
}

static void run_command(hc_call *call, void *user)
{
    (void)user;
    uint64_t message = call->ledger->config.message_bytes;
    hc_capture capture = {
        .max_out = message > SSIZE_MAX / STDOUT_MESSAGES ? SSIZE_MAX : message * STDOUT_MESSAGES,
        .max_err = MAX_STDERR_BYTES,
        .ends_group = true};
    hc_error *error = NULL;
    hc_status status = capture_command(call, &capture, &error);
    log_stderr(call, &capture.err, status == HC_OK && capture.exit_code == 0);
    if (status != HC_OK)
        fail_with_error(call, error);
    else if (capture.exit_code != 0)
        fail_with_exit_code(call, &capture);
    else
        return_output(call, &capture.out);
    hc_error_free(error);
    hc_buffer_free(&capture.out);
    hc_buffer_free(&capture.err);
}

hc_tool *hc_tool_new_command(const char *name, const char *const *argv, const char *directory)
{
    hc_tool *tool = hc_tool_new(name, run_command, NULL);
    if (!tool)
        return NULL;
    if (!argv || !argv[0] || !*argv[0]) {
        tool->fault = "its command is empty; name a program";
        return tool;
    }
    size_t count = 0;
    while (argv[count])
        count++;
    tool->argv = calloc(count + 1, sizeof(char *));
    if (!tool->argv)
        tool->out_of_memory = true;
    for (size_t i = 0; tool->argv && i < count && !tool->out_of_memory; i++)
        tool->argv[i] = hc_tool_copy_text(tool, argv[i]);
    tool->directory = hc_tool_copy_text(tool, directory);
    hc_tool_set_concurrent(tool, true);
    hc_tool_set_timeout(tool, DEFAULT_TIMEOUT_SECONDS);
    return tool;
}

void hc_tool_add_variable(hc_tool *tool, const char *name, const char *value)
{
    hc_argv_printf(&tool->variables, "%s=%s", name, value);
    tool->out_of_memory |= tool->variables.failed;
}
