/* The two tools that the server offers, and their listing. Each function is an hc_job_fn. */
#ifndef HC_MCP_SERVER_TOOLS_H
#define HC_MCP_SERVER_TOOLS_H

#include "mcp/server/job.h"

hc_value *hc_job_list_tools(hc_job *job);   /* describe.c */
hc_value *hc_job_search_tools(hc_job *job); /* search.c */
hc_value *hc_job_execute_code(hc_job *job); /* execute.c */

#endif
