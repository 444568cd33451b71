#include "sandbox/imports.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/guest_path.h"

/* Each file is a mount, and bwrap takes 9,000 words. */
enum { MAX_FILES = 1000, MAX_SOURCE_BYTES = 1 << 20 };

bool hc_is_regular_file(const char *file)
{
    struct stat info;
    return stat(file, &info) == 0 && S_ISREG(info.st_mode);
}

hc_buffer hc_read_source(const char *file)
{
    hc_buffer text = {0};
    int fd = hc_is_regular_file(file) ? open(file, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    ssize_t size = 0;
    while (fd >= 0 && text.size < MAX_SOURCE_BYTES && hc_buffer_reserve(&text, BUFSIZ) &&
           (size = read(fd, text.data + text.size, BUFSIZ)) > 0)
        hc_buffer_commit(&text, (size_t)size);
    if (text.data)
        text.data[text.size] = '\0';
    if (fd >= 0)
        close(fd);
    return text;
}

static void add_once(hc_argv *files, const char *file)
{
    for (size_t i = 0; i < files->count; i++)
        if (strcmp(files->words[i], file) == 0)
            return;
    if (files->count < MAX_FILES)
        hc_argv_add(files, file);
}

static bool ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

/* Whether STEM + ENDING is a regular file. A link could give any file the name of a source. */
static bool find_source(char file[PATH_MAX], const char *stem, const char *ending)
{
    struct stat info;
    return snprintf(file, PATH_MAX, "%s%s", stem, ending) < PATH_MAX && lstat(file, &info) == 0 &&
           S_ISREG(info.st_mode);
}

/* ---- Python ---- */

/* Takes the first part of the name that is a module or a package. Those before it are namespaces.
 */
static void find_module_in(const char *root, const char *name, hc_argv *files)
{
    char stem[PATH_MAX], file[PATH_MAX];
    size_t size = (size_t)snprintf(stem, sizeof stem, "%s", root);
    for (size_t part; size < sizeof stem && (part = strcspn(name, "./")) > 0;) {
        size += (size_t)snprintf(stem + size, sizeof stem - size, "/%.*s", (int)part, name);
        name += part + (name[part] == '.');
        if (find_source(file, stem, "/__init__.py") || find_source(file, stem, "/__main__.py")) {
            add_once(files, stem);
            return;
        }
        if (find_source(file, stem, ".py")) {
            add_once(files, file);
            return;
        }
    }
}

static void find_module(const char *name, const hc_argv *roots, hc_argv *files)
{
    for (size_t i = 0; i < roots->count; i++)
        find_module_in(roots->words[i], name, files);
}

/* "import a.b as c, d" or "from a import b, c". Either b may be a module. */
static void read_import(char *line, const hc_argv *roots, hc_argv *files)
{
    static const char separators[] = " \t\r,;()\\";
    char *rest = NULL;
    line[strcspn(line, "#")] = '\0';
    const char *word = strtok_r(line, separators, &rest);
    bool has_from = word && strcmp(word, "from") == 0;
    if (!word || (!has_from && strcmp(word, "import") != 0))
        return;
    const char *from = has_from ? strtok_r(NULL, separators, &rest) : "";
    while (from && (word = strtok_r(NULL, separators, &rest))) {
        char name[PATH_MAX];
        snprintf(name, sizeof name, "%s%s%s", from, has_from ? "." : "", word);
        find_module(name, roots, files);
    }
}

static void search_python(const char *file, const hc_argv *roots, hc_argv *files)
{
    hc_buffer text = hc_read_source(file);
    files->failed |= text.failed;
    for (char *rest = text.data; rest;)
        read_import(strsep(&rest, "\n"), roots, files);
    hc_buffer_free(&text);
}

/* Searches the files from number `next` on, and so also those that it finds. */
static void follow_python(size_t next, const hc_argv *roots, hc_argv *files)
{
    for (; next < files->count; next++) {
        search_python(files->words[next], roots, files);
        char pattern[PATH_MAX];
        glob_t found = {0};
        snprintf(pattern, sizeof pattern, "%s/*.py", files->words[next]);
        int outcome = glob(pattern, 0, NULL, &found);
        files->failed |= outcome == GLOB_NOSPACE;
        for (size_t i = 0; outcome == 0 && i < found.gl_pathc; i++)
            search_python(found.gl_pathv[i], roots, files);
        globfree(&found);
    }
}

void hc_python_script_files(const char *script, const hc_argv *roots, hc_argv *files)
{
    size_t first = files->count;
    add_once(files, script);
    follow_python(first, roots, files);
}

void hc_python_module_files(const char *module, const hc_argv *roots, hc_argv *files)
{
    size_t first = files->count;
    find_module(module, roots, files);
    follow_python(first, roots, files);
}

/* ---- JavaScript and TypeScript ---- */

static void find_javascript(char *stem, const char *root, hc_argv *files)
{
    static const char *const endings[] = {".js",  ".mjs", ".cjs",      ".ts",      ".mts",
                                          ".cts", ".tsx", "/index.js", "/index.ts"};
    char file[PATH_MAX], real[PATH_MAX];
    /* TypeScript imports x.ts as x.js, so every ending is tried in place of the given one. */
    for (size_t i = 0; i < HC_COUNT(endings); i++) {
        if (ends_with(stem, endings[i])) {
            stem[strlen(stem) - strlen(endings[i])] = '\0';
            break;
        }
    }
    for (size_t i = 0; i < HC_COUNT(endings); i++)
        if (find_source(file, stem, endings[i]) && realpath(file, real) &&
            hc_guest_path_is_below(real, root) && !strstr(real + strlen(root), "/."))
            add_once(files, real);
}

/* Any string that starts with ./ or ../ is tried, which covers import, require and new Worker. */
static void search_javascript(const char *file, const char *root, hc_argv *files)
{
    static const char quotes[] = "\"'`";
    hc_buffer text = hc_read_source(file);
    files->failed |= text.failed;
    int folder_size = (int)(strrchr(file, '/') - file);
    for (const char *at = hc_buffer_text(&text); (at = strpbrk(at, quotes));) {
        at++;
        char stem[PATH_MAX];
        if ((strncmp(at, "./", 2) == 0 || strncmp(at, "../", 3) == 0) &&
            snprintf(stem, sizeof stem, "%.*s/%.*s", folder_size, file, (int)strcspn(at, quotes),
                     at) < PATH_MAX)
            find_javascript(stem, root, files);
    }
    hc_buffer_free(&text);
}

void hc_javascript_files(const char *script, const char *root, hc_argv *files)
{
    size_t next = files->count;
    char stem[PATH_MAX];
    snprintf(stem, sizeof stem, "%s", script);
    if (hc_is_regular_file(script))
        add_once(files, script);
    else
        find_javascript(stem, root, files);
    for (; next < files->count; next++)
        search_javascript(files->words[next], root, files);
}
