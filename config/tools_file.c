/* Loading a tools file. The whole file is read and checked before any server starts, so a typing
 * mistake costs no wait, and its tools enter the registry together or not at all. A file
 * that is loaded to be served is the exception: there a bad entry costs only itself. */
#include <hostcall/tools_file.h>

#include <stdlib.h>
#include <string.h>

#include "config/server_entry.h"
#include "config/server_lists.h"
#include "config/settings.h"
#include "config/tool_entry.h"
#include "config/tools_file.h"
#include "mcp/client/roster.h"
#include "registry/catalog.h"
#include "registry/source_files.h"

static const char *const server_blocks[] = {"mcpServers", "servers", "mcp.servers"};

typedef struct contents {
    hc_registry *served; /* if it is loaded to be served, the registry; else NULL */
    const char *only;    /* if set, the one server to read */
    bool require_declared;
    hc_tool **tools;
    size_t tool_count;
    hc_server_config *servers;
    size_t server_count;
    hc_argv *server_names; /* of all the files, and of the disabled ones too */
} contents;

/* Turns the failure of one entry into a notice, if the file is to be served. */
static hc_status spare_the_rest(hc_config *config, const contents *file, hc_status status)
{
    if (status == HC_OK || status == HC_ERR_NO_MEMORY || !file->served)
        return status;
    (void)hc_config_place_error(config, status);
    hc_error *cause = *config->error;
    *config->error = NULL;
    status = hc_roster_leave_out(file->served, hc_error_message(cause), config->error);
    hc_error_free(cause);
    return status;
}

static hc_status find_block(hc_config *config, const hc_value *parent, const char *key,
                            const hc_value **block)
{
    *block = hc_value_get(parent, key);
    if (*block && hc_value_type(*block) != HC_OBJECT)
        return hc_config_refuse(config, *block,
                                "\"%s\" must be an object, such as {\"NAME\": {...}}", key);
    return HC_OK;
}

static hc_status read_tools(hc_config *config, contents *file)
{
    const hc_value *entries = NULL;
    const hc_value *given = hc_value_get(config->root, "tools");
    bool is_wildcard = hc_value_type(given) == HC_ARRAY && hc_value_count(given) == 1 &&
                       hc_config_is_one_of(hc_config_string(hc_value_at(given, 0)), HC_WORDS("*"));
    hc_status status = is_wildcard ? HC_OK : find_block(config, config->root, "tools", &entries);
    if (status != HC_OK)
        return status;
    file->tools = calloc(hc_value_count(entries) + 1, sizeof(hc_tool *));
    if (!file->tools)
        return hc_fail_memory(config->error);
    for (size_t i = 0; status == HC_OK && i < hc_value_count(entries); i++) {
        if (hc_settings_owns_tool_key(entries, i))
            continue;
        hc_tool *tool = NULL;
        status = hc_tool_from_entry(config, entries, i, &tool);
        if (status == HC_OK)
            file->tools[file->tool_count++] = tool;
        status = spare_the_rest(config, file, status);
    }
    return status;
}

/* Finds what would otherwise fail only after the servers have started. */
static hc_status check_last_server(hc_config *config, const contents *file)
{
    const hc_server_config *last = &file->servers[file->server_count - 1];
    for (const hc_server_config *other = file->servers; other < last; other++)
        if (strcmp(other->name, last->name) == 0)
            return hc_config_refuse(config, NULL, "another server has this name; rename one");
    if (file->require_declared && !last->policy.declared)
        return hc_fail(config->error, HC_ERR_UNDECLARED,
                       "it has no declaration, which \"requireDeclared\" asks for; give it "
                       "\"source\", \"sink\" and \"identity\"");
    return HC_OK;
}

