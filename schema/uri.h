/* As much of RFC 3986 as $id and $ref need. */
#ifndef HC_SCHEMA_URI_H
#define HC_SCHEMA_URI_H

#include "base/buffer.h"

/* `reference` without its fragment, taken from `base`. A new string, or NULL for want of memory. */
char *hc_uri_resolve(const char *base, const char *reference);
/* Appends the fragment of `reference`, with percent escapes decoded. */
void hc_uri_fragment(const char *reference, hc_buffer *out);

#endif
