#include "mcp/server/content.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/utf8.h"
#include "mcp/server/messages.h"

enum {
    NAME_BYTES = 100,
    REASON_BYTES = 600,
    ENOUGH_FAILURE_BYTES = 1500,
    NOTE_BYTES = 1000,
    ALL_TEXT_FILES_BYTES = 32 << 10
};

void hc_content_note_failure(hc_buffer *failed_calls, const hc_call *call, hc_refusal refusal,
                             const hc_buffer *response)
{
    if (failed_calls->size > ENOUGH_FAILURE_BYTES)
        return;
    hc_value *answer = NULL;
    hc_value_from_json(hc_buffer_text(response), response->size, &answer, NULL);
    size_t size = 0;
    const char *reason = hc_value_string(hc_value_get(answer, "refusal"), &size);
    const char *name = hc_call_tool_name(call);
    hc_buffer line = {0};
    hc_buffer_puts(&line, "- ");
    if (name)
        hc_buffer_append_printable(&line, name, strlen(name), NAME_BYTES);
    hc_buffer_printf(&line, " (%s): ", hc_refusal_name(refusal));
    if (reason)
        hc_buffer_append_printable(&line, reason, size, REASON_BYTES);
    hc_buffer_putc(&line, '\n');
    if (!line.failed && !strstr(hc_buffer_text(failed_calls), line.data))
        hc_buffer_puts(failed_calls, line.data);
    hc_buffer_free(&line);
    hc_value_free(answer);
}

static hc_value *with_stream(hc_value *content, const hc_result *result, hc_output_stream stream)
{
    size_t size = 0;
    const char *bytes = hc_result_output(result, stream, &size);
    if (size == 0)
        return content;
    uint64_t dropped = hc_result_output_dropped(result, stream);
    size_t head = dropped ? size / 2 : size;
    hc_buffer text = {0};
    hc_buffer_puts(&text, stream == HC_STDERR ? "[stderr]\n" : "");
    hc_buffer_append(&text, bytes, head);
    if (dropped)
        hc_buffer_printf(&text, "\n[%" PRIu64 " bytes left out; print less]\n", dropped);
    hc_buffer_append(&text, bytes + head, size - head);
    return hc_with_item(content, hc_text_block(&text));
}

static hc_value *with_value(hc_value *content, const hc_result *result)
{
    if (!hc_result_value_text(result))
        return content;
    hc_buffer text = {0};
    hc_buffer_printf(&text, "[value]\n%s", hc_result_value_text(result));
    return hc_with_item(content, hc_text_block(&text));
}

static void write_line(hc_buffer *text, const char *line)
{
    hc_append_abridged(text, line, strlen(line), NOTE_BYTES);
    hc_buffer_putc(text, '\n');
}

static void write_missing_outputs(const hc_content_source *source, hc_buffer *text)
{
    const hc_outputs *declared = source->outputs;
    for (size_t i = 0, found = 0; i < declared->count; i++) {
        const char *name = declared->items[i].name;
        const hc_artifact *artifact = hc_result_artifact(source->result, found);
        if (artifact && strcmp(hc_artifact_name(artifact), name) == 0)
            found++;
        else
            hc_buffer_printf(text,
                             "the program wrote no output \"%.*s\" in its working directory\n",
                             NAME_BYTES, name);
    }
}

static hc_value *remarks(const hc_content_source *source)
{
    const hc_result *result = source->result;
    hc_buffer text = {0};
    hc_buffer_puts(&text, "[hostcall] ");
    if (hc_result_error(result)) {
        write_line(&text, hc_error_message(hc_result_error(result)));
    } else {
        hc_buffer_printf(&text, "exit code %d\n", hc_result_exit_code(result));
        write_missing_outputs(source, &text);
    }
    uint64_t failed =
        hc_result_calls(result, HC_CALLS_REFUSED) + hc_result_calls(result, HC_CALLS_FAILED);
    if (failed)
        hc_buffer_printf(&text, "%" PRIu64 " of %" PRIu64 " tool calls failed:\n%s", failed,
                         hc_result_calls(result, HC_CALLS_TOTAL), source->failed_calls);
    for (size_t i = 0; hc_result_note(result, i); i++)
        write_line(&text, hc_result_note(result, i));
    if (source->workspace_was_full)
        write_line(&text, "the workspace's disk was full when this began; if it still is, remove "
                          "files with a short program, or pass \"new\" for an empty workspace");
    if (source->workspace)
        hc_buffer_printf(&text, "workspace: %s\n", source->workspace);
    return hc_text_block(&text);
}

