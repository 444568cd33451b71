#include "mcp/server/content.h"

#include <string.h>

#include "base/media_type.h"
#include "mcp/server/messages.h"
#include "run/for_model.h"

typedef struct blocks {
    hc_value *content;
    size_t binary_bytes_left;
} blocks;

static hc_value *uri_of(const char *name)
{
    hc_buffer uri = {0};
    hc_buffer_puts(&uri, "hostcall://outputs/");
    hc_mcp_append_uri_path(&uri, name);
    hc_value *string = uri.failed ? NULL : hc_value_new_string(uri.data);
    hc_buffer_free(&uri);
    return string;
}

static void add_text(hc_buffer *text, void *user)
{
    blocks *self = user;
    self->content = hc_with_item(self->content, hc_text_block(text));
}

static hc_value *binary_block(const hc_binary_part *part)
{
    hc_value *block = hc_pair("mimeType", hc_value_new_string(part->media_type));
    hc_value *bytes = hc_value_new_bytes(part->bytes, part->size);
    if (hc_bytes_are_image(part->bytes, part->size))
        return hc_with_text(hc_rpc_with(block, "data", bytes), "type", "image");
    block = hc_rpc_with(hc_rpc_with(block, "uri", uri_of(part->name)), "blob", bytes);
    return hc_with_text(hc_pair("resource", block), "type", "resource");
}

static void add_binary(const hc_binary_part *part, void *user)
{
    blocks *self = user;
    if (part->size <= self->binary_bytes_left && part->size <= HC_CONTENT_FILE_BYTES) {
        self->binary_bytes_left -= part->size;
        self->content = hc_with_item(self->content, binary_block(part));
        return;
    }
    hc_buffer text = {0};
    hc_buffer_printf(&text, "[%s left out: its %zu bytes do not fit; make fewer or smaller ones]",
                     part->name ? part->name : "an image was", part->size);
    add_text(&text, self);
}

hc_value *hc_content_new_result(const hc_content_source *source)
{
    const hc_result *result = source->result;
    hc_buffer remarks = {0};
    if (source->absences)
        hc_buffer_puts(&remarks, source->absences);
    if (source->workspace_was_full)
        hc_buffer_puts(&remarks,
                       "the workspace's disk was full when this began; if it still is, remove "
                       "files with a short program, or pass \"new\" for an empty workspace\n");
    if (source->workspace)
        hc_buffer_printf(&remarks, "workspace: %s\n", source->workspace);
    blocks self = {remarks.failed ? NULL : hc_value_new_array(), HC_CONTENT_ALL_FILES_BYTES};
    hc_result_write_parts(result, hc_buffer_text(&remarks),
                          (hc_part_writer){add_text, add_binary, &self});
    hc_buffer_free(&remarks);
    return hc_tool_result(self.content,
                          hc_result_error(result) || hc_result_exit_code(result) != 0);
}
