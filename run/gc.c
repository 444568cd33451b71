/* hc_gc removes what killed hosts left behind. A backend with a gc of its own is asked to do it.
 * For any other, a sandbox is opened and its work root is searched for runs that have no host. */
#include <errno.h>
#include <hostcall/gc.h>
#include <stdlib.h>
#include <string.h>

#include "launcher/leftovers.h"
#include "sandbox/backends/host.h"
#include "sandbox/options.h"

/* Without a work root, each local sandbox has a private one in the temporary directory. */
static hc_status aim_at_private_roots(hc_sandbox_options *options, hc_error **error)
{
    options->work_root = realpath(hc_host_temporary_directory(), NULL);
    if (!options->work_root)
        return hc_fail_errno(error, errno, "cannot look in %s", hc_host_temporary_directory());
    return HC_OK;
}

static hc_status collect_in_work_root(const hc_sandbox_options *given, hc_gc_state *gc,
                                      hc_error **error)
{
    hc_sandbox_options *options = NULL;
    hc_sandbox *sandbox = NULL;
    hc_status status = hc_sandbox_options_copy(given, &options, error);
    if (status != HC_OK)
        return status;
    /* Only our own scripts will run, so any sandbox is good enough. */
    options->floor = HC_ISOLATION_NONE;
    options->egress =
        options->declared & HC_DECLARED_EGRESS ? options->declared_egress : HC_EGRESS_UNRESTRICTED;
    if (!options->work_root && strcmp(gc->sandbox, "local") == 0)
        status = aim_at_private_roots(options, error);
    if (status == HC_OK)
        status = hc_sandbox_open(gc->sandbox, options, gc->bound, &sandbox, error);
    if (status == HC_OK)
        status = hc_gc_runs(sandbox, gc, error);
    hc_sandbox_free(sandbox);
    hc_sandbox_options_free(options);
    return status;
}

static hc_status collect_in(const char *name, const hc_sandbox_options *options, hc_gc_state *gc,
                            hc_error **error)
{
    bool has_hook = false;
    gc->sandbox = name;
    hc_status status = hc_builtin_gc(options, gc, &has_hook, error);
    return status != HC_OK || has_hook ? status : collect_in_work_root(options, gc, error);
}

/* The user named no engine, so one that is absent or down is reported, and fails nothing. */
static hc_status collect_if_reachable(const char *engine, hc_gc_state *gc, hc_error **error)
{
    hc_error *cause = NULL;
    hc_status status = collect_in(engine, &hc_default_sandbox_options, gc, &cause);
    if (status == HC_OK)
        return HC_OK;
    if (status != HC_ERR_NOT_FOUND && status != HC_ERR_BACKEND)
        return hc_error_pass(error, cause);
    status = hc_gc_record(gc, "engine", engine, "skipped", hc_error_message(cause), error);
    hc_error_free(cause);
    return status;
}

hc_status hc_gc(const char *name, const hc_sandbox_options *options, unsigned flags, hc_bound bound,
                hc_value **report, hc_error **error)
{
    static const char *const engines[] = {"docker", "podman"};
    *report = NULL;
    options = options ? options : &hc_default_sandbox_options;
    if (flags & ~(unsigned)HC_GC_DRY_RUN)
        return hc_fail(error, HC_ERR_INVALID, "hc_gc has no flag but HC_GC_DRY_RUN");
    if (options->fault)
        return hc_fail(error, hc_error_status(options->fault), "%s",
                       hc_error_message(options->fault));
    *report = hc_value_new_array();
    if (!*report)
        return hc_fail_memory(error);
    hc_gc_state gc = {.dry_run = flags & HC_GC_DRY_RUN, .bound = bound, .report = *report};
    hc_status status = collect_in(name ? name : "local", options, &gc, error);
    for (size_t i = 0; status == HC_OK && !name && !options->work_root && i < HC_COUNT(engines);
         i++)
        status = collect_if_reachable(engines[i], &gc, error);
    return status;
}
