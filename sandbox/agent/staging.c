#include "sandbox/agent/staging.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

/* Every system has it, and bwrap takes nothing from it. */
#define STAGE "/dev/pts"

static bool is_unreachable(const char *path, uid_t user)
{
    struct stat file;
    int own_group = setfsgid(user);
    int own_user = setfsuid(user);
    bool is_refused = stat(path, &file) != 0 && errno == EACCES;
    setfsuid((uid_t)own_user);
    setfsgid((gid_t)own_group);
    return is_refused;
}

static bool make_stage(void)
{
    return unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) == 0 &&
           mount("tmpfs", STAGE, "tmpfs", MS_NOSUID | MS_NODEV, "mode=755") == 0;
}

static void stage(char **source, size_t number)
{
    struct stat file;
    char *place;
    if (stat(*source, &file) != 0 || asprintf(&place, STAGE "/%zu", number) < 0)
        return;
    int made = S_ISDIR(file.st_mode) ? mkdir(place, 0755) : mknod(place, S_IFREG | 0644, 0);
    if (made == 0 && mount(*source, place, NULL, MS_BIND | MS_REC, NULL) == 0)
        *source = place;
    else
        free(place);
}

void stage_unreachable_sources(char **bwrap_argv, uid_t user)
{
    if (setgroups(0, NULL) != 0)
        return;
    size_t count = 0;
    for (char **word = bwrap_argv; word[0] && word[1]; word++) {
        if (strcmp(word[0], "--ro-bind") != 0 || !is_unreachable(word[1], user))
            continue;
        if (count == 0 && !make_stage())
            return;
        stage(&word[1], count++);
    }
}
