/* The way from a root to a value, as steps that a recursive walk keeps on its stack. */
#ifndef HC_BASE_VALUE_PATH_H
#define HC_BASE_VALUE_PATH_H

#include "base/buffer.h"

/* NULL is the root. */
typedef struct hc_value_path {
    const struct hc_value_path *parent;
    const char *key; /* NULL in an array */
    size_t key_size;
    size_t index;
} hc_value_path;

/* Printable and bounded, such as `$.rows[3]["first name"]`. */
void hc_value_path_append(hc_buffer *out, const hc_value_path *path);
/* Fails with "PROBLEM at PATH". */
hc_status hc_fail_at_path(hc_error **error, hc_status status, const hc_value_path *path,
                          const char *format, ...) HC_PRINTF(4);

#endif
