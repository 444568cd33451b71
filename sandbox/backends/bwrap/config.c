#include "sandbox/backends/bwrap/config.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/guest_path.h"

#define MIB (UINT64_C(1) << 20)
/* Past any machine, and short of what the kernel would overflow on. */
#define MAX_BYTES (UINT64_C(1) << 50)

static bool is_within(const char *path, const char *directory)
{
    return strcmp(path, directory) == 0 || hc_guest_path_is_below(path, directory);
}

static hc_status read_work_root(const char *path, hc_bwrap_config *config, hc_error **error)
{
    static const char *const taken[] = {"/usr", "/bin", "/sbin", "/lib",  "/lib32",
                                        "/etc", "/dev", "/proc", "/lib64"};
    hc_status status = hc_guest_path_clean(path, "the work root", &config->work_root, error);
    if (status != HC_OK)
        return status;
    if (config->work_root.failed)
        return hc_fail_memory(error);
    bool usable = config->work_root.size > 1;
    for (size_t i = 0; usable && i < HC_COUNT(taken); i++)
        usable = !is_within(config->work_root.data, taken[i]);
    if (!usable)
        return hc_fail(error, HC_ERR_INVALID,
                       "the work root %s is among the sandbox's system files; choose a directory "
                       "such as /workspace",
                       path);
    return HC_OK;
}

/* 0 unless `text` is a number up to `most`, with at most one of `units`: 1024, 1024^2 and so on. */
static uint64_t parse_amount(const char *text, const char *units, uint64_t most)
{
    if (!isdigit((unsigned char)text[0]))
        return 0;
    char *end = NULL;
    uint64_t amount = strtoull(text, &end, 10);
    unsigned shift = 0;
    if (*end) {
        const char *unit = strchr(units, tolower((unsigned char)*end));
        if (!unit || end[1])
            return 0;
        shift = 10 * (unsigned)(unit - units + 1);
    }
    return amount <= most >> shift ? amount << shift : 0;
}

static hc_status read_size(const hc_backend_setting *setting, uint64_t least_mib, uint64_t *bytes,
                           hc_error **error)
{
    *bytes = parse_amount(setting->value, "kmg", MAX_BYTES);
    if (*bytes < least_mib * MIB)
        return hc_fail(error, HC_ERR_INVALID,
                       "the bwrap setting %s=%s is not a size of at least %um; write it like 512m "
                       "or 2g",
                       setting->key, setting->value, (unsigned)least_mib);
    return HC_OK;
}

static hc_status read_count(const hc_backend_setting *setting, uint64_t *count, hc_error **error)
{
    *count = parse_amount(setting->value, "", INT_MAX);
    if (*count == 0)
        return hc_fail(error, HC_ERR_INVALID,
                       "the bwrap setting %s=%s must be a whole number from 1 to %d", setting->key,
                       setting->value, INT_MAX);
    return HC_OK;
}

static hc_status read_share(const char *path, hc_bwrap_config *config, hc_error **error)
{
    char resolved[PATH_MAX];
    if (!realpath(path, resolved))
        return hc_fail(error, HC_ERR_INVALID,
                       "cannot use the bwrap setting share=%s (%s); name a file or directory of "
                       "the host",
                       path, strerror_r(errno, resolved, sizeof resolved));
    /* An absolute path keeps its spelling, which is the one that the guest's programs expect. */
    bool as_given = path[0] == '/' && !strstr(path, "/..");
    size_t start = config->shares.size;
    hc_status status =
        hc_guest_path_clean(as_given ? path : resolved, "a share", &config->shares, error);
    if (status != HC_OK)
        return status;
    hc_buffer_putc(&config->shares, '\0');
    if (config->shares.failed)
        return hc_fail_memory(error);
    const char *share = config->shares.data + start;
    const char *work_root = config->work_root.data;
    if (strcmp(resolved, "/") == 0 || is_within(share, work_root) || is_within(work_root, share))
        return hc_fail(error, HC_ERR_INVALID,
                       "the bwrap setting share=%s overlaps the work root %s; share another "
                       "directory, or move the work root",
                       path, work_root);
    return HC_OK;
}

static hc_status read_setting(const hc_backend_setting *setting, hc_bwrap_config *config,
                              hc_error **error)
{
    if (strcmp(setting->key, "workspace") == 0)
        return read_size(setting, 1, &config->workspace_bytes, error);
    if (strcmp(setting->key, "memory") == 0)
        return read_size(setting, 16, &config->memory_bytes, error);
    if (strcmp(setting->key, "processes") == 0)
        return read_count(setting, &config->processes, error);
    if (strcmp(setting->key, "cpu-seconds") == 0)
        return read_count(setting, &config->cpu_seconds, error);
    if (strcmp(setting->key, "share") == 0)
        return read_share(setting->value, config, error);
    return hc_fail(error, HC_ERR_INVALID,
                   "the bwrap sandbox has no setting \"%s\"; it has workspace, memory, processes, "
                   "cpu-seconds and share",
                   setting->key);
}

hc_status hc_bwrap_config_read(const hc_backend_request *request, hc_bwrap_config *config,
                               hc_error **error)
{
    *config = (hc_bwrap_config){.network = request->egress == HC_EGRESS_UNRESTRICTED,
                                .workspace_bytes = 512 * MIB,
                                .processes = 1024,
                                .memory_bytes = 4096 * MIB};
    if (request->argument)
        return hc_fail(error, HC_ERR_INVALID, "the bwrap sandbox takes no argument; drop \":%s\"",
                       request->argument);
    hc_status status =
        read_work_root(request->work_root ? request->work_root : "/workspace", config, error);
    for (size_t i = 0; status == HC_OK && i < request->setting_count; i++)
        status = read_setting(&request->settings[i], config, error);
    return status;
}

void hc_bwrap_config_clear(hc_bwrap_config *config)
{
    hc_buffer_free(&config->work_root);
    hc_buffer_free(&config->shares);
}
