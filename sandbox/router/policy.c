/* Whether a router's backend may serve a spec. Each refusal names both sides. */
#include "base/buffer.h"
#include "sandbox/router/router.h"

typedef const char *(*flag_name_fn)(unsigned flag);

static const char *capability_name(unsigned flag)
{
    return hc_capability_name((hc_capability)flag);
}

static const char *egress_name(unsigned flag)
{
    return hc_egress_name((hc_egress)flag);
}

static const char *os_family_name(unsigned flag)
{
    if (flag == HC_OS_POSIX)
        return "posix";
    return flag == HC_OS_WINDOWS ? "windows" : "unknown";
}

static hc_buffer list_flags(unsigned flags, flag_name_fn name, const char *separator)
{
    hc_buffer list = {0};
    for (; flags; flags &= flags - 1)
        hc_buffer_printf(&list, "%s%s", list.size ? separator : "", name(flags & -flags));
    return list;
}

static hc_status check_denials(const hc_router *router, const hc_spec *spec, hc_error **error)
{
    unsigned capabilities = spec->capabilities & router->denied_capabilities;
    if (capabilities) {
        hc_buffer denied = list_flags(capabilities, capability_name, ", ");
        hc_fail(error, HC_ERR_CAPABILITY_DENIED,
                "the %s workload requires %s, which this router denies", spec->kind,
                hc_buffer_text(&denied));
        hc_buffer_free(&denied);
        return HC_ERR_CAPABILITY_DENIED;
    }
    unsigned identities = spec->identities & router->denied_identities;
    if (identities)
        return hc_fail(error, HC_ERR_IDENTITY_DENIED,
                       "the %s workload uses the %s identity, which this router denies", spec->kind,
                       hc_first_identity_name(identities));
    return HC_OK;
}

hc_status hc_check_floor(const hc_backend_ops *backend, hc_isolation floor, hc_error **error)
{
    if (backend->isolation >= floor)
        return HC_OK;
    return hc_fail(error, HC_ERR_ISOLATION,
                   "the %s sandbox gives %s isolation, which is below the floor of %s",
                   backend->name, hc_isolation_name(backend->isolation), hc_isolation_name(floor));
}

static hc_status check_capabilities(const hc_backend_ops *backend, const hc_spec *spec,
                                    hc_error **error)
{
    if (!(spec->capabilities & ~backend->capabilities))
        return HC_OK;
    hc_buffer missing =
        list_flags(spec->capabilities & ~backend->capabilities, capability_name, ", ");
    hc_buffer offered = list_flags(backend->capabilities, capability_name, ", ");
    hc_fail(error, HC_ERR_CAPABILITY, "the %s workload requires %s, but the %s sandbox has only %s",
            spec->kind, hc_buffer_text(&missing), backend->name, hc_buffer_text(&offered));
    hc_buffer_free(&missing);
    hc_buffer_free(&offered);
    return HC_ERR_CAPABILITY;
}

/* A declaration that must hold exactly the flag that a spec asks for. */
typedef struct choice {
    const char *noun;
    flag_name_fn name;
    hc_status refusal;
    const char *reason; /* appended to the message, or NULL */
} choice;

static hc_status check_choice(const char *backend, const choice *axis, unsigned offered,
                              unsigned wanted, hc_error **error)
{
    if ((offered & wanted) == wanted)
        return HC_OK;
    hc_buffer list = list_flags(offered, axis->name, " or ");
    hc_fail(error, axis->refusal, "the %s sandbox cannot give %s %s, %s%s%s", backend,
            axis->name(wanted), axis->noun, offered ? "only " : "as it declares none",
            hc_buffer_text(&list), axis->reason ? axis->reason : "");
    hc_buffer_free(&list);
    return axis->refusal;
}

hc_status hc_router_ensure_can_serve(const hc_router *router, const hc_spec *spec, hc_error **error)
{
    static const choice egress = {"egress", egress_name, HC_ERR_EGRESS, NULL};
    static const choice allowlist = {
        "egress", egress_name, HC_ERR_EGRESS,
        "; hostcall enforces a list only where it makes the sandbox's network, on this machine"};
    static const choice os_family = {"guests", os_family_name, HC_ERR_OS_FAMILY, NULL};
    hc_status status = hc_router_check(router, error);
    if (status == HC_OK)
        status = hc_spec_check(spec, error);
    if (status != HC_OK)
        return status;
    if (!router->backends)
        return hc_fail(error, HC_ERR_INVALID, "the router has no backend; add one first");
    const hc_backend_ops *backend = &router->backends->ops;
    /* A spec may raise the host's floor, but never lower it. */
    hc_isolation floor = spec->floor > router->floor ? spec->floor : router->floor;
    status = check_denials(router, spec, error);
    if (status == HC_OK)
        status = hc_check_floor(backend, floor, error);
    if (status == HC_OK)
        status = check_capabilities(backend, spec, error);
    if (status == HC_OK)
        status =
            check_choice(backend->name, spec->egress == HC_EGRESS_ALLOWLIST ? &allowlist : &egress,
                         backend->egress_modes, spec->egress, error);
    if (status == HC_OK)
        status =
            check_choice(backend->name, &os_family, backend->os_families, spec->os_family, error);
    return status;
}
