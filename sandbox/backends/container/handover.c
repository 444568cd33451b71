#include "sandbox/backends/container/handover.h"

#include <dirent.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/fork.h"
#include "base/owner.h"
#include "base/token.h"
#include "egress/proxy.h"
#include "sandbox/backends/bwrap/control.h"
#include "sandbox/backends/container/config.h"
#include "sandbox/backends/host.h"

extern const char hc_embedded_container_handover_sh[];
extern const char hc_container_listen_program[];
extern const size_t hc_container_listen_program_size;

/* In the temporary directory: FOLDER_PREFIX RANDOM.OWNER/SOURCE/{PROGRAM,SOCKET}. */
#define FOLDER_PREFIX "hostcall-%s-"
#define SOURCE "mounted"
#define PROGRAM "listen"
#define SOCKET "socket"

static bool write_program(int source)
{
    int file = openat(source, PROGRAM, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0);
    if (file < 0)
        return false;
    bool written = fchmod(file, 0555) == 0 && hc_bwrap_fill(file, hc_container_listen_program,
                                                            hc_container_listen_program_size);
    return close(file) == 0 && written;
}

static bool open_socket(int source, int *fd)
{
    /* The folder's own path may be too long for an address. */
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/" SOCKET, source);
    *fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    return *fd >= 0 && bind(*fd, (struct sockaddr *)&address, sizeof address) == 0 &&
           fchmodat(source, SOCKET, 0666, 0) == 0 && listen(*fd, 1) == 0;
}

/* Returns 0 or an errno value. Modes are set after creation, where the umask has no say. */
static int fill_folder(hc_handover *handover)
{
    if (mkdir(handover->folder, S_IRWXU) != 0 || mkdir(handover->source, S_IRWXU) != 0)
        return errno;
    int source = open(handover->source, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (source < 0)
        return errno;
    bool filled = fchmod(source, 0755) == 0 && write_program(source) &&
                  open_socket(source, &handover->socket);
    int cause = filled ? 0 : errno;
    close(source);
    return cause;
}

/* Returns 0 or an errno value. */
static int name_folder(const hc_engine *engine, const char *temporary, hc_handover *handover)
{
    char unique[HC_NAME_TOKEN_SIZE];
    char owner[HC_OWNER_SIZE];
    hc_token_make(unique, sizeof unique);
    hc_owner_token(owner);
    char *parent = realpath(temporary, NULL);
    if (!parent)
        return errno;
    handover->folder =
        hc_format("%s/" FOLDER_PREFIX "%s.%s", parent, engine->program, unique, owner);
    free(parent);
    handover->source = handover->folder ? hc_format("%s/" SOURCE, handover->folder) : NULL;
    return handover->source ? 0 : ENOMEM;
}

hc_status hc_handover_prepare(const hc_engine *engine, hc_handover *handover, hc_error **error)
{
    *handover = (hc_handover){.socket = -1};
    const char *temporary = hc_host_temporary_directory();
    int cause = name_folder(engine, temporary, handover);
    if (!cause)
        cause = fill_folder(handover);
    if (cause)
        return hc_fail_errno(error, cause,
                             "cannot make a folder in %s (set TMPDIR to a writable directory)",
                             temporary);
    hc_status status = hc_container_check_mountable(handover->source, error);
    return status == HC_OK ? HC_OK : hc_error_context(error, status, "TMPDIR will not do");
}

hc_status hc_handover_explain(const hc_handover *handover, const hc_engine *engine, hc_error *cause,
                              hc_error **error)
{
    /* The rest of the path may be quoted in an escaped form. */
    if (!strstr(hc_error_message(cause), strrchr(handover->folder, '/')))
        return hc_error_pass(error, cause);
    hc_fail(
        error, HC_ERR_EGRESS,
        "cannot enforce an allowlist: %s does not see this machine's %s, so it cannot be "
        "connected to the proxy; use an engine on this machine, with a TMPDIR that it sees (%s)",
        engine->program, hc_host_temporary_directory(), hc_error_message(cause));
    hc_error_free(cause);
    return HC_ERR_EGRESS;
}

static bool has_option(int fd, int option, int expected)
{
    int value = 0;
    socklen_t size = sizeof value;
    return getsockopt(fd, SOL_SOCKET, option, &value, &size) == 0 && value == expected;
}

/* The program has exited, so what it sent is waiting. The image's first process could have come
 * before it, and sent anything. */
static hc_status take_listener(int socket, int *listener, hc_error **error)
{
    int connection = accept4(socket, NULL, NULL, SOCK_CLOEXEC);
    if (connection < 0 && errno != EAGAIN)
        return hc_fail_errno(error, errno, "cannot accept the container's connection");
    char byte;
    int fds[HC_INIT_MAX_FDS];
    hc_init_receive(connection, &byte, 1, fds);
    hc_descriptor_close(&connection);
    hc_status status = HC_OK;
    if (!has_option(fds[0], SO_PROTOCOL, IPPROTO_TCP) || !has_option(fds[0], SO_ACCEPTCONN, 1))
        status = hc_fail(error, HC_ERR_BACKEND, "no listening socket arrived");
    else if (hc_make_private(fds[0]) != 0)
        status = hc_fail_errno(error, errno, "cannot keep the container's socket");
    size_t kept = status == HC_OK;
    *listener = kept ? fds[0] : -1;
    hc_bwrap_close(fds + kept, HC_INIT_MAX_FDS - kept);
    return status;
}

hc_status hc_handover_receive(const hc_handover *handover, const hc_engine *engine,
                              const char *container, hc_bound bound, int *listener,
                              hc_error **error)
{
    static const char program[] = HC_HANDOVER_TARGET "/" PROGRAM;
    static const char socket_path[] = HC_HANDOVER_TARGET "/" SOCKET;
    char port[sizeof "65535"];
    snprintf(port, sizeof port, "%d", HC_PROXY_GUEST_PORT);
    hc_error *cause = NULL;
    hc_status status =
        hc_engine_ask(engine,
                      HC_WORDS("exec", container, "sh", "-c", hc_embedded_container_handover_sh,
                               program, port, socket_path),
                      bound, NULL, &cause);
    if (status == HC_OK)
        status = take_listener(handover->socket, listener, &cause);
    if (status != HC_ERR_BACKEND)
        return status == HC_OK ? HC_OK : hc_error_pass(error, cause);
    /* A container that has ended is no matter of egress. */
    status = hc_engine_check_running(engine, container, bound, error);
    if (status == HC_OK)
        status = hc_fail(error, HC_ERR_EGRESS,
                         "cannot enforce an allowlist: the container cannot hand a socket to the "
                         "host's proxy (%s). That takes an engine and a runtime that use this "
                         "machine's kernel, not a virtual machine or gVisor",
                         hc_error_message(cause));
    hc_error_free(cause);
    return status;
}

/* Returns 0 or an errno value. What is gone already is no failure. */
static int remove_folder(const char *path)
{
    int folder = open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder >= 0) {
        unlinkat(folder, SOURCE "/" PROGRAM, 0);
        unlinkat(folder, SOURCE "/" SOCKET, 0);
        unlinkat(folder, SOURCE, AT_REMOVEDIR);
        close(folder);
    }
    return rmdir(path) == 0 || errno == ENOENT ? 0 : errno;
}

