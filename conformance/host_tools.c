/* Whole runs of a Python program, on every channel that the subject supports. */
#include <hostcall/run.h>
#include <string.h>

#include "conformance/suites.h"

extern const char hc_embedded_check_tools_py[];

enum { CONCURRENT_CALLS = 8, PROGRAM_EXIT_CODE = 7 };

static void echo(hc_call *call, void *user)
{
    (void)user;
    hc_call_return(call, hc_value_copy(hc_call_arguments(call)));
}

static void refuse(hc_call *call, void *user)
{
    (void)user;
    const hc_value *message = hc_value_get(hc_call_arguments(call), "message");
    hc_call_fail(call, HC_REFUSAL_DENIED, hc_value_string(message, NULL), NULL);
}

static void cancel_run(hc_call *call, void *cancel)
{
    hc_cancel_request(cancel);
    hc_call_return(call, hc_value_new_null());
}

static void release_cancel(void *cancel)
{
    hc_cancel_free(cancel);
}

/* With `own_cancel`, which the registry takes, the guest can cancel its run. */
static hc_status add_tools(hc_registry *registry, hc_cancel *own_cancel, hc_error **error)
{
    if (own_cancel) {
        hc_tool *tool = registry ? hc_tool_new("cancel", cancel_run, own_cancel) : NULL;
        if (!tool) {
            hc_cancel_free(own_cancel);
            return hc_fail_memory(error);
        }
        hc_tool_set_release(tool, release_cancel);
        return hc_registry_add(registry, tool, error);
    }
    if (!registry)
        return hc_fail_memory(error);
    hc_tool *tool = hc_tool_new("echo", echo, NULL);
    hc_tool_set_concurrent(tool, true);
    hc_status status = hc_registry_add(registry, tool, error);
    return status == HC_OK ? hc_registry_add(registry, hc_tool_new("refuse", refuse, NULL), error)
                           : status;
}

static hc_status run_function(hc_probe *probe, const char *function, hc_cancel *own_cancel,
                              hc_result **result, hc_error **error)
{
    hc_registry *registry = hc_registry_new();
    hc_run_options *options = hc_run_options_new();
    hc_channel channel = HC_CHANNEL_AUTO;
    hc_status status = add_tools(registry, own_cancel, error);
    if (status == HC_OK)
        status =
            options ? hc_channel_parse(probe->variant, &channel, error) : hc_fail_memory(error);
    if (status == HC_OK) {
        hc_run_options_set_channel(options, channel);
        hc_run_options_set_interpreter(options, probe->subject->interpreter);
        hc_run_options_set_timeout(options, probe->subject->timeout);
        hc_run_options_set_env(options, "HOSTCALL_PROBE", function);
        status = hc_run_code(probe->sandbox, registry, hc_embedded_check_tools_py,
                             strlen(hc_embedded_check_tools_py), options,
                             own_cancel ? own_cancel : probe->bound.cancel, result, error);
    }
    hc_run_options_free(options);
    hc_registry_free(registry);
    return status;
}

static bool ended_as(hc_probe *probe, const hc_result *result, hc_run_status wanted)
{
    const hc_error *cause = hc_result_error(result);
    hc_status why = cause ? hc_error_status(cause) : HC_OK;
    probe->out_of_memory |= why == HC_ERR_NO_MEMORY;
    if (why == HC_ERR_UNSUPPORTED)
        return hc_probe_skip(probe, "%s", hc_error_message(cause));
    if (hc_result_status(result) != wanted)
        return hc_probe_fail(probe, "the run ended early: %s",
                             cause ? hc_error_message(cause)
                                   : hc_result_output(result, HC_STDERR, NULL));
    if (!hc_result_stop_confirmed(result))
        return hc_probe_fail(probe, "the run's processes were not seen gone");
    return hc_result_reclaimed(result) || hc_probe_fail(probe, "the run's files were not removed");
}

