#include "mcp/client/oauth/grant.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "mcp/client/oauth/discovery.h"
#include "mcp/client/oauth/request.h"
#include "mcp/client/oauth/url.h"

#define METHODS "token_endpoint_auth_methods_supported"

enum { RENEW_EARLY_SECONDS = 30 };

/* A secret from the tools file is not copied to the record. */
static const char *client_secret(const hc_server_config *server, const hc_value *record)
{
    const char *id = server->oauth.client_id;
    return id && hc_rpc_is_text(hc_value_get(record, "client_id"), id)
               ? server->oauth.client_secret
               : hc_oauth_text(record, "client_secret");
}

static const char *authentication_method(const hc_value *record)
{
    const char *registered = hc_oauth_text(record, "token_endpoint_auth_method");
    if (registered)
        return registered;
    if (hc_oauth_lists(record, METHODS, "client_secret_basic"))
        return "client_secret_basic";
    if (hc_oauth_lists(record, METHODS, "client_secret_post"))
        return "client_secret_post";
    return hc_oauth_lists(record, METHODS, "none") ? "none" : "client_secret_basic";
}

static void add_basic_header(hc_argv *headers, const char *id, const char *secret)
{
    hc_buffer pair = {0};
    hc_url_append_escaped(&pair, id);
    hc_buffer_putc(&pair, ':');
    hc_url_append_escaped(&pair, secret);
    size_t room = sodium_base64_encoded_len(pair.size, sodium_base64_VARIANT_ORIGINAL);
    char *encoded = pair.failed ? NULL : malloc(room);
    if (encoded)
        hc_argv_printf(headers, "Authorization: Basic %s",
                       sodium_bin2base64(encoded, room, (const unsigned char *)pair.data, pair.size,
                                         sodium_base64_VARIANT_ORIGINAL));
    headers->failed |= !encoded;
    free(encoded);
    hc_buffer_free(&pair);
}

/* Frees `form`. */
static hc_status post(const hc_server_config *server, const hc_value *record, const char *endpoint,
                      hc_buffer *form, hc_bound bound, hc_oauth_reply *reply, hc_error **error)
{
    const char *id = hc_oauth_text(record, "client_id");
    const char *secret = client_secret(server, record);
    const char *method = authentication_method(record);
    hc_argv headers = {0};
    hc_argv_add(&headers, "Content-Type: application/x-www-form-urlencoded");
    if (id && secret && strcmp(method, "client_secret_basic") == 0)
        add_basic_header(&headers, id, secret);
    else
        hc_url_append_field(form, "client_id", id);
    if (strcmp(method, "client_secret_post") == 0)
        hc_url_append_field(form, "client_secret", secret);
    const char *url = hc_oauth_text(record, endpoint);
    hc_status status = hc_oauth_request(url ? url : "", &headers, form, bound, reply, error);
    hc_argv_free(&headers);
    hc_buffer_free(form);
    if (status != HC_OK)
        return hc_error_context(error, status, "its authorization server");
    const hc_value *description = hc_value_get(reply->document, "error_description");
    hc_oauth_mask(description, secret);
    hc_oauth_mask(description, hc_oauth_text(record, "refresh_token"));
    hc_oauth_mask(description, hc_oauth_text(record, "access_token"));
    return HC_OK;
}

static bool fits_a_header(const char *token)
{
    for (; *token; token++)
        if (*token < ' ' || *token > '~')
            return false;
    return true;
}

/* Null if the reply gives no lifetime. Some servers write the number as a string. */
static hc_value *new_renewal_time(const hc_value *tokens)
{
    const char *text = hc_oauth_text(tokens, "expires_in");
    double lifetime =
        text ? (double)strtol(text, NULL, 10) : hc_value_float(hc_value_get(tokens, "expires_in"));
    if (!(lifetime > 0 && lifetime < INT32_MAX))
        return hc_value_new_null();
    double early = lifetime / 2 < RENEW_EARLY_SECONDS ? lifetime / 2 : RENEW_EARLY_SECONDS;
    return hc_value_new_int((int64_t)time(NULL) + (int64_t)(lifetime - early) + 1);
}

static hc_status take_tokens(hc_value *record, const hc_oauth_reply *reply, hc_error **error)
{
    const char *access = hc_oauth_text(reply->document, "access_token");
    const char *refresh = hc_oauth_text(reply->document, "refresh_token");
    const char *type = hc_oauth_text(reply->document, "token_type");
    if (reply->code / 100 != 2 || !access)
        return hc_oauth_fail_reply(error, "a token", reply);
    if ((type && strcasecmp(type, "Bearer") != 0) || !fits_a_header(access))
        return hc_fail(error, HC_ERR_UNSUPPORTED,
                       "the authorization server gave a token that is not a bearer token");
    hc_status status = hc_oauth_set(record, "access_token", access, error);
    if (status == HC_OK && refresh)
        status = hc_oauth_set(record, "refresh_token", refresh, error);
    if (status == HC_OK &&
        hc_value_set(record, "renew_at", new_renewal_time(reply->document)) != HC_OK)
        status = hc_fail_memory(error);
    return status;
}

