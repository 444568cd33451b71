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
static const char no_system_descriptors[] =
    "the system has too many open files; raise fs.file-max, or run fewer at once";

const char *hc_status_name(hc_status status)
{
    static const char *const names[] = {
        [HC_OK] = "ok",
        [HC_ERR_NO_MEMORY] = "no_memory",
        [HC_ERR_INVALID] = "invalid",
        [HC_ERR_NOT_FOUND] = "not_found",
        [HC_ERR_EXISTS] = "exists",
        [HC_ERR_SYSTEM] = "system",
        [HC_ERR_TIMEOUT] = "timeout",
        [HC_ERR_CANCELLED] = "cancelled",
        [HC_ERR_LIMIT] = "limit",
        [HC_ERR_UNSUPPORTED] = "unsupported",
        [HC_ERR_SEALED] = "sealed",
        [HC_ERR_UNDECLARED] = "undeclared",
        [HC_ERR_BACKEND] = "backend",
        [HC_ERR_BACKEND_TIMEOUT] = "backend_timeout",
        [HC_ERR_SANDBOX_GONE] = "sandbox_gone",
        [HC_ERR_GUEST] = "guest",
        [HC_ERR_NOT_RECLAIMED] = "not_reclaimed",
        [HC_ERR_ISOLATION] = "isolation",
        [HC_ERR_EGRESS] = "egress",
        [HC_ERR_CAPABILITY] = "capability",
        [HC_ERR_OS_FAMILY] = "os_family",
        [HC_ERR_CAPABILITY_DENIED] = "capability_denied",
        [HC_ERR_IDENTITY_DENIED] = "identity_denied",
        [HC_ERR_QUEUED_TIMEOUT] = "queued_timeout",
        [HC_ERR_NOT_CONFINED] = "not_confined",
        [HC_ERR_LINK] = "link",
        [HC_ERR_OUTPUT_MISSING] = "output_missing",
        [HC_ERR_SIZE_UNKNOWN] = "size_unknown",
        [HC_ERR_NAME_COLLISION] = "name_collision",
        [HC_ERR_LANDING_NOT_CONFINED] = "landing_not_confined",
    };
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

const char *hc_errno_text(int errno_value, char *space, size_t size)
{
    if (errno_value == EMFILE)
        return HC_NO_DESCRIPTORS;
    if (errno_value == ENFILE)
        return no_system_descriptors;
    return strerror_r(errno_value, space, size);
}

bool hc_error_lacks_descriptors(const hc_error *error)
{
    const char *message = hc_error_message(error);
    return strstr(message, HC_NO_DESCRIPTORS) || strstr(message, no_system_descriptors);
}

hc_status hc_fail_exhausted(hc_error **error)
{
    if (errno != EMFILE && errno != ENFILE)
        return hc_fail_memory(error);
    char reason[128];
    return hc_fail(error, HC_ERR_SYSTEM, "%s", hc_errno_text(errno, reason, sizeof reason));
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
    hc_buffer_printf(&text, ": %s", hc_errno_text(errno_value, reason, sizeof reason));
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
