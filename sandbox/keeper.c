#include "sandbox/keeper.h"

#include <assert.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/bound.h"
#include "base/fork.h"
#include "base/lock.h"
#include "base/workers.h"
#include "sandbox/call.h"

/* Nothing tells the keeper when a handle is freed, so the reaper looks at intervals. */
enum { LOOKS_PER_IDLE_TIME = 8, MIN_LOOK_MS = 10, MAX_LOOK_MS = 10000 };

/* The place of one key and kind. Members from `next` on are under the keeper's mutex. Only the
 * holder of `opening` sets those from `sandbox` on, so it may read them without the mutex. */
typedef struct slot {
    hc_buffer name;          /* scope, thread, agent directory and kind, each with its NUL */
    hc_bounded_lock opening; /* open only while refcount > 0: an idle slot holds no descriptor */
    struct slot *next;
    size_t refcount; /* calls in progress; at zero, a slot that is empty or evicted is freed */
    bool evicted;
    bool was_in_use;   /* since the reaper last looked */
    int64_t used_ms;   /* no earlier than its last use, once the reaper has looked */
    uint64_t acquired; /* the keeper's count of acquisitions when it was last asked for */
    hc_sandbox *sandbox;
    uint64_t generation; /* counts openings, so that two callers do not both replace one sandbox */
    hc_buffer shape;
} slot;

struct hc_keeper {
    pthread_mutex_t mutex;
    slot *slots;
    uint64_t acquisitions;
    hc_keeper_limits limits;
    bool has_limits;
    bool has_reaper;
    bool closing;
    pthread_t reaper;
    pthread_cond_t wake_reaper;
    hc_fork_hook fork_hook;
};

static void init_wake_reaper(hc_keeper *keeper)
{
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&keeper->wake_reaper, &monotonic);
    pthread_condattr_destroy(&monotonic);
}

/* The warm sandboxes stay the parent's, and a fork opens its own. */
static void forget_slots(void *object)
{
    hc_keeper *keeper = object;
    pthread_mutex_init(&keeper->mutex, NULL);
    init_wake_reaper(keeper);
    keeper->slots = NULL;
    keeper->has_reaper = false;
}

hc_keeper *hc_keeper_new(void)
{
    hc_keeper *keeper = malloc(sizeof *keeper);
    if (!keeper)
        return NULL;
    *keeper = (hc_keeper){.mutex = PTHREAD_MUTEX_INITIALIZER};
    init_wake_reaper(keeper);
    hc_fork_hook_add(&keeper->fork_hook, forget_slots, keeper);
    return keeper;
}

static void free_slot(slot *entry)
{
    assert(entry->refcount == 0 && !entry->opening.open);
    hc_sandbox_free(entry->sandbox);
    hc_buffer_free(&entry->name);
    hc_buffer_free(&entry->shape);
    free(entry);
}

