#include "mcp/client/oauth/oauth.h"

#include <sodium.h>
#include <string.h>

#include "base/bound.h"
#include "base/token.h"
#include "mcp/client/http_client.h"
#include "mcp/client/oauth/bearer.h"
#include "mcp/client/oauth/discovery.h"
#include "mcp/client/oauth/grant.h"
#include "mcp/client/oauth/redirect.h"
#include "mcp/client/oauth/request.h"
#include "mcp/client/oauth/store.h"
#include "mcp/client/oauth/url.h"

enum { PROBE_MS = 30000, RANDOM_DIGITS = 64 };

typedef struct login {
    const hc_server_config *server;
    hc_bound bound;
    hc_error **error;
    hc_challenge challenge;
    hc_value *previous; /* the stored record, if there is one */
    hc_value *record;
    hc_redirect *redirect;
    char state[RANDOM_DIGITS + 1];
    char verifier[RANDOM_DIGITS + 1];
} login;

/* Asks for the list of tools without a token, to hear what the server wants. */
static hc_status provoke_challenge(login *in)
{
    hc_argv headers = {0};
    hc_buffer body = {0};
    hc_buffer header = {0};
    HC_ARGV_ADD(&headers, "Accept: application/json, text/event-stream",
                "Content-Type: application/json", "Mcp-Method: tools/list",
                ("MCP-Protocol-Version: " HC_MCP_MODERN_VERSION));
    hc_argv_extend(&headers, &in->server->headers);
    hc_buffer_printf(&body,
                     "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"tools/list\",\"params\":{"
                     "\"_meta\":{\"%s\":\"%s\",\"%s\":{},"
                     "\"%s\":{\"name\":\"hostcall\",\"version\":\"%s\"}}}}",
                     HC_MCP_META("protocolVersion"), HC_MCP_MODERN_VERSION,
                     HC_MCP_META("clientCapabilities"), HC_MCP_META("clientInfo"), HC_VERSION);
    hc_http_transfer transfer = {
        .method = "POST", .headers = &headers, .body = &body, .challenge = &header};
    hc_http_client *client = NULL;
    hc_status status = body.failed ? hc_fail_memory(in->error)
                                   : hc_http_client_new(in->server->url, &client, in->error);
    if (status == HC_OK)
        status =
            hc_http_perform(client, &transfer, hc_bound_at_most(in->bound, PROBE_MS), in->error);
    if (status == HC_OK &&
        (header.failed || !hc_challenge_read(hc_buffer_text(&header), &in->challenge)))
        status = hc_fail_memory(in->error);
    /* Revision 2025-03-26 asks for no header. */
    in->challenge.is_bearer |= transfer.code == 401 && header.size == 0;
    hc_http_client_free(client);
    hc_buffer_free(&transfer.session);
    hc_buffer_free(&header);
    hc_buffer_free(&body);
    hc_argv_free(&headers);
    return status;
}

static bool has_same_issuer(const login *in)
{
    return hc_rpc_is_text(hc_value_get(in->previous, "issuer"),
                          hc_oauth_text(in->record, "issuer"));
}

/* Keeps the scopes of the last sign-in, so that gaining one loses none. */
static hc_status choose_scope(login *in, const char *more)
{
    hc_buffer scope = {0};
    hc_scopes_add(&scope, hc_oauth_text(in->record, "scope"));
    if (has_same_issuer(in))
        hc_scopes_add(&scope, hc_oauth_text(in->previous, "scope"));
    hc_scopes_add(&scope, more);
    /* Alone, it would take the place of the authorization server's default scopes. */
    if (scope.size > 0 && hc_oauth_lists(in->record, "scopes_supported", "offline_access"))
        hc_scopes_add(&scope, "offline_access");
    hc_status status = scope.failed ? hc_fail_memory(in->error)
                                    : hc_oauth_set(in->record, "scope", scope.data, in->error);
    hc_buffer_free(&scope);
    return status;
}

static void write_registration(const login *in, hc_buffer *body)
{
    static const char *const methods[] = {"client_secret_post", "client_secret_basic", "none"};
    const char *method = "none";
    for (size_t i = 0; i < HC_COUNT(methods); i++)
        if (hc_oauth_lists(in->record, "token_endpoint_auth_methods_supported", methods[i]))
            method = methods[i];
    hc_buffer_printf(body,
                     "{\"client_name\":\"hostcall\",\"application_type\":\"native\","
                     "\"grant_types\":[\"authorization_code\",\"refresh_token\"],"
                     "\"response_types\":[\"code\"],\"token_endpoint_auth_method\":\"%s\","
                     "\"redirect_uris\":[",
                     method);
    hc_value *uri = hc_value_new_string(hc_redirect_uri(in->redirect));
    body->failed |= !uri || hc_json_write(uri, (hc_json_format){0}, body, NULL) != HC_OK;
    hc_value_free(uri);
    hc_buffer_putc(body, ']');
    /* No character of a scope needs escaping. */
    if (hc_oauth_text(in->record, "scope"))
        hc_buffer_printf(body, ",\"scope\":\"%s\"", hc_oauth_text(in->record, "scope"));
    hc_buffer_putc(body, '}');
}

