#include "sandbox/backends/container/create.h"

#include <inttypes.h>
#include <string.h>
#include <sys/resource.h>

#include "base/bound.h"
#include "sandbox/backends/container/handover.h"
#include "sandbox/backends/container/locality.h"
#include "sandbox/backends/labels.h"
#include "sandbox/backends/time_zone.h"

extern const char hc_embedded_container_init_sh[];

enum { START_SECONDS = 120, REMOVE_SECONDS = 60 };
/* Podman lowers its own limit on processes to pid_max, which is seldom below this. */
enum { MAX_PROCESSES = 32768, MAX_FILES = 1 << 20 };

static hc_status inspect_image(const hc_engine *engine, const char *image, hc_bound bound,
                               hc_buffer *volumes, hc_error **error)
{
    static const char format[] = "{{range $path, $_ := .Config.Volumes}}{{println $path}}{{end}}";
    return hc_engine_ask(engine, HC_WORDS("image", "inspect", "--format", format, image), bound,
                         volumes, error);
}

/* `volumes` gets a line for each that the image declares. */
static hc_status obtain_image(const hc_container_config *config, const char *image, hc_bound bound,
                              hc_buffer *volumes, hc_error **error)
{
    const hc_engine *engine = config->engine;
    if (strcmp(config->pull, "always") != 0) {
        hc_error *cause = NULL;
        if (inspect_image(engine, image, bound, volumes, &cause) == HC_OK)
            return HC_OK;
        if (!hc_engine_lacks_it(cause))
            return hc_error_pass(error, cause);
        hc_error_free(cause);
    }
    if (strcmp(config->pull, "never") == 0)
        return hc_fail(error, HC_ERR_NOT_FOUND,
                       "%s has no image %s; pull or build it, or drop the setting pull=never",
                       engine->program, image);
    hc_log(HC_LOG_NOTICE, "pulling the image %s", image);
    hc_status status =
        hc_engine_ask(engine, HC_WORDS("pull", "--quiet", image), bound, NULL, error);
    if (status != HC_OK)
        return hc_error_context(error, status, "cannot find or pull the image %s", image);
    return inspect_image(engine, image, bound, volumes, error);
}

static void add_confinement(hc_argv *argv, const hc_container_config *config)
{
    HC_ARGV_ADD(argv, "--read-only", "--cap-drop=all", "--security-opt=no-new-privileges",
                "--ipc=private", "--no-healthcheck", "--log-driver=none", "--stop-timeout=0");
    hc_argv_printf(argv, "--user=%s", config->user);
    if (!config->network)
        hc_argv_add(argv, "--network=none");
    if (config->runtime)
        hc_argv_printf(argv, "--runtime=%s", config->runtime);
    hc_argv_printf(argv, "--pids-limit=%" PRIu64, config->processes);
    hc_argv_printf(argv, "--memory=%" PRIu64, config->memory_bytes);
    hc_argv_printf(argv, "--memory-swap=%" PRIu64, config->memory_bytes);
    if (config->cpus)
        hc_argv_printf(argv, "--cpus=%s", config->cpus);
}

/* Podman's defaults are above what a confined host may grant, and the start then fails. */
static void add_ulimit(hc_argv *argv, const char *name, int resource, unsigned most)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0)
        return;
    most = limit.rlim_max < most ? (unsigned)limit.rlim_max : most;
    hc_argv_printf(argv, "--ulimit=%s=%u:%u", name, most, most);
}

static void add_tmpfs(hc_argv *argv, const hc_container_config *config, const char *path)
{
    hc_argv_printf(argv, "--tmpfs=%s:rw,exec,nosuid,nodev,mode=1777,size=%" PRIu64, path,
                   config->workspace_bytes);
}

static void add_bind(hc_argv *argv, const char *source, const char *target)
{
    hc_argv_printf(argv, "--mount=type=bind,source=%s,target=%s,readonly", source, target);
}

static void add_mounts(hc_argv *argv, const hc_container_config *config, hc_buffer *volumes)
{
    const char *work_root = config->work_root.data;
    add_tmpfs(argv, config, work_root);
    if (strcmp(work_root, "/tmp") != 0)
        add_tmpfs(argv, config, "/tmp");
    /* Otherwise each would be a directory on the host's disk, of any size. */
    char *rest = volumes->data;
    for (const char *path; (path = strsep(&rest, "\n"));)
        if (path[0] == '/' && strcmp(path, work_root) != 0 && strcmp(path, "/tmp") != 0)
            add_tmpfs(argv, config, path);
    const hc_buffer *shares = &config->shares;
    for (size_t at = 0; at < shares->size; at += strlen(shares->data + at) + 1)
        add_bind(argv, shares->data + at, shares->data + at);
}

/* The launcher falls back on the rule in an image without tzdata. */
static void add_time_zone(hc_argv *argv)
{
    hc_time_zone zone;
    hc_host_time_zone(&zone);
    hc_argv_printf(argv, "--env=TZ=%s", zone.name);
    hc_argv_printf(argv, "--env=HOSTCALL_TZ_RULE=%s", zone.rule);
}

/* An image may name a proxy that cannot be reached, and Docker's client adds those of its own
 * settings, with their passwords. The last value of a variable counts. */
