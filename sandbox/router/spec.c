#include "sandbox/router/spec.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/guest_path.h"
#include "sandbox/declarations.h"

static char *copy_text(hc_spec *spec, const char *what, const char *text)
{
    if (!text || !*text) {
        hc_fail(&spec->fault, HC_ERR_INVALID, "a spec's %s cannot be empty", what);
        return NULL;
    }
    char *copy = strdup(text);
    if (!copy)
        hc_fail_memory(&spec->fault);
    return copy;
}

hc_spec *hc_spec_new(const char *kind)
{
    hc_spec *spec = calloc(1, sizeof *spec);
    if (!spec)
        return NULL;
    spec->kind = copy_text(spec, "kind", kind);
    spec->egress = HC_EGRESS_CLOSED;
    spec->capabilities = HC_DEFAULT_CAPABILITIES;
    return spec;
}

void hc_spec_free(hc_spec *spec)
{
    if (!spec)
        return;
    for (size_t i = 0; i < spec->host_count; i++)
        free(spec->hosts[i]);
    free((void *)spec->hosts);
    free(spec->kind);
    free(spec->image);
    free(spec->work_dir);
    hc_outputs_clear(&spec->outputs);
    hc_error_free(spec->fault);
    free(spec);
}

void hc_spec_set_image(hc_spec *spec, const char *image)
{
    if (!spec)
        return;
    char *copy = image ? copy_text(spec, "image", image) : NULL;
    free(spec->image);
    spec->image = copy;
}

void hc_spec_set_work_dir(hc_spec *spec, const char *path)
{
    if (!spec)
        return;
    hc_buffer clean = {0};
    if (path && hc_guest_path_clean(path, "the work root", &clean, &spec->fault) != HC_OK)
        hc_buffer_free(&clean);
    free(spec->work_dir);
    spec->work_dir = clean.data;
}

void hc_spec_set_min_isolation(hc_spec *spec, hc_isolation floor)
{
    if (spec && hc_isolation_check(floor, &spec->fault) == HC_OK)
        spec->floor = floor;
}

void hc_spec_set_egress(hc_spec *spec, hc_egress egress)
{
    if (spec && hc_egress_check(egress, &spec->fault) == HC_OK)
        spec->egress = egress;
}

void hc_spec_allow_host(hc_spec *spec, const char *host)
{
    char *copy = spec ? copy_text(spec, "allowed host", host) : NULL;
    if (!copy)
        return;
    char **hosts = (char **)reallocarray((void *)spec->hosts, spec->host_count + 1, sizeof *hosts);
    if (!hosts) {
        free(copy);
        hc_fail_memory(&spec->fault);
        return;
    }
    spec->hosts = hosts;
    hosts[spec->host_count++] = copy;
}

void hc_spec_set_capabilities(hc_spec *spec, unsigned capabilities)
{
    if (spec && (spec->outputs.count || spec->allows_call_time_outputs))
        capabilities |= HC_CAP_FILES_OUT;
    if (spec && hc_capabilities_check(capabilities, &spec->fault) == HC_OK)
        spec->capabilities = capabilities;
}

void hc_spec_set_os_family(hc_spec *spec, hc_os_family family)
{
    if (!spec)
        return;
    if (family != HC_OS_POSIX && family != HC_OS_WINDOWS)
        hc_fail(&spec->fault, HC_ERR_INVALID, "%d is not one hc_os_family", (int)family);
    spec->os_family = family;
}

void hc_spec_add_identity(hc_spec *spec, hc_identity identity)
{
    if (spec)
        hc_identities_add(&spec->identities, identity, &spec->fault);
}

const char *hc_spec_kind(const hc_spec *spec)
{
    return spec->kind;
}

const char *hc_spec_image(const hc_spec *spec)
{
    return spec->image;
}

const char *hc_spec_work_dir(const hc_spec *spec)
{
    return spec->work_dir;
}

hc_egress hc_spec_egress(const hc_spec *spec)
{
    return spec->egress;
}

const char *hc_spec_allowed_host(const hc_spec *spec, size_t index)
{
    return index < spec->host_count ? spec->hosts[index] : NULL;
}

hc_status hc_spec_check(const hc_spec *spec, hc_error **error)
{
    if (!spec)
        return hc_fail(error, HC_ERR_NO_MEMORY, "there is no spec: hc_spec_new returned NULL");
    if (spec->fault)
        return hc_fail(error, hc_error_status(spec->fault), "%s", hc_error_message(spec->fault));
    if (spec->host_count && spec->egress != HC_EGRESS_ALLOWLIST)
        return hc_fail(error, HC_ERR_INVALID,
                       "the %s workload allows the host %s, but its egress is %s; set it to "
                       "allowlist, or allow no hosts",
                       spec->kind, spec->hosts[0], hc_egress_name(spec->egress));
    return HC_OK;
}
