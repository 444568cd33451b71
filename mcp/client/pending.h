/* The requests that wait for an answer on one stream, and matching lines to them. Not locked. */
#ifndef HC_MCP_CLIENT_PENDING_H
#define HC_MCP_CLIENT_PENDING_H

#include "mcp/jsonrpc.h"

/* A list, of which each item lives on the stack of the thread that waits for it. */
typedef struct hc_pending {
    struct hc_pending *next;
    int64_t id;
    hc_cancel *settled; /* requested once `response` or `error` is set */
    hc_rpc_message response;
    hc_error *error;
} hc_pending;

/* Moves `response` to the request that it answers, if that still waits. */
void hc_pending_answer(hc_pending *list, hc_rpc_message *response);
/* Fails the request that an unreadable line answers, so that it need not wait for its timeout.
 * False if the line is no response. */
bool hc_pending_reject(hc_pending *list, const char *line, size_t size, const hc_error *cause);
void hc_pending_fail(hc_pending *request, hc_status status, const char *message);
void hc_pending_remove(hc_pending **list, const hc_pending *request);

#endif
