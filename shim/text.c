#include "shim/text.h"

#include <string.h>
#include <utf8proc.h>

#include "base/json.h"
#include "base/utf8.h"

static bool is_invisible(int32_t character)
{
    utf8proc_category_t category = utf8proc_category(character);
    return character <= 0xffff && category >= UTF8PROC_CATEGORY_ZL &&
           category <= UTF8PROC_CATEGORY_CF;
}

static void append_escaped(hc_buffer *out, hc_prose place, const char *text, size_t size)
{
    for (size_t at = 0, width; at < size; at += width) {
        int32_t character;
        width = hc_utf8_decode(text + at, size - at, &character);
        if ((place == HC_PROSE_DOCSTRING && (character == '"' || character == '\\')) ||
            (place == HC_PROSE_COMMENT && character == '/' && at > 0 && text[at - 1] == '*'))
            hc_buffer_putc(out, '\\');
        if (character == HC_UTF8_BAD || is_invisible(character))
            hc_buffer_printf(out, "\\u%04x", character < 0 ? 0xfffdU : (unsigned)character);
        else
            hc_buffer_append(out, text + at, width);
    }
}

void hc_append_quoted(hc_buffer *out, const char *text, size_t size)
{
    hc_buffer_putc(out, '"');
    append_escaped(out, HC_PROSE_DOCSTRING, text, size);
    hc_buffer_putc(out, '"');
}

void hc_append_scalar(hc_buffer *out, hc_language language, const hc_value *value)
{
    size_t size;
    const char *text = hc_value_string(value, &size);
    if (text)
        hc_append_quoted(out, text, size);
    else if (hc_value_type(value) == HC_NULL)
        hc_buffer_puts(out, language == HC_PYTHON ? "None" : "null");
    else if (language == HC_PYTHON && hc_value_type(value) == HC_BOOL)
        hc_buffer_puts(out, hc_value_bool(value) ? "True" : "False");
    else if (hc_json_write(value, (hc_json_format){0}, out, NULL) != HC_OK)
        out->failed = true;
    if (language == HC_JAVASCRIPT && hc_value_big_int(value))
        hc_buffer_putc(out, 'n');
}

void hc_append_prose(hc_buffer *out, hc_prose place, const char *margin, const hc_buffer *text)
{
    out->failed |= text->failed;
    for (size_t at = 0, size; at < text->size; at += size + 1) {
        const char *end = memchr(text->data + at, '\n', text->size - at);
        size = end ? (size_t)(end - text->data) - at : text->size - at;
        if (size)
            hc_buffer_puts(out, margin);
        append_escaped(out, place, text->data + at, size);
        hc_buffer_putc(out, '\n');
    }
}

void hc_append_buffer(hc_buffer *out, const hc_buffer *more)
{
    hc_buffer_append(out, hc_buffer_text(more), more->size);
    out->failed |= more->failed;
}
