/* Makes, reads and frees values: the arguments and results that pass between programs and tools. */
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/utf8.h"
#include "base/value_node.h"

_Static_assert(sizeof(hc_value) == 16, "the memory that a parsed value takes rests on this");

enum { MAX_INT64_DIGITS = 19 };

bool hc_node_init_text(hc_value *node, unsigned type, const void *bytes, size_t size)
{
    *node = hc_node_of(HC_NULL);
    char *text = node->inline_text;
    if (size <= HC_NODE_MAX_INLINE) {
        node->inline_size = (unsigned char)size;
    } else {
        text = size < UINT32_MAX ? malloc(size + 1) : NULL;
        if (!text)
            return false;
        node->heap_text = text;
        node->size = (uint32_t)size;
        node->inline_size = HC_NODE_ON_HEAP;
    }
    if (size > 0)
        memcpy(text, bytes, size);
    text[size] = '\0';
    node->type = type;
    return true;
}

bool hc_node_init_integer(hc_value *node, const char *decimal, size_t size)
{
    bool negative = decimal[0] == '-';
    if (size - negative > MAX_INT64_DIGITS)
        return hc_node_init_text(node, HC_NODE_BIG_INT, decimal, size);
    uint64_t magnitude = 0;
    for (size_t i = negative; i < size; i++)
        magnitude = magnitude * 10 + (uint64_t)(decimal[i] - '0');
    if (magnitude > (uint64_t)INT64_MAX + negative)
        return hc_node_init_text(node, HC_NODE_BIG_INT, decimal, size);
    *node = hc_node_of(HC_INT);
    node->integer = (int64_t)(negative ? 0 - magnitude : magnitude);
    return true;
}

/* Needs neither stack nor memory: on the way down, the slot of the child being freed is reused to
 * hold its own position and the slot above it. */
void hc_node_clear(hc_value *node)
{
    hc_value *children = node;
    hc_value *above = NULL;
    size_t left = 1;
    while (left > 0 || above) {
        if (left == 0) {
            if (!above->lodged)
                free(children);
            left = above->size;
            children = above - left;
            above = above->children;
            continue;
        }
        hc_value *child = &children[--left];
        size_t count = hc_node_child_count(child);
        if (count > 0) {
            children = child->children;
            child->children = above;
            child->size = (uint32_t)left;
            above = child;
            left = count;
        } else if (child->inline_size == HC_NODE_ON_HEAP) {
            free(child->heap_text);
        }
    }
    *node = hc_node_of(HC_NULL);
}

void hc_value_free(hc_value *value)
{
    if (!value)
        return;
    hc_node_clear(value);
    free(value);
}

static hc_value *new_value(unsigned type)
{
    hc_value *value = malloc(sizeof *value);
    if (value)
        *value = hc_node_of(type);
    return value;
}

static hc_value *new_text(unsigned type, const void *bytes, size_t size)
{
    hc_value *value = bytes || size == 0 ? new_value(HC_NULL) : NULL;
    if (value && hc_node_init_text(value, type, bytes, size))
        return value;
    free(value);
    return NULL;
}

hc_value *hc_value_new_null(void)
{
    return new_value(HC_NULL);
}

hc_value *hc_value_new_bool(bool truth)
{
    hc_value *value = new_value(HC_BOOL);
    if (value)
        value->truth = truth;
    return value;
}

hc_value *hc_value_new_int(int64_t number)
{
    hc_value *value = new_value(HC_INT);
    if (value)
        value->integer = number;
    return value;
}

hc_value *hc_value_new_big_int(const char *decimal)
{
    if (!decimal)
        return NULL;
    bool negative = decimal[0] == '-';
    const char *digits = decimal + negative;
    if (!digits[0] || digits[strspn(digits, "0123456789")])
        return NULL;
    while (digits[0] == '0' && digits[1])
        digits++;
    char *plain = hc_format("%s%s", negative ? "-" : "", digits);
    hc_value *value = plain ? new_value(HC_NULL) : NULL;
    if (value && !hc_node_init_integer(value, plain, strlen(plain))) {
        free(value);
        value = NULL;
    }
    free(plain);
    return value;
}

