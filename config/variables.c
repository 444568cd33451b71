#include "config/variables.h"

#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "config/text.h"

#define NAME_BYTES "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_0123456789"

enum { MAX_DEFAULT_DEPTH = 8 };

typedef struct expansion {
    hc_config *config;
    const char *key;
    const hc_value *value;
    const hc_value *extra;
    hc_buffer *out;
    unsigned depth;
} expansion;

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Editors keep the file in a folder of their own inside the workspace. */
void hc_config_append_workspace(const char *folder, bool base_name_only, hc_buffer *out)
{
    static const char *const editors[] = {"/.vscode", "/.cursor", "/.roo",
                                          "/.gemini", "/.claude", NULL};
    const char *end = strrchr(folder, '/');
    if (end == folder || !hc_config_is_one_of(end, editors))
        end = folder + strlen(folder);
    const char *start = end;
    while (start > folder && (!base_name_only || start[-1] != '/'))
        start--;
    hc_buffer_append(out, start, (size_t)(end - start));
}

static bool append_built_in(const expansion *job, const char *name)
{
    if (strcmp(name, "workspaceFolder") == 0 || strcmp(name, "workspaceRoot") == 0)
        hc_config_append_workspace(job->config->folder, false, job->out);
    else if (strcmp(name, "workspaceFolderBasename") == 0)
        hc_config_append_workspace(job->config->folder, true, job->out);
    else if (strcmp(name, "pathSeparator") == 0 || strcmp(name, "/") == 0)
        hc_buffer_putc(job->out, '/');
    else
        return false;
    return true;
}

static hc_status expand_text(expansion *job, const char *text);

static hc_status expand_variable(expansion *job, const char *name, const char *fallback)
{
    const char *found = getenv(name);
    if (!found)
        found = hc_config_string(hc_value_get(job->extra, name));
    if (fallback && (!found || !*found))
        return expand_text(job, fallback);
    if (!found)
        return hc_config_refuse(
            job->config, job->value,
            "\"%s\" uses the variable %s, which is not set; export it, write "
            "${%s:-DEFAULT}, or, if this is a server, give it \"disabled\": true",
            job->key, name, name);
    hc_buffer_puts(job->out, found);
    return HC_OK;
}

/* `inside` is what stands between the braces. Forms that no client knows are left for a shell. */
static hc_status expand_reference(expansion *job, char *inside)
{
    static const char *const editor_only[] = {"input:", "command:", "config:", "workspaceFolder:"};
    if (append_built_in(job, inside))
        return HC_OK;
    if (strcmp(inside, "userHome") == 0)
        return expand_variable(job, "HOME", NULL);
    for (size_t i = 0; i < HC_COUNT(editor_only); i++)
        if (starts_with(inside, editor_only[i]) && inside[strlen(editor_only[i])] != '-')
            return hc_config_refuse(job->config, job->value,
                                    "\"%s\" uses ${%s}, which only an editor can fill in; write "
                                    "${env:NAME} and export NAME, or give the server \"disabled\": "
                                    "true",
                                    job->key, inside);
    char *name = inside + (starts_with(inside, "env:") && inside[4] != '-' ? 4 : 0);
    char *end = name + strspn(name, NAME_BYTES);
    bool has_default = starts_with(end, ":-");
    if (end == name || (*name >= '0' && *name <= '9') || (*end && !has_default)) {
        hc_buffer_printf(job->out, "${%s}", inside);
        return HC_OK;
    }
    *end = '\0';
    return expand_variable(job, name, has_default ? end + 2 : NULL);
}

static const char *closing_brace(const char *opening)
{
    size_t depth = 0;
    for (const char *at = opening; *at; at++) {
        depth += *at == '{';
        if (*at == '}' && --depth == 0)
            return at;
    }
    return NULL;
}

static hc_status expand_text(expansion *job, const char *text)
{
    if (++job->depth > MAX_DEFAULT_DEPTH)
        return hc_config_refuse(job->config, job->value, "\"%s\" nests more than %d defaults",
                                job->key, MAX_DEFAULT_DEPTH);
    const char *opening;
    const char *closing;
    while ((opening = strstr(text, "${")) && (closing = closing_brace(opening))) {
        hc_buffer_append(job->out, text, (size_t)(opening - text));
        char *inside = strndup(opening + 2, (size_t)(closing - opening - 2));
        hc_status status =
            inside ? expand_reference(job, inside) : hc_fail_memory(job->config->error);
        free(inside);
        if (status != HC_OK)
            return status;
        text = closing + 1;
    }
    hc_buffer_puts(job->out, text);
    job->depth--;
    return job->out->failed ? hc_fail_memory(job->config->error) : HC_OK;
}

/* Gemini CLI and Copilot expand $NAME, and other clients do not. The text could also be a password,
 * so the warning shows it only if it is plainly a variable's name. */
static void warn_of_bare_variable(const expansion *job, const char *text)
{
    text += starts_with(text, "Bearer ") ? strlen("Bearer ") : 0;
    const char *name = text + 1;
    if (text[0] != '$' || !*name || (*name >= '0' && *name <= '9') ||
        name[strspn(name, NAME_BYTES)])
        return;
    if (strpbrk(name, "abcdefghijklmnopqrstuvwxyz") && !getenv(name))
        name = "NAME";
    hc_config_warn(job->config, job->value,
                   "\"%s\" has $%s, which hostcall passes on as literal text, though some clients "
                   "read it as a variable; write ${%s} for the variable's value",
                   job->key, name, name);
}

