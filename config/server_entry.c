#include "config/server_entry.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config/oauth_entry.h"
#include "config/sandbox_entry.h"
#include "config/server_lists.h"
#include "config/settings.h"
#include "config/tool_entry.h"
#include "config/variables.h"
#include "mcp/client/http_headers.h"

#define URL_KEYS "url", "serverUrl", "httpUrl"
#define TYPE_KEYS "type", "transport", "transportType"
#define ALLOW_KEYS "allow", "includeTools", "tools"
#define DISABLE_KEYS "disabledTools", "excludeTools"

typedef struct reader {
    hc_config *config;
    const hc_value *entry;
    hc_server_config *server;
    const hc_value *file_sandbox; /* the top-level "sandbox", or NULL */
    hc_value *variables;          /* from "envFile", and then "env" */
    hc_value *lists;              /* of allowed and denied servers */
    hc_buffer text;               /* the latest expansion */
} reader;

static hc_status check_memory(const reader *in, bool enough)
{
    return enough ? HC_OK : hc_fail_memory(in->config->error);
}

/* Clients write null for what is not set. */
static const hc_value *member(const reader *in, const char *key)
{
    const hc_value *value = hc_value_get(in->entry, key);
    return hc_value_type(value) == HC_NULL ? NULL : value;
}

/* Finds which of several keys with one meaning is given, if any is. */
static hc_status choose_key(reader *in, const char *const *keys, const char **chosen)
{
    for (*chosen = NULL; *keys; keys++) {
        if (!member(in, *keys))
            continue;
        if (*chosen)
            return hc_config_refuse(in->config, member(in, *keys),
                                    "it has both \"%s\" and \"%s\"; keep one", *chosen, *keys);
        *chosen = *keys;
    }
    return HC_OK;
}

static hc_status expand(reader *in, const char *key, const hc_value *value)
{
    hc_buffer_truncate(&in->text, 0);
    return hc_config_expand(in->config, key, value, in->variables, &in->text);
}

/* Makes the latest expansion an absolute path. A NULL `base` is the workspace. */
static hc_status resolve_path(reader *in, const char *base)
{
    return hc_config_resolve_path(in->config, base, &in->text);
}

static hc_status expand_path(reader *in, const char *key)
{
    hc_buffer_truncate(&in->text, 0);
    hc_status status = member(in, key) ? expand(in, key, member(in, key)) : HC_OK;
    return status == HC_OK ? resolve_path(in, NULL) : status;
}

static hc_status read_env_file(reader *in)
{
    if (!member(in, "envFile"))
        return HC_OK;
    hc_status status = expand_path(in, "envFile");
    if (status == HC_OK)
        status = hc_config_read_env_file(hc_buffer_text(&in->text), in->config->bound,
                                         in->variables, in->config->error);
    if (status != HC_OK)
        in->config->blamed = member(in, "envFile");
    return status;
}

/* Calls `each` with every name of the object under `key`, and its value as the latest expansion. */
static hc_status read_pairs(reader *in, const char *key,
                            hc_status (*each)(reader *, const char *name, const hc_value *value))
{
    const hc_value *pairs = member(in, key);
    if (pairs && hc_value_type(pairs) != HC_OBJECT)
        return hc_config_refuse(in->config, pairs,
                                "\"%s\" must be an object, such as {\"NAME\": \"value\"}", key);
    hc_status status = HC_OK;
    for (size_t i = 0; status == HC_OK && i < hc_value_count(pairs); i++) {
        size_t size = 0;
        const char *name = hc_value_key_at(pairs, i, &size);
        const hc_value *value = hc_value_at(pairs, i);
        if (hc_value_type(value) != HC_NULL && (status = expand(in, key, value)) == HC_OK)
            status = each(in, strlen(name) == size ? name : "", value);
    }
    return status;
}

static hc_status add_header(reader *in, const char *name, const hc_value *value)
{
    if (!hc_http_is_token(name))
        return hc_config_refuse(in->config, value,
                                "a name in \"headers\" must be a header's name alone, such as "
                                "\"Authorization\"");
    while (in->text.size > 0 && strchr(" \t\r\n", in->text.data[in->text.size - 1]))
        hc_buffer_truncate(&in->text, in->text.size - 1);
    if (strpbrk(hc_buffer_text(&in->text), "\r\n"))
        return hc_config_refuse(in->config, value,
                                "\"%s\" in \"headers\" holds a line break; remove it", name);
    hc_argv_printf(&in->server->headers, "%s: %s", name, hc_buffer_text(&in->text));
    return check_memory(in, !in->server->headers.failed);
}

