#include "mcp/client/event_stream.h"

#include <stdlib.h>

#include "base/byte_order_mark.h"

static hc_status end_event(hc_event_stream *stream)
{
    hc_status status = HC_OK;
    if (stream->data.size > 1 && !stream->other_type)
        status = stream->on_message(stream->data.data, stream->data.size - 1, stream->user);
    hc_buffer_truncate(&stream->data, 0);
    stream->other_type = false;
    return status;
}

/* NULL unless the line is that field. */
static const char *field_value(const char *line, const char *name)
{
    size_t size = strlen(name);
    if (strncmp(line, name, size) != 0 || (line[size] && line[size] != ':'))
        return NULL;
    return line[size] ? line + size + 1 + (line[size + 1] == ' ') : line + size;
}

static hc_status end_line(hc_event_stream *stream)
{
    size_t size = stream->line.size;
    const char *line = hc_skip_byte_order_mark(hc_buffer_text(&stream->line), &size);
    if (size == 0)
        return end_event(stream);
    const char *data = field_value(line, "data");
    const char *type = field_value(line, "event");
    const char *id = field_value(line, "id");
    const char *retry = field_value(line, "retry");
    if (data) {
        hc_buffer_append(&stream->data, data, size - (size_t)(data - line));
        hc_buffer_putc(&stream->data, '\n');
    } else if (type) {
        stream->other_type = *type && strcmp(type, "message") != 0;
    } else if (id) {
        hc_buffer_truncate(&stream->last_id, 0);
        hc_buffer_puts(&stream->last_id, id);
    } else if (retry) {
        stream->retry_ms = strtoll(retry, NULL, 10);
    }
    return stream->data.failed || stream->last_id.failed ? HC_ERR_NO_MEMORY : HC_OK;
}

hc_status hc_event_stream_feed(hc_event_stream *stream, const char *bytes, size_t size)
{
    hc_status status = HC_OK;
    for (const char *end = bytes + size; status == HC_OK && bytes < end;) {
        bytes += stream->after_return && *bytes == '\n';
        const char *stop = bytes;
        while (stop < end && *stop != '\n' && *stop != '\r')
            stop++;
        if (stream->data.size + stream->line.size + (size_t)(stop - bytes) > stream->max_size)
            return HC_ERR_LIMIT;
        hc_buffer_append(&stream->line, bytes, (size_t)(stop - bytes));
        if (stream->line.failed)
            return HC_ERR_NO_MEMORY;
        stream->after_return = stop < end && *stop == '\r';
        if (stop == end)
            break;
        status = end_line(stream);
        hc_buffer_truncate(&stream->line, 0);
        bytes = stop + 1;
    }
    return status;
}

void hc_event_stream_restart(hc_event_stream *stream)
{
    hc_buffer_free(&stream->line);
    hc_buffer_free(&stream->data);
    stream->after_return = stream->other_type = false;
}

void hc_event_stream_free(hc_event_stream *stream)
{
    hc_event_stream_restart(stream);
    hc_buffer_free(&stream->last_id);
}