/* Each sign-in registers anew. Its port differs from the last one's, and if the authorization
 * server has forgotten a client, only the browser would learn of it. */
static hc_status register_client(login *in)
{
    static const char *const kept[] = {"client_id", "client_secret", "token_endpoint_auth_method"};
    hc_argv headers = {0};
    hc_buffer body = {0};
    hc_oauth_reply reply = {0};
    hc_argv_add(&headers, "Content-Type: application/json");
    write_registration(in, &body);
    hc_status status = hc_oauth_request(hc_oauth_text(in->record, "registration_endpoint"),
                                        &headers, &body, in->bound, &reply, in->error);
    if (status == HC_OK && (reply.code / 100 != 2 || !hc_oauth_text(reply.document, "client_id")))
        status = hc_oauth_fail_reply(in->error, "it", &reply);
    for (size_t i = 0; status == HC_OK && i < HC_COUNT(kept); i++)
        status =
            hc_oauth_set(in->record, kept[i], hc_oauth_text(reply.document, kept[i]), in->error);
    hc_value_free(reply.document);
    hc_buffer_free(&body);
    hc_argv_free(&headers);
    if (status == HC_OK)
        return HC_OK;
    return hc_error_context(in->error, status,
                            "cannot register a client (to use your own, put its \"clientId\" in "
                            "\"oauth\")");
}

static hc_status choose_client(login *in)
{
    const hc_oauth_config *given = &in->server->oauth;
    const char *issuer = hc_oauth_text(in->record, "issuer");
    if (given->client_id && !given->issuer && !has_same_issuer(in) &&
        hc_rpc_is_text(hc_value_get(in->previous, "client_id"), given->client_id))
        return hc_fail(in->error, HC_ERR_INVALID,
                       "its authorization server is now %s, and \"clientId\" was used with "
                       "another; if that is right, write it as \"issuer\" in \"oauth\"",
                       issuer);
    if (given->client_id)
        return hc_oauth_set(in->record, "client_id", given->client_id, in->error);
    if (given->client_metadata_url &&
        hc_value_bool(hc_value_get(in->record, "client_id_metadata_document_supported")))
        return hc_oauth_set(in->record, "client_id", given->client_metadata_url, in->error);
    if (hc_oauth_text(in->record, "registration_endpoint"))
        return register_client(in);
    return hc_fail(in->error, HC_ERR_UNSUPPORTED,
                   "%s does not register clients by itself; register one there, and put its "
                   "\"clientId\" and \"redirectUri\" in the server's \"oauth\"",
                   issuer);
}

static hc_status send_user(login *in, hc_login_fn visit, void *user)
{
    enum { VARIANT = sodium_base64_VARIANT_URLSAFE_NO_PADDING };
    unsigned char digest[crypto_hash_sha256_BYTES];
    char challenge[sizeof digest * 2];
    crypto_hash_sha256(digest, (const unsigned char *)in->verifier, strlen(in->verifier));
    sodium_bin2base64(challenge, sizeof challenge, digest, sizeof digest, VARIANT);
    const char *endpoint = hc_oauth_text(in->record, "authorization_endpoint");
    hc_buffer url = {0};
    hc_buffer_printf(&url, "%s%cresponse_type=code", endpoint, strchr(endpoint, '?') ? '&' : '?');
    hc_url_append_field(&url, "client_id", hc_oauth_text(in->record, "client_id"));
    hc_url_append_field(&url, "redirect_uri", hc_redirect_uri(in->redirect));
    hc_url_append_field(&url, "state", in->state);
    hc_url_append_field(&url, "code_challenge", challenge);
    hc_url_append_field(&url, "code_challenge_method", "S256");
    hc_url_append_field(&url, "resource", hc_oauth_text(in->record, "resource"));
    hc_url_append_field(&url, "scope", hc_oauth_text(in->record, "scope"));
    hc_status status = url.failed ? hc_fail_memory(in->error) : HC_OK;
    if (status == HC_OK)
        visit(url.data, user);
    hc_buffer_free(&url);
    return status;
}

