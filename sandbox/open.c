/* Opening a built-in sandbox by name, if its declarations meet what the host asks for. */
#include <stdlib.h>
#include <string.h>

#include "base/bound.h"
#include "base/guest_path.h"
#include "sandbox/backends/builtin.h"
#include "sandbox/call.h"

struct hc_sandbox_options {
    hc_isolation floor;
    hc_egress egress;
    char *work_root;
    hc_backend_setting *settings;
    size_t setting_count;
    hc_error *fault; /* the first failure of a setter */
};

typedef struct builtin {
    const char *name;
    hc_isolation isolation;
    unsigned egress_modes;
    hc_status (*open)(const hc_backend_request *, hc_bound, hc_sandbox **, hc_error **);
} builtin;

static const builtin builtins[] = {
    {"bwrap", HC_ISOLATION_CONTAINER, HC_EGRESS_CLOSED | HC_EGRESS_UNRESTRICTED, hc_bwrap_open},
    {"local", HC_ISOLATION_OS_PROCESS, HC_EGRESS_UNRESTRICTED, hc_local_open},
};

static const hc_sandbox_options defaults = {.floor = HC_ISOLATION_CONTAINER,
                                            .egress = HC_EGRESS_CLOSED};

hc_sandbox_options *hc_sandbox_options_new(void)
{
    hc_sandbox_options *options = malloc(sizeof *options);
    if (options)
        *options = defaults;
    return options;
}

void hc_sandbox_options_free(hc_sandbox_options *options)
{
    if (!options)
        return;
    for (size_t i = 0; i < options->setting_count; i++) {
        free(options->settings[i].key);
        free(options->settings[i].value);
    }
    free(options->settings);
    free(options->work_root);
    hc_error_free(options->fault);
    free(options);
}

void hc_sandbox_options_set_min_isolation(hc_sandbox_options *options, hc_isolation floor)
{
    if (!options)
        return;
    if ((unsigned)floor > HC_ISOLATION_VM)
        hc_fail(&options->fault, HC_ERR_INVALID, "%d is not an hc_isolation", (int)floor);
    options->floor = floor;
}

void hc_sandbox_options_set_egress(hc_sandbox_options *options, hc_egress egress)
{
    if (!options)
        return;
    if (egress != HC_EGRESS_CLOSED && egress != HC_EGRESS_ALLOWLIST &&
        egress != HC_EGRESS_UNRESTRICTED)
        hc_fail(&options->fault, HC_ERR_INVALID, "%d is not one hc_egress", (int)egress);
    options->egress = egress;
}

void hc_sandbox_options_set_work_root(hc_sandbox_options *options, const char *path)
{
    if (!options)
        return;
    hc_buffer clean = {0};
    if (path && hc_guest_path_clean(path, "the work root", &clean, &options->fault) != HC_OK)
        hc_buffer_free(&clean);
    free(options->work_root);
    options->work_root = clean.data;
}

void hc_sandbox_options_set(hc_sandbox_options *options, const char *key, const char *value)
{
    if (!options)
        return;
    if (!key || !value) {
        hc_fail(&options->fault, HC_ERR_INVALID, "a sandbox setting needs a key and a value");
        return;
    }
    hc_backend_setting *settings =
        reallocarray(options->settings, options->setting_count + 1, sizeof *settings);
    if (!settings) {
        hc_fail_memory(&options->fault);
        return;
    }
    options->settings = settings;
    hc_backend_setting *added = &settings[options->setting_count++];
    *added = (hc_backend_setting){strdup(key), strdup(value)};
    if (!added->key || !added->value)
        hc_fail_memory(&options->fault);
}

static const builtin *find_builtin(const char *name, hc_error **error)
{
    size_t size = strcspn(name, ":");
    for (size_t i = 0; i < HC_COUNT(builtins); i++)
        if (strlen(builtins[i].name) == size && memcmp(builtins[i].name, name, size) == 0)
            return &builtins[i];
    hc_buffer known = {0};
    for (size_t i = 0; i < HC_COUNT(builtins); i++)
        hc_buffer_printf(&known, "%s%s", i ? ", " : "", builtins[i].name);
    hc_fail(error, HC_ERR_INVALID, "unknown sandbox \"%s\"; use one of: %s", name,
            hc_buffer_text(&known));
    hc_buffer_free(&known);
    return NULL;
}

static hc_status admit(const builtin *backend, const hc_sandbox_options *options, hc_error **error)
{
    if (backend->isolation < options->floor)
        return hc_fail(error, HC_ERR_ISOLATION,
                       "the %s sandbox gives %s isolation, which is below the floor of %s",
                       backend->name, hc_isolation_name(backend->isolation),
                       hc_isolation_name(options->floor));
    if (backend->egress_modes & options->egress)
        return HC_OK;
    hc_buffer offered = {0};
    for (unsigned mode = HC_EGRESS_CLOSED; mode <= HC_EGRESS_UNRESTRICTED; mode <<= 1U)
        if (backend->egress_modes & mode)
            hc_buffer_printf(&offered, "%s%s", offered.size ? " or " : "",
                             hc_egress_name((hc_egress)mode));
    hc_fail(error, HC_ERR_EGRESS, "the %s sandbox cannot give %s egress, only %s", backend->name,
            hc_egress_name(options->egress), hc_buffer_text(&offered));
    hc_buffer_free(&offered);
    return HC_ERR_EGRESS;
}

hc_status hc_sandbox_open(const char *name, const hc_sandbox_options *options, hc_bound bound,
                          hc_sandbox **sandbox, hc_error **error)
{
    *sandbox = NULL;
    options = options ? options : &defaults;
    name = name ? name : "";
    if (options->fault)
        return hc_fail(error, hc_error_status(options->fault), "%s",
                       hc_error_message(options->fault));
    const builtin *backend = find_builtin(name, error);
    if (!backend)
        return HC_ERR_INVALID;
    hc_status status = admit(backend, options, error);
    if (status == HC_OK)
        status = hc_bound_check(bound, error);
    if (status != HC_OK)
        return status;
    const char *colon = strchr(name, ':');
    hc_backend_request request = {colon ? colon + 1 : NULL, options->work_root, options->egress,
                                  options->settings, options->setting_count};
    status = backend->open(&request, bound, sandbox, error);
    if (status == HC_OK) {
        (*sandbox)->claims.isolation = backend->isolation;
        (*sandbox)->claims.egress = options->egress;
    }
    return status;
}