hc_value *hc_value_new_float(double number)
{
    hc_value *value = new_value(HC_FLOAT);
    if (value)
        value->real = number;
    return value;
}

hc_value *hc_value_new_string(const char *text)
{
    return text ? new_text(HC_STRING, text, strlen(text)) : NULL;
}

hc_value *hc_value_new_string_n(const char *text, size_t size)
{
    return new_text(HC_STRING, text, size);
}

hc_value *hc_value_new_string_lossy(const char *bytes, size_t size)
{
    if (!bytes || size == 0)
        return new_text(HC_STRING, bytes, size);
    hc_buffer text = {0};
    size_t copied = 0;
    for (size_t at = 0; at < size;) {
        int32_t character;
        size_t width = hc_utf8_decode(bytes + at, size - at, &character);
        if (character == HC_UTF8_BAD) {
            hc_buffer_append(&text, bytes + copied, at - copied);
            hc_buffer_puts(&text, "\xef\xbf\xbd");
            copied = at + width;
        }
        at += width;
    }
    if (copied == 0)
        return new_text(HC_STRING, bytes, size);
    hc_buffer_append(&text, bytes + copied, size - copied);
    hc_value *value = text.failed ? NULL : new_text(HC_STRING, text.data, text.size);
    hc_buffer_free(&text);
    return value;
}

hc_value *hc_value_new_bytes(const void *bytes, size_t size)
{
    return new_text(HC_BYTES, bytes, size);
}

hc_value *hc_value_new_array(void)
{
    return new_value(HC_ARRAY);
}

hc_value *hc_value_new_object(void)
{
    return new_value(HC_OBJECT);
}

static bool has_type(const hc_value *value, unsigned type)
{
    return value && value->type == type;
}

static const char *text_of(const hc_value *value, unsigned type, size_t *size)
{
    bool matches = has_type(value, type);
    if (size)
        *size = matches ? hc_node_text_size(value) : 0;
    return matches ? hc_node_text(value) : NULL;
}

hc_type hc_value_type(const hc_value *value)
{
    if (!value)
        return HC_NULL;
    return value->type == HC_NODE_BIG_INT ? HC_INT : (hc_type)value->type;
}

bool hc_value_bool(const hc_value *value)
{
    return has_type(value, HC_BOOL) && value->truth;
}

bool hc_value_int(const hc_value *value, int64_t *number)
{
    bool fits = has_type(value, HC_INT);
    if (fits && number)
        *number = value->integer;
    return fits;
}

const char *hc_value_big_int(const hc_value *value)
{
    return text_of(value, HC_NODE_BIG_INT, NULL);
}

double hc_value_float(const hc_value *value)
{
    if (has_type(value, HC_FLOAT))
        return value->real;
    if (has_type(value, HC_INT))
        return (double)value->integer;
    return has_type(value, HC_NODE_BIG_INT) ? strtod(hc_node_text(value), NULL) : 0;
}

const char *hc_value_string(const hc_value *value, size_t *size)
{
    return text_of(value, HC_STRING, size);
}

const void *hc_value_bytes(const hc_value *value, size_t *size)
{
    return text_of(value, HC_BYTES, size);
}

size_t hc_value_count(const hc_value *value)
{
    return has_type(value, HC_ARRAY) || has_type(value, HC_OBJECT) ? value->size : 0;
}

const hc_value *hc_value_at(const hc_value *container, size_t index)
{
    if (index >= hc_value_count(container))
        return NULL;
    return &container->children[container->type == HC_OBJECT ? 2 * index + 1 : index];
}

const char *hc_value_key_at(const hc_value *object, size_t index, size_t *size)
{
    bool exists = has_type(object, HC_OBJECT) && index < object->size;
    return text_of(exists ? &object->children[2 * index] : NULL, HC_STRING, size);
}

const hc_value *hc_value_get(const hc_value *object, const char *key)
{
    return key ? hc_value_get_n(object, key, strlen(key)) : NULL;
}

const hc_value *hc_value_get_n(const hc_value *object, const char *key, size_t key_size)
{
    return has_type(object, HC_OBJECT) && key ? hc_node_find(object, key, key_size) : NULL;
}
