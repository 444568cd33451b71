/* Adding tools and hooks to a registry, and finding a tool by name. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/lock.h"
#include "registry/catalog.h"
#include "registry/source_files.h"
#include "registry/tool.h"

static void release_hook(hc_hook hook)
{
    if (hook.release)
        hook.release(hook.user);
}

/* The calls that were running or waiting go on in the parent alone. */
static void forget_calls(void *object)
{
    hc_registry *registry = object;
    pthread_mutex_init(&registry->lock, NULL);
    for (size_t i = 0; registry->sealed && i < registry->count; i++) {
        registry->tools[i]->busy = false;
        TAILQ_INIT(&registry->tools[i]->queue);
    }
}

hc_registry *hc_registry_new(void)
{
    hc_registry *registry = calloc(1, sizeof *registry);
    if (!registry)
        return NULL;
    atomic_init(&registry->refcount, 1);
    registry->base = registry;
    pthread_mutex_init(&registry->lock, NULL);
    hc_fork_hook_add(&registry->fork_hook, forget_calls, registry);
    return registry;
}

hc_registry *hc_registry_retain(hc_registry *registry)
{
    atomic_fetch_add(&registry->refcount, 1);
    return registry;
}

void hc_registry_free(hc_registry *registry)
{
    if (!registry || atomic_fetch_sub(&registry->refcount, 1) > 1)
        return;
    hc_fork_hook_remove(&registry->fork_hook);
    for (size_t i = 0; i < registry->count; i++)
        hc_tool_free(registry->tools[i]);
    release_hook(registry->policy);
    release_hook(registry->observer);
    release_hook(registry->attachment);
    if (registry->base != registry)
        hc_registry_free(registry->base);
    hc_source_files_free(registry->source_files);
    free((void *)registry->tools);
    free((void *)registry->by_name);
    free((void *)registry->aggregate.sinks);
    pthread_mutex_destroy(&registry->lock);
    free(registry);
}

size_t hc_registry_count(const hc_registry *registry)
{
    return registry->count;
}

const hc_tool *hc_registry_at(const hc_registry *registry, size_t index)
{
    return index < registry->count ? registry->tools[index] : NULL;
}

size_t hc_registry_rank(const hc_registry *registry, const char *name)
{
    size_t low = 0;
    size_t high = registry->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(registry->by_name[middle]->name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

hc_tool *hc_registry_find(const hc_registry *registry, const char *name)
{
    size_t rank = hc_registry_rank(registry, name);
    bool found = rank < registry->count && strcmp(registry->by_name[rank]->name, name) == 0;
    return found ? registry->by_name[rank] : NULL;
}

static bool resize_tools(hc_tool ***tools, size_t capacity)
{
    hc_tool **resized = reallocarray(*tools, capacity, sizeof(hc_tool *));
    if (resized)
        *tools = resized;
    return resized != NULL;
}

/* The sinks grow here too, so that sealing cannot fail. */
static hc_status reserve(hc_registry *registry, size_t extra, hc_error **error)
{
    if (registry->count + extra <= registry->capacity)
        return HC_OK;
    size_t capacity = 2 * registry->count + extra;
    if (!resize_tools(&registry->tools, capacity) || !resize_tools(&registry->by_name, capacity))
        return hc_fail_memory(error);
    const char **sinks = reallocarray(registry->aggregate.sinks, capacity, sizeof(char *));
    if (!sinks)
        return hc_fail_memory(error);
    registry->aggregate.sinks = sinks;
    registry->capacity = capacity;
    return HC_OK;
}

static hc_status check_unsealed(const hc_registry *registry, hc_error **error)
{
    HC_ASSERT_LOCKED(&registry->lock);
    if (!registry->sealed)
        return HC_OK;
    return hc_fail(error, HC_ERR_SEALED,
                   "the registry is sealed; set it up before its first run or aggregate");
}

static hc_status check_declared(const hc_tool *tool, hc_error **error)
{
    if (tool->declared)
        return HC_OK;
    return hc_fail(error, HC_ERR_UNDECLARED,
                   "tool \"%s\" has no declaration, and one is required; declare its source, "
                   "sink and identity",
                   tool->name);
}

static hc_status check_identity(const hc_tool *tool, unsigned barred, hc_error **error)
{
    if (!(barred & 1U << tool->identity))
        return HC_OK;
    return hc_fail(error, HC_ERR_IDENTITY_DENIED,
                   "tool \"%s\" acts with the %s identity, which this registry does not allow; "
                   "leave the tool out, or allow that identity",
                   tool->name, tool->identity == HC_IDENTITY_USER ? "user" : "app");
}

static hc_status insert(hc_registry *registry, hc_tool *tool, hc_error **error)
{
    hc_status status = hc_tool_check(tool, error);
    if (status == HC_OK)
        status = hc_tool_compile_schema(tool, error);
    if (status == HC_OK)
        status = check_identity(tool, registry->barred_identities, error);
    if (status == HC_OK && registry->require_declared)
        status = check_declared(tool, error);
    if (status != HC_OK)
        return status;
    if (hc_registry_find(registry, tool->name))
        return hc_fail(error, HC_ERR_EXISTS,
                       "a tool named \"%s\" is registered already; rename one of them", tool->name);
    size_t rank = hc_registry_rank(registry, tool->name);
    hc_tool **place = registry->by_name + rank;
    memmove(place + 1, place, (registry->count - rank) * sizeof(hc_tool *));
    *place = tool;
    registry->tools[registry->count++] = tool;
    return HC_OK;
}

static void remove_last(hc_registry *registry)
{
    size_t rank = hc_registry_rank(registry, registry->tools[registry->count - 1]->name);
    hc_tool **place = registry->by_name + rank;
    registry->count--;
    memmove(place, place + 1, (registry->count - rank) * sizeof(hc_tool *));
}

static hc_status insert_all(hc_registry *registry, hc_tool *const *tools, size_t count,
                            bool require_declared, hc_tool **culprit, hc_error **error)
{
    HC_ASSERT_LOCKED(&registry->lock);
    size_t count_before = registry->count;
    hc_status status = check_unsealed(registry, error);
    if (status == HC_OK)
        status = reserve(registry, count, error);
    for (size_t i = 0; status == HC_OK && i < count; i++) {
        status = insert(registry, tools[i], error);
        if (status == HC_OK && require_declared)
            status = check_declared(tools[i], error);
        if (status != HC_OK && culprit)
            *culprit = tools[i];
    }
    for (size_t i = 0; status == HC_OK && require_declared && i < count_before; i++)
        status = check_declared(registry->tools[i], error);
    if (status == HC_OK && require_declared)
        registry->require_declared = true;
    while (status != HC_OK && registry->count > count_before)
        remove_last(registry);
    return status;
}

static void give_notice_once(void)
{
    static atomic_flag given = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&given))
        hc_log(HC_LOG_NOTICE, "host tools run outside the sandbox with the host's privileges, on "
                              "arguments that the guest chooses; register only what it may do");
}

