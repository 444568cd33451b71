/* What kind of file some bytes are. */
#ifndef HC_BASE_MEDIA_TYPE_H
#define HC_BASE_MEDIA_TYPE_H

#include <stdbool.h>
#include <stddef.h>

/* An image's type, application/pdf, text/plain for UTF-8, or application/octet-stream. It goes by
 * content, since a model's API rejects a whole conversation for one mislabelled image. */
const char *hc_media_type_of_bytes(const void *content, size_t size);
/* The same, but text and unknown bytes go by a well-known extension of `name`. */
const char *hc_media_type_of_file(const char *name, const void *content, size_t size);
/* Whether they are PNG, JPEG, GIF or WebP, the images that models can see. */
bool hc_bytes_are_image(const void *content, size_t size);

#endif
