#include "mcp/server/http/access.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "mcp/server/http/address.h"

/* ---- Tokens ---- */

static hc_credential credential_of(const char *token, size_t size)
{
    hc_credential made = {0};
    crypto_generichash(made.digest, sizeof made.digest, (const unsigned char *)token, size, NULL,
                       0);
    return made;
}

static bool add_tenant(hc_tokens *tokens, const char *name)
{
    char **grown = realloc(tokens->tenants, (tokens->tenant_count + 1) * sizeof *grown);
    if (!grown)
        return false;
    tokens->tenants = grown;
    grown[tokens->tenant_count] = strdup(name);
    if (!grown[tokens->tenant_count])
        return false;
    tokens->tenant_count++;
    return true;
}

bool hc_tokens_add(hc_tokens *tokens, const char *token, const char *tenant)
{
    hc_credential added = credential_of(token, strlen(token));
    while (added.tenant < tokens->tenant_count &&
           strcmp(tokens->tenants[added.tenant], tenant) != 0)
        added.tenant++;
    if (added.tenant == tokens->tenant_count && !add_tenant(tokens, tenant))
        return false;
    hc_credential *grown = realloc(tokens->credentials, (tokens->count + 1) * sizeof *grown);
    if (!grown)
        return false;
    tokens->credentials = grown;
    grown[tokens->count++] = added;
    return true;
}

const hc_credential *hc_tokens_find(const hc_tokens *tokens, const char *token, size_t size)
{
    hc_credential offered = credential_of(token, size);
    const hc_credential *found = NULL;
    for (size_t i = 0; i < tokens->count; i++)
        if (sodium_memcmp(tokens->credentials[i].digest, offered.digest, sizeof offered.digest) ==
            0)
            found = &tokens->credentials[i];
    return found;
}

const hc_credential *hc_tokens_authorize(const hc_tokens *tokens, const char *header)
{
    static const char scheme[] = "Bearer ";
    if (!header || strncasecmp(header, scheme, strlen(scheme)) != 0)
        return NULL;
    const char *token = header + strlen(scheme);
    token += strspn(token, " ");
    size_t size = strcspn(token, " \t");
    return token[size + strspn(token + size, " \t")] ? NULL : hc_tokens_find(tokens, token, size);
}

void hc_tokens_free(hc_tokens *tokens)
{
    for (size_t i = 0; i < tokens->tenant_count; i++)
        free(tokens->tenants[i]);
    free(tokens->tenants);
    free(tokens->credentials);
    *tokens = (hc_tokens){0};
}

/* ---- Host and Origin ---- */

static bool is_host_of(const char *host, const char *authority)
{
    hc_authority other;
    return hc_http_authority_parse(authority, &other) && strcasecmp(host, other.host) == 0;
}

static bool is_own_name(hc_server_names names, const char *host)
{
    for (size_t i = 0; names.given && names.given[i]; i++)
        if (is_host_of(host, names.given[i]))
            return true;
    return is_host_of(host, names.listening) || is_host_of(host, "localhost") ||
           is_host_of(host, "127.0.0.1") || is_host_of(host, "[::1]");
}

hc_status hc_server_names_check(hc_server_names names, hc_error **error)
{
    hc_authority parsed;
    for (size_t i = 0; names.given && names.given[i]; i++)
        if (!hc_http_authority_parse(names.given[i], &parsed))
            return hc_fail(error, HC_ERR_INVALID,
                           "'%s' is no server name; give one such as mcp.example.com, without a "
                           "scheme, a path or a wildcard",
                           names.given[i]);
    return HC_OK;
}

bool hc_host_is_allowed(hc_server_names names, const char *host)
{
    hc_authority parsed;
    struct in6_addr address;
    return host && hc_http_authority_parse(host, &parsed) &&
           (is_own_name(names, parsed.host) || inet_pton(AF_INET, parsed.host, &address) == 1 ||
            inet_pton(AF_INET6, parsed.host, &address) == 1);
}

bool hc_origin_is_allowed(hc_server_names names, const char *origin, const char *host)
{
    hc_authority parsed;
    if (strncasecmp(origin, "http://", strlen("http://")) != 0 &&
        strncasecmp(origin, "https://", strlen("https://")) != 0)
        return false;
    return hc_http_authority_parse(strchr(origin, '/') + 2, &parsed) &&
           (is_own_name(names, parsed.host) || is_host_of(parsed.host, host));
}
