/* The built-in backends by name, and opening one sandbox through a router of its own. */
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "sandbox/options.h"
#include "sandbox/router/router.h"

typedef struct builtin {
    /* The declarations, and the disposal of sandboxes that outlive this process. Its callbacks are
     * given a `configured`. */
    hc_backend_ops ops;
    hc_status (*open)(const hc_backend_request *, hc_bound, hc_sandbox **, hc_error **);
} builtin;

typedef struct configured {
    const builtin *row;
    char *argument;
    hc_sandbox_options *options;
} configured;

static const builtin builtins[] = {
    {{.name = "bwrap",
      .isolation = HC_ISOLATION_CONTAINER,
      .egress_modes = HC_EGRESS_CLOSED | HC_EGRESS_UNRESTRICTED},
     hc_bwrap_open},
    {{.name = "local",
      .isolation = HC_ISOLATION_OS_PROCESS,
      .egress_modes = HC_EGRESS_UNRESTRICTED},
     hc_local_open},
};

static const builtin *find_builtin(const char *name, hc_error **error)
{
    size_t size = strcspn(name, ":");
    for (size_t i = 0; i < HC_COUNT(builtins); i++)
        if (strlen(builtins[i].ops.name) == size && memcmp(builtins[i].ops.name, name, size) == 0)
            return &builtins[i];
    hc_buffer known = {0};
    for (size_t i = 0; i < HC_COUNT(builtins); i++)
        hc_buffer_printf(&known, "%s%s", i ? ", " : "", builtins[i].ops.name);
    hc_fail(error, HC_ERR_INVALID, "unknown sandbox \"%s\"; use one of: %s", name,
            hc_buffer_text(&known));
    hc_buffer_free(&known);
    return NULL;
}

static hc_status acquire(void *state, const hc_key *key, const hc_spec *spec, hc_bound bound,
                         hc_sandbox **sandbox, hc_error **error)
{
    const configured *self = state;
    if (spec->image)
        return hc_fail(error, HC_ERR_UNSUPPORTED,
                       "the %s sandbox runs this machine's programs, not the image %s; remove the "
                       "image from the spec, or use another backend",
                       self->row->ops.name, spec->image);
    hc_backend_request request = {
        .argument = self->argument,
        .work_root = spec->work_dir ? spec->work_dir : self->options->work_root,
        .egress = spec->egress,
        .settings = self->options->settings,
        .setting_count = self->options->setting_count,
        .key = key,
        .kind = spec->kind,
    };
    return self->row->open(&request, bound, sandbox, error);
}

static void release(void *state)
{
    configured *self = state;
    hc_sandbox_options_free(self->options);
    free(self->argument);
    free(self);
}

hc_status hc_backend_open(const char *name, const hc_sandbox_options *options, hc_backend **backend,
                          hc_error **error)
{
    *backend = NULL;
    name = name ? name : "";
    const builtin *row = find_builtin(name, error);
    if (!row)
        return HC_ERR_INVALID;
    configured *self = calloc(1, sizeof *self);
    if (!self)
        return hc_fail_memory(error);
    const char *colon = strchr(name, ':');
    self->row = row;
    self->argument = colon ? strdup(colon + 1) : NULL;
    hc_status status = colon && !self->argument
                           ? hc_fail_memory(error)
                           : hc_sandbox_options_copy(options, &self->options, error);
    if (status != HC_OK) {
        release(self);
        return status;
    }
    hc_backend_ops ops = row->ops;
    ops.size = sizeof ops;
    ops.capabilities = HC_EXEC_CAPABILITIES;
    ops.os_families = HC_OS_POSIX;
    ops.acquire = acquire;
    ops.release = release;
    return hc_backend_new(&ops, self, backend, error);
}

hc_status hc_sandbox_open(const char *name, const hc_sandbox_options *options, hc_bound bound,
                          hc_sandbox **sandbox, hc_error **error)
{
    *sandbox = NULL;
    options = options ? options : &hc_default_sandbox_options;
    char thread[HC_UNIQUE_NAME_SIZE];
    hc_backend *backend = NULL;
    hc_router *router = hc_router_new();
    hc_spec *spec = hc_spec_new("hostcall");
    hc_router_set_min_isolation(router, options->floor);
    hc_spec_set_egress(spec, options->egress);
    hc_status status = hc_unique_name(thread, error);
    if (status == HC_OK)
        status = hc_backend_open(name, options, &backend, error);
    if (status == HC_OK)
        status = hc_router_add(router, backend, error);
    if (status == HC_OK)
        status = hc_router_acquire(router, &(hc_key){"hostcall", thread, ""}, spec, bound, sandbox,
                                   error);
    hc_spec_free(spec);
    hc_router_free(router);
    return status;
}
