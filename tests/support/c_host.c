#include "tests/support/c_host.h"

#include <stdio.h>
#include <string.h>

enum { AMPLE_SECONDS = 600, AMPLE_CALLS = 100000000 };

void c_tool_copy(hc_call *call, void *user)
{
    (void)user;
    hc_call_return(call, hc_value_copy(hc_call_arguments(call)));
}

static hc_status open_default(hc_run_options *options, hc_sandbox **sandbox, hc_error **error)
{
    (void)options;
    return hc_sandbox_open("bwrap", NULL, hc_within(AMPLE_SECONDS, NULL), sandbox, error);
}

static hc_status run(const char *channel_name, const char *code, const c_tool *tools,
                     c_host_prepare prepare, hc_result **result, hc_error **error)
{
    hc_registry *registry = hc_registry_new();
    hc_run_options *options = hc_run_options_new();
    hc_sandbox *sandbox = NULL;
    hc_channel channel = HC_CHANNEL_AUTO;
    hc_status status = registry && options ? hc_channel_parse(channel_name, &channel, error)
                                           : hc_fail(error, HC_ERR_NO_MEMORY, "out of memory");
    for (; status == HC_OK && tools->name; tools++)
        status = hc_registry_add(registry, hc_tool_new(tools->name, tools->body, NULL), error);
    if (status == HC_OK)
        status = prepare(options, &sandbox, error);
    if (status == HC_OK) {
        hc_run_options_set_channel(options, channel);
        hc_run_options_set_timeout(options, AMPLE_SECONDS);
        hc_run_options_set_limit(options, HC_LIMIT_CALLS, AMPLE_CALLS);
        status = hc_run_code(sandbox, registry, code, strlen(code), options, NULL, result, error);
    }
    hc_sandbox_free(sandbox);
    hc_run_options_free(options);
    hc_registry_free(registry);
    return status;
}

int c_host_main(int argc, char **argv, const c_tool *tools)
{
    return c_host_main_with(argc, argv, tools, open_default);
}

int c_host_main_with(int argc, char **argv, const c_tool *tools, c_host_prepare prepare)
{
    if (argc != 3) {
        fprintf(stderr, "usage: %s CHANNEL CODE\n", argv[0]);
        return 2;
    }
    hc_result *result = NULL;
    hc_error *error = NULL;
    if (run(argv[1], argv[2], tools, prepare, &result, &error) == HC_OK) {
        fputs(hc_result_output(result, HC_STDOUT, NULL), stdout);
        fputs(hc_result_output(result, HC_STDERR, NULL), stderr);
    }
    const hc_error *failure = result ? hc_result_error(result) : error;
    if (failure)
        fprintf(stderr, "%s\n", hc_error_message(failure));
    int status = failure ? 1 : hc_result_exit_code(result);
    hc_result_free(result);
    hc_error_free(error);
    return status;
}
