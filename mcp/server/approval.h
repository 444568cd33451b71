/* Questions for the client's user, which MCP calls elicitation: our own about approval, and those
 * that a tool's server asks during a call. A legacy client
 * gets a request of ours. A modern one gets an input-required result and repeats its call with the
 * answer. The program waits meanwhile: it is never run again. */
#ifndef HC_MCP_SERVER_APPROVAL_H
#define HC_MCP_SERVER_APPROVAL_H

#include "mcp/jsonrpc.h"
#include "mcp/server/job.h"

/* An approver whose `user` is a job. It blocks until the answer or the question's bound. */
void hc_job_approve(hc_question *question, void *user);
/* Passes the questions of the job's tools on to its client, and to no other. */
hc_elicitor hc_job_elicitor(hc_job *job);

/* Under the lock: the response to an elicitation/create, and a retry with its requestState. */
void hc_approval_take_response(hc_client *client, const hc_rpc_message *message);
void hc_approval_take_retry(hc_client *client, const hc_incoming *request);

#endif
