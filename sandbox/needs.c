#include "sandbox/needs.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/guest_path.h"

/* The kernel's limits on links in a path and on scripts that name scripts. */
enum { MAX_LINKS = 40, MAX_DEPTH = 5 };

typedef struct search {
    hc_needs *needs;
    int depth;
    bool failed; /* for want of memory */
} search;

/* A path as text. The root is empty, so that "/name" can follow any directory. */
typedef struct path {
    char text[PATH_MAX];
} path;

typedef void visitor(search *self, const char *file);

static void add_program(search *self, const char *program);

/* ---- Paths ---- */

static bool join(path *joined, const char *directory, const char *name)
{
    return snprintf(joined->text, PATH_MAX, "%s/%s", directory, name) < PATH_MAX;
}

static void go_up(path *place)
{
    char *slash = strrchr(place->text, '/');
    if (slash)
        *slash = '\0';
}

static path parent_of(const char *file)
{
    path parent;
    snprintf(parent.text, PATH_MAX, "%s", file);
    go_up(&parent);
    return parent;
}

static bool has(const char *directory, const char *name)
{
    path file;
    return join(&file, directory, name) && access(file.text, F_OK) == 0;
}

/* Reads as much of a file as fits. The text is empty if it cannot be read. */
static void read_start(const char *file, char *text, size_t capacity)
{
    int fd = open(file, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t size = fd < 0 ? 0 : read(fd, text, capacity - 1);
    text[size > 0 ? size : 0] = '\0';
    if (fd >= 0)
        close(fd);
}

static void visit_matches(search *self, const char *directory, const char *pattern, visitor *visit)
{
    hc_buffer whole = {0};
    for (; *directory; directory++)
        hc_buffer_printf(&whole, "%s%c", strchr("*?[]{}\\", *directory) ? "\\" : "", *directory);
    hc_buffer_printf(&whole, "/%s", pattern);
    glob_t found = {0};
    int outcome = whole.failed ? GLOB_NOSPACE : glob(whole.data, 0, NULL, &found);
    self->failed |= outcome == GLOB_NOSPACE;
    for (size_t i = 0; outcome == 0 && i < found.gl_pathc; i++)
        visit(self, found.gl_pathv[i]);
    globfree(&found);
    hc_buffer_free(&whole);
}

/* ---- The list ---- */

bool hc_is_in_every_guest(const char *file)
{
    static const char *const system[] = {"/usr",   "/bin",   "/sbin", "/lib",
                                         "/lib32", "/lib64", "/proc", "/etc/alternatives"};
    for (size_t i = 0; i < HC_COUNT(system); i++)
        if (hc_guest_path_is_within(file, system[i]))
            return true;
    return false;
}

static void record(search *self, const char *file, const char *target)
{
    hc_needs *needs = self->needs;
    if (!*file || hc_is_in_every_guest(file))
        return;
    for (size_t i = needs->count; i-- > 0;) {
        hc_need *other = &needs->items[i];
        if (hc_guest_path_is_within(file, other->path))
            return;
        if (hc_guest_path_is_below(other->path, file)) {
            free(other->path);
            free(other->target);
            *other = needs->items[--needs->count];
        }
    }
    hc_need added = {strdup(file), target ? strdup(target) : NULL};
    hc_need *items = added.path && (added.target || !target)
                         ? reallocarray(needs->items, needs->count + 1, sizeof *items)
                         : NULL;
    if (!items) {
        free(added.path);
        free(added.target);
        self->failed = true;
        return;
    }
    needs->items = items;
    items[needs->count++] = added;
}

/* As realpath, but records each link on the way, since programs find their files by these names. */
static bool resolve(search *self, const char *file, path *real)
{
    path rest, next, target;
    if (access(file, F_OK) != 0 || !join(&rest, "", file))
        return false;
    real->text[0] = '\0';
    int links = 0;
    for (char *ahead = rest.text; ahead;) {
        const char *name = strsep(&ahead, "/");
        if (strcmp(name, "..") == 0)
            go_up(real);
        if (!*name || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
            continue;
        if (!join(&next, real->text, name))
            return false;
        ssize_t size = readlink(next.text, target.text, PATH_MAX - 1);
        if (size < 0) {
            *real = next;
            continue;
        }
        target.text[size] = '\0';
        record(self, next.text, target.text);
        hc_argv_add(&self->needs->links, next.text);
        self->failed |= self->needs->links.failed;
        if (++links > MAX_LINKS || !join(&next, target.text, ahead ? ahead : ""))
            return false;
        if (target.text[0] == '/')
            real->text[0] = '\0';
        rest = next;
        ahead = rest.text;
    }
    return true;
}

static void add_file(search *self, const char *file)
{
    path real;
    if (resolve(self, file, &real))
        record(self, real.text, NULL);
}

/* ---- Layouts ---- */

static void add_matches(search *self, const char *prefix, const char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        visit_matches(self, prefix, patterns[i], add_file);
}

/* `landmark` is PREFIX/lib/pythonX.Y/os.py, by which Python itself finds its library. The prefix
 * may be ~/.local, so the rest of lib is left out. */
static void add_standard_library(search *self, const char *landmark)
{
    static const char *const beside[] = {"*.so", "*.so.*", "tcl[0-9]*", "tk[0-9]*"};
    path library = parent_of(landmark);
    add_file(self, library.text);
    go_up(&library);
    add_matches(self, library.text, beside, HC_COUNT(beside));
}

/* Not envs or pkgs, nor conda-meta and etc/conda, which hold the environment's variables. */
static void add_conda_environment(search *self, const char *prefix)
{
    static const char *const parts[] = {"bin",
                                        "lib",
                                        "lib64",
                                        "libexec",
                                        "fonts",
                                        "etc/fonts",
                                        "ssl/cacert.pem",
                                        "ssl/cert.pem",
                                        "ssl/openssl.cnf"};
    add_matches(self, prefix, parts, HC_COUNT(parts));
    /* ~/.local/share is where all of a user's programs keep their data. */
    if (strcmp(strrchr(prefix, '/'), "/.local") != 0)
        visit_matches(self, prefix, "share", add_file);
}

static void add_installation(search *self, const char *prefix, bool is_python)
{
    if (!*prefix || hc_is_in_every_guest(prefix))
        return;
    if (has(prefix, "conda-meta"))
        add_conda_environment(self, prefix);
    else if (is_python)
        visit_matches(self, prefix, "lib*/py*[0-9]*/os.py", add_standard_library);
}

/* The value of an absolute path in a pyvenv.cfg. */
static bool find_configured(const char *config, const char *key, path *value)
{
    for (const char *line = config; *line; line += strcspn(line, "\n"), line += *line != '\0') {
        const char *at = line + strspn(line, " \t");
        if (strncmp(at, key, strlen(key)) != 0)
            continue;
        at += strlen(key);
        at += strspn(at, " \t=");
        size_t size = strcspn(at, "\r\n");
        while (size && strchr(" \t/", at[size - 1]))
            size--;
        if (*at == '/')
            return snprintf(value->text, PATH_MAX, "%.*s", (int)size, at) < PATH_MAX;
    }
    return false;
}

static void add_executable(search *self, const char *program);

/* A venv may be made at a project's root, where bin and lib hold the project's files too. */
static void add_venv(search *self, const char *prefix)
{
    static const char *const parts[] = {"pyvenv.cfg",         "lib/python[0-9]*", "lib/pypy[0-9]*",
                                        "lib64/python[0-9]*", "lib64/pypy[0-9]*", "lib/libpy*.so*"};
    static const char *const names[] = {"bin/python", "bin/python3"};
    path file;
    char config[4 * PATH_MAX];
    if (!has(prefix, "pyvenv.cfg") || !join(&file, prefix, "pyvenv.cfg"))
        return;
    read_start(file.text, config, sizeof config);
    add_matches(self, prefix, parts, HC_COUNT(parts));
    for (size_t i = 0; i < HC_COUNT(names); i++)
        visit_matches(self, prefix, names[i], add_executable);
    /* Where the interpreter is a copy, only these lead to the Python that it was made from. */
    if (find_configured(config, "executable", &file))
        add_executable(self, file.text);
    if (find_configured(config, "home", &file)) {
        go_up(&file);
        add_installation(self, file.text, true);
    }
}

/* A package finds its dependencies anywhere below the outermost node_modules. */
static void add_node_modules(search *self, path file)
{
    char *found = strstr(file.text, "/node_modules/");
    if (!found)
        return;
    found[strlen("/node_modules")] = '\0';
    record(self, file.text, NULL);
}

/* The NAME of "#!/usr/bin/env NAME" is looked for beside the program, where nvm and conda put it.
 */
static void add_script_interpreter(search *self, const char *script)
{
    char line[PATH_MAX], *rest = NULL;
    read_start(script, line, sizeof line);
    if (strncmp(line, "#!", 2) != 0)
        return;
    line[strcspn(line, "\r\n")] = '\0';
    const char *word = strtok_r(line + 2, " \t", &rest);
    if (!word)
        return;
    add_program(self, word);
    if (strcmp(word, "/usr/bin/env") != 0)
        return;
    do
        word = strtok_r(NULL, " \t", &rest);
    while (word && (*word == '-' || strchr(word, '=')));
    path directory = parent_of(script), beside;
    if (word && join(&beside, directory.text, word))
        add_program(self, beside.text);
}

static bool is_executable(const char *program)
{
    struct stat file;
    return program[0] == '/' && stat(program, &file) == 0 && S_ISREG(file.st_mode) &&
           (file.st_mode & 0111);
}

/* The file, and the installation in whose bin it really lies. */
static void add_executable(search *self, const char *program)
{
    path real;
    if (!is_executable(program) || !resolve(self, program, &real))
        return;
    record(self, real.text, NULL);
    add_node_modules(self, real);
    const char *name = strrchr(real.text, '/');
    bool is_python = name && (strncmp(name, "/python", 7) == 0 || strncmp(name, "/pypy", 5) == 0);
    go_up(&real);
    go_up(&real);
    add_installation(self, real.text, is_python);
}

static void add_program(search *self, const char *program)
{
    if (self->depth == MAX_DEPTH || !is_executable(program))
        return;
    self->depth++;
    add_executable(self, program);
    /* Python looks for pyvenv.cfg from the name that it was started by, and follows no link. */
    path prefix = parent_of(program);
    go_up(&prefix);
    add_venv(self, prefix.text);
    add_script_interpreter(self, program);
    self->depth--;
}

hc_status hc_needs_add_program(hc_needs *needs, const char *program, hc_error **error)
{
    search self = {.needs = needs};
    add_program(&self, program);
    return self.failed ? hc_fail_memory(error) : HC_OK;
}

hc_status hc_needs_add_file(hc_needs *needs, const char *file, hc_error **error)
{
    search self = {.needs = needs};
    add_file(&self, file);
    return self.failed ? hc_fail_memory(error) : HC_OK;
}

void hc_needs_clear(hc_needs *needs)
{
    for (size_t i = 0; i < needs->count; i++) {
        free(needs->items[i].path);
        free(needs->items[i].target);
    }
    free(needs->items);
    hc_argv_free(&needs->links);
    *needs = (hc_needs){0};
}
