#include "mcp/client/oauth/discovery.h"

#include <stdlib.h>
#include <string.h>

#include "mcp/client/oauth/request.h"
#include "mcp/client/oauth/url.h"

typedef struct search {
    const hc_server_config *server;
    hc_bound bound;
    hc_error **error;
    hc_url url;         /* the server's */
    hc_value *resource; /* its metadata, if it has any */
    hc_value *record;
} search;

/* Takes the first of `places` that holds a document with `key`, if any does, and frees them. */
static hc_status fetch_first(search *in, hc_argv *places, const char *what, const char *key,
                             hc_value **document)
{
    hc_status status = places->failed ? hc_fail_memory(in->error) : HC_OK;
    long fault = 0;
    for (size_t i = 0; status == HC_OK && !*document && i < places->count; i++) {
        hc_argv headers = {0};
        hc_oauth_reply reply = {0};
        status = hc_url_check_secure(places->words[i], in->server->url, "its address", in->error);
        if (status == HC_OK)
            status =
                hc_oauth_request(places->words[i], &headers, NULL, in->bound, &reply, in->error);
        if (reply.code == 200 && hc_value_get(reply.document, key))
            *document = reply.document;
        else
            hc_value_free(reply.document);
        fault = reply.code >= 500 ? reply.code : fault;
        hc_argv_free(&headers);
    }
    hc_argv_free(places);
    if (status == HC_OK && !*document && fault)
        status = hc_fail(in->error, HC_ERR_BACKEND, "HTTP %ld; try again later", fault);
    return status == HC_OK ? HC_OK : hc_error_context(in->error, status, "cannot read %s", what);
}

/* Otherwise a server could obtain a token that is good at another. */
static hc_status check_resource(search *in)
{
    const char *named = hc_oauth_text(in->resource, "resource");
    hc_url url = {0};
    hc_status status = hc_url_parse(named ? named : "", &url, NULL);
    size_t size = status == HC_OK ? strlen(url.path) : 0;
    bool covers = status == HC_OK && strcmp(url.origin, in->url.origin) == 0 &&
                  strncmp(url.path, in->url.path, size) == 0 &&
                  (in->url.path[size] == '/' || !in->url.path[size]);
    hc_url_free(&url);
    if (status == HC_ERR_NO_MEMORY)
        return hc_fail_memory(in->error);
    return covers ? HC_OK
                  : hc_fail(in->error, HC_ERR_INVALID,
                            "its metadata describes another resource; check that \"url\" is the "
                            "address that the server's owner gives");
}

static hc_status find_resource(search *in, const hc_challenge *challenge)
{
    hc_argv places = {0};
    if (challenge->resource_metadata.size > 0)
        hc_argv_add(&places, challenge->resource_metadata.data);
    if (*in->url.path)
        hc_argv_printf(&places, "%s/.well-known/oauth-protected-resource%s", in->url.origin,
                       in->url.path);
    hc_argv_printf(&places, "%s/.well-known/oauth-protected-resource", in->url.origin);
    hc_status status = fetch_first(in, &places, "its resource metadata", "resource", &in->resource);
    return status == HC_OK && in->resource ? check_resource(in) : status;
}

/* An issuer without a path is often written both with and without a slash. */
static bool is_same_issuer(const char *one, const char *other)
{
    size_t size = strlen(one) < strlen(other) ? strlen(one) : strlen(other);
    const char *rest = one[size] ? one + size : other + size;
    if (strncmp(one, other, size) != 0)
        return false;
    const char *host = memmem(one, size, "//", 2);
    return !*rest || (strcmp(rest, "/") == 0 && host &&
                      !memchr(host + 2, '/', size - (size_t)(host + 2 - one)));
}

/* Leaves *issuer alone if the server has no metadata and the user expects no issuer. */
static hc_status choose_issuer(search *in, const char **issuer)
{
    const char *pinned = in->server->oauth.issuer;
    if (!in->resource) {
        *issuer = pinned ? pinned : *issuer;
        return HC_OK;
    }
    const hc_value *listed = hc_value_get(in->resource, "authorization_servers");
    for (size_t i = 0; i < hc_value_count(listed); i++) {
        const char *name = hc_value_string(hc_value_at(listed, i), NULL);
        if (name && (!pinned || is_same_issuer(name, pinned))) {
            *issuer = name;
            return HC_OK;
        }
    }
    return hc_fail(in->error, HC_ERR_INVALID, "its metadata does not name %s",
                   pinned ? "the expected authorization server; check \"issuer\" in \"oauth\""
                          : "an authorization server");
}