static hc_status read_servers(hc_config *config, const hc_value *parent, const char *key,
                              contents *file)
{
    const hc_value *entries = NULL;
    hc_status status = find_block(config, parent, key, &entries);
    size_t count = hc_value_count(entries);
    if (status != HC_OK || count == 0)
        return status;
    hc_server_config *servers =
        reallocarray(file->servers, file->server_count + count, sizeof *servers);
    if (!servers)
        return hc_fail_memory(config->error);
    file->servers = servers;
    for (size_t i = 0; status == HC_OK && i < count; i++) {
        const char *name = hc_value_key_at(entries, i, NULL);
        hc_argv_add(file->server_names, name);
        /* As in Claude Code, a project's server replaces the user's of the same name. */
        if (parent != config->project &&
            hc_value_get(hc_value_get(config->project, "mcpServers"), name))
            continue;
        if (file->only && hc_value_get(entries, file->only) != hc_value_at(entries, i))
            continue;
        hc_server_config server = {0};
        status = spare_the_rest(config, file, hc_server_from_entry(config, entries, i, &server));
        if (!server.name)
            continue;
        servers[file->server_count++] = server;
        status =
            hc_config_name_entry(config, check_last_server(config, file), "server", entries, i);
        if (status != HC_OK)
            hc_server_config_free(&servers[--file->server_count]);
        status = spare_the_rest(config, file, status);
    }
    return status;
}

static hc_status read_all_servers(hc_config *config, contents *file)
{
    const hc_value *settings = NULL;
    hc_status status = find_block(config, config->root, "mcp", &settings);
    if (status == HC_OK)
        status = hc_settings_enter_project(config);
    for (size_t i = 0; status == HC_OK && i < HC_COUNT(server_blocks); i++)
        status = read_servers(config, config->root, server_blocks[i], file);
    if (status == HC_OK)
        status = read_servers(config, settings, "servers", file);
    if (status == HC_OK && config->project)
        status = read_servers(config, config->project, "mcpServers", file);
    const hc_value *sandbox = hc_value_get(config->root, "sandbox");
    if (sandbox && !config->has_used_sandbox)
        hc_config_note_ignored(config, "sandbox", sandbox);
    return status;
}

static hc_status open_file(hc_config *config)
{
    hc_status status = hc_config_open(config);
    if (status != HC_OK)
        return status;
    const hc_value *root = config->root;
    if (hc_value_type(root) != HC_OBJECT)
        return hc_config_refuse(config, root, "it must hold an object; write " HC_CONFIG_FORM);
    status = hc_settings_check(config);
    return status == HC_OK ? hc_server_lists_check(config) : status;
}

static hc_status read_contents(hc_config *config, contents *file)
{
    hc_status status =
        hc_config_flag(config, config->root, "requireDeclared", &file->require_declared);
    if (status == HC_OK)
        status = read_tools(config, file);
    return status == HC_OK ? read_all_servers(config, file) : status;
}

static const hc_value *find_server_of(const char *tool, const hc_value *servers)
{
    for (size_t i = 0; i < hc_value_count(servers); i++) {
        size_t size = 0;
        const char *server = hc_value_key_at(servers, i, &size);
        if (strlen(tool) > size && memcmp(tool, server, size) == 0 && tool[size] == '.')
            return hc_value_at(servers, i);
    }
    return NULL;
}

/* Of the command, or else of the server, that gave a tool. */
static const hc_value *find_entry(const hc_value *root, const char *tool)
{
    const hc_value *entry = hc_value_get(hc_value_get(root, "tools"), tool);
    for (size_t i = 0; !entry && i < HC_COUNT(server_blocks); i++)
        entry = find_server_of(tool, hc_value_get(root, server_blocks[i]));
    return entry ? entry : find_server_of(tool, hc_value_get(hc_value_get(root, "mcp"), "servers"));
}

static hc_status register_tools(hc_registry *registry, hc_config *config, contents *file)
{
    hc_tool *refused = NULL;
    hc_status status = hc_registry_add_all(registry, file->tools, file->tool_count,
                                           file->require_declared, &refused, config->error);
    file->tool_count = 0;
    if (refused && status != HC_ERR_NO_MEMORY)
        config->blamed = find_entry(config->root, hc_tool_name(refused));
    hc_tool_free(refused);
    return status;
}

static hc_status register_each(hc_config *config, contents *file)
{
    hc_status status =
        file->require_declared ? hc_registry_require_declared(file->served, config->error) : HC_OK;
    for (size_t i = 0; status == HC_OK && i < file->tool_count; i++) {
        contents one = {.tools = &file->tools[i], .tool_count = 1};
        status = spare_the_rest(config, file, register_tools(file->served, config, &one));
        file->tools[i] = NULL;
    }
    for (size_t i = 0; status == HC_OK && i < file->server_count; i++)
        status = hc_roster_add(file->served, &file->servers[i], config->error);
    return status;
}