static bool is_refused_for_good(const hc_oauth_reply *reply)
{
    static const char *const codes[] = {"invalid_grant",       "invalid_client",
                                        "unauthorized_client", "invalid_token",
                                        "invalid_scope",       "unsupported_grant_type"};
    for (size_t i = 0; reply->code < 500 && i < HC_COUNT(codes); i++)
        if (hc_rpc_is_text(hc_value_get(reply->document, "error"), codes[i]))
            return true;
    return false;
}

/* Frees `form`. */
static hc_status obtain(const hc_server_config *server, hc_value *record, const char *grant_type,
                        hc_buffer *form, hc_bound bound, hc_error **error)
{
    hc_oauth_reply reply = {0};
    hc_url_append_field(form, "grant_type", grant_type);
    hc_url_append_field(form, "resource", hc_oauth_text(record, "resource"));
    hc_status status = post(server, record, "token_endpoint", form, bound, &reply, error);
    if (status == HC_OK && !strcmp(grant_type, "refresh_token") && is_refused_for_good(&reply)) {
        status = hc_oauth_set(record, "refresh_token", NULL, error);
        if (status == HC_OK)
            status = hc_oauth_set(record, "access_token", NULL, error);
    } else if (status == HC_OK) {
        status = take_tokens(record, &reply, error);
    }
    hc_value_free(reply.document);
    return status;
}

hc_status hc_grant_code(const hc_server_config *server, hc_value *record, const char *code,
                        const char *verifier, const char *redirect_uri, hc_bound bound,
                        hc_error **error)
{
    hc_buffer form = {0};
    hc_url_append_field(&form, "code", code);
    hc_url_append_field(&form, "code_verifier", verifier);
    hc_url_append_field(&form, "redirect_uri", redirect_uri);
    return obtain(server, record, "authorization_code", &form, bound, error);
}

hc_status hc_grant_refresh(const hc_server_config *server, hc_value *record, hc_bound bound,
                           hc_error **error)
{
    hc_buffer form = {0};
    hc_url_append_field(&form, "refresh_token", hc_oauth_text(record, "refresh_token"));
    return obtain(server, record, "refresh_token", &form, bound, error);
}

hc_status hc_grant_client_credentials(const hc_server_config *server, const hc_challenge *challenge,
                                      const char *more_scope, hc_bound bound, hc_value **record,
                                      hc_error **error)
{
    hc_status status = hc_oauth_discover(server, challenge, bound, record, error);
    if (status != HC_OK)
        return status;
    hc_buffer scope = {0};
    hc_scopes_add(&scope, hc_oauth_text(*record, "scope"));
    hc_scopes_add(&scope, more_scope);
    status =
        scope.failed ? hc_fail_memory(error) : hc_oauth_set(*record, "scope", scope.data, error);
    if (status == HC_OK)
        status = hc_oauth_set(*record, "client_id", server->oauth.client_id, error);
    if (status == HC_OK) {
        hc_buffer form = {0};
        hc_url_append_field(&form, "scope", scope.data);
        status = obtain(server, *record, "client_credentials", &form, bound, error);
    }
    hc_buffer_free(&scope);
    if (status != HC_OK) {
        hc_value_free(*record);
        *record = NULL;
    }
    return status;
}

hc_status hc_grant_revoke(const hc_server_config *server, const hc_value *record, hc_bound bound,
                          hc_error **error)
{
    static const char *const kinds[] = {"refresh_token", "access_token"};
    hc_status status = HC_OK;
    for (size_t i = 0; status == HC_OK && i < HC_COUNT(kinds); i++) {
        const char *token = hc_oauth_text(record, kinds[i]);
        if (!token || !hc_oauth_text(record, "revocation_endpoint"))
            continue;
        hc_buffer form = {0};
        hc_oauth_reply reply = {0};
        hc_url_append_field(&form, "token", token);
        hc_url_append_field(&form, "token_type_hint", kinds[i]);
        status = post(server, record, "revocation_endpoint", &form, bound, &reply, error);
        if (status == HC_OK && reply.code / 100 != 2)
            status = hc_oauth_fail_reply(error, "to revoke a token", &reply);
        hc_value_free(reply.document);
    }
    return status;
}
