#include "sandbox/backends/k8s/manifest.h"

#include <string.h>

#include "sandbox/backends/labels.h"
#include "sandbox/backends/time_zone.h"

extern const char hc_embedded_pod_init_sh[];

typedef struct member {
    const char *key;
    hc_value *value;
} member;

/* These two take the values, and give NULL if any of them is NULL or memory runs out. */
static hc_value *object_of(const member *members, size_t count)
{
    hc_value *object = hc_value_new_object();
    for (size_t i = 0; i < count; i++) {
        if (hc_value_set(object, members[i].key, members[i].value) != HC_OK) {
            hc_value_free(object);
            object = NULL;
        }
    }
    return object;
}

static hc_value *array_of(hc_value *const *items, size_t count)
{
    hc_value *array = hc_value_new_array();
    for (size_t i = 0; i < count; i++) {
        if (hc_value_append(array, items[i]) != HC_OK) {
            hc_value_free(array);
            array = NULL;
        }
    }
    return array;
}

#define LIST(type, ...) (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}) / sizeof(type)
#define OBJECT(...) object_of(LIST(member, __VA_ARGS__))
#define ARRAY(...) array_of(LIST(hc_value *, __VA_ARGS__))
#define TEXT hc_value_new_string
#define NUMBER(count) hc_value_new_int((int64_t)(count))
#define YES hc_value_new_bool(true)
#define NO hc_value_new_bool(false)

static hc_value *patched(const hc_value *base, const hc_value *patch);

/* Adds the members that `from` has, as they are once patched. */
static bool add_patched(hc_value *result, const hc_value *from, const hc_value *base,
                        const hc_value *patch)
{
    for (size_t i = 0; i < hc_value_count(from); i++) {
        size_t size = 0;
        const char *key = hc_value_key_at(from, i, &size);
        const hc_value *before = hc_value_get_n(base, key, size);
        const hc_value *change = hc_value_get_n(patch, key, size);
        if (hc_value_get_n(result, key, size) || (change && hc_value_type(change) == HC_NULL))
            continue;
        if (hc_value_set_n(result, key, size, patched(before, change)) != HC_OK)
            return false;
    }
    return true;
}

/* A JSON merge patch (RFC 7386), as a new value. The JSON reader has bounded the depth. */
static hc_value *patched(const hc_value *base, const hc_value *patch)
{
    if (hc_value_type(patch) != HC_OBJECT)
        return hc_value_copy(patch ? patch : base);
    hc_value *result = hc_value_new_object();
    if ((hc_value_type(base) != HC_OBJECT || add_patched(result, base, base, patch)) &&
        add_patched(result, patch, base, patch))
        return result;
    hc_value_free(result);
    return NULL;
}

/* Takes `base`. */
static hc_value *with_patch(hc_value *base, const hc_value *patch)
{
    hc_value *result = base ? patched(base, patch) : NULL;
    hc_value_free(base);
    return result;
}

static hc_value *memory_volume(const char *name, const hc_k8s_config *config)
{
    return OBJECT({"name", TEXT(name)},
                  {"emptyDir", OBJECT({"medium", TEXT("Memory")},
                                      {"sizeLimit", NUMBER(config->workspace_bytes)})});
}

static hc_value *mounts(const char *work_root)
{
    hc_value *workspace = OBJECT({"name", TEXT("workspace")}, {"mountPath", TEXT(work_root)});
    if (strcmp(work_root, "/tmp") == 0)
        return ARRAY(workspace);
    return ARRAY(OBJECT({"name", TEXT("tmp")}, {"mountPath", TEXT("/tmp")}), workspace);
}

static hc_value *variable(const char *name, const char *value)
{
    return OBJECT({"name", TEXT(name)}, {"value", TEXT(value)});
}

/* The launcher falls back on the zone's rule in an image without tzdata. */
static hc_value *environment(void)
{
    hc_time_zone zone;
    hc_host_time_zone(&zone);
    return ARRAY(variable("HOME", "/tmp"), variable("TZ", zone.name),
                 variable("HOSTCALL_TZ_RULE", zone.rule));
}

