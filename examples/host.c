/* A host: offers one function, and runs the Python code of its argument in a sandbox.
 *
 *     host 'import host_tools; print(host_tools.length(text="hello"))' */
#include <hostcall/hostcall.h>
#include <stdio.h>
#include <string.h>

static void length(hc_call *call, void *user)
{
    (void)user;
    size_t size;
    if (hc_value_string(hc_value_get(hc_call_arguments(call), "text"), &size))
        hc_call_return(call, hc_value_new_int((int64_t)size));
    else
        hc_call_fail(call, HC_REFUSAL_INVALID_ARGUMENTS, "text must be a string", NULL);
}

int main(int argc, char **argv)
{
    const char *code = argc > 1 ? argv[1] : "";
    hc_registry *tools = hc_registry_new();
    hc_sandbox *sandbox = NULL;
    hc_result *result = NULL;
    hc_error *error = NULL;
    if (tools && hc_registry_add(tools, hc_tool_new("length", length, NULL), &error) == HC_OK &&
        hc_sandbox_open("bwrap", NULL, hc_within(60, NULL), &sandbox, &error) == HC_OK &&
        hc_run_code(sandbox, tools, code, strlen(code), NULL, NULL, &result, &error) == HC_OK) {
        fputs(hc_result_output(result, HC_STDOUT, NULL), stdout);
        fputs(hc_result_output(result, HC_STDERR, NULL), stderr);
    }
    const hc_error *failure = result ? hc_result_error(result) : error;
    if (failure)
        fprintf(stderr, "%s\n", hc_error_message(failure));
    int status = result && !failure ? hc_result_exit_code(result) : 1;
    hc_error_free(error);
    hc_result_free(result);
    hc_sandbox_free(sandbox);
    hc_registry_free(tools);
    return status;
}
