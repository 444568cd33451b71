#include <stdlib.h>
#include <utf8proc.h>

#include "transport/channel.h"

hc_parcel *hc_parcel_new(uint64_t number)
{
    hc_parcel *parcel = malloc(sizeof *parcel);
    if (parcel)
        *parcel = (hc_parcel){.number = number, .line = "-"};
    return parcel;
}

void hc_parcel_fill(hc_parcel *parcel, hc_response *response)
{
    parcel->response.json = hc_buffer_move(&response->json);
    parcel->response.attachment = hc_buffer_move(&response->attachment);
}

void hc_parcel_free(hc_parcel *parcel)
{
    if (!parcel)
        return;
    hc_buffer_free(&parcel->response.json);
    hc_buffer_free(&parcel->response.attachment);
    free(parcel);
}

void hc_parcels_push(hc_parcels *parcels, hc_parcel *parcel)
{
    parcel->next = NULL;
    *(parcels->last ? &parcels->last->next : &parcels->first) = parcel;
    parcels->last = parcel;
}

hc_parcel *hc_parcels_take(hc_parcels *parcels, uint64_t number)
{
    hc_parcel *before = NULL;
    hc_parcel *parcel = parcels->first;
    for (; parcel && parcel->number != number; parcel = parcel->next)
        before = parcel;
    if (!parcel)
        return NULL;
    *(before ? &before->next : &parcels->first) = parcel->next;
    if (parcels->last == parcel)
        parcels->last = before;
    return parcel;
}

hc_parcel *hc_parcels_pop(hc_parcels *parcels)
{
    return parcels->first ? hc_parcels_take(parcels, parcels->first->number) : NULL;
}

void hc_parcels_put_back(hc_parcels *parcels, hc_parcels *front)
{
    if (!front->first)
        return;
    front->last->next = parcels->first;
    parcels->first = front->first;
    if (!parcels->last)
        parcels->last = front->last;
    *front = (hc_parcels){0};
}

void hc_parcels_clear(hc_parcels *parcels)
{
    for (hc_parcel *parcel; (parcel = hc_parcels_pop(parcels));)
        hc_parcel_free(parcel);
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

bool hc_parcel_append_ascii(const hc_parcel *parcel, size_t max_size, hc_buffer *out)
{
    const hc_buffer *json = &parcel->response.json;
    if (parcel->response.attachment.size || json->size > max_size)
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
