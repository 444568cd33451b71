/* A backend's warm sandboxes, by key and kind. No callback runs under the table's lock, so a slow
 * provider delays only callers of the same key and kind. */
#include <stdlib.h>
#include <string.h>

#include "base/bound.h"
#include "sandbox/call.h"
#include "sandbox/router/backend.h"
#include "sandbox/router/spec.h"

/* Members from `next` on are under the table's lock. Only the holder of `turn` sets `sandbox` and
 * `shape`, so that one may read them without it. */
struct hc_warm {
    hc_buffer name; /* scope, thread, agent directory and kind, each with its NUL */
    hc_turn turn;   /* open only while there are visitors: an idle entry holds no descriptor */
    hc_warm *next;
    size_t visitors;
    bool evicted;
    hc_sandbox *sandbox;
    hc_buffer shape; /* what in a spec cannot change once the sandbox exists */
};

static void append_part(hc_buffer *parts, const char *text)
{
    text = text ? text : "";
    hc_buffer_append(parts, text, strlen(text) + 1);
}

static hc_buffer name_of(const hc_key *key, const char *kind)
{
    hc_buffer name = {0};
    append_part(&name, key->scope);
    append_part(&name, key->thread);
    append_part(&name, key->agent_dir);
    append_part(&name, kind);
    return name;
}

/* Needs no memory, as disposal must not fail. */
static bool belongs_to(const hc_warm *entry, const hc_key *key)
{
    const char *scope = entry->name.data;
    const char *thread = scope + strlen(scope) + 1;
    const char *agent_dir = thread + strlen(thread) + 1;
    return strcmp(scope, key->scope) == 0 && strcmp(thread, key->thread) == 0 &&
           (!key->agent_dir || strcmp(agent_dir, key->agent_dir) == 0);
}

static hc_buffer shape_of(const hc_spec *spec)
{
    hc_buffer shape = {0};
    append_part(&shape, spec->image);
    append_part(&shape, spec->work_dir);
    append_part(&shape, hc_egress_name(spec->egress));
    for (size_t i = 0; i < spec->host_count; i++)
        append_part(&shape, spec->hosts[i]);
    return shape;
}

static bool same_bytes(const hc_buffer *one, const hc_buffer *other)
{
    return one->size == other->size && memcmp(one->data, other->data, one->size) == 0;
}

static void free_entry(hc_warm *entry)
{
    hc_sandbox_free(entry->sandbox);
    hc_buffer_free(&entry->name);
    hc_buffer_free(&entry->shape);
    free(entry);
}

/* Under the lock. Takes `name` if it adds an entry. */
static hc_warm *find_or_add(hc_backend *backend, hc_buffer *name)
{
    for (hc_warm *entry = backend->warm; entry; entry = entry->next)
        if (same_bytes(&entry->name, name))
            return entry;
    hc_warm *added = malloc(sizeof *added);
    if (added) {
        *added = (hc_warm){.name = hc_buffer_move(name), .next = backend->warm};
        backend->warm = added;
    }
    return added;
}

/* Sets `entry`, to be left again, if it returns HC_OK and perhaps if it does not. */
static hc_status visit(hc_backend *backend, const hc_key *key, const char *kind, hc_warm **entry,
                       hc_error **error)
{
    hc_buffer name = name_of(key, kind);
    hc_status status = HC_OK;
    pthread_mutex_lock(&backend->lock);
    *entry = name.failed ? NULL : find_or_add(backend, &name);
    if (*entry) {
        (*entry)->visitors++;
        if (!(*entry)->turn.open)
            status = hc_turn_open(&(*entry)->turn, error);
    }
    pthread_mutex_unlock(&backend->lock);
    hc_buffer_free(&name);
    return *entry ? status : hc_fail_memory(error);
}

static void leave(hc_backend *backend, hc_warm *entry)
{
    pthread_mutex_lock(&backend->lock);
    bool last = --entry->visitors == 0;
    bool unused = last && (entry->evicted || !entry->sandbox);
    if (last)
        hc_turn_close(&entry->turn);
    for (hc_warm **link = &backend->warm; unused && *link; link = &(*link)->next) {
        if (*link == entry) {
            *link = entry->next;
            break;
        }
    }
    pthread_mutex_unlock(&backend->lock);
    if (unused)
        free_entry(entry);
}

/* Also shuts a sandbox that is not hostcall's to end, for all who hold it. */
static void retire(hc_sandbox *sandbox)
{
    if (!hc_sandbox_dispose(sandbox))
        atomic_store(&sandbox->root->disposed, true);
}

static bool is_known_gone(const hc_sandbox *sandbox)
{
    return atomic_load(&sandbox->root->disposed) || atomic_load(&sandbox->root->died);
}

/* One that died while idle says so only when it is asked something. */
static bool is_gone(hc_sandbox *sandbox, hc_bound bound)
{
    hc_file_info ignored;
    if (!is_known_gone(sandbox))
        (void)hc_sandbox_stat_raw(sandbox, hc_sandbox_work_root(sandbox), bound, &ignored, NULL);
    return is_known_gone(sandbox);
}

/* Retires and frees the sandbox that the entry had. */
static void replace_sandbox(hc_backend *backend, hc_warm *entry, hc_sandbox *sandbox)
{
    pthread_mutex_lock(&backend->lock);
    hc_sandbox *old = entry->sandbox;
    entry->sandbox = sandbox;
    pthread_mutex_unlock(&backend->lock);
    if (old)
        retire(old);
    hc_sandbox_free(old);
}