hc_status hc_registry_add_all(hc_registry *registry, hc_tool *const *tools, size_t count,
                              bool require_declared, hc_tool **refused, hc_error **error)
{
    hc_status status;
    if (registry) {
        pthread_mutex_lock(&registry->lock);
        status = insert_all(registry, tools, count, require_declared, refused, error);
        pthread_mutex_unlock(&registry->lock);
    } else {
        status = hc_fail_memory(error);
    }
    for (size_t i = 0; status != HC_OK && i < count; i++)
        if (!refused || tools[i] != *refused)
            hc_tool_free(tools[i]);
    if (status == HC_OK && count > 0)
        give_notice_once();
    return status;
}

hc_status hc_registry_add(hc_registry *registry, hc_tool *tool, hc_error **error)
{
    return hc_registry_add_all(registry, &tool, 1, false, NULL, error);
}

hc_registry *hc_registry_extend(hc_registry *base)
{
    assert(base->sealed && base->base == base);
    hc_registry *registry = hc_registry_new();
    if (!registry || reserve(registry, base->count, NULL) != HC_OK) {
        hc_registry_free(registry);
        return NULL;
    }
    for (size_t i = 0; i < base->count; i++) {
        registry->tools[i] = hc_tool_retain(base->tools[i]);
        registry->by_name[i] = base->by_name[i];
    }
    registry->count = base->count;
    registry->base = hc_registry_retain(base);
    registry->require_declared = base->require_declared;
    registry->barred_identities = base->barred_identities;
    registry->policy = base->policy;
    registry->observer = base->observer;
    registry->policy.release = registry->observer.release = NULL;
    return registry;
}

void hc_registry_attach(hc_registry *registry, void *object, hc_release_fn release)
{
    registry->attachment = (hc_hook){.user = object, .release = release};
}

void *hc_registry_attachment(const hc_registry *registry)
{
    return registry->attachment.user;
}

hc_status hc_registry_require_declared(hc_registry *registry, hc_error **error)
{
    return hc_registry_add_all(registry, NULL, 0, true, NULL, error);
}

hc_status hc_registry_allow_identities(hc_registry *registry, const hc_identity *identities,
                                       size_t count, hc_error **error)
{
    if (!registry)
        return hc_fail_memory(error);
    unsigned barred = 1U << HC_IDENTITY_APP | 1U << HC_IDENTITY_USER;
    for (size_t i = 0; i < count; i++) {
        if ((unsigned)identities[i] > HC_IDENTITY_USER)
            return hc_fail(error, HC_ERR_INVALID, "%d is not an identity", (int)identities[i]);
        barred &= ~(1U << identities[i]);
    }
    pthread_mutex_lock(&registry->lock);
    hc_status status = check_unsealed(registry, error);
    for (size_t i = 0; status == HC_OK && i < registry->count; i++)
        status = check_identity(registry->tools[i], barred, error);
    if (status == HC_OK)
        registry->barred_identities = barred;
    pthread_mutex_unlock(&registry->lock);
    return status;
}

/* Releases the hook that is replaced, or else the one that is refused. */
static hc_status set_hook(hc_registry *registry, hc_hook *place, hc_hook hook, hc_error **error)
{
    if (!registry) {
        release_hook(hook);
        return hc_fail_memory(error);
    }
    pthread_mutex_lock(&registry->lock);
    hc_status status = check_unsealed(registry, error);
    hc_hook unused = status == HC_OK ? *place : hook;
    if (status == HC_OK)
        *place = hook;
    pthread_mutex_unlock(&registry->lock);
    release_hook(unused);
    return status;
}

hc_status hc_registry_set_policy(hc_registry *registry, hc_question_fn policy, void *user,
                                 hc_release_fn release, hc_error **error)
{
    hc_hook hook = {.ask = policy, .user = user, .release = release};
    return set_hook(registry, registry ? &registry->policy : NULL, hook, error);
}

hc_status hc_registry_set_observer(hc_registry *registry, hc_call_begin_fn begin,
                                   hc_call_end_fn end, void *user, hc_release_fn release,
                                   hc_error **error)
{
    hc_hook hook = {.begin = begin, .end = end, .user = user, .release = release};
    return set_hook(registry, registry ? &registry->observer : NULL, hook, error);
}
