/* Growing, searching and copying containers. A large object keeps a hash index behind its members.
 * The index is always current, so a lookup writes nothing and threads may share a value. */
#include <pthread.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/value_node.h"

enum { MAX_UNINDEXED = 32 };

/* Secret, so that a guest cannot choose keys that collide. */
static unsigned char hash_key[crypto_shorthash_KEYBYTES];

static void choose_hash_key(void)
{
    /* It fails only when it cannot take its lock, and then the generator starts itself. */
    if (sodium_init() < 0)
        randombytes_stir();
    crypto_shorthash_keygen(hash_key);
}

static size_t hash_of(const char *key, size_t size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_hash_key);
    uint64_t hash;
    crypto_shorthash((unsigned char *)&hash, (const unsigned char *)key, size, hash_key);
    return (size_t)hash;
}

static size_t round_up_to_power_of_two(size_t count)
{
    return count <= 1 ? count : (size_t)1 << (64 - __builtin_clzll(count - 1));
}

static size_t capacity_of(const hc_value *container)
{
    return container->roomy ? round_up_to_power_of_two(container->size) : container->size;
}

static size_t slot_count(const hc_value *container)
{
    bool indexed = container->type == HC_OBJECT && container->size > MAX_UNINDEXED;
    return indexed ? 2 * round_up_to_power_of_two(container->size) : 0;
}

/* A slot holds a member's number plus one, or 0 when it is free. */
static uint32_t *slots_of(const hc_value *object)
{
    return (uint32_t *)(object->children + 2 * capacity_of(object));
}

size_t hc_node_block_size(const hc_value *container)
{
    size_t nodes = capacity_of(container) * (container->type == HC_OBJECT ? 2 : 1);
    return nodes * sizeof(hc_value) + slot_count(container) * sizeof(uint32_t);
}

static bool key_is(const hc_value *name, const char *key, size_t size)
{
    if (hc_node_text_size(name) != size)
        return false;
    const char *text = hc_node_text(name);
    return size == 0 || (text[size - 1] == key[size - 1] && memcmp(text, key, size) == 0);
}

/* The slot that holds the key, or the free one where it belongs. */
static uint32_t *find_slot(const hc_value *object, const char *key, size_t size)
{
    uint32_t *slots = slots_of(object);
    size_t mask = slot_count(object) - 1;
    size_t at = hash_of(key, size) & mask;
    while (slots[at] && !key_is(&object->children[2 * (size_t)(slots[at] - 1)], key, size))
        at = (at + 1) & mask;
    return &slots[at];
}

static hc_value *find_among_first(const hc_value *object, size_t count, const char *key,
                                  size_t size)
{
    for (size_t i = 0; i < count; i++)
        if (key_is(&object->children[2 * i], key, size))
            return &object->children[2 * i + 1];
    return NULL;
}

hc_value *hc_node_find(const hc_value *object, const char *key, size_t key_size)
{
    if (slot_count(object) == 0)
        return find_among_first(object, object->size, key, key_size);
    size_t number = *find_slot(object, key, key_size);
    return number ? &object->children[2 * number - 1] : NULL;
}

/* False if an earlier member has the same key. */
static bool index_member(hc_value *object, size_t member)
{
    const char *key = hc_node_text(&object->children[2 * member]);
    size_t size = hc_node_text_size(&object->children[2 * member]);
    if (slot_count(object) == 0)
        return !find_among_first(object, member, key, size);
    uint32_t *slot = find_slot(object, key, size);
    if (*slot)
        return false;
    *slot = (uint32_t)member + 1;
    return true;
}

size_t hc_node_index_keys(hc_value *object)
{
    if (slot_count(object) > 0)
        memset(slots_of(object), 0, slot_count(object) * sizeof(uint32_t));
    size_t member = 0;
    while (member < object->size && index_member(object, member))
        member++;
    return member;
}

/* Counts one more item or member, and returns the children for the caller to fill it in. */
static hc_value *grow(hc_value *container)
{
    if (container->size >= HC_NODE_MAX_COUNT)
        return NULL;
    hc_value grown = *container;
    grown.size++;
    grown.roomy = true;
    hc_value *children = container->children;
    if (container->size == capacity_of(container))
        children = realloc(children, hc_node_block_size(&grown));
    if (!children)
        return NULL;
    *container = grown;
    container->children = children;
    return children;
}