static hc_status read_url(reader *in, const char *key)
{
    hc_status status = expand(in, key, member(in, key));
    if (status != HC_OK)
        return status;
    const char *url = hc_buffer_text(&in->text);
    if (strncasecmp(url, "http://", strlen("http://")) != 0 &&
        strncasecmp(url, "https://", strlen("https://")) != 0)
        return hc_config_refuse(in->config, member(in, key),
                                "\"%s\" must start with http:// or https://", key);
    in->server->url = strdup(url);
    status = check_memory(in, in->server->url != NULL);
    if (status == HC_OK)
        status = hc_config_read_oauth(in->config, in->entry, in->variables, in->server);
    return status == HC_OK ? read_pairs(in, "headers", add_header) : status;
}

static hc_status read_directory(reader *in)
{
    hc_status status = expand_path(in, "cwd");
    if (status != HC_OK)
        return status;
    struct stat info;
    if (stat(hc_buffer_text(&in->text), &info) != 0 || !S_ISDIR(info.st_mode))
        return hc_config_refuse(in->config, member(in, "cwd"),
                                "\"cwd\" is not a folder; check the path");
    in->server->directory = hc_buffer_take(&in->text, NULL);
    return check_memory(in, in->server->directory != NULL);
}

static hc_status add_program(reader *in, const char *program)
{
    hc_buffer_truncate(&in->text, 0);
    hc_buffer_puts(&in->text, program);
    hc_status status = check_memory(in, !in->text.failed);
    if (status == HC_OK && strchr(program, '/'))
        status = resolve_path(in, in->server->directory);
    if (status == HC_OK)
        hc_argv_add(&in->server->command, hc_buffer_text(&in->text));
    return status;
}

/* Cursor takes a whole command line here. A program with spaces in its path stays whole. */
static hc_status split_command_line(reader *in, const char *line)
{
    hc_argv *command = &in->server->command;
    if (command->failed || hc_value_count(member(in, "args")) > 0 || !strchr(line, ' ') ||
        access(command->words[0], F_OK) == 0)
        return HC_OK;
    hc_argv words = {0};
    hc_status status = hc_argv_split(&words, line, NULL);
    if (status == HC_OK && !words.failed && words.count > 0) {
        hc_argv_free(command);
        status = add_program(in, words.words[0]);
        hc_argv_add_all(command, (const char *const *)words.words + 1);
    } else if (status == HC_ERR_INVALID) {
        status = hc_config_refuse(in->config, member(in, "command"),
                                  "\"command\" has an open quote; put arguments in \"args\"");
    } else {
        status = check_memory(in, status == HC_OK && !words.failed);
    }
    hc_argv_free(&words);
    return status;
}

static hc_status read_program(reader *in)
{
    const hc_value *command = member(in, "command");
    const char *given = hc_config_string(command);
    if (!given || !*given)
        return hc_config_refuse(in->config, command,
                                "\"command\" must be a program, such as \"npx\", with its "
                                "arguments in \"args\"");
    hc_status status = expand(in, "command", command);
    hc_buffer line = hc_buffer_move(&in->text);
    if (status == HC_OK)
        status = add_program(in, hc_buffer_text(&line));
    if (status == HC_OK)
        status = split_command_line(in, hc_buffer_text(&line));
    hc_buffer_free(&line);
    return status;
}

static hc_status read_command(reader *in)
{
    hc_server_config *server = in->server;
    const hc_value *arguments = member(in, "args");
    if (arguments && hc_value_type(arguments) != HC_ARRAY)
        return hc_config_refuse(in->config, arguments,
                                "\"args\" must be a list, such as [\"-y\", \"my-server\"]");
    hc_status status = read_directory(in);
    if (status == HC_OK)
        status = read_program(in);
    for (size_t i = 0; status == HC_OK && i < hc_value_count(arguments); i++) {
        status = expand(in, "args", hc_value_at(arguments, i));
        hc_argv_add(&server->command, hc_buffer_text(&in->text));
    }
    if (status == HC_OK)
        status = hc_config_read_env(in->config, member(in, "env"), in->variables);
    if (status == HC_OK)
        status =
            check_memory(in, hc_value_set(in->variables, HC_LINEAGE_VARIABLE,
                                          hc_value_new_string(in->config->lineage.data)) == HC_OK);
    if (status != HC_OK)
        return status;
    for (size_t i = 0; i < hc_value_count(in->variables); i++) {
        size_t size = 0;
        hc_argv_printf(&server->environment, "%s=%s", hc_value_key_at(in->variables, i, &size),
                       hc_config_string(hc_value_at(in->variables, i)));
    }
    return check_memory(in, !server->command.failed && !server->environment.failed);
}

