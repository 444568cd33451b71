#include "tests/support/census.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static size_t count_entries(const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        abort();
    size_t count = 0;
    for (const struct dirent *entry; (entry = readdir(folder));)
        count += entry->d_name[0] != '.';
    closedir(folder);
    return count;
}

size_t census_descriptors(void)
{
    return count_entries("/proc/self/fd") - 1;
}

size_t census_threads(void)
{
    return count_entries("/proc/self/task");
}

size_t census_resident_bytes(void)
{
    char line[128];
    FILE *file = fopen("/proc/self/statm", "re");
    if (!file || !fgets(line, sizeof line, file))
        abort();
    fclose(file);
    return strtoul(line + strcspn(line, " "), NULL, 10) * (size_t)sysconf(_SC_PAGESIZE);
}

bool census_has_zombie(void)
{
    siginfo_t info = {0};
    return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0;
}
