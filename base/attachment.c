#include "base/attachment.h"

#include <msgpack.h>
#include <string.h>

#include "base/json.h"
#include "base/value_node.h"

/* A failure stays in the buffer, for its owner to check once. */
static int append_packed(void *out, const char *bytes, size_t size)
{
    hc_buffer_append(out, bytes, size);
    return 0;
}

static void pack_path(msgpack_packer *packer, const hc_value_path *path, size_t steps_below)
{
    if (!path) {
        msgpack_pack_array(packer, steps_below);
        return;
    }
    pack_path(packer, path->parent, steps_below + 1);
    if (path->key)
        msgpack_pack_str_with_body(packer, path->key, path->key_size);
    else
        msgpack_pack_uint64(packer, path->index);
}

void hc_attachment_add(hc_buffer *out, const hc_value_path *path, const void *bytes, size_t size)
{
    msgpack_packer packer = {out, append_packed};
    msgpack_pack_array(&packer, 2);
    pack_path(&packer, path, 0);
    msgpack_pack_bin_with_body(&packer, bytes, size);
}

void hc_attachment_finish(hc_buffer *out, size_t start, size_t count)
{
    size_t end = out->size;
    msgpack_pack_array(&(msgpack_packer){out, append_packed}, count);
    if (out->failed)
        return;
    char header[1 + sizeof(uint32_t)];
    size_t header_size = out->size - end;
    memcpy(header, out->data + end, header_size);
    memmove(out->data + start + header_size, out->data + start, end - start);
    memcpy(out->data + start, header, header_size);
}

/* msgpack-c's unpacker allocates from declared lengths, so a guest's bytes never reach it. */
typedef struct cursor {
    const unsigned char *at;
    size_t left;
    hc_error **error;
} cursor;

/* A type's tags: `fixed_count` that hold the number themselves, then `sized_count` that are
 * followed by a big-endian number of `first_width`, twice that, ... bytes. */
typedef struct family {
    unsigned fixed_tag, fixed_count, sized_tag, sized_count, first_width;
} family;

static const family arrays = {0x90, 16, 0xdc, 2, 2};
static const family strings = {0xa0, 32, 0xd9, 3, 1};
static const family binaries = {0, 0, 0xc4, 3, 1};
static const family indexes = {0x00, 128, 0xcc, 4, 1};

static void advance(cursor *in, size_t size)
{
    in->at += size;
    in->left -= size;
}

static bool take_number(cursor *in, const family *type, uint64_t *number)
{
    if (in->left == 0)
        return false;
    unsigned tag = in->at[0];
    size_t width = 0;
    if (tag - type->fixed_tag < type->fixed_count) {
        *number = tag - type->fixed_tag;
    } else if (tag - type->sized_tag < type->sized_count) {
        width = (size_t)type->first_width << (tag - type->sized_tag);
        if (width >= in->left)
            return false;
        *number = 0;
        for (size_t i = 1; i <= width; i++)
            *number = *number << 8 | in->at[i];
    } else {
        return false;
    }
    advance(in, 1 + width);
    return true;
}

static bool take_bytes(cursor *in, const family *type, const char **bytes, size_t *size)
{
    cursor after = *in;
    uint64_t declared;
    if (!take_number(&after, type, &declared) || declared > after.left)
        return false;
    *bytes = (const char *)after.at;
    *size = (size_t)declared;
    advance(&after, *size);
    *in = after;
    return true;
}

static hc_status refuse_shape(const cursor *in)
{
    return hc_fail(in->error, HC_ERR_INVALID,
                   "the attachment is cut short or is not MessagePack [[path, bin], ...]");
}

static hc_status place_bytes(cursor *in, hc_value *target, const hc_value_path *path)
{
    const char *bytes;
    size_t size;
    if (!take_bytes(in, &binaries, &bytes, &size))
        return refuse_shape(in);
    if (target->type != HC_NULL)
        return hc_fail_at_path(in->error, HC_ERR_INVALID, path,
                               "the attachment has bytes for a value that is not null");
    return hc_node_init_text(target, HC_BYTES, bytes, size) ? HC_OK : hc_fail_memory(in->error);
}

static hc_status follow_path(cursor *in, hc_value *node, const hc_value_path *path, uint64_t steps)
{
    if (steps == 0)
        return place_bytes(in, node, path);
    hc_value_path step = {.parent = path};
    hc_value *child = NULL;
    uint64_t index;
    if (take_number(in, &indexes, &index)) {
        step.index = (size_t)index;
        if (node->type == HC_ARRAY && index < node->size)
            child = &node->children[index];
    } else if (!take_bytes(in, &strings, &step.key, &step.key_size)) {
        return refuse_shape(in);
    } else if (node->type == HC_OBJECT) {
        child = hc_node_find(node, step.key, step.key_size);
    }
    if (!child)
        return hc_fail_at_path(in->error, HC_ERR_INVALID, &step,
                               "the attachment has bytes for a value that does not exist");
    return follow_path(in, child, &step, steps - 1);
}

hc_status hc_json_attach(hc_value *root, const char *attachment, size_t size, hc_error **error)
{
    cursor in = {(const unsigned char *)attachment, size, error};
    uint64_t entries;
    if (!take_number(&in, &arrays, &entries))
        return refuse_shape(&in);
    for (; entries > 0; entries--) {
        uint64_t fields;
        uint64_t steps;
        if (!take_number(&in, &arrays, &fields) || fields != 2 ||
            !take_number(&in, &arrays, &steps) || steps > HC_MAX_NESTING)
            return refuse_shape(&in);
        hc_status status = follow_path(&in, root, NULL, steps);
        if (status != HC_OK)
            return status;
    }
    return in.left == 0 ? HC_OK : refuse_shape(&in);
}
