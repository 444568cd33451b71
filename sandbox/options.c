#include "sandbox/options.h"

#include <stdlib.h>
#include <string.h>

#include "base/guest_path.h"
#include "sandbox/declarations.h"

const hc_sandbox_options hc_default_sandbox_options = {.floor = HC_ISOLATION_CONTAINER,
                                                       .egress = HC_EGRESS_CLOSED};

hc_sandbox_options *hc_sandbox_options_new(void)
{
    hc_sandbox_options *options = malloc(sizeof *options);
    if (options)
        *options = hc_default_sandbox_options;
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
    hc_buffer_free(&options->hosts);
    hc_error_free(options->fault);
    free(options);
}

void hc_sandbox_options_set_min_isolation(hc_sandbox_options *options, hc_isolation floor)
{
    if (options && hc_isolation_check(floor, &options->fault) == HC_OK)
        options->floor = floor;
}

void hc_sandbox_options_set_egress(hc_sandbox_options *options, hc_egress egress)
{
    if (options && hc_egress_check(egress, &options->fault) == HC_OK)
        options->egress = egress;
}

void hc_sandbox_options_allow_host(hc_sandbox_options *options, const char *host)
{
    host = host ? host : "";
    if (!options || hc_allowlist_check_entry(host, &options->fault) != HC_OK)
        return;
    hc_buffer_append(&options->hosts, host, strlen(host) + 1);
    if (options->hosts.failed)
        hc_fail_memory(&options->fault);
}

void hc_sandbox_options_declare_isolation(hc_sandbox_options *options, hc_isolation isolation)
{
    if (!options || hc_isolation_check(isolation, &options->fault) != HC_OK)
        return;
    options->declared |= HC_DECLARED_ISOLATION;
    options->declared_isolation = isolation;
}

void hc_sandbox_options_declare_egress(hc_sandbox_options *options, hc_egress egress)
{
    if (!options || hc_egress_check(egress, &options->fault) != HC_OK)
        return;
    options->declared |= HC_DECLARED_EGRESS;
    options->declared_egress = egress;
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

hc_status hc_sandbox_options_copy(const hc_sandbox_options *options, hc_sandbox_options **copy,
                                  hc_error **error)
{
    *copy = NULL;
    options = options ? options : &hc_default_sandbox_options;
    if (options->fault)
        return hc_fail(error, hc_error_status(options->fault), "%s",
                       hc_error_message(options->fault));
    hc_sandbox_options *made = hc_sandbox_options_new();
    hc_sandbox_options_set_min_isolation(made, options->floor);
    hc_sandbox_options_set_egress(made, options->egress);
    if (options->declared & HC_DECLARED_ISOLATION)
        hc_sandbox_options_declare_isolation(made, options->declared_isolation);
    if (options->declared & HC_DECLARED_EGRESS)
        hc_sandbox_options_declare_egress(made, options->declared_egress);
    hc_sandbox_options_set_work_root(made, options->work_root);
    for (size_t i = 0; i < options->setting_count; i++)
        hc_sandbox_options_set(made, options->settings[i].key, options->settings[i].value);
    if (!made || made->fault) {
        hc_sandbox_options_free(made);
        return hc_fail_memory(error);
    }
    *copy = made;
    return HC_OK;
}
