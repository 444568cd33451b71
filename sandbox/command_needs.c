#include "sandbox/command_needs.h"

#include <dirent.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <hostcall/value.h>

#include "base/environment.h"
#include "base/guest_path.h"
#include "sandbox/imports.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Of programs that start programs, such as env, npx and a #! line. */
enum { MAX_DEPTH = 5 };

typedef struct search {
    const hc_argv *variables;
    const char *directory;
    hc_argv programs; /* for hc_needs_add_program */
    hc_argv files;    /* for hc_needs_add_file */
    int depth;
} search;

/* A path as text. The root is empty, so that "/name" can follow any directory. */
typedef struct path {
    char text[PATH_MAX];
} path;

static bool add_command(search *self, char *const *argv);

/* ---- Paths ---- */

static bool matches(const char *word, const char *const *patterns)
{
    for (; *patterns; patterns++)
        if (fnmatch(*patterns, word, 0) == 0)
            return true;
    return false;
}

/* Empty if it is too long. An absolute `name` stays as it is. */
static path join(const char *directory, const char *name)
{
    path joined;
    bool whole = name[0] == '/';
    if (snprintf(joined.text, PATH_MAX, "%s%s%s", whole ? "" : directory, whole ? "" : "/", name) >=
        PATH_MAX)
        joined.text[0] = '\0';
    return joined;
}

static path parent_of(const char *file)
{
    path parent;
    const char *slash = strrchr(file, '/');
    snprintf(parent.text, PATH_MAX, "%.*s", slash ? (int)(slash - file) : 0, file);
    return parent;
}

static path real_path(const char *file)
{
    path real;
    return realpath(file, real.text) ? real : join("", file);
}

static const char *base_name(const char *file)
{
    const char *slash = strrchr(file, '/');
    return slash ? slash + 1 : file;
}

static const char *variable(const search *self, const char *name)
{
    const char *value = hc_environment_find(self->variables, name, strlen(name));
    return value ? value : "";
}

static bool has(const char *directory, const char *name)
{
    path file = join(directory, name);
    return access(file.text, F_OK) == 0;
}

/* A cloned repository can hold a link called package.json that leads to any file. */
static void add_if_present(search *self, const char *directory, const char *name)
{
    path file = join(directory, name), real;
    if (realpath(file.text, real.text) && strcmp(base_name(real.text), base_name(name)) == 0)
        hc_argv_add(&self->files, file.text);
}

/* Adds `name` from `directory` and from each one above it. */
static void add_upwards(search *self, const char *directory, const char *name)
{
    for (path at = real_path(directory); at.text[0]; at = parent_of(at.text))
        add_if_present(self, at.text, name);
}

/* Appends the entries of `directory` whose names match. */
static void list_matches(const char *directory, const char *pattern, hc_argv *found)
{
    DIR *listing = opendir(directory);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (fnmatch(pattern, entry->d_name, 0) == 0)
            hc_argv_printf(found, "%s/%s", directory, entry->d_name);
    if (listing)
        closedir(listing);
}

/* Appends the folders of a list such as PATH. */
static void list_folders(const search *self, const char *list, hc_argv *folders)
{
    for (size_t size; *list; list += size + (list[size] == ':')) {
        size = strcspn(list, ":");
        bool whole = *list == '/';
        hc_argv_printf(folders, "%s%s%.*s", whole ? "" : self->directory, whole ? "" : "/",
                       (int)size, list);
    }
}

/* Takes `more`. */
static void keep_files(search *self, hc_argv *more)
{
    hc_argv_extend(&self->files, more);
    self->files.failed |= more->failed;
    hc_argv_free(more);
}

/* ---- Python ---- */

/* An editable install names its project's folder in a .pth file. */
static void list_editable_roots(const char *site_packages, hc_argv *roots)
{
    hc_argv lists = {0};
    list_matches(site_packages, "*.pth", &lists);
    for (size_t i = 0; i < lists.count; i++) {
        hc_buffer text = hc_read_source(lists.words[i]);
        for (char *rest = text.data; rest;) {
            const char *line = strsep(&rest, "\r\n");
            if (line[0] == '/')
                hc_argv_add(roots, line);
        }
        roots->failed |= text.failed;
        hc_buffer_free(&text);
    }
    roots->failed |= lists.failed;
    hc_argv_free(&lists);
}

/* Outside a venv, Python also has what `pip install --user` installed. */
static void list_python_roots(search *self, const char *python, hc_argv *roots)
{
    path prefix = parent_of(python);
    prefix = parent_of(prefix.text);
    bool is_venv = has(prefix.text, "pyvenv.cfg");
    path lib = is_venv ? join(prefix.text, "lib") : join(variable(self, "HOME"), ".local/lib");
    hc_argv versions = {0};
    list_matches(lib.text, "py*[0-9]*", &versions);
    for (size_t i = 0; i < versions.count; i++) {
        path site_packages = join(versions.words[i], "site-packages");
        add_if_present(self, "", site_packages.text);
        list_editable_roots(site_packages.text, roots);
    }
    roots->failed |= versions.failed;
    hc_argv_free(&versions);
    list_folders(self, variable(self, "PYTHONPATH"), roots);
}

