#include "config/settings.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/nearest.h"
#include "mcp/client/tool_rules.h"

typedef enum effect { ONLY_SERVERS, NO_SERVERS, NO_TOOLS, ASK_FOR_TOOLS } effect;

typedef struct restriction {
    const char *parent; /* NULL at the top */
    const char *key;
    effect effect;
} restriction;

/* Each is a list of strings, at the top of the file or of its project. */
static const restriction restrictions[] = {
    /* Claude Code and Copilot */
    {"permissions", "deny", NO_TOOLS},
    {"permissions", "ask", ASK_FOR_TOOLS},
    {NULL, "disallowedTools", NO_TOOLS},
    {NULL, "disabledMcpServers", NO_SERVERS},
    {NULL, "disabledMcpjsonServers", NO_SERVERS},
    {NULL, "disabled_mcp_servers", NO_SERVERS},
    /* Gemini CLI, and its older flat form */
    {"mcp", "allowed", ONLY_SERVERS},
    {"mcp", "excluded", NO_SERVERS},
    {"tools", "exclude", NO_TOOLS},
    {"tools", "confirmationRequired", ASK_FOR_TOOLS},
    {NULL, "allowMCPServers", ONLY_SERVERS},
    {NULL, "excludeMCPServers", NO_SERVERS},
    {NULL, "excludeTools", NO_TOOLS},
};

enum { KINDS = HC_COUNT(restrictions), LISTS = 2 * KINDS };

bool hc_settings_owns_tool_key(const hc_value *tools, size_t index)
{
    const hc_value *value = hc_value_at(tools, index);
    hc_type type = hc_value_type(value);
    return type == HC_BOOL ||
           (!hc_value_get(value, "command") &&
            hc_config_is_one_of(hc_value_key_at(tools, index, NULL),
                                HC_WORDS("allowed", "callCommand", "confirmationRequired", "core",
                                         "discoveryCommand", "exclude", "sandbox",
                                         "sandboxAllowedPaths", "shell", "truncateToolOutputLines",
                                         "truncateToolOutputThreshold")));
}

/* Number `index` of LISTS, or NULL if the file does not have it. */
static const hc_value *list_at(const hc_config *config, size_t index)
{
    const restriction *kind = &restrictions[index % KINDS];
    const hc_value *scope = index < KINDS ? config->root : config->project;
    const hc_value *list =
        hc_value_get(kind->parent ? hc_value_get(scope, kind->parent) : scope, kind->key);
    bool is_command = kind->parent && hc_value_get(list, "command");
    return hc_value_type(list) == HC_NULL || is_command ? NULL : list;
}

static const char *item_at(const hc_value *list, size_t index)
{
    const char *item = hc_config_string(hc_value_at(list, index));
    return item + strspn(item, " \t");
}

/* Of an item up to any of `ends`, without the blanks that were typed after it. */
static int trimmed_size(const char *item, const char *ends)
{
    size_t size = strcspn(item, ends);
    while (size > 0 && strchr(" \t", item[size - 1]))
        size--;
    return (int)size;
}

static bool is_name(const char *item, const char *name)
{
    size_t size = (size_t)trimmed_size(item, "");
    return strlen(name) == size && strncmp(item, name, size) == 0;
}

static bool lists(const hc_value *list, const char *name)
{
    for (size_t i = 0; i < hc_value_count(list); i++)
        if (is_name(item_at(list, i), name))
            return true;
    return false;
}

/* Claude Code's rules are mostly about its own tools, such as "Read" and "Bash(rm *)". */
static bool may_name_our_tool(const restriction *kind, const char *rule)
{
    bool has_bare_names = strncmp(kind->key, "exclude", strlen("exclude")) == 0 ||
                          strcmp(kind->key, "confirmationRequired") == 0;
    return strncasecmp(rule, "mcp_", strlen("mcp_")) == 0 || rule[0] == '*' ||
           (has_bare_names && !strchr(rule, '('));
}

