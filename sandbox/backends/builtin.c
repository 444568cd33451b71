/* The built-in backends by name, and opening one sandbox through a router of its own. */
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/token.h"
#include "sandbox/gc.h"
#include "sandbox/options.h"
#include "sandbox/router/router.h"

enum { ENGINE_QUERY_SECONDS = 60 };

typedef struct configured {
    const hc_builtin *row;
    char *argument;
    hc_sandbox_options *options;
} configured;

static const hc_builtin bwrap = {.name = "bwrap",
                                 .isolation = HC_ISOLATION_CONTAINER,
                                 .egress_modes = HC_EGRESS_CLOSED | HC_EGRESS_ALLOWLIST |
                                                 HC_EGRESS_UNRESTRICTED,
                                 .open = hc_bwrap_open};
static const hc_builtin local = {.name = "local",
                                 .isolation = HC_ISOLATION_OS_PROCESS,
                                 .egress_modes = HC_EGRESS_UNRESTRICTED,
                                 .open = hc_local_open};

static const hc_builtin *const builtins[] = {
    &bwrap,
    &hc_qemu_builtin,
    &local,
    &hc_docker_builtin,
    &hc_podman_builtin,
    &hc_docker_attach_builtin,
    &hc_podman_attach_builtin,
    &hc_k8s_builtin,
    &hc_k8s_attach_builtin,
    &hc_ssh_builtin,
    &hc_exec_builtin,
};

static const hc_builtin *find_builtin(const char *name, hc_error **error)
{
    size_t size = strcspn(name, ":");
    for (size_t i = 0; i < HC_COUNT(builtins); i++)
        if (strlen(builtins[i]->name) == size && memcmp(builtins[i]->name, name, size) == 0)
            return builtins[i];
    hc_buffer known = {0};
    for (size_t i = 0; i < HC_COUNT(builtins); i++)
        hc_buffer_printf(&known, "%s%s", i ? ", " : "", builtins[i]->name);
    hc_fail(error, HC_ERR_INVALID, "unknown sandbox \"%s\"; use one of: %s", name,
            hc_buffer_text(&known));
    hc_buffer_free(&known);
    return NULL;
}

static hc_backend_request request_for(const configured *self, const hc_key *key)
{
    return (hc_backend_request){.backend = self->row->name,
                                .argument = self->argument,
                                .settings = self->options->settings,
                                .setting_count = self->options->setting_count,
                                .key = key};
}

static hc_status open_behind_gateway(const hc_builtin *row, hc_backend_request *request,
                                     const hc_spec *spec, hc_bound bound, hc_sandbox **sandbox,
                                     hc_error **error)
{
    hc_status status =
        spec->egress == HC_EGRESS_UNRESTRICTED
            ? hc_gateway_new_unrestricted(&request->gateway, error)
            : hc_gateway_new(spec->hosts, spec->host_count, &request->gateway, error);
    if (status == HC_OK)
        status = row->open(request, bound, sandbox, error);
    if (status == HC_OK)
        hc_sandbox_set_gateway(*sandbox, request->gateway);
    else
        hc_gateway_free(request->gateway);
    return status;
}

static hc_status acquire(void *state, const hc_key *key, const hc_spec *spec, hc_bound bound,
                         hc_sandbox **sandbox, hc_error **error)
{
    const configured *self = state;
    if (spec->image && !self->row->takes_image)
        return hc_fail(error, HC_ERR_UNSUPPORTED,
                       "the %s sandbox runs the programs that it has, not the image %s; remove the "
                       "image from the spec, or use another backend",
                       self->row->name, spec->image);
    hc_backend_request request = request_for(self, key);
    request.work_root = spec->work_dir ? spec->work_dir : self->options->work_root;
    request.egress = spec->egress;
    request.kind = spec->kind;
    if (self->row->takes_image) {
        request.image = spec->image ? spec->image : self->argument;
        if (!request.image || !*request.image)
            return hc_fail(error, HC_ERR_INVALID, "the %s sandbox needs an image, as in %s:IMAGE",
                           self->row->name, self->row->name);
    }
    if (spec->egress & self->row->egress_modes & HC_EGRESS_ALLOWLIST ||
        (spec->egress == HC_EGRESS_UNRESTRICTED && self->row->has_only_proxy))
        return open_behind_gateway(self->row, &request, spec, bound, sandbox, error);
    return self->row->open(&request, bound, sandbox, error);
}

static hc_status dispose(void *state, const hc_key *key, hc_bound bound, size_t *count,
                         hc_error **error)
{
    const configured *self = state;
    hc_backend_request request = request_for(self, key);
    return self->row->dispose(&request, bound, count, error);
}

static hc_status dispose_scope(void *state, const char *scope, const char *thread, hc_bound bound,
                               size_t *count, hc_error **error)
{
    return dispose(state, &(hc_key){scope, thread, NULL}, bound, count, error);
}

static void release(void *state)
{
    configured *self = state;
    hc_sandbox_options_free(self->options);
    free(self->argument);
    free(self);
}

