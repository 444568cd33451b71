#include "run/for_model.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/media_type.h"
#include "run/outputs/artifact.h"
#include "run/result.h"

enum { NAME_BYTES = 100, NOTE_BYTES = 1000, ALL_TEXT_FILES_BYTES = 32 << 10 };

static void write_stream(const hc_result *result, hc_output_stream stream, hc_buffer *text)
{
    size_t size = 0;
    const char *bytes = hc_result_output(result, stream, &size);
    if (size == 0)
        return;
    size_t shown = size < HC_MODEL_STREAM_BYTES ? size : HC_MODEL_STREAM_BYTES;
    uint64_t left_out = hc_result_output_dropped(result, stream) + (size - shown);
    size_t tail = shown - shown / 2;
    hc_buffer_puts(text, stream == HC_STDERR ? "[stderr]\n" : "");
    hc_buffer_append(text, bytes, shown / 2);
    if (left_out)
        hc_buffer_printf(text, "\n[%" PRIu64 " bytes left out; print less]\n", left_out);
    hc_buffer_append(text, bytes + size - tail, tail);
}

static void write_line(hc_buffer *text, const char *line)
{
    hc_append_abridged(text, line, strlen(line), NOTE_BYTES);
    hc_buffer_putc(text, '\n');
}

static void write_failed_calls(const hc_result *result, const hc_buffer *printed, hc_buffer *text)
{
    const hc_ledger_counts *calls = &result->outcome.calls;
    if (calls->refused + calls->failed == 0)
        return;
    hc_buffer reasons = {0};
    hc_failures_write(&result->outcome.failures, printed, &reasons);
    hc_buffer_printf(text, "%" PRIu64 " of %" PRIu64 " tool calls failed%s\n%s",
                     calls->refused + calls->failed, calls->total, reasons.size ? ":" : "",
                     hc_buffer_text(&reasons));
    text->failed |= reasons.failed;
    hc_buffer_free(&reasons);
}

static void write_absent_outputs(const hc_buffer *names, hc_buffer *text)
{
    for (size_t at = 0; at < names->size; at += strlen(names->data + at) + 1)
        hc_buffer_printf(text, "the program wrote no output \"%.*s\" in its working directory\n",
                         NAME_BYTES, names->data + at);
}

static void write_remarks(const hc_result *result, const hc_buffer *printed, hc_buffer *text)
{
    hc_buffer_puts(text, "[hostcall] ");
    if (hc_result_error(result))
        write_line(text, hc_error_message(hc_result_error(result)));
    else
        hc_buffer_printf(text, "exit code %d\n", hc_result_exit_code(result));
    write_failed_calls(result, printed, text);
    for (size_t i = 0; hc_result_note(result, i); i++)
        write_line(text, hc_result_note(result, i));
    if (result->artifacts)
        write_absent_outputs(&result->artifacts->absent, text);
}

static void write_file(const hc_artifact *artifact, size_t text_bytes, hc_part_writer writer)
{
    hc_binary_part part = {.name = hc_artifact_name(artifact),
                           .bytes = hc_artifact_bytes(artifact),
                           .size = hc_artifact_size(artifact)};
    part.media_type = part.bytes ? hc_media_type_of_bytes(part.bytes, part.size) : NULL;
    if (part.bytes && strcmp(part.media_type, "text/plain") != 0) {
        writer.binary(&part, writer.user);
        return;
    }
    hc_buffer text = {0};
    hc_buffer_printf(&text, "[file %s]\n", part.name);
    if (part.bytes)
        hc_append_abridged(&text, part.bytes, part.size, text_bytes);
    else /* It has landed, and where is for the host alone to know. */
        write_line(&text, hc_artifact_display(artifact));
    writer.text(&text, writer.user);
}

void hc_result_write_parts(const hc_result *result, const char *remarks, hc_part_writer writer)
{
    hc_buffer printed = {0};
    hc_buffer text = {0};
    for (unsigned stream = HC_STDOUT; stream <= HC_STDERR; stream++) {
        write_stream(result, (hc_output_stream)stream, &text);
        hc_buffer_append(&printed, hc_buffer_text(&text), text.size);
        if (text.size || text.failed)
            writer.text(&text, writer.user);
    }
    if (hc_result_value_text(result)) {
        hc_buffer_printf(&text, "[value]\n%s", hc_result_value_text(result));
        writer.text(&text, writer.user);
    }
    write_remarks(result, &printed, &text);
    hc_buffer_puts(&text, remarks);
    writer.text(&text, writer.user);
    hc_buffer_free(&printed);

    hc_binary_part image = {0};
    for (size_t i = 0; (image.bytes = hc_result_image(result, i, &image.size, &image.media_type));
         i++)
        writer.binary(&image, writer.user);
    size_t files = 0;
    while (hc_result_artifact(result, files))
        files++;
    for (size_t i = 0; i < files; i++)
        write_file(hc_result_artifact(result, i), ALL_TEXT_FILES_BYTES / files, writer);
}

static void end_line(hc_buffer *text)
{
    if (text->size && text->data[text->size - 1] != '\n')
        hc_buffer_putc(text, '\n');
}

static void join_text(hc_buffer *part, void *user)
{
    hc_buffer *whole = user;
    hc_buffer_append(whole, hc_buffer_text(part), part->size);
    whole->failed |= part->failed;
    hc_buffer_free(part);
    end_line(whole);
}

static void name_binary(const hc_binary_part *part, void *whole)
{
    hc_buffer_printf(whole, "[%s%s: %s, %zu bytes]\n", part->name ? "file " : "image",
                     part->name ? part->name : "", part->media_type, part->size);
}

hc_status hc_result_for_model(const hc_result *result, char **text, hc_error **error)
{
    hc_buffer whole = {0};
    hc_result_write_parts(result, "", (hc_part_writer){join_text, name_binary, &whole});
    /* A NUL that the program printed would end the text before the host's remarks. */
    for (size_t i = 0; i < whole.size; i++)
        if (whole.data[i] == '\0')
            whole.data[i] = '\xff';
    hc_value *valid = whole.failed ? NULL : hc_value_new_string_lossy(whole.data, whole.size);
    *text = valid ? strdup(hc_value_string(valid, NULL)) : NULL;
    hc_value_free(valid);
    hc_buffer_free(&whole);
    return *text ? HC_OK : hc_fail_memory(error);
}