static hc_status check_list(hc_config *config, const restriction *kind, const hc_value *list)
{
    if (!hc_config_is_string_list(list))
        return hc_config_refuse(config, list, "\"%s\" must be a list of names", kind->key);
    if (kind->effect == ONLY_SERVERS && hc_value_count(list) == 0)
        hc_config_warn(config, list, "\"%s\" is empty, so no server starts; remove it to start all",
                       kind->key);
    for (size_t i = 0; kind->effect >= NO_TOOLS && i < hc_value_count(list); i++) {
        const char *rule = item_at(list, i);
        if (may_name_our_tool(kind, rule) && strchr(rule, '('))
            hc_config_warn(config, hc_value_at(list, i),
                           "hostcall cannot match arguments, so this rule covers every call of "
                           "%.*s",
                           trimmed_size(rule, "("), rule);
    }
    return HC_OK;
}

static void warn_unhonoured(const hc_config *config, const hc_value *parent, const char *key)
{
    const hc_value *value = hc_value_get(parent, key);
    if (hc_value_count(value) > 0 || hc_config_string(value) || hc_value_bool(value))
        hc_config_warn(config, value,
                       "hostcall cannot honour \"%s\", so it restricts no tool here; give the "
                       "server \"allow\" or \"approve\" instead",
                       key);
}

static void warn_of_the_unhonoured(const hc_config *config)
{
    const hc_value *root = config->root;
    const hc_value *permissions = hc_value_get(root, "permissions");
    for (const char *const *key = HC_WORDS("PreToolUse", "preToolUse", "BeforeTool"); *key; key++)
        warn_unhonoured(config, hc_value_get(root, "hooks"), *key);
    for (const char *const *key =
             HC_WORDS("policyPaths", "adminPolicyPaths", "allowManagedMcpServersOnly");
         *key; key++)
        warn_unhonoured(config, root, *key);
    if (hc_config_is_one_of(hc_config_string(hc_value_get(permissions, "defaultMode")),
                            HC_WORDS("plan", "dontAsk")))
        warn_unhonoured(config, permissions, "defaultMode");
    const hc_value *general = hc_value_get(root, "general");
    if (hc_config_is_one_of(hc_config_string(hc_value_get(general, "defaultApprovalMode")),
                            HC_WORDS("plan")))
        warn_unhonoured(config, general, "defaultApprovalMode");
}

/* ~/.claude.json keeps servers for each folder. Ours is the nearest that holds the current one. */
static hc_status find_project(hc_config *config)
{
    const hc_value *projects = hc_value_get(config->root, "projects");
    if (hc_value_type(projects) != HC_OBJECT)
        return HC_OK;
    char here[PATH_MAX];
    if (!getcwd(here, sizeof here))
        return hc_config_refuse(config, projects,
                                "the current folder, which chooses among "
                                "\"projects\", cannot be found");
    size_t longest = 0;
    const hc_value *with_servers = NULL;
    for (size_t i = 0; i < hc_value_count(projects); i++) {
        const char *folder = hc_value_key_at(projects, i, NULL);
        size_t size = strlen(folder);
        if (hc_value_count(hc_value_get(hc_value_at(projects, i), "mcpServers")) > 0)
            with_servers = projects;
        size_t stem = size - (size > 0 && folder[size - 1] == '/');
        if (size > longest && strncmp(here, folder, stem) == 0 && strchr("/", here[stem])) {
            longest = size;
            config->project = hc_value_at(projects, i);
            config->project_folder = folder;
        }
    }
    if (with_servers && !config->project)
        hc_config_warn(config, with_servers,
                       "none of its \"projects\" holds the current folder, so their servers are "
                       "left out; start hostcall in a project's folder to use them");
    return HC_OK;
}

hc_status hc_settings_enter_project(hc_config *config)
{
    if (!config->project)
        return HC_OK;
    free(config->folder);
    config->folder = strdup(config->project_folder);
    return config->folder ? HC_OK : hc_fail_memory(config->error);
}