/* Adds the latest expansion, a path or a file URI, as a URI. */
static hc_status add_root(reader *in)
{
    static const char scheme[] = "file://";
    hc_buffer uri = {0};
    hc_status status = HC_OK;
    if (strncmp(hc_buffer_text(&in->text), scheme, strlen(scheme)) == 0) {
        uri = hc_buffer_move(&in->text);
    } else if ((status = resolve_path(in, NULL)) == HC_OK) {
        char *real = realpath(in->text.data, NULL);
        struct stat info;
        if (real) {
            hc_buffer_puts(&uri, scheme);
            hc_mcp_append_uri_path(&uri, real);
        }
        status = real || stat(in->text.data, &info) == 0 ? check_memory(in, real != NULL)
                                                         : HC_ERR_NOT_FOUND;
        free(real);
    }
    if (status == HC_OK) {
        hc_argv_add(&in->server->roots, hc_buffer_text(&uri));
        status = check_memory(in, !uri.failed && !in->server->roots.failed);
    }
    hc_buffer_free(&uri);
    return status;
}

static hc_status read_roots(reader *in)
{
    const hc_value *roots = member(in, "roots");
    in->server->has_roots = roots != NULL;
    bool valid = !roots || hc_value_type(roots) == HC_ARRAY;
    for (size_t i = 0; valid && i < hc_value_count(roots); i++) {
        const hc_value *root = hc_value_at(roots, i);
        /* The protocol's own form, which some clients' files use. */
        if (hc_value_get(root, "uri"))
            root = hc_value_get(root, "uri");
        valid = hc_config_string(root) != NULL;
        hc_status status = valid ? expand(in, "roots", root) : HC_OK;
        /* An empty path, as from an empty variable, would stand for the whole workspace. */
        valid = valid && in->text.size > 0;
        if (status == HC_OK && valid && (status = add_root(in)) == HC_ERR_NOT_FOUND)
            return hc_config_refuse(in->config, root,
                                    "a path in \"roots\" does not exist; check it");
        if (status != HC_OK)
            return status;
    }
    return valid
               ? HC_OK
               : hc_config_refuse(
                     in->config, roots,
                     "\"roots\" must be a list of paths or file:// URIs, such as [\"/srv/docs\"]");
}

static hc_status check_type(reader *in, const char *key, bool is_remote)
{
    const hc_value *value = member(in, key);
    const char *type = hc_config_string(value);
    if (hc_config_is_one_of(type, HC_WORDS("sse")))
        return hc_config_refuse(in->config, value,
                                "\"%s\" is \"sse\", a deprecated transport that hostcall does not "
                                "speak; write \"http\" with the server's Streamable HTTP address, "
                                "which often ends in /mcp",
                                key);
    if (hc_config_is_one_of(type, is_remote ? HC_WORDS("http", "streamable-http", "streamableHttp",
                                                       "streamable_http", "remote")
                                            : HC_WORDS("stdio", "local")))
        return HC_OK;
    return hc_config_refuse(
        in->config, value,
        "\"%s\" must be \"stdio\" with a \"command\", or \"http\" with a \"url\"", key);
}

static hc_status read_transport(reader *in)
{
    const char *address = NULL;
    const char *type = NULL;
    hc_status status = choose_key(in, HC_WORDS("command", URL_KEYS), &address);
    if (status != HC_OK)
        return status;
    if (!address)
        return hc_config_refuse(in->config, in->entry, "it needs a \"command\" or a \"url\"");
    bool is_remote = strcmp(address, "command") != 0;
    status = choose_key(in, HC_WORDS(TYPE_KEYS), &type);
    if (status == HC_OK && type)
        status = check_type(in, type, is_remote);
    if (status == HC_OK)
        status = read_env_file(in);
    if (status == HC_OK)
        status = read_roots(in);
    if (status == HC_OK && in->server->policy.confined)
        status = hc_config_read_sandbox(in->config, in->entry, in->file_sandbox, in->variables,
                                        &in->server->confinement);
    if (status != HC_OK)
        return status;
    return is_remote ? read_url(in, address) : read_command(in);
}

