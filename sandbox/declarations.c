#include "sandbox/declarations.h"

#include <string.h>

#include "base/buffer.h"

static const char *const isolation_names[] = {
    "none", "runtime", "os_process", "container", "hardened_container", "microvm", "vm"};
/* By the number of the mode's bit. */
static const char *const egress_names[] = {"closed", "allowlist", "unrestricted"};

static hc_status find_name(const char *what, const char *const *names, size_t count,
                           const char *name, size_t *index, hc_error **error)
{
    for (*index = 0; name && *index < count; ++*index)
        if (strcmp(name, names[*index]) == 0)
            return HC_OK;
    hc_buffer known = {0};
    for (size_t i = 0; i < count; i++)
        hc_buffer_printf(&known, "%s%s", i ? ", " : "", names[i]);
    hc_fail(error, HC_ERR_INVALID, "unknown %s \"%s\"; use one of: %s", what, name ? name : "",
            hc_buffer_text(&known));
    hc_buffer_free(&known);
    return HC_ERR_INVALID;
}

const char *hc_isolation_name(hc_isolation isolation)
{
    return (size_t)isolation < HC_COUNT(isolation_names) ? isolation_names[isolation] : "unknown";
}

hc_status hc_isolation_parse(const char *name, hc_isolation *isolation, hc_error **error)
{
    size_t index = 0;
    hc_status status =
        find_name("isolation", isolation_names, HC_COUNT(isolation_names), name, &index, error);
    if (status == HC_OK)
        *isolation = (hc_isolation)index;
    return status;
}

const char *hc_egress_name(hc_egress egress)
{
    for (size_t bit = 0; bit < HC_COUNT(egress_names); bit++)
        if ((unsigned)egress == 1U << bit)
            return egress_names[bit];
    return "unknown";
}

hc_status hc_egress_parse(const char *name, hc_egress *egress, hc_error **error)
{
    size_t bit = 0;
    hc_status status =
        find_name("egress mode", egress_names, HC_COUNT(egress_names), name, &bit, error);
    if (status == HC_OK)
        *egress = (hc_egress)(1U << bit);
    return status;
}

const char *hc_capability_name(hc_capability capability)
{
    static const char *const names[] = {"exec",         "run_code",  "host_tools",
                                        "files_in",     "files_out", "files_list",
                                        "files_delete", "snapshot",  "attached_identity"};
    for (unsigned i = 0; i < HC_COUNT(names); i++)
        if ((unsigned)capability == 1U << i)
            return names[i];
    return "unknown";
}

hc_status hc_isolation_check(hc_isolation isolation, hc_error **error)
{
    if ((unsigned)isolation > HC_ISOLATION_VM)
        return hc_fail(error, HC_ERR_INVALID, "%d is not an hc_isolation", (int)isolation);
    return HC_OK;
}

hc_status hc_egress_check(hc_egress egress, hc_error **error)
{
    if (egress != HC_EGRESS_CLOSED && egress != HC_EGRESS_ALLOWLIST &&
        egress != HC_EGRESS_UNRESTRICTED)
        return hc_fail(error, HC_ERR_INVALID, "%d is not one hc_egress", (int)egress);
    return HC_OK;
}

hc_status hc_capabilities_check(unsigned capabilities, hc_error **error)
{
    if (capabilities & ~(unsigned)HC_ALL_CAPABILITIES)
        return hc_fail(error, HC_ERR_INVALID, "%#x is not a set of hc_capability", capabilities);
    return HC_OK;
}

void hc_identities_add(unsigned *identities, hc_identity identity, hc_error **error)
{
    if (identity == HC_IDENTITY_APP || identity == HC_IDENTITY_USER)
        *identities |= 1U << (unsigned)identity;
    else if (identity != HC_IDENTITY_NONE)
        hc_fail(error, HC_ERR_INVALID, "%d is not an hc_identity", (int)identity);
}

const char *hc_first_identity_name(unsigned identities)
{
    return identities & (1U << HC_IDENTITY_APP) ? "app" : "user";
}