/* Any other file is held to our own keys, so that a wrong one does not load as an empty one. */
static bool is_from_a_client(const hc_value *root)
{
    for (const char *const *key =
             HC_WORDS("mcpServers", "servers", "mcp", "mcp.servers", "numStartups", "projects",
                      "permissions", "hooks", "theme", "selectedAuthType", "security", "ui",
                      "disabledMcpjsonServers", "enabledMcpjsonServers",
                      "enableAllProjectMcpServers", "allowedMcpServers", "deniedMcpServers",
                      "excludeTools", "model", "enabledPlugins", "statusLine", "general");
         *key; key++)
        if (hc_value_get(root, *key))
            return true;
    return false;
}

static hc_status check_keys(hc_config *config)
{
    const hc_value *root = config->root;
    hc_config_keys top = {
        .known =
            HC_WORDS("tools", "mcpServers", "requireDeclared", "servers", "mcp", "mcp.servers"),
        .honoured = HC_WORDS("projects", "permissions", "disallowedTools", "disabledMcpServers",
                             "disabledMcpjsonServers", "disabled_mcp_servers", "allowMCPServers",
                             "excludeMCPServers", "excludeTools", "allowedMcpServers",
                             "deniedMcpServers", "sandbox"),
        .ignored = HC_WORDS("$schema", "globalShortcut", "inputs", "mcp.inputs",
                            "isUsingBuiltInNodeForMcp", "preferences"),
        .others = is_from_a_client(root) ? HC_IGNORE_BUT_TYPOS : HC_REFUSE_OTHERS};
    for (const char *const *key = HC_WORDS("allow", "deny", "includeTools", "disabledTools",
                                           "approve", "maxCalls", "disabled", "sandboxEnabled");
         *key; key++)
        if (hc_value_get(root, *key))
            return hc_config_refuse(config, hc_value_get(root, *key),
                                    "\"%s\" restricts nothing at the top of the file; restrict a "
                                    "server or a tool in its own entry",
                                    *key);
    const hc_value *tools = hc_value_get(root, "tools");
    for (size_t i = 0; hc_value_type(tools) == HC_OBJECT && i < hc_value_count(tools); i++) {
        const char *key = hc_value_key_at(tools, i, NULL);
        if (hc_settings_owns_tool_key(tools, i) &&
            !hc_config_is_one_of(key, HC_WORDS("exclude", "confirmationRequired")))
            hc_config_note_ignored(config, key, hc_value_at(tools, i));
    }
    hc_status status = hc_config_sort_keys(config, root, &top);
    const hc_value *mcp = hc_value_get(root, "mcp");
    if (status == HC_OK && hc_value_type(mcp) == HC_OBJECT)
        status = hc_config_check_keys(config, mcp, HC_WORDS("servers", "allowed", "excluded"),
                                      HC_WORDS("inputs", "serverCommand", "discovery"));
    const hc_value *permissions = hc_value_get(root, "permissions");
    if (status != HC_OK || !permissions)
        return status;
    if (hc_value_type(permissions) != HC_OBJECT)
        return hc_config_refuse(config, permissions,
                                "\"permissions\" must be an object, such as {\"deny\": []}");
    hc_config_keys rules = {.known = HC_WORDS("deny", "ask"), .others = HC_IGNORE_BUT_TYPOS};
    return hc_config_sort_keys(config, permissions, &rules);
}

hc_status hc_settings_check(hc_config *config)
{
    hc_status status = check_keys(config);
    if (status == HC_OK)
        status = find_project(config);
    for (size_t i = 0; status == HC_OK && i < LISTS; i++)
        if (list_at(config, i))
            status = check_list(config, &restrictions[i % KINDS], list_at(config, i));
    if (status == HC_OK)
        warn_of_the_unhonoured(config);
    return status;
}

static bool is_false(const hc_value *value)
{
    return hc_value_type(value) == HC_BOOL && !hc_value_bool(value);
}

static bool switches_servers_off(const hc_value *root)
{
    return is_false(hc_value_get(hc_value_get(hc_value_get(root, "admin"), "mcp"), "enabled")) ||
           is_false(hc_value_get(root, "chat.mcp.enabled")) ||
           hc_config_is_one_of(hc_config_string(hc_value_get(root, "chat.mcp.access")),
                               HC_WORDS("none"));
}

