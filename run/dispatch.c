#include "run/dispatch.h"

#include <math.h>

#include "base/guest_path.h"

typedef struct run {
    const hc_dispatch *dispatch;
    hc_result *result;
} run;

hc_launch_settings hc_launch_settings_of(const hc_run_options *options)
{
    return (hc_launch_settings){
        .interpreter = options->interpreter,
        .environment = options->environment,
        .timeout = options->timeout,
        .message_bytes = (size_t)options->limits[HC_LIMIT_MESSAGE_BYTES],
        .nesting = (unsigned)options->limits[HC_LIMIT_NESTING],
        .output_kept = (size_t)options->limits[HC_LIMIT_OUTPUT_KEPT],
        .output_stop = options->limits[HC_LIMIT_OUTPUT_STOP],
    };
}

static int64_t approval_allowance_ms(const hc_dispatch *dispatch)
{
    bool may_ask = dispatch->options->approver && dispatch->registry &&
                   hc_aggregate_requires_approval(hc_registry_aggregate(dispatch->registry));
    may_ask |= dispatch->options->elicitor.modes != 0;
    return may_ask ? (int64_t)ceil(dispatch->options->approval_timeout * 1000) : 0;
}

hc_execution_config hc_execution_config_of(const hc_dispatch *dispatch)
{
    const hc_run_options *options = dispatch->options;
    const uint64_t *limits = options->limits;
    hc_ledger_config ledger = {
        .calls = limits[HC_LIMIT_CALLS],
        .parallel = limits[HC_LIMIT_PARALLEL],
        .message_bytes = limits[HC_LIMIT_MESSAGE_BYTES],
        .response_bytes = limits[HC_LIMIT_RESPONSE_BYTES],
        .nesting = (unsigned)limits[HC_LIMIT_NESTING],
        .deadline_ms = hc_within(options->timeout, NULL).deadline_ms,
        .approval_ms = approval_allowance_ms(dispatch),
        .approver = options->approver,
        .approver_user = options->approver_user,
        .approver_data = options->approver_data,
        .elicitor = options->elicitor,
        .context = options->context,
        .context_data = options->context_data,
        .tenant = options->tenant,
        .watcher = options->watcher,
        .watcher_user = options->watcher_user,
    };
    return (hc_execution_config){
        .registry = dispatch->registry,
        .id = dispatch->layout->id,
        .ledger = ledger,
        .journal = options->journal,
        .cancel = dispatch->cancel,
        .timeout = options->timeout,
        .output_kept = (size_t)limits[HC_LIMIT_OUTPUT_KEPT],
        .output_stop = limits[HC_LIMIT_OUTPUT_STOP],
        .on_output = options->on_output,
        .output_user = options->output_user,
    };
}

static unsigned identities_of(hc_registry *registry)
{
    const hc_aggregate *aggregate = registry ? hc_registry_aggregate(registry) : NULL;
    unsigned identities = 0;
    for (unsigned identity = HC_IDENTITY_APP; aggregate && identity <= HC_IDENTITY_USER; identity++)
        if (hc_aggregate_has_identity(aggregate, (hc_identity)identity))
            identities |= 1U << identity;
    return identities;
}

hc_status hc_dispatch_admit(const hc_dispatch *dispatch, hc_error **error)
{
    const char *root = hc_sandbox_work_root(dispatch->sandbox);
    if (!hc_guest_path_is_below(dispatch->layout->run_dir, root))
        return hc_fail(error, HC_ERR_INVALID,
                       "the run %s could not be reclaimed, as it is not under the work root %s",
                       dispatch->layout->run_dir, root);
    hc_status status =
        hc_sandbox_admit_tools(dispatch->sandbox, identities_of(dispatch->registry), error);
    if (status != HC_OK)
        return status;
    return hc_check_run_outputs(dispatch, error);
}

static hc_status put_inputs(const hc_guest *guest, hc_bound bound, void *user, hc_error **error)
{
    const run *self = user;
    return hc_inputs_upload(&self->dispatch->options->inputs, guest->launch.sandbox,
                            guest->launch.layout->work_dir, bound, error);
}

static void take_outputs(const hc_guest *guest, void *user)
{
    const run *self = user;
    hc_take_run_outputs(guest->launch.sandbox, guest->may_have_started, self->dispatch,
                        self->result);
}

hc_status hc_dispatch_run(const hc_dispatch *dispatch, hc_result **result, hc_error **error)
{
    *result = NULL;
    hc_status status = hc_dispatch_admit(dispatch, error);
    if (status != HC_OK)
        return status;
    run self = {dispatch, hc_result_new()};
    if (!self.result)
        return hc_fail_memory(error);
    const hc_run_plan plan = {
        .sandbox = dispatch->sandbox,
        .layout = dispatch->layout,
        .launch = hc_launch_settings_of(dispatch->options),
        .channel = dispatch->options->channel,
        .execution = hc_execution_config_of(dispatch),
        .files = dispatch->files,
        .file_count = dispatch->file_count,
        .remove = dispatch->remove,
        .put_inputs = put_inputs,
        .take_outputs = take_outputs,
        .user = &self,
    };
    status = hc_drive_run(&plan, &self.result->outcome, error);
    if (status == HC_OK)
        *result = self.result;
    else
        hc_result_free(self.result);
    return status;
}

hc_status hc_dispatch_over_exec(hc_sandbox *sandbox, hc_registry *registry, const hc_layout *layout,
                                const hc_run_options *options, hc_cancel *cancel,
                                hc_result **result, hc_error **error)
{
    *result = NULL;
    hc_status status = hc_run_options_resolve(&options, error);
    if (status != HC_OK)
        return status;
    hc_dispatch dispatch = {sandbox, registry, layout,
                            options, cancel,   .remove = layout->tools_dir};
    return hc_dispatch_run(&dispatch, result, error);
}

hc_status hc_launcher_script(const hc_layout *layout, const hc_run_options *options, char **script,
                             hc_error **error)
{
    *script = NULL;
    hc_status status = hc_run_options_resolve(&options, error);
    if (status != HC_OK)
        return status;
    hc_buffer text = {0};
    hc_launch_settings settings = hc_launch_settings_of(options);
    hc_script_launcher(&text, layout, &settings);
    *script = hc_buffer_take(&text, NULL);
    return *script ? HC_OK : hc_fail_memory(error);
}