/* By content, since a model's API rejects a whole conversation for one mislabelled image. */
static const char *media_type_of(const char *bytes, size_t size)
{
    static const struct {
        size_t offset;
        const char *signature;
        const char *media_type;
    } kinds[] = {
        {0, "\x89PNG\r\n\x1a\n", "image/png"},
        {0, "\xff\xd8\xff", "image/jpeg"},
        {0, "GIF87a", "image/gif"},
        {0, "GIF89a", "image/gif"},
        {8, "WEBPVP8", "image/webp"},
        {0, "%PDF-", "application/pdf"},
    };
    for (size_t i = 0; i < HC_COUNT(kinds); i++) {
        size_t length = strlen(kinds[i].signature);
        if (size >= kinds[i].offset + length &&
            memcmp(bytes + kinds[i].offset, kinds[i].signature, length) == 0)
            return kinds[i].media_type;
    }
    int32_t character = ' ';
    for (size_t at = 0; at < size && character > 0;)
        at += hc_utf8_decode(bytes + at, size - at, &character);
    return character > 0 ? "text/plain" : "application/octet-stream";
}

static hc_value *uri_of(const char *name)
{
    hc_buffer uri = {0};
    hc_buffer_puts(&uri, "hostcall://outputs/");
    for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
        if ((*at < 0x80 && isalnum(*at)) || strchr("-._~/", *at))
            hc_buffer_putc(&uri, (char)*at);
        else
            hc_buffer_printf(&uri, "%%%02X", *at);
    }
    hc_value *string = uri.failed ? NULL : hc_value_new_string(uri.data);
    hc_buffer_free(&uri);
    return string;
}

static hc_value *file_block(const hc_artifact *artifact, size_t text_bytes)
{
    const char *bytes = hc_artifact_bytes(artifact);
    size_t size = hc_artifact_size(artifact);
    const char *media_type = media_type_of(bytes, size);
    if (strcmp(media_type, "text/plain") == 0) {
        hc_buffer text = {0};
        hc_buffer_printf(&text, "[file %s]\n", hc_artifact_name(artifact));
        hc_append_abridged(&text, bytes, size, text_bytes);
        return hc_text_block(&text);
    }
    hc_value *block = hc_pair("mimeType", hc_value_new_string(media_type));
    if (strncmp(media_type, "image/", strlen("image/")) == 0)
        return hc_with_text(hc_rpc_with(block, "data", hc_value_new_bytes(bytes, size)), "type",
                            "image");
    block = hc_rpc_with(block, "uri", uri_of(hc_artifact_name(artifact)));
    block = hc_rpc_with(block, "blob", hc_value_new_bytes(bytes, size));
    return hc_with_text(hc_pair("resource", block), "type", "resource");
}

hc_value *hc_content_new_result(const hc_content_source *source)
{
    const hc_result *result = source->result;
    hc_value *content = with_stream(hc_value_new_array(), result, HC_STDOUT);
    content = with_value(with_stream(content, result, HC_STDERR), result);
    content = hc_with_item(content, remarks(source));
    for (size_t i = 0; hc_result_artifact(result, i); i++) {
        size_t share = ALL_TEXT_FILES_BYTES / source->outputs->count;
        content = hc_with_item(content, file_block(hc_result_artifact(result, i), share));
    }
    return hc_tool_result(content, hc_result_error(result) || hc_result_exit_code(result) != 0);
}