/* The result of a run that ended as `wanted` and left nothing; otherwise NULL. */
static hc_result *run(hc_probe *probe, const char *function, hc_run_status wanted)
{
    if (!hc_probe_needs_command(probe, probe->subject->interpreter))
        return NULL;
    hc_cancel *own_cancel = wanted == HC_RUN_CANCELLED ? hc_cancel_new() : NULL;
    if (wanted == HC_RUN_CANCELLED && !hc_probe_allocated(probe, own_cancel))
        return NULL;
    hc_error *error = NULL;
    hc_result *result = NULL;
    hc_status status = run_function(probe, function, own_cancel, &result, &error);
    if (hc_probe_ok(probe, status, &error, "cannot run") && ended_as(probe, result, wanted))
        return result;
    hc_result_free(result);
    return NULL;
}

static void expect_calls(hc_probe *probe, const char *function, unsigned wanted)
{
    hc_result *result = run(probe, function, HC_RUN_EXITED);
    if (!result)
        return;
    unsigned long long served = hc_result_calls(result, HC_CALLS_TOTAL);
    if (hc_result_exit_code(result) != 0)
        hc_probe_fail(probe, "the program failed: %s", hc_result_output(result, HC_STDERR, NULL));
    else if (served != wanted)
        hc_probe_fail(probe, "%llu calls were served for %u made", served, wanted);
    hc_result_free(result);
}

static void values(hc_probe *probe)
{
    expect_calls(probe, "values", 1);
}

static void large_values(hc_probe *probe)
{
    expect_calls(probe, "large_values", 1);
}

static void refusal(hc_probe *probe)
{
    expect_calls(probe, "refusal", 1);
}

static void concurrent(hc_probe *probe)
{
    expect_calls(probe, "concurrent", CONCURRENT_CALLS);
}

static void output(hc_probe *probe)
{
    hc_result *result = run(probe, "output", HC_RUN_EXITED);
    if (!result)
        return;
    const char *out = hc_result_output(result, HC_STDOUT, NULL);
    const char *err = hc_result_output(result, HC_STDERR, NULL);
    int code = hc_result_exit_code(result);
    if (code != PROGRAM_EXIT_CODE || strcmp(out, "~out\n") != 0 || !strstr(err, "~err\n"))
        hc_probe_fail(probe, "the result has exit code %d, stdout '%s' and stderr '%s'", code, out,
                      err);
    hc_result_free(result);
}

static void stop(hc_probe *probe)
{
    hc_result *result = run(probe, "abandon", HC_RUN_CANCELLED);
    if (result && hc_result_stop_reach(result) != HC_REACH_RUN)
        hc_probe_weaker(probe, "a stop cannot reach descendants that leave the program's group");
    hc_result_free(result);
}

static const char *channel_at(size_t index)
{
    hc_channel channel;
    const char *name = hc_channel_name((hc_channel)(HC_CHANNEL_AUTO + 1 + index));
    return name && hc_channel_parse(name, &channel, NULL) == HC_OK ? name : NULL;
}

static hc_status admit(const hc_subject *subject, hc_error **error)
{
    return hc_sandbox_require(subject->sandbox, HC_CAP_EXEC | HC_CAP_HOST_TOOLS, "check host-tools",
                              error);
}

static const hc_probe_entry probes[] = {
    {"values", "text, numbers and bytes cross exactly", values},
    {"large-values", "a value larger than a pipe crosses exactly", large_values},
    {"refusal", "a refusal keeps its code and message", refusal},
    {"concurrent", "each of several callers gets its own answer", concurrent},
    {"output", "stdout, stderr and the exit code return", output},
    {"stop", "a cancelled run is stopped and removed", stop},
};

const hc_suite hc_suite_host_tools = {.name = "host-tools",
                                      .probes = probes,
                                      .probe_count = HC_COUNT(probes),
                                      .admit = admit,
                                      .variant = channel_at};