static bool add_member(hc_value *object, const char *key, size_t key_size, hc_value item)
{
    /* Copied first, because the key may be borrowed from the object. */
    hc_value name;
    if (!hc_node_init_text(&name, HC_STRING, key, key_size))
        return false;
    size_t member = object->size;
    bool was_full = member == capacity_of(object);
    hc_value *children = grow(object);
    if (!children) {
        hc_node_clear(&name);
        return false;
    }
    children[2 * member] = name;
    children[2 * member + 1] = item;
    if (was_full)
        hc_node_index_keys(object);
    else
        index_member(object, member);
    return true;
}

static hc_status check_insertion(const hc_value *container, hc_type type, const hc_value *item)
{
    if (!container || !item)
        return HC_ERR_NO_MEMORY;
    return container->type == type && container != item ? HC_OK : HC_ERR_INVALID;
}

/* After a success the container has the item's contents, and only its shell is left. */
static hc_status release_item(const hc_value *container, hc_value *item, hc_status status)
{
    if (status == HC_OK)
        free(item);
    else if (item != container)
        hc_value_free(item);
    return status;
}

hc_status hc_value_append(hc_value *array, hc_value *item)
{
    hc_status status = check_insertion(array, HC_ARRAY, item);
    if (status != HC_OK)
        return release_item(array, item, status);
    hc_value *children = grow(array);
    if (!children)
        return release_item(array, item, HC_ERR_NO_MEMORY);
    children[array->size - 1] = *item;
    return release_item(array, item, HC_OK);
}

hc_status hc_value_set(hc_value *object, const char *key, hc_value *item)
{
    return hc_value_set_n(object, key, key ? strlen(key) : 0, item);
}

hc_status hc_value_set_n(hc_value *object, const char *key, size_t key_size, hc_value *item)
{
    hc_status status = key ? check_insertion(object, HC_OBJECT, item) : HC_ERR_INVALID;
    if (status != HC_OK)
        return release_item(object, item, status);
    hc_value *existing = hc_node_find(object, key, key_size);
    if (existing) {
        hc_node_clear(existing);
        *existing = *item;
    } else if (!add_member(object, key, key_size, *item)) {
        status = HC_ERR_NO_MEMORY;
    }
    return release_item(object, item, status);
}

/* Children that are still to be copied. */
typedef struct copy_task {
    hc_value *to;
    const hc_value *from;
    size_t count;
} copy_task;

/* Children start as null, so that a copy can be freed at any point. */
static bool copy_node(hc_value *to, const hc_value *from, hc_buffer *tasks)
{
    if (from->inline_size == HC_NODE_ON_HEAP)
        return hc_node_init_text(to, from->type, from->heap_text, from->size);
    size_t count = hc_node_child_count(from);
    if (count == 0) {
        *to = *from;
        return true;
    }
    copy_task task = {calloc(1, hc_node_block_size(from)), from->children, count};
    if (!task.to)
        return false;
    *to = *from;
    to->children = task.to;
    to->lodged = false;
    if (slot_count(from) > 0)
        memcpy(slots_of(to), slots_of(from), slot_count(from) * sizeof(uint32_t));
    hc_buffer_append(tasks, &task, sizeof task);
    return !tasks->failed;
}

hc_value *hc_value_copy(const hc_value *value)
{
    hc_value *copy = value ? hc_value_new_null() : NULL;
    hc_buffer tasks = {0};
    bool ok = copy && copy_node(copy, value, &tasks);
    while (ok && tasks.size > 0) {
        copy_task task;
        memcpy(&task, tasks.data + tasks.size - sizeof task, sizeof task);
        hc_buffer_truncate(&tasks, tasks.size - sizeof task);
        for (size_t i = 0; ok && i < task.count; i++)
            ok = copy_node(&task.to[i], &task.from[i], &tasks);
    }
    hc_buffer_free(&tasks);
    if (ok)
        return copy;
    hc_value_free(copy);
    return NULL;
}
