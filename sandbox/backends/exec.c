/* The `exec:COMMAND...` sandbox: whatever runs `sh -c SCRIPT` when that is appended to it. */
#include <string.h>

#include "base/size.h"
#include "sandbox/backends/builtin.h"
#include "sandbox/backends/client.h"

enum { MIN_CAP = 1024 };
#define MAX_CAP (UINT64_C(1) << 40)

static hc_status set_max_output(hc_client *client, const char *value, hc_error **error)
{
    uint64_t bytes;
    if (hc_parse_size(value, &bytes) && bytes >= MIN_CAP && bytes <= MAX_CAP) {
        client->max_output = bytes;
        return HC_OK;
    }
    return hc_fail(error, HC_ERR_INVALID,
                   "max-output must be a number of bytes, at least %d, not \"%s\"", MIN_CAP, value);
}

static hc_status apply(hc_client *client, const hc_backend_setting *setting, hc_error **error)
{
    if (strcmp(setting->key, "max-output") == 0)
        return set_max_output(client, setting->value, error);
    if (strcmp(setting->key, "stream") != 0)
        return hc_fail(error, HC_ERR_INVALID,
                       "the exec sandbox has no setting \"%s\"; use max-output or stream",
                       setting->key);
    client->never_streams = strcmp(setting->value, "off") == 0;
    if (client->never_streams || strcmp(setting->value, "on") == 0)
        return HC_OK;
    return hc_fail(error, HC_ERR_INVALID, "stream must be on or off, not \"%s\"", setting->value);
}

static hc_status open_exec(const hc_backend_request *request, hc_bound bound, hc_sandbox **sandbox,
                           hc_error **error)
{
    hc_client client = {.work_root = request->work_root, .probes = true};
    hc_status status =
        hc_argv_split(&client.prefix, request->argument ? request->argument : "", error);
    if (status == HC_OK && client.prefix.count == 0)
        status = hc_fail(error, HC_ERR_INVALID,
                         "the exec sandbox needs a command, as in 'exec:incus exec box --'");
    for (size_t i = 0; status == HC_OK && i < request->setting_count; i++)
        status = apply(&client, &request->settings[i], error);
    if (status == HC_OK)
        return hc_client_open(&client, bound, sandbox, error);
    hc_argv_free(&client.prefix);
    return status;
}

const hc_builtin hc_exec_builtin = {
    .name = "exec", .declared = HC_DECLARED_ISOLATION | HC_DECLARED_EGRESS, .open = open_exec};
