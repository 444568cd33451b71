/* A container as a sandbox: one that we make, or one that runs already. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/token.h"
#include "sandbox/backends/client.h"
#include "sandbox/backends/container/container.h"
#include "sandbox/backends/container/create.h"

typedef struct container {
    const hc_engine *engine;
    char *name;
    atomic_bool to_remove;
} container;

static hc_status diagnose(void *state, const char *complaint, hc_bound bound, hc_error **error)
{
    (void)complaint;
    const container *box = state;
    return hc_engine_check_running(box->engine, box->name, bound, error);
}

static void dispose(void *state)
{
    container *box = state;
    if (atomic_exchange(&box->to_remove, false))
        hc_container_discard(box->engine, box->name);
}

static void release(void *state)
{
    container *box = state;
    dispose(box);
    free(box->name);
    free(box);
}

static container *new_container(const hc_engine *engine, const char *prefix, const char *name)
{
    container *box = calloc(1, sizeof *box);
    if (!box)
        return NULL;
    box->engine = engine;
    box->name = hc_format("%s%s", prefix, name);
    if (box->name)
        return box;
    free(box);
    return NULL;
}

/* Takes `box`. */
static hc_status connect_to(container *box, const char *user, const char *work_root, hc_bound bound,
                            hc_sandbox **sandbox, hc_error **error)
{
    hc_client client = {.work_root = work_root,
                        .state = box,
                        .diagnose = diagnose,
                        .dispose = atomic_load(&box->to_remove) ? dispose : NULL,
                        .release = release};
    HC_ARGV_ADD(&client.prefix, box->engine->program, "exec", "--interactive");
    /* Podman would otherwise take these bytes in a guest's input as the order to detach. */
    if (box->engine->is_podman)
        hc_argv_add(&client.prefix, "--detach-keys=");
    if (user)
        hc_argv_printf(&client.prefix, "--user=%s", user);
    hc_argv_add(&client.prefix, box->name);
    return hc_client_open(&client, bound, sandbox, error);
}

/* A client would take a leading dash for an option. */
static hc_status check_operand(const hc_backend_request *request, const char *operand,
                               const char *placeholder, hc_error **error)
{
    if (operand && operand[0] && operand[0] != '-')
        return HC_OK;
    return hc_fail(error, HC_ERR_INVALID,
                   "write the sandbox as %s:%s, where %s does not start with a dash",
                   request->backend, placeholder, placeholder);
}

static hc_status make(const hc_backend_request *request, const hc_container_config *config,
                      hc_bound bound, hc_sandbox **sandbox, hc_error **error)
{
    char unique[HC_NAME_TOKEN_SIZE];
    hc_token_make(unique, sizeof unique);
    container *box = new_container(config->engine, "hostcall-", unique);
    if (!box)
        return hc_fail_memory(error);
    hc_status status = hc_container_create(request, config, box->name, bound, error);
    if (status != HC_OK) {
        release(box);
        return status;
    }
    atomic_store(&box->to_remove, true);
    return connect_to(box, NULL, config->work_root.data, bound, sandbox, error);
}

hc_status hc_container_open(const hc_backend_request *request, hc_bound bound, hc_sandbox **sandbox,
                            hc_error **error)
{
    hc_container_config config;
    hc_status status = hc_container_config_read(request, &config, error);
    if (status == HC_OK)
        status = check_operand(request, request->image, "IMAGE", error);
    if (status == HC_OK)
        status = make(request, &config, bound, sandbox, error);
    hc_container_config_clear(&config);
    return status;
}

hc_status hc_container_attach(const hc_backend_request *request, hc_bound bound,
                              hc_sandbox **sandbox, hc_error **error)
{
    const char *user = NULL;
    for (size_t i = 0; i < request->setting_count; i++) {
        if (strcmp(request->settings[i].key, "user") != 0)
            return hc_fail(error, HC_ERR_INVALID,
                           "the %s sandbox has no setting \"%s\"; it has only user",
                           request->backend, request->settings[i].key);
        user = request->settings[i].value;
    }
    const hc_engine *engine = hc_engine_of(request);
    hc_status status = check_operand(request, request->argument, "NAME", error);
    if (status == HC_OK)
        status = hc_engine_check_running(engine, request->argument, bound, error);
    if (status != HC_OK)
        return status;
    container *box = new_container(engine, "", request->argument);
    return box ? connect_to(box, user, request->work_root, bound, sandbox, error)
               : hc_fail_memory(error);
}