void hc_keeper_free(hc_keeper *keeper)
{
    if (!keeper)
        return;
    hc_fork_hook_remove(&keeper->fork_hook);
    pthread_mutex_lock(&keeper->mutex);
    keeper->closing = true;
    pthread_cond_signal(&keeper->wake_reaper);
    pthread_mutex_unlock(&keeper->mutex);
    if (keeper->has_reaper)
        pthread_join(keeper->reaper, NULL);
    while (keeper->slots) {
        slot *entry = keeper->slots;
        keeper->slots = entry->next;
        free_slot(entry);
    }
    pthread_cond_destroy(&keeper->wake_reaper);
    pthread_mutex_destroy(&keeper->mutex);
    free(keeper);
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static hc_buffer name_of(const hc_keeper_request *request)
{
    const hc_key *key = &request->key;
    const char *parts[] = {key->scope, key->thread, key->agent_dir, request->kind};
    hc_buffer name = {0};
    for (size_t i = 0; i < HC_COUNT(parts); i++)
        hc_buffer_append(&name, or_empty(parts[i]), strlen(or_empty(parts[i])) + 1);
    return name;
}

/* Needs no memory, as disposal must not fail. */
static bool belongs_to(const slot *entry, const hc_key *key)
{
    const char *scope = entry->name.data;
    const char *thread = scope + strlen(scope) + 1;
    const char *agent_dir = thread + strlen(thread) + 1;
    return strcmp(scope, or_empty(key->scope)) == 0 && strcmp(thread, or_empty(key->thread)) == 0 &&
           (!key->agent_dir || strcmp(agent_dir, key->agent_dir) == 0);
}

static bool same_bytes(const hc_buffer *one, const hc_buffer *other)
{
    return one->size == other->size &&
           memcmp(hc_buffer_text(one), hc_buffer_text(other), one->size) == 0;
}

/* Takes `name` if it adds a slot. */
static slot *find_or_add(hc_keeper *keeper, hc_buffer *name)
{
    HC_ASSERT_LOCKED(&keeper->mutex);
    for (slot *entry = keeper->slots; entry; entry = entry->next)
        if (same_bytes(&entry->name, name))
            return entry;
    slot *added = malloc(sizeof *added);
    if (added) {
        *added = (slot){.name = hc_buffer_move(name), .next = keeper->slots};
        keeper->slots = added;
    }
    return added;
}

/* If this sets `entry`, release it, whatever the status. */
static hc_status retain_slot(hc_keeper *keeper, const hc_keeper_request *request, slot **entry,
                             hc_error **error)
{
    hc_buffer name = name_of(request);
    hc_status status = HC_OK;
    pthread_mutex_lock(&keeper->mutex);
    *entry = name.failed ? NULL : find_or_add(keeper, &name);
    if (*entry) {
        (*entry)->refcount++;
        (*entry)->was_in_use = true;
        (*entry)->acquired = ++keeper->acquisitions;
        if (!(*entry)->opening.open)
            status = hc_bounded_lock_open(&(*entry)->opening, error);
    }
    pthread_mutex_unlock(&keeper->mutex);
    hc_buffer_free(&name);
    return *entry ? status : hc_fail_memory(error);
}

static void release_slot(hc_keeper *keeper, slot *entry)
{
    pthread_mutex_lock(&keeper->mutex);
    assert(entry->refcount > 0);
    bool last = --entry->refcount == 0;
    bool unused = last && (entry->evicted || !entry->sandbox);
    if (last)
        hc_bounded_lock_close(&entry->opening);
    for (slot **link = &keeper->slots; unused && *link; link = &(*link)->next) {
        if (*link == entry) {
            *link = entry->next;
            break;
        }
    }
    pthread_mutex_unlock(&keeper->mutex);
    if (unused)
        free_slot(entry);
}

/* A sandbox that is not hostcall's to end lives on, but its handles stop working. */
static void retire(hc_sandbox *sandbox)
{
    if (!hc_sandbox_dispose(sandbox))
        atomic_store(&sandbox->root->disposed, true);
}

static hc_sandbox *swap_sandbox(hc_keeper *keeper, slot *entry, hc_sandbox *sandbox)
{
    pthread_mutex_lock(&keeper->mutex);
    hc_sandbox *old = entry->sandbox;
    entry->sandbox = sandbox;
    pthread_mutex_unlock(&keeper->mutex);
    return old;
}

/* Under `opening`, so that a provider which names sandboxes by key has ended the old one before it
 * is asked for the new one. */
static void empty_slot(hc_keeper *keeper, slot *entry, bool retires)
{
    hc_sandbox *old = swap_sandbox(keeper, entry, NULL);
    if (old && retires)
        retire(old);
    hc_sandbox_free(old);
}

static hc_status check_not_evicted(hc_keeper *keeper, slot *entry, hc_error **error)
{
    pthread_mutex_lock(&keeper->mutex);
    bool evicted = entry->evicted;
    pthread_mutex_unlock(&keeper->mutex);
    if (!evicted)
        return HC_OK;
    empty_slot(keeper, entry, true);
    return hc_fail(error, HC_ERR_SANDBOX_GONE,
                   "the sandbox was disposed of while it was being acquired");
}

/* Under `opening`. */
static hc_status fill_slot(hc_keeper *keeper, slot *entry, const hc_keeper_request *request,
                           hc_bound bound, hc_error **error)
{
    assert(!entry->sandbox);
    hc_buffer_free(&entry->shape);
    if (request->shape)
        hc_buffer_append(&entry->shape, hc_buffer_text(request->shape), request->shape->size);
    if (entry->shape.failed)
        return hc_fail_memory(error);
    hc_sandbox *opened = NULL;
    hc_status status = request->open(request->user, bound, &opened, error);
    if (status != HC_OK)
        return status;
    if (!opened)
        return hc_fail_memory(error);
    swap_sandbox(keeper, entry, opened);
    entry->generation++;
    return check_not_evicted(keeper, entry, error);
}

/* Under `opening`, which it gives up while it asks, as a health check may be a slow exec. It holds
 * the lock again if it returns HC_OK, and only then. */
static hc_status drop_if_unhealthy(hc_keeper *keeper, slot *entry, const hc_keeper_request *request,
                                   hc_bound bound, hc_error **error)
{
    hc_sandbox *kept = hc_sandbox_retain(entry->sandbox);
    uint64_t generation = entry->generation;
    hc_bounded_lock_release(&entry->opening);
    bool healthy = request->is_healthy ? request->is_healthy(request->user, kept, bound)
                                       : !hc_sandbox_is_known_gone(kept);
    bool gone = hc_sandbox_is_known_gone(kept);
    hc_sandbox_free(kept);
    hc_status status = hc_bounded_lock_acquire(&entry->opening, bound, error);
    if (status == HC_OK && !healthy && entry->generation == generation)
        empty_slot(keeper, entry, gone);
    return status;
}

/* Under `opening`. */
static hc_status share(hc_keeper *keeper, slot *entry, const hc_keeper_request *request,
                       hc_bound bound, hc_sandbox **sandbox, hc_error **error)
{
    hc_status status = hc_bound_check(bound, error);
    if (status == HC_OK)
        status = check_not_evicted(keeper, entry, error);
    if (status == HC_OK && !entry->sandbox)
        status = fill_slot(keeper, entry, request, bound, error);
    if (status != HC_OK)
        return status;
    if (request->shape && !same_bytes(&entry->shape, request->shape))
        return hc_fail(
            error, HC_ERR_EXISTS,
            "this key's %s sandbox was made for another image, work directory, "
            "egress or allowed hosts; dispose of it, or give this spec a kind of its own",
            or_empty(request->kind));
    *sandbox = hc_sandbox_meter(entry->sandbox);
    return *sandbox ? HC_OK : hc_fail_memory(error);
}

/* ---- The reaper, a thread that applies the limits ---- */

static bool has_handles(const slot *entry)
{
    return entry->sandbox && atomic_load(&entry->sandbox->refcount) > 1;
}

static bool was_used_before(const slot *one, const slot *other)
{
    return one->used_ms != other->used_ms ? one->used_ms < other->used_ms
                                          : one->acquired < other->acquired;
}

/* The slot that has been idle longest, if a limit says that it must go. */
static slot *find_surplus(hc_keeper *keeper)
{
    HC_ASSERT_LOCKED(&keeper->mutex);
    int64_t now = hc_now_ms();
    size_t count = 0;
    slot *oldest = NULL;
    for (slot *entry = keeper->slots; entry; entry = entry->next) {
        bool in_use = entry->refcount > 0 || has_handles(entry);
        if (in_use || entry->was_in_use)
            entry->used_ms = now;
        entry->was_in_use = in_use;
        count += entry->sandbox != NULL;
        if (!in_use && (!oldest || was_used_before(entry, oldest)))
            oldest = entry;
    }
    bool is_stale = oldest && (double)(now - oldest->used_ms) >= keeper->limits.idle_seconds * 1000;
    return is_stale || count > keeper->limits.max_sandboxes ? oldest : NULL;
}

/* Gives up the mutex meanwhile. A caller who comes for the slot waits, and then opens a new one. */
static bool end_idle(hc_keeper *keeper, slot *entry)
{
    HC_ASSERT_LOCKED(&keeper->mutex);
    if (hc_bounded_lock_open(&entry->opening, NULL) != HC_OK)
        return false;
    entry->refcount++;
    /* Nobody else has the slot, so this does not wait. */
    bool locked =
        hc_bounded_lock_acquire(&entry->opening, (hc_bound){INT64_MAX, NULL}, NULL) == HC_OK;
    pthread_mutex_unlock(&keeper->mutex);
    if (locked) {
        empty_slot(keeper, entry, !keeper->limits.only_releases);
        hc_bounded_lock_release(&entry->opening);
    }
    release_slot(keeper, entry);
    pthread_mutex_lock(&keeper->mutex);
    return locked;
}

static void await_next_look(hc_keeper *keeper)
{
    if (!keeper->slots) {
        pthread_cond_wait(&keeper->wake_reaper, &keeper->mutex);
        return;
    }
    double share = keeper->limits.idle_seconds * 1000 / LOOKS_PER_IDLE_TIME;
    int64_t pause = share < MAX_LOOK_MS ? (int64_t)share : MAX_LOOK_MS;
    int64_t due = hc_now_ms() + (pause > MIN_LOOK_MS ? pause : MIN_LOOK_MS);
    struct timespec deadline = {due / 1000, due % 1000 * 1000000};
    pthread_cond_timedwait(&keeper->wake_reaper, &keeper->mutex, &deadline);
}

static void *reap(void *argument)
{
    hc_keeper *keeper = argument;
    pthread_mutex_lock(&keeper->mutex);
    while (!keeper->closing) {
        slot *surplus = find_surplus(keeper);
        if ((!surplus || !end_idle(keeper, surplus)) && !keeper->closing)
            await_next_look(keeper);
    }
    pthread_mutex_unlock(&keeper->mutex);
    return NULL;
}

/* If the thread cannot start, the next acquisition tries again. */
static void wake_reaper(hc_keeper *keeper)
{
    pthread_mutex_lock(&keeper->mutex);
    if (keeper->has_limits && !keeper->has_reaper && keeper->slots)
        keeper->has_reaper = hc_thread_start(reap, keeper, &keeper->reaper, NULL) == HC_OK;
    pthread_cond_signal(&keeper->wake_reaper);
    pthread_mutex_unlock(&keeper->mutex);
}

void hc_keeper_set_limits(hc_keeper *keeper, hc_keeper_limits limits)
{
    pthread_mutex_lock(&keeper->mutex);
    keeper->limits = limits;
    keeper->has_limits = true;
    pthread_mutex_unlock(&keeper->mutex);
}

/* ---- Acquiring and disposing ---- */

hc_status hc_keeper_acquire(hc_keeper *keeper, const hc_keeper_request *request, hc_bound bound,
                            hc_sandbox **sandbox, hc_error **error)
{
    *sandbox = NULL;
    slot *entry = NULL;
    hc_status status = retain_slot(keeper, request, &entry, error);
    if (!entry)
        return status;
    if (status == HC_OK)
        status = hc_bounded_lock_acquire(&entry->opening, bound, error);
    if (status == HC_OK && entry->sandbox)
        status = drop_if_unhealthy(keeper, entry, request, bound, error);
    if (status == HC_OK) {
        status = share(keeper, entry, request, bound, sandbox, error);
        hc_bounded_lock_release(&entry->opening);
    }
    release_slot(keeper, entry);
    wake_reaper(keeper);
    return status;
}

/* Moves the key's slots from the table to a list of their own, and retains each. */
static slot *evict(hc_keeper *keeper, const hc_key *key)
{
    slot *evicted = NULL;
    pthread_mutex_lock(&keeper->mutex);
    for (slot **link = &keeper->slots; *link;) {
        slot *entry = *link;
        if (!belongs_to(entry, key)) {
            link = &entry->next;
            continue;
        }
        *link = entry->next;
        entry->next = evicted;
        entry->evicted = true;
        entry->refcount++;
        evicted = entry;
    }
    pthread_mutex_unlock(&keeper->mutex);
    return evicted;
}

/* Says whether there was a live sandbox to end. One still being opened is ended by its opener. */
static bool retire_slot(hc_keeper *keeper, slot *entry)
{
    pthread_mutex_lock(&keeper->mutex);
    hc_sandbox *sandbox = hc_sandbox_retain(entry->sandbox);
    pthread_mutex_unlock(&keeper->mutex);
    if (!sandbox)
        return false;
    bool live = !hc_sandbox_is_known_gone(sandbox);
    retire(sandbox);
    hc_sandbox_free(sandbox);
    return live;
}

size_t hc_keeper_dispose(hc_keeper *keeper, const hc_key *key, void (*at_provider)(void *user),
                         void *user)
{
    slot *evicted = evict(keeper, key);
    if (at_provider)
        at_provider(user);
    size_t count = 0;
    while (evicted) {
        slot *entry = evicted;
        evicted = entry->next;
        count += retire_slot(keeper, entry);
        release_slot(keeper, entry);
    }
    return count;
}