/* `given` may be NULL. */
static hc_status read_names(reader *in, const char *const *keys, hc_argv *names, bool *given)
{
    const char *key = NULL;
    hc_status status = choose_key(in, keys, &key);
    if (status != HC_OK || !key)
        return status;
    const hc_value *list = member(in, key);
    if (hc_config_is_one_of(hc_config_string(list), HC_WORDS("*")))
        hc_argv_add(names, "*");
    else if (!hc_config_is_string_list(list))
        return hc_config_refuse(
            in->config, list, "\"%s\" must be a list of tool names, such as [\"read_file\"]", key);
    for (size_t i = 0; i < hc_value_count(list); i++)
        hc_argv_add(names, hc_config_string(hc_value_at(list, i)));
    if (given)
        *given = true;
    return check_memory(in, !names->failed);
}

static hc_status read_approval(reader *in)
{
    const hc_value *approve = hc_value_get(in->entry, "approve");
    if (hc_value_type(approve) == HC_ARRAY)
        return read_names(in, HC_WORDS("approve"), &in->server->approve, NULL);
    in->server->approve_writes = hc_config_is_one_of(hc_config_string(approve), HC_WORDS("writes"));
    in->server->policy.needs_approval = hc_value_bool(approve);
    if (approve && hc_value_type(approve) != HC_BOOL && !in->server->approve_writes)
        return hc_config_refuse(
            in->config, approve,
            "\"approve\" must be true, false, \"writes\" or a list of tool names");
    return HC_OK;
}

static hc_status read_restrictions(reader *in)
{
    hc_server_config *server = in->server;
    const hc_value *allow = hc_value_get(in->entry, "allow");
    if (allow && hc_value_type(allow) == HC_NULL)
        return hc_config_refuse(
            in->config, allow, "\"allow\" must be a list; write [] for none, or remove it for all");
    hc_status status = hc_config_is_confined(in->config, in->entry, &server->policy.confined);
    if (status == HC_OK)
        status = read_names(in, HC_WORDS(ALLOW_KEYS), &server->allow, &server->has_allow);
    if (status == HC_OK)
        status = read_names(in, HC_WORDS(DISABLE_KEYS), &server->disabled, NULL);
    if (status == HC_OK)
        status = read_approval(in);
    return status == HC_OK ? hc_config_read_policy(in->config, in->entry, &server->policy) : status;
}

/* All that is needed to read an entry's transport again, once the file has been closed. The file is
 * not read again, so nothing that is written to it later can start a program. */
typedef struct deferred_entry {
    hc_unresolved base;
    hc_config config; /* only its path, folder, lineage and root, which is the entry */
    hc_value *file_sandbox;
    hc_value *lists;
} deferred_entry;

static void release_deferred(hc_unresolved *base)
{
    deferred_entry *self = (deferred_entry *)base;
    free((void *)self->config.path);
    hc_value_free(self->file_sandbox);
    hc_value_free(self->lists);
    (void)hc_config_close(&self->config, HC_OK);
    free(self);
}

static hc_status resolve_deferred(hc_server_config *server, hc_bound bound, hc_error **error)
{
    deferred_entry *self = (deferred_entry *)server->unresolved;
    hc_config *config = &self->config;
    config->bound = bound;
    config->error = error;
    hc_server_config_forget_transport(server);
    reader in = {.config = config,
                 .entry = config->root,
                 .server = server,
                 .file_sandbox = self->file_sandbox,
                 .variables = hc_value_new_object()};
    hc_status status = in.variables ? read_transport(&in) : hc_fail_memory(error);
    hc_value_free(in.variables);
    hc_buffer_free(&in.text);
    bool refused = false;
    if (status == HC_OK)
        status = hc_server_lists_refuse(self->lists, in.entry, server, &refused, error);
    if (status == HC_OK && refused)
        status =
            hc_fail(error, HC_ERR_INVALID, "the lists of allowed and denied servers rule it out");
    if (status != HC_OK)
        return hc_error_context(error, status, "tools file %s", config->path);
    release_deferred(server->unresolved);
    server->unresolved = NULL;
    return HC_OK;
}

static hc_status read_or_defer_transport(reader *in)
{
    hc_config *config = in->config;
    hc_status status = read_transport(in);
    if (status == HC_OK || status == HC_ERR_NO_MEMORY || !config->defers)
        return status;
    hc_error_clear(config->error);
    config->blamed = NULL;
    deferred_entry *deferred = malloc(sizeof *deferred);
    if (!deferred)
        return hc_fail_memory(config->error);
    *deferred = (deferred_entry){{resolve_deferred, release_deferred},
                                 {.path = strdup(config->path),
                                  .folder = strdup(config->folder),
                                  .root = hc_value_copy(in->entry)},
                                 in->file_sandbox ? hc_value_copy(in->file_sandbox) : NULL,
                                 in->lists};
    in->lists = NULL;
    in->server->unresolved = &deferred->base;
    hc_config *kept = &deferred->config;
    hc_buffer_puts(&kept->lineage, hc_buffer_text(&config->lineage));
    return check_memory(in, kept->path && kept->folder && kept->root && !kept->lineage.failed &&
                                (deferred->file_sandbox || !in->file_sandbox));
}