static hc_status check_not_evicted(hc_backend *backend, hc_warm *entry, hc_error **error)
{
    pthread_mutex_lock(&backend->lock);
    bool evicted = entry->evicted;
    pthread_mutex_unlock(&backend->lock);
    if (!evicted)
        return HC_OK;
    replace_sandbox(backend, entry, NULL);
    return hc_fail(error, HC_ERR_SANDBOX_GONE,
                   "the sandbox was disposed of while it was being acquired");
}

static hc_status create(hc_backend *backend, hc_warm *entry, const hc_key *key, const hc_spec *spec,
                        hc_bound bound, hc_error **error)
{
    hc_sandbox *made = NULL;
    hc_error *cause = NULL;
    hc_status status = backend->ops.acquire(backend->self, key, spec, bound, &made, &cause);
    if (status == HC_OK && made) {
        hc_error_free(cause);
        replace_sandbox(backend, entry, made);
        return HC_OK;
    }
    if (cause)
        return hc_error_pass(error, cause);
    return hc_fail(error, status == HC_OK ? HC_ERR_BACKEND : status,
                   "the %s backend gave no sandbox, and no reason", backend->name);
}

/* In the entry's turn. */
static hc_status get_or_create(hc_backend *backend, hc_warm *entry, const hc_key *key,
                               const hc_spec *spec, hc_bound bound, hc_error **error)
{
    if (entry->sandbox && is_gone(entry->sandbox, bound))
        replace_sandbox(backend, entry, NULL);
    hc_buffer shape = shape_of(spec);
    hc_status status = shape.failed ? hc_fail_memory(error) : hc_bound_check(bound, error);
    if (status == HC_OK)
        status = check_not_evicted(backend, entry, error);
    if (status == HC_OK && !entry->sandbox) {
        hc_buffer_free(&entry->shape);
        entry->shape = hc_buffer_move(&shape);
        status = create(backend, entry, key, spec, bound, error);
    } else if (status == HC_OK && !same_bytes(&shape, &entry->shape)) {
        status = hc_fail(error, HC_ERR_EXISTS,
                         "this key's %s sandbox was made for another image, work directory or "
                         "egress; dispose of it, or give this spec a kind of its own",
                         spec->kind);
    }
    hc_buffer_free(&shape);
    return status == HC_OK ? check_not_evicted(backend, entry, error) : status;
}

hc_status hc_backend_acquire(hc_backend *backend, const hc_key *key, const hc_spec *spec,
                             hc_bound bound, hc_sandbox **sandbox, hc_error **error)
{
    hc_warm *entry = NULL;
    hc_status status = visit(backend, key, spec->kind, &entry, error);
    if (!entry)
        return status;
    if (status == HC_OK)
        status = hc_turn_take(&entry->turn, bound, error);
    if (status == HC_OK) {
        status = get_or_create(backend, entry, key, spec, bound, error);
        *sandbox = status == HC_OK ? hc_sandbox_meter(entry->sandbox) : NULL;
        if (status == HC_OK && !*sandbox)
            status = hc_fail_memory(error);
        hc_turn_end(&entry->turn);
    }
    leave(backend, entry);
    return status;
}

/* Moves the key's entries from the table to a list of their own, and visits each. */
static hc_warm *evict(hc_backend *backend, const hc_key *key)
{
    hc_warm *evicted = NULL;
    pthread_mutex_lock(&backend->lock);
    for (hc_warm **link = &backend->warm; *link;) {
        hc_warm *entry = *link;
        if (!belongs_to(entry, key)) {
            link = &entry->next;
            continue;
        }
        *link = entry->next;
        entry->next = evicted;
        entry->evicted = true;
        entry->visitors++;
        evicted = entry;
    }
    pthread_mutex_unlock(&backend->lock);
    return evicted;
}

/* Says whether there was a live sandbox to end. One still being made is ended by its maker. */
static bool retire_entry(hc_backend *backend, hc_warm *entry)
{
    pthread_mutex_lock(&backend->lock);
    hc_sandbox *sandbox = entry->sandbox;
    if (sandbox)
        atomic_fetch_add(&sandbox->owners, 1);
    pthread_mutex_unlock(&backend->lock);
    bool live = sandbox && !is_known_gone(sandbox);
    if (sandbox)
        retire(sandbox);
    hc_sandbox_free(sandbox);
    return live;
}

static size_t dispose_at_provider(const hc_backend *backend, const hc_key *key, hc_bound bound)
{
    const hc_backend_ops *ops = &backend->ops;
    size_t count = 0;
    hc_error *cause = NULL;
    hc_status status = key->agent_dir ? ops->dispose(backend->self, key, bound, &count, &cause)
                                      : ops->dispose_scope(backend->self, key->scope, key->thread,
                                                           bound, &count, &cause);
    if (status != HC_OK)
        hc_log(HC_LOG_WARNING, "the %s backend may have left sandboxes of scope %s, thread %s: %s",
               backend->name, key->scope, key->thread,
               cause ? hc_error_message(cause) : hc_status_name(status));
    hc_error_free(cause);
    return count;
}

size_t hc_backend_dispose(hc_backend *backend, const hc_key *key, hc_bound bound)
{
    hc_warm *evicted = evict(backend, key);
    size_t listed = backend->ops.dispose ? dispose_at_provider(backend, key, bound) : 0;
    size_t held = 0;
    while (evicted) {
        hc_warm *entry = evicted;
        evicted = entry->next;
        held += retire_entry(backend, entry);
        leave(backend, entry);
    }
    return backend->ops.dispose ? listed : held;
}

void hc_backend_forget_all(hc_backend *backend)
{
    while (backend->warm) {
        hc_warm *entry = backend->warm;
        backend->warm = entry->next;
        free_entry(entry);
    }
}