void hc_handover_clear(hc_handover *handover)
{
    hc_descriptor_close(&handover->socket);
    if (handover->folder && remove_folder(handover->folder) != 0)
        hc_log(HC_LOG_WARNING, "%s is left, for 'hostcall gc' to remove", handover->folder);
    free(handover->folder);
    free(handover->source);
    *handover = (hc_handover){.socket = -1};
}

static hc_status remove_leftover(void *state, const char *path, hc_bound bound, hc_error **error)
{
    (void)state;
    (void)bound;
    int cause = remove_folder(path);
    return cause ? hc_fail_errno(error, cause, "cannot remove %s", path) : HC_OK;
}

static hc_status offer(const char *temporary, const char *name, hc_gc_state *gc, hc_error **error)
{
    char *path = hc_format("%s/%s", temporary, name);
    if (!path)
        return hc_fail_memory(error);
    const char *dot = strchr(name, '.');
    struct stat info;
    hc_status status = HC_OK;
    /* Another user could have put links in a folder of theirs. */
    if (dot && lstat(path, &info) == 0 && S_ISDIR(info.st_mode) && info.st_uid == geteuid()) {
        hc_leftover leftover = {
            .type = "directory", .name = path, .owner = dot + 1, .remove = remove_leftover};
        status = hc_gc_offer(gc, &leftover, error);
    }
    free(path);
    return status;
}

hc_status hc_handover_gc(const hc_engine *engine, hc_gc_state *gc, hc_error **error)
{
    const char *temporary = hc_host_temporary_directory();
    char prefix[sizeof FOLDER_PREFIX + sizeof "podman"];
    snprintf(prefix, sizeof prefix, FOLDER_PREFIX, engine->program);
    DIR *listing = opendir(temporary);
    if (!listing)
        return HC_OK;
    hc_status status = HC_OK;
    for (const struct dirent *entry; status == HC_OK && (entry = readdir(listing));)
        if (strncmp(entry->d_name, prefix, strlen(prefix)) == 0)
            status = offer(temporary, entry->d_name, gc, error);
    closedir(listing);
    return status;
}
