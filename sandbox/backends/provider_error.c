#include "sandbox/backends/provider_error.h"

#include <stdarg.h>

#include "base/buffer.h"

enum { MAX_MESSAGE_BYTES = 2000 };

hc_status hc_fail_provider(hc_error **error, hc_status status, const char *format, ...)
{
    hc_buffer raw = {0};
    hc_buffer printable = {0};
    va_list arguments;
    va_start(arguments, format);
    hc_buffer_vprintf(&raw, format, arguments);
    va_end(arguments);
    hc_buffer_append_printable(&printable, hc_buffer_text(&raw), raw.size, MAX_MESSAGE_BYTES);
    status = raw.failed || printable.failed
                 ? hc_fail_memory(error)
                 : hc_fail(error, status, "%s", hc_buffer_text(&printable));
    hc_buffer_free(&raw);
    hc_buffer_free(&printable);
    return status;
}