static void add_proxy_variables(hc_argv *argv, const hc_gateway *gateway)
{
    static const char *const inherited[] = {"HTTP_PROXY", "HTTPS_PROXY", "FTP_PROXY",   "ALL_PROXY",
                                            "NO_PROXY",   "http_proxy",  "https_proxy", "ftp_proxy",
                                            "all_proxy",  "no_proxy"};
    for (size_t i = 0; i < HC_COUNT(inherited); i++)
        hc_argv_printf(argv, "--env=%s=", inherited[i]);
    for (const char *const *variable = hc_gateway_variables(gateway); *variable; variable++)
        hc_argv_printf(argv, "--env=%s", *variable);
}

static hc_status describe(const hc_backend_request *request, const hc_container_config *config,
                          const char *name, hc_buffer *volumes, const hc_handover *handover,
                          hc_argv *argv, hc_error **error)
{
    hc_label labels[HC_LABEL_COUNT];
    hc_status status = hc_labels_make(request->key, request->kind, labels, error);
    if (status != HC_OK)
        return status;
    HC_ARGV_ADD(argv, "run", "--detach", "--interactive", "--pull=never", "--name", name);
    for (size_t i = 0; i < HC_LABEL_COUNT; i++)
        hc_argv_printf(argv, "--label=%s=%s", labels[i].name, labels[i].value);
    add_confinement(argv, config);
    add_mounts(argv, config, volumes);
    if (handover)
        add_bind(argv, handover->source, HC_HANDOVER_TARGET);
    add_time_zone(argv);
    if (!config->network)
        add_proxy_variables(argv, request->gateway);
    if (config->engine->is_podman) {
        hc_argv_add(argv, "--http-proxy=false");
        add_ulimit(argv, "nofile", RLIMIT_NOFILE, MAX_FILES);
        add_ulimit(argv, "nproc", RLIMIT_NPROC, MAX_PROCESSES);
    }
    HC_ARGV_ADD(argv, "--env=HOME=/tmp", "--workdir=/", "--entrypoint=sh", request->image, "-c",
                hc_embedded_container_init_sh);
    return argv->failed ? hc_fail_memory(error) : HC_OK;
}

void hc_container_discard(const hc_engine *engine, const char *name)
{
    hc_error *cause = NULL;
    if (hc_engine_remove(engine, name, hc_within(REMOVE_SECONDS, NULL), &cause) != HC_OK)
        hc_log(HC_LOG_WARNING, "the container %s may be left, for 'hostcall gc' to remove: %s",
               name, hc_error_message(cause));
    hc_error_free(cause);
}

/* The client is not interrupted: the engine would go on, and finish after our removal. */
static hc_status start(const hc_engine *engine, const hc_argv *argv, const char *name,
                       hc_bound bound, hc_error **error)
{
    hc_status status = hc_bound_check(bound, error);
    if (status != HC_OK)
        return status;
    status = hc_engine_ask(engine, (const char *const *)argv->words, hc_within(START_SECONDS, NULL),
                           NULL, error);
    if (status == HC_OK)
        status = hc_bound_check(bound, error);
    if (status != HC_OK)
        hc_container_discard(engine, name);
    return status;
}

static hc_status launch(const hc_backend_request *request, const hc_container_config *config,
                        const char *name, hc_buffer *volumes, const hc_handover *handover,
                        hc_bound bound, hc_error **error)
{
    hc_argv argv = {0};
    hc_status status = describe(request, config, name, volumes, handover, &argv, error);
    if (status == HC_OK)
        status = start(config->engine, &argv, name, bound, error);
    hc_argv_free(&argv);
    return status == HC_OK
               ? HC_OK
               : hc_error_context(error, status, "cannot start a container of %s", request->image);
}

static hc_status connect_gateway(const hc_handover *handover, const hc_engine *engine,
                                 const char *name, hc_gateway *gateway, hc_bound bound,
                                 hc_error **error)
{
    int listener = -1;
    hc_status status = hc_handover_receive(handover, engine, name, bound, &listener, error);
    if (status == HC_OK)
        status = hc_gateway_listen(gateway, listener, error);
    if (status != HC_OK)
        hc_container_discard(engine, name);
    return status;
}

static hc_status launch_behind_gateway(const hc_backend_request *request,
                                       const hc_container_config *config, const char *name,
                                       hc_buffer *volumes, hc_bound bound, hc_error **error)
{
    hc_handover handover;
    hc_error *cause = NULL;
    hc_status status = hc_handover_prepare(config->engine, &handover, error);
    if (status == HC_OK &&
        launch(request, config, name, volumes, &handover, bound, &cause) != HC_OK)
        status = hc_handover_explain(&handover, config->engine, cause, error);
    if (status == HC_OK)
        status = connect_gateway(&handover, config->engine, name, request->gateway, bound, error);
    hc_handover_clear(&handover);
    return status;
}

hc_status hc_container_create(const hc_backend_request *request, const hc_container_config *config,
                              const char *name, hc_bound bound, hc_error **error)
{
    hc_buffer volumes = {0};
    hc_status status =
        request->gateway ? hc_container_check_locality(request, bound, error) : HC_OK;
    if (status == HC_OK)
        status = obtain_image(config, request->image, bound, &volumes, error);
    if (status == HC_OK)
        status = request->gateway
                     ? launch_behind_gateway(request, config, name, &volumes, bound, error)
                     : launch(request, config, name, &volumes, NULL, bound, error);
    hc_buffer_free(&volumes);
    return status;
}
