/* engine_bench_host SANDBOX CHANNEL CODE...
 * Runs each program in the same sandbox, and prints a line with its result and one with the
 * milliseconds that the run took. The tool `pause` answers after `ms`, many calls at once. */
#include <hostcall/run.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

enum { AMPLE = 1000000 };

static void pause_tool(hc_call *call, void *user)
{
    (void)user;
    int64_t milliseconds = 0;
    if (hc_value_int(hc_value_get(hc_call_arguments(call), "ms"), &milliseconds) && milliseconds)
        (void)poll(NULL, 0, (int)milliseconds);
    hc_call_return(call, hc_value_new_null());
}

static void run(hc_sandbox *sandbox, hc_registry *registry, const hc_run_options *options,
                const char *code, hc_error **error)
{
    hc_result *result = NULL;
    hc_value *value = NULL;
    char *json = NULL;
    int64_t began = hc_now_ms();
    if (hc_run_code(sandbox, registry, code, strlen(code), options, NULL, &result, error) ==
            HC_OK &&
        hc_result_to_value(result, &value, error) == HC_OK &&
        hc_value_to_json(value, &json, NULL, error) == HC_OK)
        printf("%s\n%" PRId64 "\n", json, hc_now_ms() - began);
    hc_free(json);
    hc_value_free(value);
    hc_result_free(result);
}

int main(int argc, char **argv)
{
    if (argc < 4)
        return 2;
    hc_error *error = NULL;
    hc_sandbox *sandbox = NULL;
    hc_channel channel = HC_CHANNEL_AUTO;
    hc_registry *registry = hc_registry_new();
    hc_run_options *options = hc_run_options_new();
    hc_tool *tool = hc_tool_new("pause", pause_tool, NULL);
    hc_tool_set_concurrent(tool, true);
    if (hc_registry_add(registry, tool, &error) == HC_OK &&
        hc_channel_parse(argv[2], &channel, &error) == HC_OK)
        hc_sandbox_open(argv[1], NULL, hc_within(AMPLE, NULL), &sandbox, &error);
    hc_run_options_set_channel(options, channel);
    hc_run_options_set_limit(options, HC_LIMIT_CALLS, AMPLE);
    for (int i = 3; i < argc && !error; i++)
        run(sandbox, registry, options, argv[i], &error);
    hc_sandbox_free(sandbox);
    hc_run_options_free(options);
    hc_registry_free(registry);
    int status = error != NULL;
    if (error)
        fprintf(stderr, "%s\n", hc_error_message(error));
    hc_error_free(error);
    return status;
}
