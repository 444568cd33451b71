/* What a model is told of a result, in parts. hc_result_for_model joins them as text, and the MCP
 * server sends each as a content block. */
#ifndef HC_RUN_FOR_MODEL_H
#define HC_RUN_FOR_MODEL_H

#include <hostcall/outputs.h>

#include "base/buffer.h"

enum { HC_MODEL_STREAM_BYTES = 16 << 10 };

/* An image, or an output that is not text. */
typedef struct hc_binary_part {
    const char *name; /* NULL for an image that the program showed */
    const char *media_type;
    const void *bytes;
    size_t size;
} hc_binary_part;

typedef struct hc_part_writer {
    /* Takes `text`, which may have failed, and need not be valid UTF-8. */
    void (*text)(hc_buffer *text, void *user);
    void (*binary)(const hc_binary_part *part, void *user);
    void *user;
} hc_part_writer;

/* The first part is the program's stdout, if it has any. `remarks` is lines to add to the host's.
 */
void hc_result_write_parts(const hc_result *result, const char *remarks, hc_part_writer writer);

#endif
