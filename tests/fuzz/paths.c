/* One name on each line. An accepted path has no way up, an accepted relative name stays below its
 * directory, and two accepted outputs never share a file. */
#include "base/argv.h"
#include "base/guest_path.h"
#include "sandbox/files/names.h"
#include "tests/fuzz/support/fuzz.h"

#define DIRECTORY "/work/run"

enum { MAX_NAMES = 8 };

static void check_clean(const char *path)
{
    char *closed = hc_format("%s/", path);
    REQUIRE(path[0] == '/' && !strstr(closed, "/../") && !strstr(closed, "/./"));
    REQUIRE(!strstr(closed, "//") || strcmp(path, "/") == 0);
    REQUIRE(hc_guest_path_is_below(path, DIRECTORY) ==
            (strncmp(path, DIRECTORY "/", strlen(DIRECTORY "/")) == 0));
    hc_buffer again = {0};
    REQUIRE(hc_guest_path_clean(path, "the path", &again, NULL) == HC_OK);
    REQUIRE(strcmp(again.data, path) == 0);
    hc_buffer_free(&again);
    free(closed);
}

static void check_name(const char *name)
{
    hc_error *error = NULL;
    hc_buffer path = {0};
    if (fuzz_succeeded(hc_guest_path_resolve(DIRECTORY, name, &path, &error), &error))
        check_clean(path.data);
    if (fuzz_succeeded(hc_check_relative_name(name, "input", &error), &error)) {
        REQUIRE(hc_guest_path_is_below(hc_buffer_text(&path), DIRECTORY));
        REQUIRE(strcmp(path.data + strlen(DIRECTORY "/"), name) == 0);
    }
    hc_buffer_free(&path);
}

static bool is_or_holds(const char *folder, const char *name)
{
    size_t size = strlen(folder);
    return strncasecmp(folder, name, size) == 0 && (name[size] == '/' || name[size] == '\0');
}

void fuzz_one(hc_span input)
{
    hc_name_tree tree = {0};
    hc_argv outputs = {0};
    hc_error *error = NULL;
    for (int count = 0; input.size && count < MAX_NAMES; count++) {
        hc_span line = fuzz_cut(&input, '\n');
        char *name = strndup(line.data, line.size);
        check_name(name);
        if (fuzz_succeeded(hc_check_artifact_name(name, "output", &error), &error) &&
            fuzz_succeeded(hc_name_tree_add_output(&tree, name, &error), &error)) {
            fuzz_require_printable(name);
            for (size_t i = 0; i < outputs.count; i++)
                REQUIRE(!is_or_holds(outputs.words[i], name) &&
                        !is_or_holds(name, outputs.words[i]));
            hc_argv_add(&outputs, name);
        }
        free(name);
    }
    hc_argv_free(&outputs);
    hc_name_tree_clear(&tree);
}