static hc_status read_entry(reader *in, const char *name)
{
    static const char *const known[] = {"command",      "args",           "env",      "envFile",
                                        "cwd",          URL_KEYS,         "headers",  TYPE_KEYS,
                                        "disabled",     "enabled",        ALLOW_KEYS, DISABLE_KEYS,
                                        HC_POLICY_KEYS, "sandboxEnabled", "roots",    "resources",
                                        "oauth",        "sandbox",        NULL};
    static const char *const ignored[] = {"alwaysAllow",
                                          "alwaysLoad",
                                          "auth",
                                          "autoApprove",
                                          "description",
                                          "dev",
                                          "gallery",
                                          "headersHelper",
                                          "icon",
                                          "name",
                                          "trust",
                                          "version",
                                          "watchPaths",
                                          "authProviderType",
                                          "targetAudience",
                                          "targetServiceAccount",
                                          "deferTools",
                                          "disableToolCache",
                                          "sourcePath",
                                          "isDefaultServer",
                                          "oauthClientId",
                                          "oauthPublicClient",
                                          "oauthGrantType",
                                          "serverInstructions",
                                          NULL};
    if (hc_value_type(in->entry) != HC_OBJECT)
        return hc_config_refuse(
            in->config, in->entry,
            "it must be an object, such as {\"command\": \"npx\", \"args\": []}");
    hc_config_keys keys = {
        .known = known, .ignored = ignored, .others = HC_IGNORE_BUT_RESTRICTIONS};
    bool disabled = false;
    bool enabled = true;
    hc_status status = hc_config_check_stray_sandbox_keys(in->config, in->entry);
    if (status == HC_OK)
        status = hc_config_sort_keys(in->config, in->entry, &keys);
    if (status == HC_OK)
        status = hc_config_flag(in->config, in->entry, "disabled", &disabled);
    if (status == HC_OK)
        status = hc_config_flag(in->config, in->entry, "enabled", &enabled);
    if (status != HC_OK || disabled || !enabled)
        return status;
    in->server->name = strdup(name);
    in->variables = hc_value_new_object();
    in->lists = hc_server_lists_copy(in->config);
    status = check_memory(in, in->server->name && in->variables && in->lists);
    if (status == HC_OK)
        status = read_restrictions(in);
    if (status == HC_OK)
        status = hc_config_flag(in->config, in->entry, "resources", &in->server->resources);
    return status == HC_OK ? read_or_defer_transport(in) : status;
}

/* The rest of the file may rule a server out. Its variables then need not be set. */
static hc_status read_unless_ruled_out(reader *in, const char *name)
{
    bool ruled_out = false;
    hc_status status = hc_settings_restrict(in->config, name, in->server, &ruled_out);
    ruled_out |= hc_server_lists_refuse_name(in->config, name);
    if (status == HC_OK && !ruled_out)
        status = read_entry(in, name);
    if (status == HC_OK && in->server->name && !in->server->unresolved)
        status =
            hc_server_lists_refuse(in->lists, in->entry, in->server, &ruled_out, in->config->error);
    if (status == HC_OK && ruled_out)
        hc_log(HC_LOG_NOTICE, "server \"%s\" is left out, as the settings ask", name);
    if (ruled_out || !in->server->name)
        hc_server_config_free(in->server);
    return status;
}

hc_status hc_server_from_entry(hc_config *config, const hc_value *entries, size_t index,
                               hc_server_config *server)
{
    size_t size = 0;
    const char *name = hc_value_key_at(entries, index, &size);
    reader in = {.config = config,
                 .entry = hc_value_at(entries, index),
                 .server = server,
                 .file_sandbox = hc_value_get(config->root, "sandbox")};
    hc_status status =
        size > 0 && strlen(name) == size
            ? read_unless_ruled_out(&in, name)
            : hc_config_refuse(config, NULL, "its name must not be empty or hold NUL");
    hc_value_free(in.lists);
    hc_value_free(in.variables);
    hc_buffer_free(&in.text);
    if (status != HC_OK)
        hc_server_config_free(server);
    return hc_config_name_entry(config, status, "server", entries, index);
}
