/* Tools files are written by hand or copied from an editor's settings, so they come with comments,
 * trailing commas and any line ends. This makes strict JSON of one, with every line and column left
 * in place, so that an error can point into the file as its author sees it. */
#ifndef HC_CONFIG_TEXT_H
#define HC_CONFIG_TEXT_H

#include "base/buffer.h"

/* The file as UTF-8 with LF line ends and no byte order mark. The caller frees `text` either way.
 */
hc_status hc_config_read_text(const char *path, hc_bound bound, hc_buffer *text, hc_error **error);

/* Turns comments and trailing commas into spaces, keeping every line and column. */
void hc_config_make_strict(hc_buffer *text);

/* Whether text that is not JSON begins as TOML does, with [TABLE] or KEY = VALUE. */
bool hc_config_is_toml(const char *text);

typedef struct hc_position {
    size_t line;
    size_t column;
} hc_position;

/* Where item or member number `ordinal` of valid JSON starts, counting through all depths from 1.
 * 0 is the whole value. */
hc_position hc_config_locate(const char *json, size_t ordinal);

#endif