static void add_rules(const restriction *kind, const hc_value *list, hc_argv *rules)
{
    for (size_t i = 0; i < hc_value_count(list); i++) {
        const char *rule = item_at(list, i);
        if (may_name_our_tool(kind, rule))
            hc_argv_printf(rules, "%.*s", trimmed_size(rule, "("), rule);
    }
}

/* Returns whether the file leaves the server out. */
static bool apply_file(const hc_config *file, const char *name, hc_server_config *server)
{
    bool left_out = switches_servers_off(file->root);
    for (size_t i = 0; i < LISTS; i++) {
        const restriction *kind = &restrictions[i % KINDS];
        const hc_value *list = list_at(file, i);
        if (kind->effect == NO_TOOLS)
            add_rules(kind, list, &server->deny_rules);
        else if (kind->effect == ASK_FOR_TOOLS)
            add_rules(kind, list, &server->ask_rules);
        else if (list)
            left_out |= lists(list, name) == (kind->effect == NO_SERVERS);
    }
    return left_out;
}

hc_status hc_settings_restrict(hc_config *config, const char *name, hc_server_config *server,
                               bool *left_out)
{
    *left_out = false;
    for (size_t i = 0; i < config->file_count; i++)
        *left_out |= apply_file(&config->files[i], name, server);
    bool ok = !server->deny_rules.failed && !server->ask_rules.failed;
    *left_out |= hc_tool_rules_cover(&server->deny_rules, name, "*", &ok);
    return ok ? HC_OK : hc_fail_memory(config->error);
}

/* Whether mcp__SERVER or mcp__SERVER__TOOL can be about one of `names`. */
static bool names_a_server(const char *rule, const hc_argv *names, bool *ok)
{
    bool found = false;
    const char *end = rule + strlen("mcp__");
    do {
        end = *end ? strstr(end + 1, "__") : NULL;
        char *any_tool =
            hc_format("%.*s__*", (int)(end ? end - rule : trimmed_size(rule, "(")), rule);
        *ok &= any_tool != NULL;
        for (size_t i = 0; any_tool && i < names->count; i++)
            found |= hc_tool_rule_covers(any_tool, names->words[i], "*", ok);
        free(any_tool);
    } while (end && !found);
    return found;
}

/* Such lists also name servers that the client has from elsewhere, so only a near miss is news. */
static void warn_of_misspelled_server(const hc_config *config, const hc_value *list, size_t index,
                                      const hc_argv *names)
{
    const char *item = item_at(list, index);
    hc_nearest nearest = {.given = item, .given_size = strlen(item)};
    for (size_t i = 0; i < names->count; i++) {
        if (is_name(item, names->words[i]))
            return;
        hc_nearest_offer(&nearest, names->words[i], strlen(names->words[i]));
    }
    if (hc_nearest_is_typo(&nearest))
        hc_config_warn(config, hc_value_at(list, index),
                       "there is no server \"%s\" (did you mean \"%s\"?)", item, nearest.best);
}

hc_status hc_settings_warn_of_strays(hc_config *config, const hc_argv *names)
{
    bool ok = !names->failed;
    for (size_t i = 0; ok && i < LISTS; i++) {
        const restriction *kind = &restrictions[i % KINDS];
        const hc_value *list = list_at(config, i);
        if (kind->effect < NO_TOOLS && names->count == 0 && hc_value_count(list) > 0)
            hc_config_warn(
                config, list,
                "\"%s\" has no server to restrict; load the servers' file together with this one",
                kind->key);
        for (size_t j = 0; j < hc_value_count(list); j++) {
            const char *rule = item_at(list, j);
            if (kind->effect < NO_TOOLS)
                warn_of_misspelled_server(config, list, j, names);
            else if (strncasecmp(rule, "mcp__", strlen("mcp__")) == 0 &&
                     !names_a_server(rule, names, &ok))
                hc_config_warn(config, hc_value_at(list, j),
                               "the rule %.*s names no server of this file, or of one that is "
                               "loaded together with it",
                               trimmed_size(rule, "("), rule);
        }
    }
    return ok ? HC_OK : hc_fail_memory(config->error);
}
