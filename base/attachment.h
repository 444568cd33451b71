/* An attachment carries a value's bytes beside its JSON, which would need base64 for them. It is
 * MessagePack, `[[path, bin], ...]`. This writes one, and hc_json_attach reads one. */
#ifndef HC_BASE_ATTACHMENT_H
#define HC_BASE_ATTACHMENT_H

#include "base/value_path.h"

void hc_attachment_add(hc_buffer *out, const hc_value_path *path, const void *bytes, size_t size);
/* Makes an array of the `count` entries that were added since `out` had `start` bytes. */
void hc_attachment_finish(hc_buffer *out, size_t start, size_t count);

#endif