hc_status hc_config_expand(hc_config *config, const char *key, const hc_value *value,
                           const hc_value *extra, hc_buffer *out)
{
    hc_type type = hc_value_type(value);
    if (type == HC_INT || type == HC_FLOAT || type == HC_BOOL)
        return hc_json_write(value, (hc_json_format){0}, out, config->error);
    const char *text = hc_config_string(value);
    if (!text)
        return hc_config_refuse(config, value, "\"%s\" needs a string here, in quotes, without NUL",
                                key);
    expansion job = {config, key, value, extra, out, 0};
    warn_of_bare_variable(&job, text);
    return expand_text(&job, text);
}

hc_status hc_config_read_env(hc_config *config, const hc_value *env, hc_value *variables)
{
    if (hc_value_type(env) != HC_NULL && hc_value_type(env) != HC_OBJECT)
        return hc_config_refuse(config, env,
                                "\"env\" must be an object, such as {\"NAME\": \"value\"}");
    hc_status status = HC_OK;
    for (size_t i = 0; status == HC_OK && i < hc_value_count(env); i++) {
        size_t size = 0;
        const char *name = hc_value_key_at(env, i, &size);
        const hc_value *value = hc_value_at(env, i);
        if (hc_value_type(value) == HC_NULL)
            continue;
        if (size == 0 || strcspn(name, "=") != size)
            return hc_config_refuse(config, value,
                                    "a name in \"env\" must not be empty, or hold \"=\" or NUL");
        hc_buffer text = {0};
        status = hc_config_expand(config, "env", value, variables, &text);
        if (status == HC_OK &&
            hc_value_set(variables, name, hc_value_new_string(hc_buffer_text(&text))) != HC_OK)
            status = hc_fail_memory(config->error);
        hc_buffer_free(&text);
    }
    return status;
}

/* These two return where the value ends. This one gives NULL if the quote never closes. */
static const char *read_quoted(const char *at, hc_buffer *value)
{
    char quote = *at++;
    for (; *at && *at != quote; at++) {
        bool escaped = quote == '"' && *at == '\\' && at[1] && strchr("n\"\\", at[1]);
        at += escaped;
        hc_buffer_putc(value, (char)(escaped && *at == 'n' ? '\n' : *at));
    }
    return *at ? at + 1 : NULL;
}

static const char *read_bare(const char *start, hc_buffer *value)
{
    const char *end = start;
    while (*end && *end != '\n' && !(*end == '#' && strchr(" \t", end[-1])))
        end++;
    while (end > start && strchr(" \t", end[-1]))
        end--;
    hc_buffer_append(value, start, (size_t)(end - start));
    return end;
}

/* Moves *line to the end of the assignment, unless it is not one. */
static hc_status read_assignment(const char **line, hc_value *variables)
{
    const char *name = *line + (starts_with(*line, "export ") ? strlen("export ") : 0);
    name += strspn(name, " \t");
    size_t name_size = strspn(name, NAME_BYTES ".-");
    const char *at = name + name_size + strspn(name + name_size, " \t");
    if (name_size == 0 || *at != '=')
        return HC_ERR_INVALID;
    at += 1 + strspn(at + 1, " \t");
    hc_buffer value = {0};
    at = *at == '"' || *at == '\'' ? read_quoted(at, &value) : read_bare(at, &value);
    hc_status status = HC_ERR_INVALID;
    if (at && strchr("#\n", at[strspn(at, " \t")])) {
        hc_value *text = value.failed ? NULL : hc_value_new_string(hc_buffer_text(&value));
        status = hc_value_set_n(variables, name, name_size, text);
        *line = at;
    }
    hc_buffer_free(&value);
    return status;
}

static hc_status read_assignments(const char *text, hc_value *variables, hc_error **error)
{
    for (const char *at = text; *(at += strspn(at, " \t\n")); at += strcspn(at, "\n")) {
        hc_status status = *at == '#' ? HC_OK : read_assignment(&at, variables);
        if (status == HC_ERR_INVALID) {
            size_t line = 1;
            for (; text < at; text++)
                line += *text == '\n';
            return hc_fail(error, status, "line %zu must be NAME=VALUE, with any quote closed",
                           line);
        }
        if (status != HC_OK)
            return hc_fail_memory(error);
    }
    return HC_OK;
}

hc_status hc_config_read_env_file(const char *path, hc_bound bound, hc_value *variables,
                                  hc_error **error)
{
    hc_buffer text = {0};
    hc_status status = hc_config_read_text(path, bound, &text, error);
    if (status == HC_OK)
        status = read_assignments(hc_buffer_text(&text), variables, error);
    hc_buffer_free(&text);
    return status == HC_OK ? HC_OK : hc_error_context(error, status, "\"envFile\" %s", path);
}

hc_status hc_config_resolve_path(const hc_config *config, const char *base, hc_buffer *path)
{
    const char *given = hc_buffer_text(path);
    const char *home = getenv("HOME");
    hc_buffer whole = {0};
    if (home && given[0] == '~' && (given[1] == '/' || !given[1])) {
        hc_buffer_puts(&whole, home);
        given++;
    } else if (given[0] != '/') {
        if (base)
            hc_buffer_puts(&whole, base);
        else
            hc_config_append_workspace(config->folder, false, &whole);
        hc_buffer_puts(&whole, *given ? "/" : "");
    }
    hc_buffer_puts(&whole, given);
    hc_buffer_free(path);
    *path = whole;
    return whole.failed ? hc_fail_memory(config->error) : HC_OK;
}
