#include "sandbox/backends/container/engine.h"

#include <string.h>

#include "base/bound.h"
#include "sandbox/backends/client.h"

enum { REMOVAL_PAUSE_MS = 50 };

const hc_engine *hc_engine_of(const hc_backend_request *request)
{
    static const hc_engine docker = {"docker", false};
    static const hc_engine podman = {"podman", true};
    return strstr(request->backend, podman.program) ? &podman : &docker;
}

hc_status hc_engine_ask(const hc_engine *engine, const char *const *words, hc_bound bound,
                        hc_buffer *out, hc_error **error)
{
    hc_argv argv = {0};
    hc_argv_add(&argv, engine->program);
    hc_argv_add_all(&argv, words);
    hc_status status = hc_client_manage(&argv, NULL, bound, out, error);
    hc_argv_free(&argv);
    return status == HC_OK && out && out->failed ? hc_fail_memory(error) : status;
}

static bool says(const hc_error *cause, const char *phrase)
{
    return cause && hc_error_status(cause) == HC_ERR_BACKEND &&
           strcasestr(hc_error_message(cause), phrase);
}

bool hc_engine_lacks_it(const hc_error *cause)
{
    return says(cause, "no such container") || says(cause, "no such image") ||
           says(cause, "no such object") || says(cause, "image not known");
}

/* If another process is removing the container, this waits for it, so that success means gone. */
hc_status hc_engine_remove(const hc_engine *engine, const char *name, hc_bound bound,
                           hc_error **error)
{
    hc_error *cause = NULL;
    hc_status status;
    do {
        hc_error_clear(&cause);
        status = hc_engine_ask(engine, HC_WORDS("rm", "--force", "--volumes", name), bound, NULL,
                               &cause);
    } while (says(cause, "already in progress") &&
             hc_bound_sleep(bound, REMOVAL_PAUSE_MS, NULL) == HC_OK);
    if (status != HC_OK && !hc_engine_lacks_it(cause))
        return hc_error_pass(error, cause);
    hc_error_free(cause);
    return HC_OK;
}

static hc_status judge_state(const hc_engine *engine, const char *name, const char *state,
                             hc_error **error)
{
    if (strstr(state, "running") || strstr(state, "paused"))
        return HC_OK;
    return hc_fail(error, HC_ERR_SANDBOX_GONE, "the %s container %s is not running: %s",
                   engine->program, name,
                   strstr(state, "true") ? "it ran out of memory" : "it was stopped or has exited");
}

hc_status hc_engine_check_running(const hc_engine *engine, const char *name, hc_bound bound,
                                  hc_error **error)
{
    hc_buffer state = {0};
    hc_error *cause = NULL;
    hc_status status = hc_engine_ask(engine,
                                     HC_WORDS("container", "inspect", "--format",
                                              "{{.State.Status}} {{.State.OOMKilled}}", name),
                                     bound, &state, &cause);
    if (status == HC_OK) {
        status = judge_state(engine, name, hc_buffer_text(&state), error);
    } else if (hc_engine_lacks_it(cause)) {
        status = hc_fail(error, HC_ERR_SANDBOX_GONE,
                         "%s has no such container: %s; '%s ps' lists those that run",
                         engine->program, name, engine->program);
        hc_error_free(cause);
    } else {
        hc_error_pass(error, cause);
    }
    hc_buffer_free(&state);
    return status;
}
