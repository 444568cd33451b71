/* What a spec or a run says that it will take out of a sandbox. */
#ifndef HC_SANDBOX_FILES_DECLARED_H
#define HC_SANDBOX_FILES_DECLARED_H

#include <hostcall/outputs.h>

#include "sandbox/files/names.h"

enum { HC_MAX_PATTERN_SEGMENTS = 63 };

typedef struct hc_declared_output {
    char *path;
    char *name;
    char *media_type;
    unsigned flags;
    bool is_pattern;
} hc_declared_output;

typedef struct hc_transfer_limits {
    uint64_t of[HC_TRANSFER_FILES + 1]; /* 0 for the default */
} hc_transfer_limits;

/* Start from {0}. */
struct hc_outputs {
    hc_declared_output *items;
    size_t count;
    hc_name_tree landing_names;
    hc_transfer_limits limits;
};

void hc_outputs_clear(hc_outputs *outputs);
/* Adds the declarations of `more`, and not its limits. */
hc_status hc_outputs_extend(hc_outputs *outputs, const hc_outputs *more, hc_error **error);
hc_status hc_outputs_set_limit(hc_outputs *outputs, hc_transfer_limit limit, uint64_t value,
                               hc_error **error);
uint64_t hc_outputs_limit(const hc_outputs *outputs, hc_transfer_limit limit);

#endif
