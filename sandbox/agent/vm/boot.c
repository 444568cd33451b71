/* From a bare kernel to a running first process. */
#include <fcntl.h>
#include <glob.h>
#include <grp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sandbox/agent/init_protocol.h"
#include "sandbox/agent/vm/layout.h"
#include "sandbox/agent/vm/sides.h"

#define MOUNT_OPTIONS "trans=virtio,version=9p2000.L,msize=262144,access=any,cache="

/* The id that the sandbox around QEMU gives to the host's user, so its files are the guest's. */
enum { GUEST_ID = 1000 };
enum { PORT_TRIES = 6000, PORT_PAUSE_MICROSECONDS = 5000 };
enum { USUAL_OPEN_FILES = 1024, MOST_OPEN_FILES = 65536 };

static int complain(const char *what)
{
    perror(what);
    return -1;
}

static bool load_modules(void)
{
    for (int number = 0;; number++) {
        char path[32];
        snprintf(path, sizeof path, HC_VM_MODULES "/%d", number);
        int module = open(path, O_RDONLY | O_CLOEXEC);
        if (module < 0)
            return true;
        if (syscall(SYS_finit_module, module, "", 0) != 0 && errno != EEXIST)
            return false;
        close(module);
        unlink(path);
    }
}

static bool mount_export(const char *tag, const char *path, const char *options)
{
    return mount(tag, path, "9p", MS_RDONLY | MS_NOSUID | MS_NODEV, options) == 0;
}

/* Programs are cached, or each start would read them again; shares are not. The export is moved
 * over the old root because a process that has only changed its root may not make a user namespace.
 */
static bool enter_export(void)
{
    return mkdir("/export", 0755) == 0 &&
           mount_export(HC_VM_MOUNT_TAG, "/export", MOUNT_OPTIONS "loose") &&
           chdir("/export") == 0 && mount(".", "/", NULL, MS_MOVE, NULL) == 0 && chroot(".") == 0 &&
           mount_export(HC_VM_SHARES_TAG, HC_VM_SHARES, MOUNT_OPTIONS "mmap");
}

/* The driver learns of its port some time after it has loaded. */
static int open_port(void)
{
    int port = -1;
    for (int tries = 0; port < 0 && tries < PORT_TRIES; tries++) {
        glob_t found;
        if (glob("/dev/vport*p1", 0, NULL, &found) == 0)
            port = open(found.gl_pathv[0], O_RDWR | O_NONBLOCK | O_CLOEXEC);
        globfree(&found);
        if (port < 0)
            usleep(PORT_PAUSE_MICROSECONDS);
    }
    return port < 0 ? complain("cannot open the virtio-serial port") : port;
}

int boot_and_open_port(void)
{
    if (!load_modules())
        return complain("cannot load a module of the kernel");
    if (!enter_export())
        return complain("cannot mount the host's files with 9p");
    if (mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV, NULL) != 0 ||
        mount("dev", "/dev", "devtmpfs", MS_NOSUID, NULL) != 0)
        return complain("cannot mount /proc and /dev");
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){MOST_OPEN_FILES, MOST_OPEN_FILES}) != 0)
        return complain("cannot raise the limit on open files");
    return open_port();
}

static char **read_command(void)
{
    FILE *file = fopen(HC_VM_COMMAND, "re");
    struct stat status;
    char **argv = file && fstat(fileno(file), &status) == 0
                      ? calloc((size_t)status.st_size + 1, sizeof *argv)
                      : NULL;
    for (size_t i = 0; argv; i++) {
        if (getdelim(&argv[i], &(size_t){0}, '\0', file) < 0) {
            argv[i] = NULL;
            break;
        }
    }
    if (file)
        fclose(file);
    return argv;
}

static bool place(int fd, int number)
{
    return fd >= 0 && (fd == number ? fcntl(fd, F_SETFD, 0) : dup2(fd, number)) >= 0;
}

static bool open_inherited_files(void)
{
    for (int number = HC_INIT_PROGRAM_FD;; number++) {
        char path[32];
        snprintf(path, sizeof path, HC_VM_START "/%d", number);
        if (!place(open(path, O_RDONLY | O_CLOEXEC), number))
            return errno == ENOENT;
    }
}

static int become_bwrap(int control)
{
    char **argv = read_command();
    if (argv && argv[0] && place(control, HC_INIT_CONTROL_FD) && open_inherited_files() &&
        place(open("/dev/null", O_RDWR | O_CLOEXEC), STDIN_FILENO) &&
        place(STDIN_FILENO, STDOUT_FILENO) &&
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){USUAL_OPEN_FILES, MOST_OPEN_FILES}) == 0 &&
        setgroups(0, NULL) == 0 && setgid(GUEST_ID) == 0 && setuid(GUEST_ID) == 0)
        execve(argv[0], argv, (char *const[]){"PATH=/usr/local/bin:/usr/bin:/bin", NULL});
    free((void *)argv);
    return complain("cannot start bubblewrap in the machine");
}

int start_first_process(void)
{
    int ends[2];
    pid_t child = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    if (child == 0)
        _exit(become_bwrap(ends[1]));
    if (child < 0)
        return complain("cannot start the first process");
    close(ends[1]);
    return ends[0];
}
