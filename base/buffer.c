#include "base/buffer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

enum { FIRST_CAPACITY = 128 };

bool hc_buffer_reserve(hc_buffer *buffer, size_t extra)
{
    if (buffer->failed)
        return false;
    if (buffer->data && extra < buffer->capacity - buffer->size)
        return true;
    if (extra > SIZE_MAX / 4 - buffer->size) {
        buffer->failed = true;
        return false;
    }
    size_t capacity = buffer->capacity ? buffer->capacity + buffer->capacity / 2 : FIRST_CAPACITY;
    if (capacity <= buffer->size + extra)
        capacity = buffer->size + extra + 1;
    char *data = realloc(buffer->data, capacity);
    if (!data) {
        buffer->failed = true;
        return false;
    }
    data[buffer->size] = '\0';
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void hc_buffer_commit(hc_buffer *buffer, size_t written)
{
    buffer->size += written;
    buffer->data[buffer->size] = '\0';
}

void hc_buffer_append(hc_buffer *buffer, const void *bytes, size_t size)
{
    if (size == 0 || !hc_buffer_reserve(buffer, size))
        return;
    memcpy(buffer->data + buffer->size, bytes, size);
    hc_buffer_commit(buffer, size);
}

void hc_buffer_puts(hc_buffer *buffer, const char *text)
{
    hc_buffer_append(buffer, text, strlen(text));
}

void hc_buffer_putc(hc_buffer *buffer, char byte)
{
    hc_buffer_append(buffer, &byte, 1);
}

void hc_buffer_vprintf(hc_buffer *buffer, const char *format, va_list arguments)
{
    char small[256];
    va_list again;
    va_copy(again, arguments);
    int size = vsnprintf(small, sizeof small, format, arguments);
    if (size < 0)
        buffer->failed = true;
    else if ((size_t)size < sizeof small)
        hc_buffer_append(buffer, small, (size_t)size);
    else if (hc_buffer_reserve(buffer, (size_t)size))
        hc_buffer_commit(buffer, (size_t)vsnprintf(buffer->data + buffer->size, (size_t)size + 1,
                                                   format, again));
    va_end(again);
}

void hc_buffer_printf(hc_buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    hc_buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

static bool is_printable(utf8proc_int32_t character)
{
    utf8proc_category_t category = utf8proc_category(character);
    return category != UTF8PROC_CATEGORY_CC && category != UTF8PROC_CATEGORY_CF &&
           category != UTF8PROC_CATEGORY_ZL && category != UTF8PROC_CATEGORY_ZP;
}

void hc_buffer_append_printable(hc_buffer *buffer, const char *bytes, size_t size, size_t max_size)
{
    size_t at = 0;
    while (at < size && at < max_size) {
        utf8proc_int32_t character;
        utf8proc_ssize_t width = utf8proc_iterate((const utf8proc_uint8_t *)bytes + at,
                                                  (utf8proc_ssize_t)(size - at), &character);
        if (width < 1) {
            hc_buffer_printf(buffer, "\\x%02x", (unsigned char)bytes[at++]);
            continue;
        }
        if (character == '\n')
            hc_buffer_puts(buffer, "\\n");
        else if (is_printable(character))
            hc_buffer_append(buffer, bytes + at, (size_t)width);
        else
            hc_buffer_printf(buffer, "\\u%04x", (unsigned)character);
        at += (size_t)width;
    }
    if (at < size)
        hc_buffer_puts(buffer, "...");
}

void hc_append_abridged(hc_buffer *out, const char *bytes, size_t size, size_t most)
{
    if (size <= most) {
        hc_buffer_append(out, bytes, size);
        return;
    }
    size_t half = most / 2;
    hc_buffer_append(out, bytes, half);
    hc_buffer_printf(out, "\n[%zu bytes left out]\n", size - 2 * half);
    hc_buffer_append(out, bytes + size - half, half);
}

void hc_buffer_append_shell_word(hc_buffer *buffer, const char *text)
{
    hc_buffer_putc(buffer, '\'');
    for (const char *quote; (quote = strchr(text, '\'')); text = quote + 1) {
        hc_buffer_append(buffer, text, (size_t)(quote - text));
        hc_buffer_puts(buffer, "'\\''");
    }
    hc_buffer_puts(buffer, text);
    hc_buffer_putc(buffer, '\'');
}

void hc_buffer_append_shell_argument(hc_buffer *buffer, const char *text)
{
    static const char plain[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_./:@+,";
    if (*text && !text[strspn(text, plain)])
        hc_buffer_puts(buffer, text);
    else
        hc_buffer_append_shell_word(buffer, text);
}

const char *hc_buffer_text(const hc_buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

void hc_buffer_drop_front(hc_buffer *buffer, size_t size)
{
    if (size == 0)
        return;
    buffer->size -= size;
    memmove(buffer->data, buffer->data + size, buffer->size + 1);
}

void hc_buffer_truncate(hc_buffer *buffer, size_t size)
{
    if (size >= buffer->size)
        return;
    buffer->size = size;
    buffer->data[size] = '\0';
}

char *hc_buffer_take(hc_buffer *buffer, size_t *size)
{
    if (!hc_buffer_reserve(buffer, 0)) {
        hc_buffer_free(buffer);
        return NULL;
    }
    if (size)
        *size = buffer->size;
    return hc_buffer_move(buffer).data;
}

hc_buffer hc_buffer_move(hc_buffer *buffer)
{
    hc_buffer moved = *buffer;
    *buffer = (hc_buffer){0};
    return moved;
}

void hc_buffer_free(hc_buffer *buffer)
{
    free(hc_buffer_move(buffer).data);
}

char *hc_format(const char *format, ...)
{
    hc_buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    hc_buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    return hc_buffer_take(&text, NULL);
}
