/* The outputs of a spec. */
#include "base/error.h"
#include "run/outputs/collect.h"
#include "sandbox/router/spec.h"

void hc_spec_add_output(hc_spec *spec, const char *path, const char *name, const char *media_type,
                        unsigned flags)
{
    if (!spec || spec->fault)
        return;
    spec->capabilities |= HC_CAP_FILES_OUT;
    hc_outputs_add(&spec->outputs, path, name, media_type, flags, &spec->fault);
}

void hc_spec_set_transfer_limit(hc_spec *spec, hc_transfer_limit limit, uint64_t value)
{
    if (spec)
        hc_outputs_set_limit(&spec->outputs, limit, value, &spec->fault);
}

void hc_spec_allow_call_time_outputs(hc_spec *spec)
{
    if (!spec)
        return;
    spec->capabilities |= HC_CAP_FILES_OUT;
    spec->allows_call_time_outputs = true;
}

hc_status hc_collect_outputs(hc_sandbox *sandbox, const hc_spec *spec, const char *directory,
                             const hc_outputs *more, const hc_sink *sink, hc_bound bound,
                             hc_artifacts **artifacts, hc_error **error)
{
    *artifacts = NULL;
    hc_status status = hc_spec_check(spec, error);
    if (status != HC_OK)
        return status;
    if (more && more->count && !spec->allows_call_time_outputs)
        return hc_fail(error, HC_ERR_UNDECLARED,
                       "the %s workload may not name outputs at call time; declare them in its "
                       "spec, or use hc_spec_allow_call_time_outputs",
                       spec->kind);
    if (!directory)
        directory = spec->work_dir ? spec->work_dir : hc_sandbox_work_root(sandbox);

    hc_outputs all = {.limits = spec->outputs.limits};
    hc_collection collection = {
        .sandbox = sandbox, .directory = directory, .outputs = &all, .sink = sink, .bound = bound};
    status = hc_outputs_extend(&all, &spec->outputs, error);
    if (status == HC_OK && more)
        status = hc_outputs_extend(&all, more, error);
    if (status == HC_OK)
        status = hc_collection_run(&collection, artifacts, error);
    hc_outputs_clear(&all);
    return status;
}
