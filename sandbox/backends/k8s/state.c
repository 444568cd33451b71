#include "sandbox/backends/k8s/state.h"

#include <inttypes.h>
#include <string.h>

#include "base/bound.h"
#include "sandbox/backends/k8s/kubectl.h"
#include "sandbox/backends/provider_error.h"

enum { FIRST_PAUSE_MS = 100, LONGEST_PAUSE_MS = 1000 };

typedef struct sighting {
    const char *pod;
    const char *container;
    bool running;
    hc_buffer delay; /* why it is not running yet */
} sighting;

static const char *text_at(const hc_value *object, const char *key)
{
    const char *text = hc_value_string(hc_value_get(object, key), NULL);
    return text ? text : "";
}

static const hc_value *find_item(const hc_value *array, const char *key, const char *text)
{
    for (size_t i = 0; i < hc_value_count(array); i++)
        if (strcmp(text_at(hc_value_at(array, i), key), text) == 0)
            return hc_value_at(array, i);
    return NULL;
}

static const hc_value *choose_container(const hc_value *pod, const char *name)
{
    const hc_value *spec = hc_value_get(pod, "spec");
    const hc_value *containers = hc_value_get(spec, "containers");
    if (name) {
        const hc_value *found = find_item(containers, "name", name);
        return found ? found : find_item(hc_value_get(spec, "initContainers"), "name", name);
    }
    const hc_value *annotations = hc_value_get(hc_value_get(pod, "metadata"), "annotations");
    const hc_value *marked = find_item(
        containers, "name", text_at(annotations, "kubectl.kubernetes.io/default-container"));
    return marked ? marked : hc_value_at(containers, 0);
}

static const hc_value *container_state(const hc_value *status, const char *name)
{
    const hc_value *found = find_item(hc_value_get(status, "containerStatuses"), "name", name);
    if (!found)
        found = find_item(hc_value_get(status, "initContainerStatuses"), "name", name);
    return hc_value_get(found, "state");
}

/* The kubelet would retry these for ever. */
static hc_status judge_waiting(const hc_value *waiting, const char *image, hc_error **error)
{
    const char *reason = text_at(waiting, "reason");
    if (strstr(reason, "Image"))
        return hc_fail_provider(
            error, HC_ERR_SANDBOX_GONE,
            "the cluster cannot pull the image %s; check its name and the pull secrets "
            "(%s: %s)",
            image, reason, text_at(waiting, "message"));
    if (strstr(reason, "Error") || strcmp(reason, "CrashLoopBackOff") == 0)
        return hc_fail_provider(error, HC_ERR_SANDBOX_GONE,
                                "a container of %s cannot start (%s: %s)", image, reason,
                                text_at(waiting, "message"));
    return HC_OK;
}

static hc_status fail_ended(const char *pod, const hc_value *status, const hc_value *terminated,
                            hc_error **error)
{
    const char *reason = text_at(status, "reason");
    if (*reason || !terminated)
        return hc_fail_provider(error, HC_ERR_SANDBOX_GONE, "pod %s has ended (%s: %s)", pod,
                                *reason ? reason : text_at(status, "phase"),
                                text_at(status, "message"));
    int64_t code = 0;
    hc_value_int(hc_value_get(terminated, "exitCode"), &code);
    reason = text_at(terminated, "reason");
    const char *message = text_at(terminated, "message");
    bool lacks_program = code == 127 || strcmp(reason, "StartError") == 0;
    return hc_fail_provider(error, HC_ERR_SANDBOX_GONE,
                            "pod %s has ended with code %" PRId64 " (%s%s%s)%s", pod, code, reason,
                            *message ? ": " : "", message,
                            lacks_program ? "; its image needs sh and sleep" : "");
}

static void note_delay(const hc_value *status, const hc_value *waiting, hc_buffer *delay)
{
    const hc_value *cause =
        waiting ? waiting : find_item(hc_value_get(status, "conditions"), "status", "False");
    const char *message = text_at(cause, "message");
    hc_buffer_truncate(delay, 0);
    hc_buffer_printf(delay, "%s%s%s", cause ? text_at(cause, "reason") : "no node has taken it",
                     *message ? ": " : "", message);
}

static hc_status judge(const hc_value *pod, sighting *seen, hc_error **error)
{
    if (!pod)
        return hc_fail_provider(
            error, HC_ERR_SANDBOX_GONE,
            "there is no pod %s; it was deleted, or is in another namespace or context", seen->pod);
    if (hc_value_get(hc_value_get(pod, "metadata"), "deletionTimestamp"))
        return hc_fail_provider(error, HC_ERR_SANDBOX_GONE, "pod %s is being deleted", seen->pod);
    const hc_value *container = choose_container(pod, seen->container);
    if (!container)
        return hc_fail_provider(error, HC_ERR_SANDBOX_GONE,
                                "pod %s has no container %s; `kubectl describe pod` lists them",
                                seen->pod, seen->container ? seen->container : "at all");
    const hc_value *status = hc_value_get(pod, "status");
    const hc_value *state = container_state(status, text_at(container, "name"));
    const hc_value *terminated = hc_value_get(state, "terminated");
    if (terminated || strcmp(text_at(status, "phase"), "Failed") == 0)
        return fail_ended(seen->pod, status, terminated, error);
    const hc_value *waiting = hc_value_get(state, "waiting");
    seen->running = hc_value_get(state, "running") != NULL;
    note_delay(status, waiting, &seen->delay);
    return judge_waiting(waiting, text_at(container, "image"), error);
}

static hc_status look(const hc_argv *kubectl, sighting *seen, hc_bound bound, hc_error **error)
{
    hc_value *pod = NULL;
    hc_status status = hc_kubectl_get(kubectl, seen->pod, bound, &pod, error);
    if (status == HC_OK)
        status = judge(pod, seen, error);
    hc_value_free(pod);
    return status;
}

hc_status hc_k8s_check_pod(const hc_argv *kubectl, const char *pod, const char *container,
                           hc_bound bound, hc_error **error)
{
    sighting seen = {.pod = pod, .container = container};
    hc_status status = look(kubectl, &seen, bound, error);
    hc_buffer_free(&seen.delay);
    return status;
}

hc_status hc_k8s_await_pod(const hc_argv *kubectl, const char *pod, const char *container,
                           hc_bound bound, hc_error **error)
{
    sighting seen = {.pod = pod, .container = container};
    hc_error *cause = NULL;
    hc_status status = look(kubectl, &seen, bound, &cause);
    for (int pause = FIRST_PAUSE_MS; status == HC_OK && !seen.running;) {
        status = hc_bound_sleep(bound, pause, &cause);
        if (status == HC_OK)
            status = look(kubectl, &seen, bound, &cause);
        if (pause < LONGEST_PAUSE_MS)
            pause += pause / 4;
    }
    if (status == HC_ERR_TIMEOUT && seen.delay.size) {
        hc_error_clear(&cause);
        status = hc_fail_provider(error, status, "pod %s did not start in time (%s)", pod,
                                  seen.delay.data);
    } else if (status != HC_OK) {
        hc_error_pass(error, cause);
    }
    hc_buffer_free(&seen.delay);
    return status;
}
