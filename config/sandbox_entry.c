#include "config/sandbox_entry.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "config/variables.h"
#include "egress/allowlist.h"

typedef struct reader {
    hc_config *config;
    const hc_value *variables;
    hc_confinement *confinement;
    hc_argv denied_hosts;
    hc_buffer text; /* the latest item of a list, expanded */
} reader;

typedef hc_status item_check(reader *in, const char *key, const hc_value *item);

static hc_status check_path(reader *in, const char *key, const hc_value *item)
{
    const char *given = hc_config_string(item);
    if (hc_buffer_text(&in->text)[0] == '~' && !strchr("/", in->text.data[1]))
        return hc_config_refuse(in->config, item, "\"%s\" has \"%s\"; write the whole path", key,
                                given);
    bool has_wildcard = strpbrk(given, "*?[") != NULL;
    hc_status status = hc_config_resolve_path(in->config, NULL, &in->text);
    if (status != HC_OK || access(in->text.data, F_OK) == 0)
        return status;
    char reason[128];
    if (has_wildcard)
        return hc_config_refuse(in->config, item,
                                "\"%s\" has the pattern \"%s\", which cannot be enforced; list "
                                "each file or folder",
                                key, given);
    if (strncmp(key, "deny", strlen("deny")) == 0)
        return HC_OK;
    /* As it was written, since a variable may hold a secret. */
    return hc_config_refuse(in->config, item, "\"%s\" has \"%s\", which %s; %s", key, given,
                            errno == ENOENT ? "does not exist" : "cannot be reached",
                            errno == ENOENT ? "create it, or correct the path"
                                            : strerror_r(errno, reason, sizeof reason));
}

static hc_status check_host(reader *in, const char *key, const hc_value *item)
{
    if (strcmp(key, "deniedDomains") == 0 && strcmp(in->text.data, "*") == 0)
        return HC_OK;
    if (strcmp(in->text.data, "*") == 0)
        return hc_config_refuse(in->config, item,
                                "\"%s\" cannot allow every host; list those that it needs", key);
    hc_status status = hc_allowlist_check_entry(in->text.data, in->config->error);
    if (status == HC_OK)
        return HC_OK;
    in->config->blamed = item;
    return hc_error_context(in->config->error, status, "\"%s\"", key);
}

static hc_status read_list(reader *in, const hc_value *object, const char *key, item_check *check,
                           hc_argv *items)
{
    const hc_value *list = hc_value_get(object, key);
    if (list && !hc_config_is_string_list(list))
        return hc_config_refuse(in->config, list, "\"%s\" must be a list of %s", key,
                                check == check_path ? "paths, such as [\"~/notes\"]"
                                                    : "hosts, such as [\"api.example.com\"]");
    hc_status status = HC_OK;
    for (size_t i = 0; status == HC_OK && i < hc_value_count(list); i++) {
        const hc_value *item = hc_value_at(list, i);
        hc_buffer_truncate(&in->text, 0);
        status = hc_config_expand(in->config, key, item, in->variables, &in->text);
        /* An empty path, as from an empty variable, would stand for the whole workspace. */
        if (status == HC_OK && in->text.size == 0)
            return hc_config_refuse(in->config, item, "\"%s\" has an empty item; remove it", key);
        if (status == HC_OK && (status = check(in, key, item)) == HC_OK)
            hc_argv_add(items, in->text.data);
    }
    return status == HC_OK && items->failed ? hc_fail_memory(in->config->error) : status;
}

/* `object` may be NULL. */
static hc_status check_object(reader *in, const hc_value *object, const char *key,
                              const char *const *known)
{
    if (object && hc_value_type(object) != HC_OBJECT)
        return hc_config_refuse(in->config, object,
                                "\"%s\" must be an object, such as {\"%s\": []}", key, known[0]);
    return hc_config_check_keys(in->config, object, known, NULL);
}

static hc_status read_settings(reader *in, const hc_value *sandbox)
{
    hc_confinement *out = in->confinement;
    const hc_value *files = hc_value_get(sandbox, "filesystem");
    const hc_value *network = hc_value_get(sandbox, "network");
    const struct {
        const hc_value *object;
        const char *key;
        item_check *check;
        hc_argv *items;
    } lists[] = {
        {sandbox, "read", check_path, &out->read},
        {sandbox, "write", check_path, &out->write},
        {sandbox, "allowHosts", check_host, &out->hosts},
        {files, "allowRead", check_path, &out->read},
        {files, "allowWrite", check_path, &out->write},
        {files, "denyRead", check_path, &out->deny_read},
        {files, "denyWrite", check_path, &out->deny_write},
        {network, "allowedDomains", check_host, &out->hosts},
        {network, "deniedDomains", check_host, &in->denied_hosts},
    };
    hc_status status = check_object(
        in, sandbox, "sandbox", HC_WORDS("read", "write", "allowHosts", "filesystem", "network"));
    if (status == HC_OK)
        status = check_object(in, files, "filesystem",
                              HC_WORDS("allowWrite", "allowRead", "denyRead", "denyWrite"));
    if (status == HC_OK)
        status = check_object(in, network, "network", HC_WORDS("allowedDomains", "deniedDomains"));
    for (size_t i = 0; status == HC_OK && i < HC_COUNT(lists); i++)
        status = read_list(in, lists[i].object, lists[i].key, lists[i].check, lists[i].items);
    return status;
}

