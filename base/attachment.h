/* Writing an attachment: MessagePack `[[path, bin], ...]`. hc_json_attach reads one. */
#ifndef HC_BASE_ATTACHMENT_H
#define HC_BASE_ATTACHMENT_H

#include "base/value_path.h"

void hc_attachment_add(hc_buffer *out, const hc_value_path *path, const void *bytes, size_t size);
/* Makes an array of the `count` entries that were added since `out` had `start` bytes. */
void hc_attachment_finish(hc_buffer *out, size_t start, size_t count);

#endif
