/* Over HTTP each of a client's messages is a POST, and what the server has to say about a request
 * goes in the response to that POST. A session joins POSTs to one hc_client, and sorts its messages
 * back to them. It does no I/O, and is used on the loop's thread.
 *
 * A legacy session opens with `initialize`, and the client names it in a header. The modern era has
 * no sessions, and two clients may use the same id at once. So each modern request gets a session
 * without a name, which only its retries join, and which ends with its job. */
#ifndef HC_MCP_SERVER_HTTP_SESSION_H
#define HC_MCP_SERVER_HTTP_SESSION_H

#include <uv.h>

#include "mcp/jsonrpc.h"
#include "mcp/server/client.h"

typedef struct hc_http_session hc_http_session;

/* Those of one tenant. */
typedef struct hc_http_sessions {
    hc_tenant *tenant;
    uv_async_t *wake;                  /* is sent when a post has more to take */
    LIST_HEAD(, hc_http_session) list; /* the most recently used first */
} hc_http_sessions;

/* Start from {0}. */
typedef struct hc_post {
    hc_http_session *session;
    hc_value *ids; /* of the requests in it; a batch has several */

    /* Under the session's lock, but the last two are fixed once it has been delivered. */
    hc_buffer outbox;
    bool is_done; /* nothing more will come */
    LIST_ENTRY(hc_post) in_session;
    bool is_json;       /* it was answered at once, so the outbox holds a message and not events */
    int64_t error_code; /* of that message, or 0 */
} hc_post;

/* NULL means no memory. It ends by itself when it has no more to do, unless it is given a name. */
hc_http_session *hc_http_session_new(hc_http_sessions *set, bool modern);
/* May end the one that has been unused for longest. */
const char *hc_http_session_give_name(hc_http_session *session);
hc_http_session *hc_http_session_find(hc_http_sessions *set, const char *name);
/* The one with a job that waits for a retry with this requestState, or NULL. */
hc_http_session *hc_http_session_find_asker(hc_http_sessions *set, const hc_value *state);
/* Cancels its jobs, and takes away its name. */
void hc_http_session_end(hc_http_session *session);

/* Once a second: reports progress, and frees those that have ended. */
void hc_http_sessions_tick(hc_http_sessions *set);
void hc_http_sessions_end(hc_http_sessions *set);
/* Waits for their jobs. Every post has been closed. */
void hc_http_sessions_free(hc_http_sessions *set);

/* `message` is `text`, parsed. False means no memory. */
bool hc_post_deliver(hc_post *post, hc_http_session *session, const hc_rpc_message *message,
                     const hc_buffer *text);
/* Moves the outbox to the empty `out`. Returns whether that is the last of it. */
bool hc_post_take(hc_post *post, hc_buffer *out);
/* Whether hc_post_take would give anything, or the end. */
bool hc_post_has_news(hc_post *post);
/* In the modern era this cancels a request that is still in progress. */
void hc_post_close(hc_post *post);

#endif
