#include "mcp/client/oauth/bearer.h"

#include <string.h>
#include <time.h>

#include "mcp/client/oauth/grant.h"
#include "mcp/client/oauth/request.h"
#include "mcp/client/oauth/store.h"
#include "mcp/client/oauth/url.h"

enum { REFRESH_SECONDS = 15 };

bool hc_bearer_applies(const hc_server_config *server)
{
    for (size_t i = 0; i < server->headers.count; i++)
        if (strncasecmp(server->headers.words[i], "Authorization:", strlen("Authorization:")) == 0)
            return false;
    return !server->oauth.is_disabled;
}

static hc_status copy_token(const hc_value *record, hc_buffer *token, hc_error **error)
{
    const char *access = hc_oauth_text(record, "access_token");
    hc_buffer_truncate(token, 0);
    hc_buffer_puts(token, access ? access : "");
    return token->failed ? hc_fail_memory(error) : HC_OK;
}

static bool is_due(const hc_value *record)
{
    int64_t moment = 0;
    return hc_value_int(hc_value_get(record, "renew_at"), &moment) && time(NULL) >= moment;
}

/* Replaces `token` by the stored one, which it first refreshes unless somebody else has. */
static hc_status refresh(const hc_server_config *server, hc_bound bound, hc_buffer *token,
                         hc_error **error)
{
    int lock = -1;
    hc_value *record = NULL;
    hc_status status = hc_token_store_lock(server->url, bound, &lock, error);
    if (status == HC_OK)
        status = hc_token_store_read(server->url, &record, error);
    if (status == HC_OK && hc_oauth_text(record, "refresh_token") &&
        hc_rpc_is_text(hc_value_get(record, "access_token"), hc_buffer_text(token))) {
        /* Not the caller's bound: giving up now would lose a token that has been rotated. */
        status = hc_grant_refresh(server, record, hc_within(REFRESH_SECONDS, NULL), error);
        if (status == HC_OK)
            status = hc_token_store_write(server->url, record, error);
    }
    hc_token_store_unlock(lock);
    if (status == HC_OK)
        status = copy_token(record, token, error);
    hc_value_free(record);
    return status;
}

hc_status hc_bearer_get(hc_bearer *bearer, bool may_renew, hc_bound bound, hc_buffer *token,
                        hc_error **error)
{
    const hc_server_config *server = bearer->server;
    if (!hc_bearer_applies(server))
        return HC_OK;
    if (server->oauth.uses_client_credentials) {
        pthread_mutex_lock(&bearer->lock);
        hc_status copied = copy_token(bearer->record, token, error);
        pthread_mutex_unlock(&bearer->lock);
        return copied;
    }
    hc_value *record = NULL;
    hc_status status = hc_token_store_read(server->url, &record, error);
    if (status == HC_OK)
        status = copy_token(record, token, error);
    /* If this fails, the old token may still be good. */
    if (status == HC_OK && may_renew && is_due(record) && hc_oauth_text(record, "refresh_token") &&
        refresh(server, bound, token, NULL) == HC_ERR_NO_MEMORY)
        status = hc_fail_memory(error);
    hc_value_free(record);
    /* The wire's word for a request that did not run. */
    return status == HC_ERR_SYSTEM ? HC_ERR_UNSUPPORTED : status;
}

static hc_status use_client_credentials(hc_bearer *bearer, const hc_challenge *challenge,
                                        hc_bound bound, hc_buffer *token, hc_error **error)
{
    hc_server_config pinned = *bearer->server; /* borrows all that it points to */
    hc_value *record = NULL;
    pthread_mutex_lock(&bearer->lock);
    hc_value *previous = bearer->record ? hc_value_copy(bearer->record) : hc_value_new_object();
    pthread_mutex_unlock(&bearer->lock);
    /* The secret belongs to the authorization server that has accepted it. */
    if (!pinned.oauth.issuer)
        pinned.oauth.issuer = (char *)hc_oauth_text(previous, "issuer");
    hc_status status = previous ? hc_url_check_secure(pinned.url, pinned.url, "its \"url\"", error)
                                : hc_fail_memory(error);
    if (status == HC_OK)
        status = hc_grant_client_credentials(&pinned, challenge, hc_oauth_text(previous, "scope"),
                                             bound, &record, error);
    hc_value_free(previous);
    if (status != HC_OK)
        return status;
    status = copy_token(record, token, error);
    pthread_mutex_lock(&bearer->lock);
    hc_value_free(bearer->record);
    bearer->record = record;
    pthread_mutex_unlock(&bearer->lock);
    return status;
}

