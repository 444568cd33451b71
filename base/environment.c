#include "base/environment.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *hc_environment_find(const hc_argv *variables, const char *name, size_t size)
{
    for (size_t i = 0; i < variables->count; i++)
        if (strncmp(variables->words[i], name, size) == 0 && variables->words[i][size] == '=')
            return variables->words[i] + size + 1;
    return NULL;
}

static void add_program(const hc_argv *variables, const char *name, hc_argv *argv)
{
    const char *path =
        strchr(name, '/') ? NULL : hc_environment_find(variables, "PATH", strlen("PATH"));
    while (path && *path) {
        size_t size = strcspn(path, ":");
        char *candidate = hc_format("%.*s/%s", (int)size, path, name);
        argv->failed |= !candidate;
        bool found = candidate && path[0] == '/' && access(candidate, X_OK) == 0;
        if (found)
            hc_argv_add(argv, candidate);
        free(candidate);
        if (found)
            return;
        path += size + (path[size] == ':');
    }
    hc_argv_add(argv, name);
}

void hc_environment_add_command(const hc_argv *variables, char *const *words, hc_argv *argv)
{
    add_program(variables, words[0], argv);
    hc_argv_add_all(argv, (const char *const *)words + 1);
}
