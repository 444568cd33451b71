/* How values lie in memory. A node is 16 bytes; containers hold their children inline, and short
 * text lives in the node. All zeros is null, and a node is moved by plain assignment. */
#ifndef HC_BASE_VALUE_NODE_H
#define HC_BASE_VALUE_NODE_H

#include <hostcall/value.h>

enum { HC_NODE_MAX_INLINE = 14, HC_NODE_ON_HEAP = 15, HC_NODE_MAX_COUNT = 1 << 30 };

/* The type of an integer that is kept as decimal text. */
enum { HC_NODE_BIG_INT = HC_OBJECT + 1 };

struct hc_value {
    union {
        struct {
            union {
                bool truth;
                int64_t integer;
                double real;
                char *heap_text;
                hc_value *children; /* an object's are key, value, key, value; then its index */
            };
            uint32_t size; /* of heap_text, or the number of items or members */
            bool roomy;    /* children has room up to the next power of two */
            bool lodged;   /* its one child follows it, in the block of its parent */
        };
        struct {
            char inline_text[HC_NODE_MAX_INLINE + 1];
            unsigned char inline_size : 4;
            unsigned char type : 4;
        };
    };
};

static inline const char *hc_node_text(const hc_value *node)
{
    return node->inline_size == HC_NODE_ON_HEAP ? node->heap_text : node->inline_text;
}

static inline size_t hc_node_text_size(const hc_value *node)
{
    return node->inline_size == HC_NODE_ON_HEAP ? node->size : node->inline_size;
}

static inline hc_value hc_node_of(unsigned type)
{
    return (hc_value){.type = type};
}

/* Keys count as children. */
static inline size_t hc_node_child_count(const hc_value *node)
{
    if (node->type == HC_OBJECT)
        return (size_t)node->size * 2;
    return node->type == HC_ARRAY ? node->size : 0;
}

/* These two overwrite `node`, and leave it null for want of memory. */
bool hc_node_init_text(hc_value *node, unsigned type, const void *bytes, size_t size);
/* `decimal` is an optional minus sign and digits, without leading zeros. */
bool hc_node_init_integer(hc_value *node, const char *decimal, size_t size);
/* Frees all that the node holds, and leaves it null. */
void hc_node_clear(hc_value *node);

/* The bytes that a container's `children` must have, index included. */
size_t hc_node_block_size(const hc_value *container);
/* Indexes an object's keys. Returns the first member whose key repeats, else the member count. */
size_t hc_node_index_keys(hc_value *object);
/* A member's value, or NULL. */
hc_value *hc_node_find(const hc_value *object, const char *key, size_t key_size);

#endif
