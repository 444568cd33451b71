/* The first few failed calls of a run that differ. A program may catch an error and print nothing
 * of it, and then the model that wrote it would not know what to mend. Start from {0}. */
#ifndef HC_REGISTRY_CALL_FAILURES_H
#define HC_REGISTRY_CALL_FAILURES_H

#include <hostcall/registry.h>

#include "base/buffer.h"

enum { HC_FAILURES_KEPT = 5 };

typedef struct hc_failures {
    struct {
        char *name; /* as the guest gave it; empty if its request had none */
        char *reason;
        hc_refusal refusal;
    } items[HC_FAILURES_KEPT];
    size_t count;
} hc_failures;

/* `name` and `reason` may be NULL. For want of memory it adds nothing; the counts still tell. */
void hc_failures_add(hc_failures *failures, const char *name, hc_refusal refusal,
                     const char *reason);
/* A line for each whose reason is not in `already_said`. */
void hc_failures_write(const hc_failures *failures, const hc_buffer *already_said, hc_buffer *text);
void hc_failures_clear(hc_failures *failures);

#endif
