/* Strict JSON, both ways. Faults name their path in the value, such as `$.rows[3].name`.
 *
 * It is our own because a value must reach a tool intact. Of the libraries that Debian packages,
 * jansson refuses integers from 2^63, and json-c silently clamps them and cuts keys at a NUL. */
#ifndef HC_BASE_JSON_H
#define HC_BASE_JSON_H

#include <hostcall/value.h>

#include "base/buffer.h"

enum { HC_DEFAULT_NESTING = 100, HC_MAX_NESTING = 1000, HC_MAX_INT_DIGITS = 4300 };

/* HC_ERR_INVALID for bad text, with line and column; HC_ERR_LIMIT past `max_nesting` containers. */
hc_status hc_json_read(const char *text, size_t size, unsigned max_nesting, hc_value **value,
                       hc_error **error);
/* As hc_json_read, but half of a surrogate pair becomes U+FFFD. Of keys that become equal in this
 * way, the last one's value is kept. */
hc_status hc_json_read_lossy(const char *text, size_t size, unsigned max_nesting, hc_value **value,
                             hc_error **error);

typedef struct hc_json_format {
    unsigned max_nesting; /* 0: HC_MAX_NESTING */
    size_t max_size;      /* of the text and `attachment` together; 0: no limit */
    bool ascii;           /* write \u escapes for all that is not printable ASCII */
    /* If set, bytes are written as null and this gets MessagePack `[[path, bin], ...]`, or stays
     * empty when there are none. A path is an array of keys and indexes. Otherwise base64. */
    hc_buffer *attachment;
} hc_json_format;

/* Appends compact JSON on one line. HC_ERR_LIMIT past a limit, HC_ERR_INVALID for a value that
 * cannot cross. */
hc_status hc_json_write(const hc_value *value, hc_json_format format, hc_buffer *out,
                        hc_error **error);

/* Puts the bytes of an untrusted attachment in place of the nulls that its paths name. */
hc_status hc_json_attach(hc_value *root, const char *attachment, size_t size, hc_error **error);

#endif
