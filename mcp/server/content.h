/* One call of execute_code: execute.c runs it, and content.c words its result. */
#ifndef HC_MCP_SERVER_EXECUTION_H
#define HC_MCP_SERVER_EXECUTION_H

#include "mcp/server/workspace.h"

typedef struct hc_execution {
    hc_job *job;
    hc_run_options options; /* borrows all but its outputs from the server's */
    hc_workspace *workspace;
    hc_result *result;
    hc_buffer failures; /* a line for each of the first few that differ */
} hc_execution;

void hc_execution_watch_call(const hc_call *call, hc_refusal refusal, const hc_buffer *response,
                             void *user);
hc_value *hc_execution_report(const hc_execution *execution);

#endif
