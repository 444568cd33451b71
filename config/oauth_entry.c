#include "config/oauth_entry.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "config/variables.h"

typedef struct reader {
    hc_config *config;
    const hc_value *block;
    const hc_value *variables;
} reader;

/* Takes a list of strings as its words. *text stays NULL if there is nothing. */
static hc_status read_text(const reader *in, const char *key, char **text)
{
    const hc_value *value = hc_value_get(in->block, key);
    if (!value || hc_value_type(value) == HC_NULL)
        return HC_OK;
    hc_buffer words = {0};
    bool is_list = hc_value_type(value) == HC_ARRAY && strncmp(key, "scope", strlen("scope")) == 0;
    hc_status status = HC_OK;
    for (size_t i = 0; status == HC_OK && i < (is_list ? hc_value_count(value) : 1); i++) {
        hc_buffer_puts(&words, i > 0 ? " " : "");
        status = hc_config_expand(in->config, key, is_list ? hc_value_at(value, i) : value,
                                  in->variables, &words);
    }
    /* A secret that comes from a file often ends in a line break. */
    while (words.size > 0 && strchr(" \t\r\n", words.data[words.size - 1]))
        hc_buffer_truncate(&words, words.size - 1);
    if (status == HC_OK && words.failed)
        status = hc_fail_memory(in->config->error);
    if (status == HC_OK && words.size > 0)
        *text = hc_buffer_take(&words, NULL);
    hc_buffer_free(&words);
    return status;
}

static hc_status refuse(const reader *in, const char *key, const char *rule)
{
    return hc_config_refuse(in->config, hc_value_get(in->block, key), "\"%s\" in \"oauth\" %s", key,
                            rule);
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static hc_status read_redirect(const reader *in, hc_oauth_config *oauth)
{
    hc_status status = read_text(in, "redirectUri", &oauth->redirect_uri);
    const char *uri = oauth->redirect_uri;
    if (uri && (strchr(uri, '@') ||
                !(starts_with(uri, "http://localhost:") || starts_with(uri, "http://127.0.0.1:"))))
        return refuse(in, "redirectUri",
                      "must be a port on this machine, such as http://127.0.0.1:8123/callback");
    const hc_value *given = hc_value_get(in->block, "callbackPort");
    int64_t port = 0;
    if (status != HC_OK || uri || !given || hc_value_type(given) == HC_NULL)
        return status;
    if (!hc_value_int(given, &port) || port < 1 || port > UINT16_MAX)
        return refuse(in, "callbackPort", "must be a number from 1 to 65535");
    oauth->redirect_uri = hc_format("http://localhost:%" PRId64 "/callback", port);
    return oauth->redirect_uri ? HC_OK : hc_fail_memory(in->config->error);
}

static hc_status read_grant_type(const reader *in, hc_oauth_config *oauth)
{
    const hc_value *given = hc_value_get(in->block, "grantType");
    const char *type = hc_config_string(given);
    if (!given || (type && strcmp(type, "authorization_code") == 0))
        return HC_OK;
    if (!type || strcmp(type, "client_credentials") != 0)
        return refuse(in, "grantType", "must be \"authorization_code\" or \"client_credentials\"");
    oauth->uses_client_credentials = true;
    if (!oauth->client_id || !oauth->client_secret)
        return refuse(in, "grantType", "needs a \"clientId\" and a \"clientSecret\" beside it");
    return HC_OK;
}

static hc_status read_block(const reader *in, hc_oauth_config *oauth)
{
    static const char *const known[] = {
        "clientId",    "clientSecret", "clientMetadataUrl", "issuer",  "scopes", "scope",
        "redirectUri", "callbackPort", "grantType",         "enabled", NULL};
    static const char *const none[] = {NULL};
    static const hc_config_keys keys = {known, none, none, HC_IGNORE_BUT_TYPOS};
    const struct {
        const char *key;
        char **text;
    } texts[] = {{"clientId", &oauth->client_id},
                 {"clientSecret", &oauth->client_secret},
                 {"clientMetadataUrl", &oauth->client_metadata_url},
                 {"issuer", &oauth->issuer},
                 {hc_value_get(in->block, "scopes") ? "scopes" : "scope", &oauth->scope}};
    bool enabled = true;
    hc_status status = hc_config_sort_keys(in->config, in->block, &keys);
    if (status == HC_OK)
        status = hc_config_flag(in->config, in->block, "enabled", &enabled);
    oauth->is_disabled = !enabled;
    if (!enabled)
        return status;
    for (size_t i = 0; status == HC_OK && i < HC_COUNT(texts); i++)
        status = read_text(in, texts[i].key, texts[i].text);
    if (status != HC_OK)
        return status;
    if (oauth->client_secret && !oauth->client_id)
        return refuse(in, "clientSecret", "needs a \"clientId\" beside it");
    if (oauth->client_metadata_url && !starts_with(oauth->client_metadata_url, "https://"))
        return refuse(in, "clientMetadataUrl", "must start with https://");
    status = read_redirect(in, oauth);
    return status == HC_OK ? read_grant_type(in, oauth) : status;
}

/* With the file's absolute path, since a client starts `serve` in a folder of its own choice. */
static char *new_login_command(const hc_config *config, const char *name)
{
    hc_buffer command = {0};
    char *path = realpath(config->path, NULL);
    hc_buffer_puts(&command, "hostcall login ");
    hc_buffer_append_shell_argument(&command, name);
    hc_buffer_puts(&command, " --tools ");
    hc_buffer_append_shell_argument(&command, path ? path : config->path);
    free(path);
    return hc_buffer_take(&command, NULL);
}

hc_status hc_config_read_oauth(hc_config *config, const hc_value *entry, const hc_value *variables,
                               hc_server_config *server)
{
    reader in = {config, hc_value_get(entry, "oauth"), variables};
    server->oauth.login_command = new_login_command(config, server->name);
    if (!server->oauth.login_command)
        return hc_fail_memory(config->error);
    if (!in.block || hc_value_type(in.block) == HC_NULL)
        return HC_OK;
    if (hc_value_type(in.block) == HC_BOOL) {
        server->oauth.is_disabled = !hc_value_bool(in.block);
        return HC_OK;
    }
    if (hc_value_type(in.block) != HC_OBJECT)
        return hc_config_refuse(config, in.block,
                                "\"oauth\" must be an object, such as {\"clientId\": \"ID\"}");
    return read_block(&in, &server->oauth);
}
