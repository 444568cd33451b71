/* What the launcher knows of each guest language. */
#ifndef HC_SHIM_LANGUAGE_H
#define HC_SHIM_LANGUAGE_H

#include <hostcall/run.h>

#include "base/buffer.h"

typedef struct hc_language_info {
    const char *name;
    const char *interpreter;
    const char *program_name;
    const char *shim_path; /* relative to the run's host_tools directory */
} hc_language_info;

/* NULL for a value that is no language. */
const hc_language_info *hc_language_lookup(hc_language language);

/* Appends a program's text without the UTF-16, BOM or CRLF that its interpreter would stumble on.
 */
void hc_language_append_program(hc_language language, const char *code, size_t size,
                                hc_buffer *program);

#endif