static hc_host_rule rule_of(const char *checked_entry)
{
    hc_host_rule rule = {0};
    (void)hc_allowlist_read_rule(checked_entry, &rule, NULL);
    return rule;
}

/* Whether `outer` names every host that `inner` does. */
static bool covers(const hc_host_rule *outer, const hc_host_rule *inner)
{
    return (outer->is_wildcard && hc_host_is_below(&inner->host, &outer->host)) ||
           (outer->is_wildcard == inner->is_wildcard &&
            strcmp(outer->host.text, inner->host.text) == 0);
}

/* The proxy has no list of exceptions, so a denial can only take whole entries away. */
static hc_status check_denials(reader *in, const char *entry, bool *is_denied)
{
    const char *exception = NULL;
    const hc_host_rule allowed = rule_of(entry);
    for (size_t i = 0; i < in->denied_hosts.count; i++) {
        const char *denial = in->denied_hosts.words[i];
        const hc_host_rule denied = strcmp(denial, "*") == 0 ? allowed : rule_of(denial);
        bool shares_port = !denied.port || denied.port == allowed.port ||
                           (!allowed.port && (denied.port == 80 || denied.port == 443));
        if (covers(&denied, &allowed) && (!denied.port || denied.port == allowed.port))
            *is_denied = true;
        else if (shares_port && (covers(&allowed, &denied) || covers(&denied, &allowed)))
            exception = denial;
    }
    if (*is_denied || !exception)
        return HC_OK;
    return hc_config_refuse(in->config, NULL,
                            "\"deniedDomains\" cannot be enforced for \"%s\", which is a part of "
                            "the allowed \"%s\"; allow the hosts that it needs by name",
                            exception, entry);
}

static hc_status drop_denied_hosts(reader *in)
{
    hc_argv *hosts = &in->confinement->hosts;
    hc_argv kept = {0};
    hc_status status = HC_OK;
    for (size_t i = 0; status == HC_OK && i < hosts->count; i++) {
        bool is_denied = false;
        status = check_denials(in, hosts->words[i], &is_denied);
        if (!is_denied)
            hc_argv_add(&kept, hosts->words[i]);
    }
    hc_argv_free(hosts);
    *hosts = kept;
    return status == HC_OK && kept.failed ? hc_fail_memory(in->config->error) : status;
}

hc_status hc_config_read_sandbox(hc_config *config, const hc_value *entry,
                                 const hc_value *file_sandbox, const hc_value *variables,
                                 hc_confinement *confinement)
{
    reader in = {.config = config, .variables = variables, .confinement = confinement};
    const hc_value *own = hc_value_get(entry, "sandbox");
    hc_status status = hc_value_type(own) == HC_OBJECT ? read_settings(&in, own) : HC_OK;
    if (file_sandbox && hc_value_bool(hc_value_get(entry, "sandboxEnabled"))) {
        config->has_used_sandbox = true;
        if (status == HC_OK)
            status = read_settings(&in, file_sandbox);
    }
    if (status == HC_OK)
        status = drop_denied_hosts(&in);
    hc_argv_free(&in.denied_hosts);
    hc_buffer_free(&in.text);
    return status;
}

hc_status hc_config_check_stray_sandbox_keys(hc_config *config, const hc_value *entry)
{
    static const char *const keys[] = {"read", "write", "allowHosts"};
    for (size_t i = 0; i < HC_COUNT(keys); i++) {
        const hc_value *list = hc_value_get(entry, keys[i]);
        if (hc_value_type(list) == HC_ARRAY)
            return hc_config_refuse(
                config, list, "\"%s\" belongs in \"sandbox\"; write \"sandbox\": {\"%s\": [...]}",
                keys[i], keys[i]);
    }
    return HC_OK;
}

/* VS Code keeps these settings in an entry whose sandbox is switched off. */
static bool is_from_vs_code(const hc_value *sandbox)
{
    size_t keys = !!hc_value_get(sandbox, "filesystem") + !!hc_value_get(sandbox, "network");
    return hc_value_type(sandbox) == HC_OBJECT && hc_value_count(sandbox) == keys;
}

hc_status hc_config_is_confined(hc_config *config, const hc_value *entry, bool *confined)
{
    const hc_value *sandbox = hc_value_get(entry, "sandbox");
    const hc_value *enabled = hc_value_get(entry, "sandboxEnabled");
    bool is_asked = hc_value_type(sandbox) == HC_OBJECT || hc_value_bool(sandbox);
    if (sandbox && !is_asked && hc_value_type(sandbox) != HC_BOOL)
        return hc_config_refuse(config, sandbox,
                                "\"sandbox\" must be true, false or an object, such as {\"read\": "
                                "[], \"write\": [], \"allowHosts\": []}");
    *confined = is_asked;
    hc_status status = hc_config_flag(config, entry, "sandboxEnabled", confined);
    if (status != HC_OK)
        return status;
    if (sandbox && *confined != is_asked && !is_from_vs_code(sandbox))
        return hc_config_refuse(config, enabled,
                                "\"sandbox\" and \"sandboxEnabled\" disagree; keep one");
    if (*confined && !hc_config_string(hc_value_get(entry, "command")))
        return hc_config_refuse(config, sandbox ? sandbox : enabled,
                                "\"%s\" needs a \"command\": a server at a \"url\" runs elsewhere, "
                                "where hostcall cannot confine it",
                                sandbox ? "sandbox" : "sandboxEnabled");
    return HC_OK;
}
