/* What the model sees of an execution. The first block is the program's stdout if it has any; its
 * stderr, the host's remarks and each file have blocks of their own. */
#ifndef HC_MCP_SERVER_CONTENT_H
#define HC_MCP_SERVER_CONTENT_H

#include "base/buffer.h"
#include "run/options.h"

/* All that there is to tell. It borrows what it points to. */
typedef struct hc_content_source {
    const hc_result *result;
    const hc_outputs *outputs; /* that the model asked for */
    const char *failed_calls;  /* from hc_content_note_failure */
    const char *workspace;     /* its handle, or NULL */
    bool workspace_was_full;
} hc_content_source;

/* Adds a line for each of the first few failed calls that differ. A program may catch the error and
 * print nothing of it, and the model would not know what to mend. */
void hc_content_note_failure(hc_buffer *failed_calls, const hc_call *call, hc_refusal refusal,
                             const hc_buffer *response);
/* The result of execute_code; NULL for want of memory. */
hc_value *hc_content_new_result(const hc_content_source *source);

#endif