/* Takes `cause`, which may be NULL. */
static hc_status ask_for_login(const hc_server_config *server, long code,
                               const hc_challenge *challenge, hc_error *cause, hc_error **error)
{
    hc_buffer scope = {0};
    hc_buffer text = {0};
    if (code == 403 || !server->oauth.scope)
        hc_scopes_add(&scope, challenge->scope.data);
    hc_buffer_printf(&text, "it answered HTTP %ld and needs %s", code,
                     code == 403 ? "more permission" : "a sign-in");
    if (cause)
        hc_buffer_printf(&text, " (%s)", hc_error_message(cause));
    if (server->oauth.uses_client_credentials) {
        hc_buffer_printf(&text,
                         "; check the client credentials and \"scopes\" in its \"oauth\"%s%s",
                         scope.size ? ", where it asks for " : "", hc_buffer_text(&scope));
    } else {
        hc_buffer_printf(&text, "; %srun: %s", cause ? "try again later, or " : "",
                         server->oauth.login_command ? server->oauth.login_command
                                                     : "hostcall login");
        if (scope.size > 0) {
            hc_buffer_puts(&text, scope.data[0] == '-' ? " --scope=" : " --scope ");
            hc_buffer_append_shell_argument(&text, scope.data);
        }
    }
    hc_status status = text.failed || scope.failed
                           ? hc_fail_memory(error)
                           : hc_fail(error, HC_ERR_UNSUPPORTED, "%s", text.data);
    hc_error_free(cause);
    hc_buffer_free(&scope);
    hc_buffer_free(&text);
    return status;
}

static hc_status answer_challenge(hc_bearer *bearer, long code, const hc_challenge *challenge,
                                  bool may_renew, hc_bound bound, hc_buffer *token, bool *again,
                                  hc_error **error)
{
    const hc_server_config *server = bearer->server;
    hc_error *cause = NULL;
    hc_status status = HC_OK;
    if (may_renew && server->oauth.uses_client_credentials &&
        (code == 401 || !server->oauth.scope)) {
        status = use_client_credentials(bearer, challenge, bound, token, &cause);
        *again = status == HC_OK;
    } else if (may_renew && code == 401 && token->size > 0) {
        status = refresh(server, bound, token, &cause);
        *again = status == HC_OK && token->size > 0;
    }
    if (status == HC_ERR_NO_MEMORY || status == HC_ERR_CANCELLED)
        return hc_error_pass(error, cause);
    return *again ? HC_OK : ask_for_login(server, code, challenge, cause, error);
}

hc_status hc_bearer_review(hc_bearer *bearer, long code, const char *header, bool may_renew,
                           hc_bound bound, hc_buffer *token, bool *again, hc_error **error)
{
    const hc_server_config *server = bearer->server;
    *again = false;
    if ((code != 401 && code != 403) || !hc_bearer_applies(server))
        return HC_OK;
    hc_challenge challenge = {0};
    hc_status status = hc_challenge_read(header, &challenge) ? HC_OK : hc_fail_memory(error);
    /* With other headers and no challenge, a key among those is the likelier cause. */
    bool is_oauth = code == 403
                        ? strcmp(hc_buffer_text(&challenge.error), "insufficient_scope") == 0
                        : challenge.is_bearer || token->size > 0 || server->oauth.client_id ||
                              (!*header && server->headers.count == 0);
    if (status == HC_OK && is_oauth)
        status = answer_challenge(bearer, code, &challenge, may_renew, bound, token, again, error);
    hc_challenge_free(&challenge);
    return status;
}

void hc_bearer_clear(hc_bearer *bearer)
{
    hc_value_free(bearer->record);
    bearer->record = NULL;
}