static hc_status fetch_issuer(search *in, const char *issuer)
{
    hc_url url = {0};
    hc_status status =
        hc_url_check_secure(issuer, in->server->url, "its authorization server", in->error);
    if (status == HC_OK)
        status = hc_url_parse(issuer, &url, in->error);
    if (status == HC_OK) {
        hc_argv places = {0};
        hc_argv_printf(&places, "%s/.well-known/oauth-authorization-server%s", url.origin,
                       url.path);
        hc_argv_printf(&places, "%s/.well-known/openid-configuration%s", url.origin, url.path);
        if (*url.path)
            hc_argv_printf(&places, "%s%s/.well-known/openid-configuration", url.origin, url.path);
        status =
            fetch_first(in, &places, "its authorization server's metadata", "issuer", &in->record);
    }
    hc_url_free(&url);
    return status;
}

static hc_status assume_default_endpoints(search *in)
{
    const char *origin = in->url.origin;
    char *json = hc_format("{\"issuer\": \"%s\", \"authorization_endpoint\": \"%s/authorize\", "
                           "\"token_endpoint\": \"%s/token\", \"registration_endpoint\": "
                           "\"%s/register\", \"code_challenge_methods_supported\": [\"S256\"]}",
                           origin, origin, origin, origin);
    hc_status status = json ? hc_value_from_json(json, strlen(json), &in->record, in->error)
                            : hc_fail_memory(in->error);
    free(json);
    return status;
}

static hc_status check_issuer(search *in, const char *issuer)
{
    static const char *const endpoints[] = {"token_endpoint", "authorization_endpoint",
                                            "registration_endpoint", "revocation_endpoint"};
    if (!in->record)
        return hc_fail(in->error, HC_ERR_UNSUPPORTED,
                       "found no OAuth metadata for it; if it takes a key, put that in its "
                       "\"headers\"");
    const char *claimed = hc_oauth_text(in->record, "issuer");
    if (!claimed || !is_same_issuer(claimed, issuer))
        return hc_fail(in->error, HC_ERR_INVALID,
                       "the metadata of the authorization server %s names another issuer", issuer);
    if (!hc_oauth_text(in->record, "token_endpoint"))
        return hc_fail(in->error, HC_ERR_INVALID,
                       "the authorization server %s names no token_endpoint", issuer);
    hc_status status = HC_OK;
    for (size_t i = 0; status == HC_OK && i < HC_COUNT(endpoints); i++) {
        const char *url = hc_oauth_text(in->record, endpoints[i]);
        if (url)
            status = hc_url_check_secure(url, in->server->url, endpoints[i], in->error);
    }
    return status;
}

/* Sets every member that is ours, so that none can come from the metadata. */
static hc_status start_record(search *in, const hc_challenge *challenge)
{
    static const char *const unset[] = {
        "client_id",    "client_secret", "token_endpoint_auth_method",
        "access_token", "refresh_token", "renew_at"};
    hc_buffer scope = {0};
    hc_scopes_add(&scope, in->server->oauth.scope);
    if (scope.size == 0)
        hc_scopes_add(&scope, challenge->scope.data);
    const hc_value *supported = scope.size ? NULL : hc_value_get(in->resource, "scopes_supported");
    for (size_t i = 0; i < hc_value_count(supported); i++)
        hc_scopes_add(&scope, hc_value_string(hc_value_at(supported, i), NULL));
    char *resource = in->resource ? strdup(hc_oauth_text(in->resource, "resource"))
                                  : hc_format("%s%s", in->url.origin, in->url.path);
    hc_status status = resource && !scope.failed
                           ? hc_oauth_set(in->record, "resource", resource, in->error)
                           : hc_fail_memory(in->error);
    if (status == HC_OK)
        status = hc_oauth_set(in->record, "scope", scope.data, in->error);
    for (size_t i = 0; status == HC_OK && i < HC_COUNT(unset); i++)
        status = hc_oauth_set(in->record, unset[i], NULL, in->error);
    free(resource);
    hc_buffer_free(&scope);
    return status;
}

hc_status hc_oauth_discover(const hc_server_config *server, const hc_challenge *challenge,
                            hc_bound bound, hc_value **record, hc_error **error)
{
    search in = {.server = server, .bound = bound, .error = error};
    hc_status status = hc_url_parse(server->url, &in.url, error);
    const char *issuer = in.url.origin;
    if (status == HC_OK)
        status = find_resource(&in, challenge);
    if (status == HC_OK)
        status = choose_issuer(&in, &issuer);
    if (status == HC_OK)
        status = fetch_issuer(&in, issuer);
    if (status == HC_OK && !in.record && issuer == in.url.origin && challenge->is_bearer)
        status = assume_default_endpoints(&in);
    if (status == HC_OK)
        status = check_issuer(&in, issuer);
    if (status == HC_OK)
        status = start_record(&in, challenge);
    *record = status == HC_OK ? in.record : NULL;
    if (status != HC_OK)
        hc_value_free(in.record);
    hc_value_free(in.resource);
    hc_url_free(&in.url);
    return status;
}
