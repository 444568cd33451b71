#include "sandbox/agent/staging.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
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

/* Gives `process` every id that the caller has, as itself. `map` is "uid_map" or "gid_map". */
static bool map_own_ids(pid_t process, const char *map)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/self/%s", map);
    FILE *own = fopen(path, "re");
    snprintf(path, sizeof path, "/proc/%d/%s", (int)process, map);
    FILE *theirs = own ? fopen(path, "we") : NULL;
    /* The kernel takes a map in one write, which fclose makes. */
    char first[16], count[16];
    while (theirs && fscanf(own, "%15s %*s %15s", first, count) == 2)
        fprintf(theirs, "%s %s %s\n", first, first, count);
    if (own)
        fclose(own);
    return theirs && fclose(theirs) == 0;
}

/* Root in a container may not mount, but may in a user namespace of its own. Only a process that
 * stays outside can map the ids there. */
static bool enter_namespaces(void)
{
    int entered[2];
    if (pipe2(entered, O_CLOEXEC) != 0)
        return false;
    pid_t self = getpid(), mapper = fork();
    if (mapper == 0) {
        char none;
        close(entered[1]);
        _exit(read(entered[0], &none, 1) != 0 || !map_own_ids(self, "uid_map") ||
              !map_own_ids(self, "gid_map"));
    }
    bool is_inside = mapper > 0 && unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0;
    close(entered[0]);
    close(entered[1]);
    int status = 0;
    return mapper > 0 && waitpid(mapper, &status, 0) == mapper && status == 0 && is_inside;
}

static bool make_mounts_private(void)
{
    return (unshare(CLONE_NEWNS) == 0 || enter_namespaces()) &&
           mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) == 0;
}

static bool make_stage(void)
{
    return make_mounts_private() &&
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

bool stage_unreachable_sources(char **bwrap_argv, uid_t user)
{
    /* A root that cannot do this cannot become `user` either. */
    if (setgroups(0, NULL) != 0)
        return true;
    size_t count = 0;
    for (char **word = bwrap_argv; word[0] && word[1]; word++) {
        if (strcmp(word[0], "--ro-bind") != 0 || !is_unreachable(word[1], user))
            continue;
        if (count == 0 && !make_stage())
            return false;
        stage(&word[1], count++);
    }
    return true;
}

static bool protect_device(const char *path)
{
    struct statvfs mounted;
    /* A user namespace may not drop these flags, whose ST_ and MS_ forms are equal. */
    return mount(path, path, NULL, MS_BIND, NULL) == 0 && statvfs(path, &mounted) == 0 &&
           mount(NULL, path, NULL,
                 MS_REMOUNT | MS_BIND | MS_RDONLY | (mounted.f_flag & (ST_NOSUID | ST_NOEXEC)),
                 NULL) == 0;
}

bool protect_devices(void)
{
    static const char *const devices[] = {"/dev/null",   "/dev/zero",    "/dev/full",
                                          "/dev/random", "/dev/urandom", "/dev/tty"};
    bool ok = make_mounts_private();
    for (size_t i = 0; ok && i < sizeof devices / sizeof *devices; i++)
        ok = protect_device(devices[i]);
    return ok;
}
