/* An execution's result as MCP content blocks. */
#ifndef HC_MCP_SERVER_CONTENT_H
#define HC_MCP_SERVER_CONTENT_H

#include "base/buffer.h"
#include "run/options.h"

enum {
    HC_CONTENT_FILE_BYTES = 4 << 20,
    /* With base64 this stays under the 10 MiB at which some clients drop a message. */
    HC_CONTENT_ALL_FILES_BYTES = 6 << 20
};

/* All that there is to tell. It borrows what it points to. */
typedef struct hc_content_source {
    const hc_result *result;
    const char *workspace; /* its handle, or NULL */
    bool workspace_was_full;
    const char *absences; /* lines about servers that give no tools, or NULL */
} hc_content_source;

/* The result of execute_code; NULL for want of memory. */
hc_value *hc_content_new_result(const hc_content_source *source);

#endif