static void add_python_arguments(search *self, const char *python, char *const *word)
{
    for (; *word && **word == '-' && !matches(*word, WORDS("-[cm]*", "-[!-WX]*[cm]")); word++)
        word += word[1] && matches(*word, WORDS("-[WX]"));
    hc_argv roots = {0};
    hc_argv files = {0};
    list_python_roots(self, python, &roots);
    path script = join(self->directory, *word ? *word : "");
    if (*word && matches(*word, WORDS("-m*", "-[!c]*m"))) {
        const char *module = matches(*word, WORDS("-m?*")) ? *word + 2 : word[1];
        hc_argv_add(&roots, self->directory);
        hc_python_module_files(module ? module : "", &roots, &files);
    } else if (hc_is_regular_file(script.text)) {
        path real = real_path(script.text);
        real = parent_of(real.text);
        hc_argv_add(&roots, real.text);
        hc_python_script_files(script.text, &roots, &files);
    }
    files.failed |= roots.failed;
    hc_argv_free(&roots);
    keep_files(self, &files);
}

/* ---- JavaScript ---- */

/* The nearest folder with a package.json, or else `folder`. */
static path find_package(const char *folder)
{
    for (path at = join("", folder); at.text[0]; at = parent_of(at.text))
        if (has(at.text, "package.json"))
            return at;
    return join("", folder);
}

/* What `node FOLDER` runs. */
static path find_main(search *self, const char *folder)
{
    path manifest = join(folder, "package.json");
    hc_buffer text = hc_read_source(manifest.text);
    hc_value *package = NULL;
    self->files.failed |= text.failed || hc_value_from_json(hc_buffer_text(&text), text.size,
                                                            &package, NULL) == HC_ERR_NO_MEMORY;
    const char *entry = hc_value_string(hc_value_get(package, "main"), NULL);
    bool is_inside = entry && !matches(entry, WORDS("/*", "*..*"));
    path script = join(folder, is_inside && matches(entry, WORDS("*.*js")) ? entry : "index.js");
    hc_value_free(package);
    hc_buffer_free(&text);
    return script;
}

static void add_javascript(search *self, const char *given)
{
    path script = join(self->directory, given);
    if (has(script.text, "package.json"))
        script = find_main(self, script.text);
    if (hc_is_regular_file(script.text))
        hc_argv_add(&self->files, script.text);
    script = real_path(script.text);
    path folder = parent_of(script.text);
    folder = real_path(folder.text);
    add_upwards(self, folder.text, "node_modules");
    if (strstr(script.text, "/node_modules/"))
        return;
    path package = find_package(folder.text);
    add_if_present(self, package.text, "package.json");
    add_if_present(self, package.text, "tsconfig.json");
    /* A build's folder holds the files that its code reads, too. */
    for (const char *const *name = WORDS("dist", "build", "lib", "out"); *name; name++) {
        path built = join(package.text, *name);
        if (has(package.text, "package.json") && hc_guest_path_is_within(folder.text, built.text))
            hc_argv_add(&self->files, built.text);
    }
    hc_argv files = {0};
    hc_javascript_files(script.text, package.text, &files);
    keep_files(self, &files);
}

static void add_node_arguments(search *self, const char *node, char *const *word)
{
    (void)node;
    for (; *word && matches(*word, WORDS("-*", "run")); word++) {
        if (matches(*word, WORDS("-[ep]", "--eval*", "--print*"))) {
            add_upwards(self, self->directory, "node_modules");
            return;
        }
        if (word[1] && matches(*word, WORDS("-r", "--require", "--import", "--*loader")))
            add_javascript(self, *++word);
        else if (word[1] && matches(*word, WORDS("-C", "--conditions", "--env-file", "--title")))
            word++;
    }
    if (*word)
        add_javascript(self, *word);
}

/* npx runs a package of the project's if there is one. Any other it fetches, inside the sandbox. */
static void add_npx_arguments(search *self, const char *npx, char *const *word)
{
    add_upwards(self, self->directory, "node_modules");
    while (*word && **word == '-')
        word++;
    if (*word && matches(*word, WORDS("tsx", "ts-node")))
        add_node_arguments(self, npx, word + 1);
}

/* ---- Other programs ---- */

static void add_uv_arguments(search *self, const char *uv, char *const *word)
{
    (void)word;
    path real = real_path(uv);
    real = parent_of(real.text);
    add_if_present(self, real.text, "uv");
    add_if_present(self, variable(self, "HOME"), ".local/share/uv/python");
}

