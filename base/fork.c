#include "base/fork.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

/* The usual limit on descriptors, so most hosts never allocate a table. */
enum { FIRST_TABLE_SIZE = 1024 };

/* Closing a descriptor leaves its entry behind. The entry then matches no open file, so a file of
 * the host's that takes the number is safe. */
typedef struct file_id {
    dev_t device;
    ino_t inode;
} file_id;

static pthread_once_t handlers = PTHREAD_ONCE_INIT;
static unsigned generation; /* changes only while the process has one thread */

/* Guards the rest, and is held across a fork. No other lock is taken under it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static file_id first_table[FIRST_TABLE_SIZE];
static file_id *private_files = first_table; /* by descriptor */
static size_t table_size = FIRST_TABLE_SIZE;
static LIST_HEAD(, hc_fork_hook) hooks;

static bool is_private(int fd)
{
    struct stat file;
    return private_files[fd].inode && fstat(fd, &file) == 0 &&
           (S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode)) &&
           file.st_dev == private_files[fd].device && file.st_ino == private_files[fd].inode;
}

/* The number stays taken, because an inherited object still holds it. Closing comes first so that
 * this works in a process that has no descriptor to spare. */
static void replace_with_null(int fd)
{
    close(fd);
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (null < 0 || null == fd)
        return;
    dup3(null, fd, O_CLOEXEC);
    close(null);
}

static void hold_forks(void)
{
    pthread_mutex_lock(&lock);
}

static void allow_forks(void)
{
    pthread_mutex_unlock(&lock);
}

static void leave_parent(void)
{
    int saved = errno;
    generation++;
    for (int fd = 0; (size_t)fd < table_size; fd++)
        if (is_private(fd))
            replace_with_null(fd);
    for (hc_fork_hook *hook = LIST_FIRST(&hooks); hook; hook = LIST_NEXT(hook, link))
        hook->reset(hook->object);
    allow_forks();
    errno = saved;
}

static void install_handlers(void)
{
    pthread_atfork(hold_forks, allow_forks, leave_parent);
}

static void enter(void)
{
    pthread_once(&handlers, install_handlers);
    hold_forks();
}

unsigned hc_fork_generation(void)
{
    pthread_once(&handlers, install_handlers);
    return generation;
}

static bool grow_table(size_t size)
{
    file_id *grown = calloc(size, sizeof *grown);
    if (!grown) {
        errno = ENOMEM;
        return false;
    }
    memcpy(grown, private_files, table_size * sizeof *grown);
    if (private_files != first_table)
        free(private_files);
    private_files = grown;
    table_size = size;
    return true;
}

static bool record(int fd)
{
    struct stat file;
    if (fstat(fd, &file) != 0 || ((size_t)fd >= table_size && !grow_table(2 * (size_t)fd)))
        return false;
    private_files[fd] = (file_id){.device = file.st_dev, .inode = file.st_ino};
    return true;
}

static bool move_above_stdio(int *fd)
{
    if (*fd > STDERR_FILENO)
        return true;
    int moved = fcntl(*fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (moved < 0)
        return false;
    close(*fd);
    *fd = moved;
    return true;
}

/* Under the lock from the start, so that no fork sees the pair before it is recorded. */
static int open_pair(bool sockets, int ends[2])
{
    enter();
    bool opened = (sockets ? socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends)
                           : pipe2(ends, O_CLOEXEC)) == 0;
    bool ready = opened;
    for (int i = 0; i < 2 && ready; i++)
        ready = move_above_stdio(&ends[i]) && record(ends[i]);
    int failure = errno;
    for (int i = 0; i < 2 && !ready; i++) {
        if (opened)
            close(ends[i]);
        ends[i] = -1;
    }
    allow_forks();
    errno = failure;
    return ready ? 0 : -1;
}

int hc_private_pipe(int ends[2])
{
    return open_pair(false, ends);
}

int hc_private_socket_pair(int ends[2])
{
    return open_pair(true, ends);
}

int hc_make_private(int fd)
{
    enter();
    bool recorded = record(fd);
    allow_forks();
    return recorded ? 0 : -1;
}

void hc_fork_hook_add(hc_fork_hook *hook, void (*reset)(void *object), void *object)
{
    *hook = (hc_fork_hook){.reset = reset, .object = object};
    enter();
    LIST_INSERT_HEAD(&hooks, hook, link);
    allow_forks();
}

void hc_fork_hook_remove(hc_fork_hook *hook)
{
    enter();
    LIST_REMOVE(hook, link);
    allow_forks();
}
