#include "registry/call/failures.h"

#include <stdlib.h>
#include <string.h>

enum { NAME_BYTES = 100, REASON_BYTES = 600 };

void hc_failures_add(hc_failures *failures, const char *name, hc_refusal refusal,
                     const char *reason)
{
    if (failures->count == HC_FAILURES_KEPT)
        return;
    name = name ? name : "";
    reason = reason ? reason : "";
    for (size_t i = 0; i < failures->count; i++)
        if (strncmp(failures->items[i].name, name, NAME_BYTES) == 0 &&
            strncmp(failures->items[i].reason, reason, REASON_BYTES) == 0)
            return;
    /* More is kept than is shown, so that the cut is marked and splits no character. */
    char *own_name = strndup(name, 2 * (size_t)NAME_BYTES);
    char *own_reason = strndup(reason, 2 * (size_t)REASON_BYTES);
    if (!own_name || !own_reason) {
        free(own_name);
        free(own_reason);
        return;
    }
    failures->items[failures->count].name = own_name;
    failures->items[failures->count].reason = own_reason;
    failures->items[failures->count++].refusal = refusal;
}

void hc_failures_write(const hc_failures *failures, const hc_buffer *already_said, hc_buffer *text)
{
    for (size_t i = 0; i < failures->count; i++) {
        const char *name = failures->items[i].name;
        const char *reason = failures->items[i].reason;
        if (*reason &&
            memmem(hc_buffer_text(already_said), already_said->size, reason, strlen(reason)))
            continue;
        hc_buffer_puts(text, "- ");
        hc_buffer_append_printable(text, name, strlen(name), NAME_BYTES);
        hc_buffer_printf(text, " (%s): ", hc_refusal_name(failures->items[i].refusal));
        hc_buffer_append_printable(text, reason, strlen(reason), REASON_BYTES);
        hc_buffer_putc(text, '\n');
    }
}

void hc_failures_clear(hc_failures *failures)
{
    for (size_t i = 0; i < failures->count; i++) {
        free(failures->items[i].name);
        free(failures->items[i].reason);
    }
    failures->count = 0;
}
