/* Making errors, and writing to the host's log. The library runs in somebody else's process, so it
 * never prints or exits. A function returns a status and fills in an error, and its callers add
 * context on the way up. */
#ifndef HC_BASE_ERROR_H
#define HC_BASE_ERROR_H

#include <hostcall/base.h>

#define HC_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define HC_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define HC_NO_DESCRIPTORS                                                                          \
    "the host has too many open files; raise `ulimit -n`, or run fewer at once"

/* Needs no memory itself. */
hc_status hc_fail_memory(hc_error **error);
/* After a NULL from what needs a descriptor as well as memory, as hc_cancel_new does. errno says
 * which of them ran out. */
hc_status hc_fail_exhausted(hc_error **error);
/* As strerror_r, but names the remedy when descriptors have run out. */
const char *hc_errno_text(int errno_value, char *space, size_t size);
/* Whether the message has one of those remedies. It is all that survives a backend, and may quote a
 * guest, so let this decide no more than a bounded wait. */
bool hc_error_lacks_descriptors(const hc_error *error);
/* "MESSAGE: the text of errno_value", as HC_ERR_SYSTEM (or HC_ERR_NO_MEMORY for ENOMEM). */
hc_status hc_fail_errno(hc_error **error, int errno_value, const char *format, ...) HC_PRINTF(3);
/* Puts "CONTEXT: " before the message of a set error, and returns `status`. */
hc_status hc_error_context(hc_error **error, hc_status status, const char *format, ...)
    HC_PRINTF(3);
/* Moves `cause` into *error, or frees it if there is no room. Returns its status. */
hc_status hc_error_pass(hc_error **error, hc_error *cause);
void hc_error_clear(hc_error **error);

/* Control characters in the message are escaped, so it may quote a guest. */
void hc_log(hc_log_level level, const char *format, ...) HC_PRINTF(2);

#endif