static void add_script_argument(search *self, const char *interpreter, char *const *word)
{
    (void)interpreter;
    while (*word && **word == '-')
        word++;
    path script = join(self->directory, *word ? *word : "");
    if (hc_is_regular_file(script.text))
        hc_argv_add(&self->files, script.text);
}

static void add_env_arguments(search *self, const char *env, char *const *word)
{
    (void)env;
    while (*word && matches(*word, WORDS("-*", "*=*")))
        word++;
    if (*word)
        add_command(self, word);
}

/* A shim of pyenv or asdf is a script that runs its manager, which chooses among its versions. */
static void add_version_manager(search *self, const char *program)
{
    if (!matches(program, WORDS("*/*env/shims/*", "*/*asdf/shims/*")))
        return;
    path root = parent_of(program);
    root = parent_of(root.text);
    for (const char *const *part = WORDS("bin", "installs", "lib", "libexec", "plugins", "pyenv.d",
                                         "shims", "version", "versions");
         *part; part++)
        add_if_present(self, root.text, *part);
    add_upwards(self, self->directory, ".python-version");
    add_upwards(self, self->directory, ".tool-versions");
}

/* The kernel runs a script as its #! line, followed by its name. The line is not the user's, so
 * only its interpreter counts, and no argument can name a file to show. */
static void add_interpreter_line(search *self, const char *program)
{
    hc_buffer text = hc_read_source(program);
    hc_argv line = {.failed = text.failed};
    if (strncmp(hc_buffer_text(&text), "#!", 2) == 0) {
        char *rest = NULL;
        text.data[strcspn(text.data, "\r\n")] = '\0';
        const char *word = strtok_r(text.data + 2, " \t", &rest);
        while (word && matches(word, WORDS("*/env", "-*", "*=*")))
            word = strtok_r(NULL, " \t", &rest);
        if (word)
            hc_argv_add(&line, word);
        hc_argv_add(&line, program);
    }
    if (line.count > 1)
        add_command(self, line.words);
    self->files.failed |= line.failed;
    hc_argv_free(&line);
    hc_buffer_free(&text);
}

static bool find_program(search *self, const char *name, path *program)
{
    hc_argv folders = {0};
    list_folders(self, strchr(name, '/') ? self->directory : variable(self, "PATH"), &folders);
    bool found = false;
    for (size_t i = 0; !found && i < folders.count; i++) {
        *program = join(strchr(name, '/') ? self->directory : folders.words[i], name);
        found = hc_is_regular_file(program->text) && access(program->text, X_OK) == 0;
    }
    self->files.failed |= folders.failed;
    hc_argv_free(&folders);
    return found;
}

/* False if there is no such program. */
static bool add_command(search *self, char *const *argv)
{
    const struct {
        const char *const *names;
        void (*add_arguments)(search *self, const char *program, char *const *arguments);
    } interpreters[] = {
        {WORDS("python", "python[0-9]*", "pypy*"), add_python_arguments},
        {WORDS("node", "nodejs", "bun", "deno", "tsx", "ts-node"), add_node_arguments},
        {WORDS("npx"), add_npx_arguments},
        {WORDS("uv", "uvx"), add_uv_arguments},
        {WORDS("sh", "bash", "dash", "zsh", "ruby", "perl", "php", "java"), add_script_argument},
        {WORDS("env"), add_env_arguments},
    };
    path program;
    if (self->depth == MAX_DEPTH || !find_program(self, argv[0], &program))
        return false;
    self->depth++;
    hc_argv_add(&self->programs, program.text);
    add_version_manager(self, program.text);
    add_interpreter_line(self, program.text);
    /* pnpm's commands are shell scripts that start node. */
    if (strstr(program.text, "/node_modules/.bin/"))
        add_command(self, (char *const[]){"node", NULL});
    for (size_t i = 0; i < HC_COUNT(interpreters); i++)
        if (matches(base_name(program.text), interpreters[i].names))
            interpreters[i].add_arguments(self, program.text, argv + 1);
    self->depth--;
    return true;
}

hc_status hc_needs_add_command(hc_needs *needs, char *const *argv, const hc_argv *variables,
                               const char *directory, hc_error **error)
{
    search self = {.variables = variables, .directory = directory};
    bool found = add_command(&self, argv);
    hc_status status = self.programs.failed || self.files.failed ? hc_fail_memory(error) : HC_OK;
    if (status == HC_OK && !found)
        status =
            hc_fail(error, HC_ERR_NOT_FOUND,
                    "cannot run %s: there is no such program, or it is not executable", argv[0]);
    for (size_t i = 0; status == HC_OK && i < self.programs.count; i++)
        status = hc_needs_add_program(needs, self.programs.words[i], error);
    for (size_t i = 0; status == HC_OK && i < self.files.count; i++)
        status = hc_needs_add_file(needs, self.files.words[i], error);
    hc_argv_free(&self.programs);
    hc_argv_free(&self.files);
    return status;
}
