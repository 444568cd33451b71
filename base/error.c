#include "base/error.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"

struct hc_error {
    hc_status status;
    char *message;
};

static char no_memory_message[] = "out of memory";
static hc_error no_memory = {HC_ERR_NO_MEMORY, no_memory_message};

const char *hc_status_name(hc_status status)
{
#define STATUS_NAME(status, name) name,
    static const char *const names[] = {HC_STATUS_MAP(STATUS_NAME)};
    return (size_t)status < HC_COUNT(names) ? names[status] : "unknown";
}

hc_status hc_error_status(const hc_error *error)
{
    return error ? error->status : HC_OK;
}

const char *hc_error_message(const hc_error *error)
{
    return error ? error->message : "";
}

void hc_error_free(hc_error *error)
{
    if (!error || error == &no_memory)
        return;
    free(error->message);
    free(error);
}

void hc_error_clear(hc_error **error)
{
    if (!error)
        return;
    hc_error_free(*error);
    *error = NULL;
}

void hc_free(void *memory)
{
    free(memory);
}

hc_status hc_fail_memory(hc_error **error)
{
    if (error && !*error)
        *error = &no_memory;
    return HC_ERR_NO_MEMORY;
}

static hc_error *error_from(hc_status status, hc_buffer *text)
{
    char *message = hc_buffer_take(text, NULL);
    hc_error *error = message ? malloc(sizeof *error) : NULL;
    if (!error) {
        free(message);
        return &no_memory;
    }
    *error = (hc_error){status, message};
    return error;
}

hc_status hc_fail(hc_error **error, hc_status status, const char *format, ...)
{
    if (!error || *error)
        return status;
    hc_buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    hc_buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    *error = error_from(status, &text);
    return status;
}

hc_status hc_fail_errno(hc_error **error, int errno_value, const char *format, ...)
{
    hc_status status = errno_value == ENOMEM ? HC_ERR_NO_MEMORY : HC_ERR_SYSTEM;
    if (!error || *error)
        return status;
    hc_buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    hc_buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    char reason[128];
    hc_buffer_printf(&text, ": %s", strerror_r(errno_value, reason, sizeof reason));
    *error = error_from(status, &text);
    return status;
}

hc_status hc_error_context(hc_error **error, hc_status status, const char *format, ...)
{
    if (!error || !*error || *error == &no_memory)
        return status;
    hc_buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    hc_buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    hc_buffer_printf(&text, ": %s", (*error)->message);
    char *message = hc_buffer_take(&text, NULL);
    if (message) {
        free((*error)->message);
        (*error)->message = message;
    }
    (*error)->status = status;
    return status;
}

hc_status hc_error_pass(hc_error **error, hc_error *cause)
{
    hc_status status = hc_error_status(cause);
    if (error && !*error)
        *error = cause;
    else
        hc_error_free(cause);
    return status;
}
