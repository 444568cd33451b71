#include "mcp/client/oauth/request.h"

#include <stdio.h>
#include <string.h>

#include "base/bound.h"
#include "mcp/client/http_client.h"

enum { MAX_REPLY_BYTES = 1 << 20, REQUEST_MS = 30000, QUOTED_BYTES = 300, MIN_SECRET_BYTES = 8 };

typedef struct download {
    hc_http_transfer transfer;
    hc_buffer text;
} download;

static hc_status receive(hc_http_transfer *transfer, const char *bytes, size_t size)
{
    hc_buffer *text = &((download *)transfer)->text;
    if (text->size + size > MAX_REPLY_BYTES)
        return HC_ERR_LIMIT;
    hc_buffer_append(text, bytes, size);
    return text->failed ? HC_ERR_NO_MEMORY : HC_OK;
}

hc_status hc_oauth_request(const char *url, hc_argv *headers, const hc_buffer *body, hc_bound bound,
                           hc_oauth_reply *reply, hc_error **error)
{
    *reply = (hc_oauth_reply){0};
    hc_argv_add(headers, "Accept: application/json");
    if (headers->failed || (body && body->failed))
        return hc_fail_memory(error);
    download job = {
        .transfer = {
            .method = body ? "POST" : "GET", .headers = headers, .body = body, .receive = receive}};
    hc_http_client *client = NULL;
    hc_status status = hc_http_client_new(url, &client, error);
    if (status == HC_OK)
        status = hc_http_perform(client, &job.transfer, hc_bound_at_most(bound, REQUEST_MS), error);
    reply->code = job.transfer.code;
    if (status == HC_OK &&
        hc_json_read(hc_buffer_text(&job.text), job.text.size, HC_DEFAULT_NESTING, &reply->document,
                     NULL) == HC_ERR_NO_MEMORY)
        status = hc_fail_memory(error);
    if (hc_value_type(reply->document) != HC_OBJECT) {
        hc_value_free(reply->document);
        reply->document = NULL;
    }
    hc_http_client_free(client);
    hc_buffer_free(&job.transfer.session);
    hc_buffer_free(&job.text);
    return status;
}

hc_status hc_oauth_fail_refused(hc_error **error, const char *what, const char *code,
                                const char *description)
{
    const char *parts[] = {code, description};
    hc_buffer quoted = {0};
    for (size_t i = 0; i < HC_COUNT(parts); i++) {
        if (!parts[i])
            continue;
        hc_buffer_puts(&quoted, ": ");
        hc_buffer_append_printable(&quoted, parts[i], strlen(parts[i]), QUOTED_BYTES);
    }
    hc_fail(error, HC_ERR_BACKEND, "the authorization server refused %s%s", what,
            hc_buffer_text(&quoted));
    hc_buffer_free(&quoted);
    return HC_ERR_BACKEND;
}

hc_status hc_oauth_fail_reply(hc_error **error, const char *what, const hc_oauth_reply *reply)
{
    char status_line[32];
    snprintf(status_line, sizeof status_line, "HTTP %ld", reply->code);
    const char *code = hc_oauth_text(reply->document, "error");
    return hc_oauth_fail_refused(error, what, code ? code : status_line,
                                 hc_oauth_text(reply->document, "error_description"));
}

const char *hc_oauth_text(const hc_value *object, const char *key)
{
    size_t size = 0;
    const char *text = hc_value_string(hc_value_get(object, key), &size);
    return text && size > 0 && strlen(text) == size ? text : NULL;
}

bool hc_oauth_lists(const hc_value *object, const char *key, const char *word)
{
    const hc_value *list = hc_value_get(object, key);
    for (size_t i = 0; i < hc_value_count(list); i++)
        if (hc_rpc_is_text(hc_value_at(list, i), word))
            return true;
    return false;
}

hc_status hc_oauth_set(hc_value *object, const char *key, const char *text, hc_error **error)
{
    hc_value *item = text ? hc_value_new_string_lossy(text, strlen(text)) : hc_value_new_null();
    return hc_value_set(object, key, item) == HC_OK ? HC_OK : hc_fail_memory(error);
}

void hc_oauth_mask(const hc_value *document, const char *secret)
{
    size_t length = secret ? strlen(secret) : 0;
    if (length < MIN_SECRET_BYTES)
        return;
    size_t size = 0;
    char *text = (char *)hc_value_string(document, &size);
    for (char *at = text; at && (at = memmem(at, size - (size_t)(at - text), secret, length));
         at += length)
        memset(at, '*', length);
    for (size_t i = 0; i < hc_value_count(document); i++)
        hc_oauth_mask(hc_value_at(document, i), secret);
}