static hc_value *container(const char *image, const hc_k8s_config *config)
{
    hc_value *limits =
        OBJECT({"cpu", TEXT(config->cpus)}, {"memory", NUMBER(config->memory_bytes)});
    hc_value *security = OBJECT({"readOnlyRootFilesystem", YES}, {"allowPrivilegeEscalation", NO},
                                {"capabilities", OBJECT({"drop", ARRAY(TEXT("ALL"))})});
    return OBJECT({"name", TEXT(config->container)}, {"image", TEXT(image)},
                  {"command", ARRAY(TEXT("sh"), TEXT("-c"), TEXT(hc_embedded_pod_init_sh))},
                  {"env", environment()}, {"resources", OBJECT({"limits", limits})},
                  {"securityContext", security}, {"volumeMounts", mounts(config->work_root.data)});
}

static hc_value *pod_spec(const char *image, const hc_k8s_config *config)
{
    hc_value *security = OBJECT({"runAsNonRoot", YES}, {"runAsUser", NUMBER(config->user)},
                                {"runAsGroup", NUMBER(config->user)},
                                {"seccompProfile", OBJECT({"type", TEXT("RuntimeDefault")})});
    const char *runtime = config->runtime_class;
    return OBJECT(
        {"restartPolicy", TEXT("Never")}, {"terminationGracePeriodSeconds", NUMBER(1)},
        {"automountServiceAccountToken", NO}, {"enableServiceLinks", NO},
        {"runtimeClassName", runtime ? TEXT(runtime) : hc_value_new_null()},
        {"securityContext", security},
        {"volumes", ARRAY(memory_volume("workspace", config), memory_volume("tmp", config))},
        {"containers", ARRAY(with_patch(container(image, config), config->container_patch))});
}

hc_status hc_k8s_manifest(const hc_backend_request *request, const hc_k8s_config *config,
                          const char *name, char **json, hc_error **error)
{
    hc_label labels[HC_LABEL_COUNT];
    hc_status status = hc_labels_make(request->key, request->kind, labels, error);
    if (status != HC_OK)
        return status;
    member members[HC_LABEL_COUNT];
    for (size_t i = 0; i < HC_LABEL_COUNT; i++)
        members[i] = (member){labels[i].name, TEXT(labels[i].value)};
    hc_value *pod = OBJECT(
        {"apiVersion", TEXT("v1")}, {"kind", TEXT("Pod")},
        {"metadata", OBJECT({"name", TEXT(name)}, {"labels", object_of(members, HC_LABEL_COUNT)})},
        {"spec", with_patch(pod_spec(request->image, config), config->pod_patch)});
    status = pod ? hc_value_to_json(pod, json, NULL, error) : hc_fail_memory(error);
    hc_value_free(pod);
    return status;
}

static const char *first_outside(const hc_value *patch, const char *const *allowed, size_t count)
{
    for (size_t i = 0; i < hc_value_count(patch); i++) {
        const char *key = hc_value_key_at(patch, i, NULL);
        size_t match = 0;
        while (match < count && strcmp(key, allowed[match]) != 0)
            match++;
        if (match == count)
            return key;
    }
    return NULL;
}

/* A list of what is safe, because each release of Kubernetes can add a field that is not. */
const char *hc_k8s_unvouched_field(const hc_k8s_config *config)
{
    static const char *const of_pod[] = {"activeDeadlineSeconds",
                                         "affinity",
                                         "imagePullSecrets",
                                         "nodeName",
                                         "nodeSelector",
                                         "priorityClassName",
                                         "schedulerName",
                                         "tolerations",
                                         "topologySpreadConstraints"};
    static const char *const of_container[] = {"imagePullPolicy", "resources"};
    const char *field = first_outside(config->pod_patch, of_pod, HC_COUNT(of_pod));
    return field ? field
                 : first_outside(config->container_patch, of_container, HC_COUNT(of_container));
}
