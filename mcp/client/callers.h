/* The calls in flight on a wire, and the questions that a legacy server sends during them.
 *
 * Such a question does not name the call that caused it, unless it comes on that call's own HTTP
 * stream. Several people may share the server, so any other question is passed on only if all calls
 * that could have caused it have the same person behind them. Otherwise it is declined. */
#ifndef HC_MCP_CLIENT_CALLERS_H
#define HC_MCP_CLIENT_CALLERS_H

#include <pthread.h>
#include <sys/queue.h>

#include "mcp/client/server_config.h"
#include "mcp/jsonrpc.h"

struct hc_wire;

enum { HC_MAX_ABANDONED_CALLS = 64 };

/* It lives on the stack of the thread that waits for the call's response. */
typedef struct hc_caller {
    hc_call *call;
    const char *version; /* the revision in use */
    int64_t request_id;
    double timeout_seconds; /* the same for all calls to a server */
    bool is_answered;
    LIST_ENTRY(hc_caller) in_wire;
    LIST_HEAD(, hc_server_question) questions; /* each has a thread, which is joined on leaving */
    size_t open_questions;
} hc_caller;

/* A server may still work on a call that was given up. A late response shows that it has stopped,
 * but most servers send none, so the call also expires. */
typedef struct hc_abandoned_call {
    int64_t request_id;
    uint64_t audience;
    int64_t expires_ms;
} hc_abandoned_call;

/* Start from {0}. */
typedef struct hc_callers {
    pthread_mutex_t lock; /* guards the rest, and each caller's questions */
    LIST_HEAD(, hc_caller) in_flight;
    hc_abandoned_call abandoned[HC_MAX_ABANDONED_CALLS];
    size_t abandoned_count;
    /* The calls for which that list had no room count until the last of them expires. */
    enum { HC_ABANDONED_BY_NONE, HC_ABANDONED_BY_ONE, HC_ABANDONED_BY_SEVERAL } overflow;
    uint64_t overflow_by; /* that one audience */
    int64_t overflow_expires_ms;
} hc_callers;

/* Before the request is sent. The fields up to `timeout_seconds` are set, and the rest is zero. */
void hc_callers_enter(hc_callers *callers, hc_caller *caller);
/* Ends the caller's questions. `is_over` says whether the server is done with the call. */
void hc_callers_leave(hc_callers *callers, hc_caller *caller, bool is_over);
/* The server has responded to this request, though nobody may be waiting any more. */
void hc_callers_note_response(hc_callers *callers, int64_t request_id);
/* Passes on an elicitation/create, and later sends the response through the wire. `caller` is NULL
 * if unknown. False if it cannot. It does not block. */
bool hc_callers_pass_on(struct hc_wire *wire, const hc_server_config *config,
                        const hc_rpc_message *request, hc_caller *caller);

#endif
