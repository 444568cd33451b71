#include "base/value_path.h"

enum { STEPS_AT_EACH_END = 5, MAX_KEY_SHOWN = 40 };

static bool is_plain_name(const char *key, size_t size)
{
    if (size == 0 || size > MAX_KEY_SHOWN)
        return false;
    for (size_t i = 0; i < size; i++) {
        bool letter = (key[i] >= 'a' && key[i] <= 'z') || (key[i] >= 'A' && key[i] <= 'Z');
        bool digit = key[i] >= '0' && key[i] <= '9';
        if (!letter && key[i] != '_' && !(digit && i > 0))
            return false;
    }
    return true;
}

static void append_step(hc_buffer *out, const hc_value_path *step)
{
    if (!step->key) {
        hc_buffer_printf(out, "[%zu]", step->index);
    } else if (is_plain_name(step->key, step->key_size)) {
        hc_buffer_putc(out, '.');
        hc_buffer_append(out, step->key, step->key_size);
    } else {
        hc_buffer_puts(out, "[\"");
        hc_buffer_append_printable(out, step->key, step->key_size, MAX_KEY_SHOWN);
        hc_buffer_puts(out, "\"]");
    }
}

void hc_value_path_append(hc_buffer *out, const hc_value_path *path)
{
    size_t depth = 0;
    for (const hc_value_path *step = path; step; step = step->parent)
        depth++;
    hc_buffer_putc(out, '$');
    for (size_t level = 0; level < depth; level++) {
        if (level == STEPS_AT_EACH_END && depth - level > STEPS_AT_EACH_END) {
            hc_buffer_puts(out, "[...]");
            level = depth - STEPS_AT_EACH_END;
        }
        const hc_value_path *step = path;
        for (size_t up = level + 1; up < depth && step->parent; up++)
            step = step->parent;
        append_step(out, step);
    }
}

hc_status hc_fail_at_path(hc_error **error, hc_status status, const hc_value_path *path,
                          const char *format, ...)
{
    hc_buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    hc_buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    hc_buffer_puts(&text, " at ");
    hc_value_path_append(&text, path);
    status = text.failed ? hc_fail_memory(error) : hc_fail(error, status, "%s", text.data);
    hc_buffer_free(&text);
    return status;
}