static void free_contents(contents *file)
{
    for (size_t i = 0; i < file->tool_count; i++)
        hc_tool_free(file->tools[i]);
    for (size_t i = 0; i < file->server_count; i++)
        hc_server_config_free(&file->servers[i]);
    free((void *)file->tools);
    free(file->servers);
}

static hc_status add_contents(hc_registry *registry, hc_config *config, contents *file)
{
    hc_status status = hc_settings_warn_of_strays(config, file->server_names);
    if (status == HC_OK)
        status = hc_registry_add_source_file(registry, config->path, config->error);
    if (status != HC_OK)
        return status;
    hc_config_give_notice(config);
    if (file->served)
        return register_each(config, file);
    if (file->server_count > 0)
        status = hc_servers_start(file->servers, file->server_count, config->bound, &file->tools,
                                  &file->tool_count, config->error);
    return status == HC_OK ? register_tools(registry, config, file) : status;
}

/* Every file takes each step before any takes the next, since a later one may restrict it. */
static hc_status load_in_steps(hc_registry *registry, hc_config *configs, contents *files,
                               size_t count)
{
    hc_status status = HC_OK;
    for (size_t i = 0; status == HC_OK && i < count; i++)
        status = hc_config_place_error(&configs[i], open_file(&configs[i]));
    for (size_t i = 0; status == HC_OK && i < count; i++)
        status = hc_config_place_error(&configs[i], read_contents(&configs[i], &files[i]));
    for (size_t i = 0; status == HC_OK && i < count; i++)
        status = hc_config_place_error(&configs[i], add_contents(registry, &configs[i], &files[i]));
    return status;
}

static hc_status load(hc_registry *registry, const char *const *paths, size_t count, bool to_serve,
                      hc_bound bound, hc_error **error)
{
    hc_argv server_names = {0};
    hc_config *configs = calloc(count + 1, sizeof *configs);
    contents *files = calloc(count + 1, sizeof *files);
    if (!configs || !files) {
        free(configs);
        free(files);
        return hc_fail_memory(error);
    }
    for (size_t i = 0; i < count; i++) {
        configs[i] = (hc_config){.path = paths[i],
                                 .bound = bound,
                                 .error = error,
                                 .defers = to_serve,
                                 .files = configs,
                                 .file_count = count};
        files[i] = (contents){.served = to_serve ? registry : NULL, .server_names = &server_names};
    }
    hc_status status = load_in_steps(registry, configs, files, count);
    for (size_t i = 0; i < count; i++) {
        free_contents(&files[i]);
        (void)hc_config_close(&configs[i], HC_OK);
    }
    hc_argv_free(&server_names);
    free(configs);
    free(files);
    return status;
}

hc_status hc_tools_file_read_server(const char *path, const char *name, hc_bound bound,
                                    hc_server_config *server, hc_error **error)
{
    hc_config config = {
        .path = path, .bound = bound, .error = error, .files = &config, .file_count = 1};
    hc_argv server_names = {0};
    contents file = {.only = name, .server_names = &server_names};
    hc_status status = hc_config_open(&config);
    if (status == HC_OK)
        status = read_all_servers(&config, &file);
    if (status == HC_OK && file.server_count == 0)
        status = hc_fail(error, HC_ERR_NOT_FOUND, "it has no enabled server \"%s\"", name);
    else if (status == HC_OK)
        *server = file.servers[--file.server_count];
    hc_argv_free(&server_names);
    free_contents(&file);
    return hc_config_close(&config, status);
}

hc_status hc_registry_load(hc_registry *registry, const char *path, hc_bound bound,
                           hc_error **error)
{
    return load(registry, &path, 1, false, bound, error);
}

hc_status hc_registry_load_files(hc_registry *registry, const char *const *paths, size_t count,
                                 hc_bound bound, hc_error **error)
{
    return load(registry, paths, count, false, bound, error);
}

hc_status hc_registry_load_to_serve(hc_registry *registry, const char *const *paths, size_t count,
                                    hc_bound bound, hc_error **error)
{
    if (!registry)
        return hc_fail_memory(error);
    /* The reasons for leaving entries out are needed even if the caller wants no error. */
    hc_error *cause = NULL;
    hc_status status = load(registry, paths, count, true, bound, &cause);
    return status == HC_OK ? HC_OK : hc_error_pass(error, cause);
}