static hc_status redeem(login *in, const hc_value *query)
{
    /* RFC 9207: nothing else in the answer is believed until its sender is known. */
    const char *issuer = hc_oauth_text(in->record, "issuer");
    const hc_value *sender = hc_value_get(query, "iss");
    bool promised =
        hc_value_bool(hc_value_get(in->record, "authorization_response_iss_parameter_supported"));
    if ((promised || hc_value_type(sender) != HC_NULL) && !hc_rpc_is_text(sender, issuer))
        return hc_fail(in->error, HC_ERR_INVALID,
                       "the browser's answer does not name %s as its issuer, so it was not used",
                       issuer);
    const char *code = hc_oauth_text(query, "code");
    if (!code || hc_oauth_text(query, "error"))
        return hc_oauth_fail_refused(in->error, "the sign-in", hc_oauth_text(query, "error"),
                                     hc_oauth_text(query, "error_description"));
    return hc_grant_code(in->server, in->record, code, in->verifier, hc_redirect_uri(in->redirect),
                         in->bound, in->error);
}

static hc_status save(login *in)
{
    int lock = -1;
    hc_status status = hc_token_store_lock(in->server->url, in->bound, &lock, in->error);
    if (status == HC_OK && in->record)
        status = hc_token_store_write(in->server->url, in->record, in->error);
    hc_token_store_unlock(lock);
    return status;
}

static hc_status prepare(login *in, const char *scope)
{
    /* With no record yet, this finds a folder that cannot be written before the user is asked. */
    hc_status status = save(in);
    /* A file that cannot be used is replaced. */
    if (status == HC_OK &&
        hc_token_store_read(in->server->url, &in->previous, NULL) == HC_ERR_NO_MEMORY)
        status = hc_fail_memory(in->error);
    if (status == HC_OK)
        status = hc_oauth_discover(in->server, &in->challenge, in->bound, &in->record, in->error);
    if (status != HC_OK)
        return status;
    if (!hc_oauth_text(in->record, "authorization_endpoint") ||
        !hc_oauth_lists(in->record, "code_challenge_methods_supported", "S256"))
        return hc_fail(in->error, HC_ERR_UNSUPPORTED,
                       "%s does not offer a sign-in with PKCE (S256), which MCP requires",
                       hc_oauth_text(in->record, "issuer"));
    hc_token_make(in->state, sizeof in->state);
    hc_token_make(in->verifier, sizeof in->verifier);
    status = hc_redirect_open(in->server->oauth.redirect_uri, in->state, &in->redirect, in->error);
    if (status == HC_OK)
        status = choose_scope(in, scope);
    return status == HC_OK ? choose_client(in) : status;
}

static hc_status authorize(login *in, const char *scope, hc_login_fn visit, void *user)
{
    const hc_value *query = NULL;
    hc_status status = prepare(in, scope);
    if (status == HC_OK)
        status = send_user(in, visit, user);
    if (status == HC_OK)
        status = hc_redirect_await(in->redirect, in->bound, &query, in->error);
    if (status == HC_OK)
        status = redeem(in, query);
    return status == HC_OK ? save(in) : status;
}

hc_status hc_oauth_login(const hc_server_config *server, const char *scope, hc_login_fn visit,
                         void *user, hc_bound bound, hc_error **error)
{
    if (!hc_bearer_applies(server))
        return hc_fail(error, HC_ERR_INVALID, "%s, so a sign-in would not be used",
                       server->oauth.is_disabled ? "its \"oauth\" is turned off"
                                                 : "its \"headers\" has Authorization");
    login in = {.server = server, .bound = bound, .error = error};
    hc_status status = hc_url_check_secure(server->url, server->url, "its \"url\"", error);
    if (status == HC_OK)
        status = provoke_challenge(&in);
    if (status == HC_OK && server->oauth.uses_client_credentials)
        status =
            hc_grant_client_credentials(server, &in.challenge, scope, bound, &in.record, error);
    else if (status == HC_OK)
        status = authorize(&in, scope, visit, user);
    hc_redirect_free(in.redirect);
    hc_value_free(in.record);
    hc_value_free(in.previous);
    hc_challenge_free(&in.challenge);
    return status;
}

hc_status hc_oauth_logout(const hc_server_config *server, hc_bound bound, hc_error **error)
{
    int lock = -1;
    hc_value *record = NULL;
    hc_error *refusal = NULL;
    hc_status status = hc_token_store_lock(server->url, bound, &lock, error);
    if (status == HC_OK && hc_token_store_read(server->url, &record, NULL) == HC_ERR_NO_MEMORY)
        status = hc_fail_memory(error);
    if (status == HC_OK)
        status = hc_token_store_write(server->url, NULL, error);
    hc_token_store_unlock(lock);
    if (status == HC_OK && hc_grant_revoke(server, record, bound, &refusal) != HC_OK)
        hc_log(HC_LOG_WARNING, "the tokens are deleted here, but may still be valid: %s",
               hc_error_message(refusal));
    hc_error_free(refusal);
    hc_value_free(record);
    return status;
}
