/* One HTTP request of a sign-in, and the JSON documents that come back. */
#ifndef HC_MCP_CLIENT_OAUTH_REQUEST_H
#define HC_MCP_CLIENT_OAUTH_REQUEST_H

#include "base/argv.h"
#include "mcp/jsonrpc.h"

typedef struct hc_oauth_reply {
    long code;
    hc_value *document; /* NULL unless the body is a JSON object; the caller frees it */
} hc_oauth_reply;

/* POSTs `body`, or GETs if it is NULL, and adds to `headers`. Any status code is HC_OK. */
hc_status hc_oauth_request(const char *url, hc_argv *headers, const hc_buffer *body, hc_bound bound,
                           hc_oauth_reply *reply, hc_error **error);

/* Fails with HC_ERR_BACKEND, quoting an OAuth error's code and description. Both may be NULL. */
hc_status hc_oauth_fail_refused(hc_error **error, const char *what, const char *code,
                                const char *description);
/* The same, for the error in a reply. */
hc_status hc_oauth_fail_reply(hc_error **error, const char *what, const hc_oauth_reply *reply);

/* NULL unless the member is a string that is not empty and has no NUL. */
const char *hc_oauth_text(const hc_value *object, const char *key);
/* Whether the member is a list that has `word`. */
bool hc_oauth_lists(const hc_value *object, const char *key, const char *word);
/* Sets a member to `text`, or to null if that is NULL. */
hc_status hc_oauth_set(hc_value *object, const char *key, const char *text, hc_error **error);
/* Overwrites `secret`, which may be NULL, with asterisks in every string of a parsed document. */
void hc_oauth_mask(const hc_value *document, const char *secret);

#endif
