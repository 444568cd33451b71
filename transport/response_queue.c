#include "transport/response_queue.h"

#include <stdlib.h>
#include <utf8proc.h>

hc_queued_response *hc_queued_response_new(uint64_t number)
{
    hc_queued_response *entry = malloc(sizeof *entry);
    if (entry)
        *entry = (hc_queued_response){.number = number, .reply_fifo = "-"};
    return entry;
}

void hc_queued_response_fill(hc_queued_response *entry, hc_response *response)
{
    entry->response.json = hc_buffer_move(&response->json);
    entry->response.attachment = hc_buffer_move(&response->attachment);
}

void hc_queued_response_free(hc_queued_response *entry)
{
    if (!entry)
        return;
    hc_buffer_free(&entry->response.json);
    hc_buffer_free(&entry->response.attachment);
    free(entry);
}

void hc_response_queue_push(hc_response_queue *queue, hc_queued_response *entry)
{
    entry->next = NULL;
    *(queue->last ? &queue->last->next : &queue->first) = entry;
    queue->last = entry;
}

hc_queued_response *hc_response_queue_take(hc_response_queue *queue, uint64_t number)
{
    hc_queued_response *before = NULL;
    hc_queued_response *entry = queue->first;
    for (; entry && entry->number != number; entry = entry->next)
        before = entry;
    if (!entry)
        return NULL;
    *(before ? &before->next : &queue->first) = entry->next;
    if (queue->last == entry)
        queue->last = before;
    return entry;
}

hc_queued_response *hc_response_queue_pop(hc_response_queue *queue)
{
    return queue->first ? hc_response_queue_take(queue, queue->first->number) : NULL;
}

void hc_response_queue_put_back(hc_response_queue *queue, hc_response_queue *front)
{
    if (!front->first)
        return;
    front->last->next = queue->first;
    queue->first = front->first;
    if (!queue->last)
        queue->last = front->last;
    *front = (hc_response_queue){0};
}

void hc_response_queue_clear(hc_response_queue *queue)
{
    for (hc_queued_response *entry; (entry = hc_response_queue_pop(queue));)
        hc_queued_response_free(entry);
}

/* In JSON, anything but ASCII is inside a string, where an escape means the same. */
static size_t append_escape(const char *text, size_t size, hc_buffer *out)
{
    utf8proc_int32_t point;
    utf8proc_ssize_t width =
        utf8proc_iterate((const utf8proc_uint8_t *)text, (utf8proc_ssize_t)size, &point);
    unsigned code = width > 0 ? (unsigned)point : 0xfffd;
    if (code > 0xffff)
        hc_buffer_printf(out, "\\u%04x\\u%04x", 0xd7c0 + (code >> 10), 0xdc00 + (code & 0x3ff));
    else
        hc_buffer_printf(out, "\\u%04x", code);
    return width > 0 ? (size_t)width : 1;
}

bool hc_queued_response_append_ascii(const hc_queued_response *entry, size_t max_size,
                                     hc_buffer *out)
{
    const hc_buffer *json = &entry->response.json;
    if (entry->response.attachment.size || json->size > max_size)
        return false;
    size_t before = out->size;
    for (size_t at = 0; at < json->size;) {
        size_t plain = 0;
        while (at + plain < json->size && (unsigned char)json->data[at + plain] < 0x7f)
            plain++;
        hc_buffer_append(out, json->data + at, plain);
        at += plain;
        if (at < json->size)
            at += append_escape(json->data + at, json->size - at, out);
    }
    if (out->size - before <= max_size)
        return true;
    hc_buffer_truncate(out, before);
    return false;
}