/* Takes each claim from the row, the engine or the operator. */
static hc_status find_claims(const configured *self, hc_bound bound, hc_backend_ops *ops,
                             hc_error **error)
{
    const hc_builtin *row = self->row;
    const hc_sandbox_options *options = self->options;
    unsigned needless = options->declared & ~row->declared;
    if (needless)
        return hc_fail(error, HC_ERR_INVALID,
                       "hostcall knows the %s of the %s sandbox itself; do not declare it",
                       needless & HC_DECLARED_ISOLATION ? "isolation" : "egress", row->name);
    ops->egress_modes =
        row->declared & HC_DECLARED_EGRESS ? HC_EGRESS_UNRESTRICTED : row->egress_modes;
    if (options->declared & HC_DECLARED_EGRESS)
        ops->egress_modes = options->declared_egress;
    if (options->declared & HC_DECLARED_ISOLATION) {
        ops->isolation = options->declared_isolation;
        return HC_OK;
    }
    ops->isolation = row->isolation;
    hc_backend_request request = request_for(self, NULL);
    return row->find_isolation ? row->find_isolation(&request, bound, &ops->isolation, error)
                               : HC_OK;
}

static hc_status open_backend(const char *name, const hc_sandbox_options *options, hc_bound bound,
                              hc_backend **backend, hc_error **error)
{
    *backend = NULL;
    name = name ? name : "";
    const hc_builtin *row = find_builtin(name, error);
    if (!row)
        return HC_ERR_INVALID;
    configured *self = calloc(1, sizeof *self);
    if (!self)
        return hc_fail_memory(error);
    const char *colon = strchr(name, ':');
    self->row = row;
    self->argument = colon ? strdup(colon + 1) : NULL;
    hc_backend_ops ops = {.size = sizeof ops,
                          .name = row->name,
                          .capabilities = HC_EXEC_CAPABILITIES,
                          .os_families = HC_OS_POSIX,
                          .acquire = acquire,
                          .dispose = row->dispose ? dispose : NULL,
                          .dispose_scope = row->dispose ? dispose_scope : NULL,
                          .release = release};
    hc_status status = colon && !self->argument
                           ? hc_fail_memory(error)
                           : hc_sandbox_options_copy(options, &self->options, error);
    if (status == HC_OK && self->options)
        status = find_claims(self, bound, &ops, error);
    if (status == HC_OK)
        return hc_backend_new(&ops, self, backend, error);
    release(self);
    return status;
}

hc_status hc_backend_open(const char *name, const hc_sandbox_options *options, hc_backend **backend,
                          hc_error **error)
{
    return open_backend(name, options, hc_within(ENGINE_QUERY_SECONDS, NULL), backend, error);
}

hc_status hc_builtin_gc(const hc_sandbox_options *options, hc_gc_state *gc, bool *has_hook,
                        hc_error **error)
{
    const hc_builtin *row = find_builtin(gc->sandbox, error);
    if (!row)
        return HC_ERR_INVALID;
    const char *colon = strchr(gc->sandbox, ':');
    hc_backend_request request = {.backend = row->name,
                                  .argument = colon ? colon + 1 : NULL,
                                  .settings = options->settings,
                                  .setting_count = options->setting_count};
    *has_hook = row->gc != NULL;
    return row->gc ? row->gc(&request, gc, gc->bound, error) : HC_OK;
}

/* Hosts that nothing would enforce are refused, not dropped. */
static hc_status check_hosts(const hc_sandbox_options *options, hc_error **error)
{
    if (!options->hosts.size)
        return HC_OK;
    if (options->egress != HC_EGRESS_ALLOWLIST)
        return hc_fail(error, HC_ERR_INVALID,
                       "the host %s is allowed, but egress is %s; set egress to allowlist, or "
                       "allow no hosts",
                       options->hosts.data, hc_egress_name(options->egress));
    if (options->declared & HC_DECLARED_EGRESS && options->declared_egress == HC_EGRESS_ALLOWLIST)
        return hc_fail(error, HC_ERR_INVALID,
                       "hostcall cannot add the host %s to an allowlist that is only declared; "
                       "allow it where that list is enforced",
                       options->hosts.data);
    return HC_OK;
}

hc_status hc_sandbox_open(const char *name, const hc_sandbox_options *options, hc_bound bound,
                          hc_sandbox **sandbox, hc_error **error)
{
    *sandbox = NULL;
    options = options ? options : &hc_default_sandbox_options;
    /* A key that no other caller can have, so the sandbox is never shared. */
    char thread[HC_NAME_TOKEN_SIZE];
    hc_token_make(thread, sizeof thread);
    hc_backend *backend = NULL;
    hc_router *router = hc_router_new();
    hc_spec *spec = hc_spec_new("hostcall");
    hc_router_set_min_isolation(router, options->floor);
    hc_spec_set_egress(spec, options->egress);
    for (size_t at = 0; at < options->hosts.size; at += strlen(options->hosts.data + at) + 1)
        hc_spec_allow_host(spec, options->hosts.data + at);
    hc_status status = check_hosts(options, error);
    if (status == HC_OK)
        status = open_backend(name, options, bound, &backend, error);
    if (status == HC_OK)
        status = hc_router_add(router, backend, error);
    if (status == HC_OK)
        status = hc_router_acquire(router, &(hc_key){"hostcall", thread, ""}, spec, bound, sandbox,
                                   error);
    hc_spec_free(spec);
    hc_router_free(router);
    return status;
}
