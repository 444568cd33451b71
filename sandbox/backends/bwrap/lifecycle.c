/* Starting and ending a bubblewrap sandbox. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/bound.h"
#include "base/fork.h"
#include "sandbox/backends/bwrap/backend.h"
#include "sandbox/backends/bwrap/command.h"
#include "sandbox/backends/provider_error.h"
#include "sandbox/tracking.h"

extern const char hc_bwrap_init_program[];
extern const size_t hc_bwrap_init_program_size;

enum { EXIT_SECONDS = 5 };

/* The first process exits on end of file, and the kernel then kills all the others. */
int hc_bwrap_end(hc_bwrap *self)
{
    int exit_code = -1;
    if (self->control >= 0)
        shutdown(self->control, SHUT_RDWR);
    if (self->process)
        (void)hc_process_wait(self->process, hc_within(EXIT_SECONDS, NULL), &exit_code, NULL);
    hc_process_free(self->process);
    self->process = NULL;
    return exit_code;
}

static void dispose(void *self)
{
    hc_bwrap_end(self);
}

static void release(void *state)
{
    hc_bwrap *self = state;
    hc_bwrap_end(self);
    hc_descriptor_close(&self->control);
    free(self);
}

bool hc_bwrap_open_inherited(int fds[HC_BWRAP_FD_COUNT])
{
    for (size_t i = 0; i < HC_BWRAP_FD_COUNT; i++)
        fds[i] = -1;
    for (size_t i = 0; i < HC_BWRAP_FILE_COUNT; i++) {
        const char *content = hc_bwrap_files[i].content;
        fds[HC_BWRAP_FIRST_FILE_FD + i] = hc_bwrap_sealed_file(content, strlen(content));
        if (fds[HC_BWRAP_FIRST_FILE_FD + i] < 0)
            return false;
    }
    fds[HC_BWRAP_FILTER_FD] = hc_bwrap_open_filter();
    if (fds[HC_BWRAP_FILTER_FD] < 0)
        return false;
    fds[STDERR_FILENO] = memfd_create("bwrap-errors", MFD_CLOEXEC);
    if (fds[STDERR_FILENO] < 0)
        return false;
    fds[HC_INIT_PROGRAM_FD] =
        hc_bwrap_sealed_file(hc_bwrap_init_program, hc_bwrap_init_program_size);
    return fds[HC_INIT_PROGRAM_FD] >= 0;
}

static hc_status spawn(hc_bwrap *self, const char *const *argv, int *fds, size_t fd_count,
                       hc_error **error)
{
    int ends[2];
    if (hc_private_socket_pair(ends) != 0)
        return hc_fail_errno(error, errno, "cannot prepare the sandbox");
    self->control = ends[0];
    fds[HC_INIT_CONTROL_FD] = ends[1];
    const char *host_path = getenv("PATH");
    char *path = hc_format("PATH=%s", host_path ? host_path : "/usr/bin:/bin");
    const char *const environment[] = {path, NULL};
    hc_command command = {.argv = argv, .environment = environment, .directory = "/"};
    hc_status status = path && argv
                           ? hc_process_start(&command, fds, fd_count, &self->process, error)
                           : hc_fail_memory(error);
    free(path);
    return status;
}

hc_status hc_bwrap_start(hc_bwrap *self, const char *const *argv, int *fds, size_t fd_count,
                         hc_bound bound, hc_bwrap_failure *why, hc_error **error)
{
    hc_status status = spawn(self, argv, fds, fd_count, error);
    hc_bwrap_close(fds + HC_INIT_CONTROL_FD, fd_count - HC_INIT_CONTROL_FD);
    hc_init_answer ready;
    if (status == HC_OK)
        status = hc_bwrap_await(self->control, bound, &ready, NULL, error);
    if (status == HC_ERR_SANDBOX_GONE) {
        hc_error_clear(error);
        *why = (hc_bwrap_failure){.exit_code = hc_bwrap_end(self)};
        if (pread(fds[STDERR_FILENO], why->message, sizeof why->message - 1, 0) > 0)
            why->message[strcspn(why->message, "\n")] = '\0';
    }
    if (status != HC_OK) {
        hc_process_free(self->process);
        self->process = NULL;
        hc_descriptor_close(&self->control);
    }
    return status;
}

static hc_status start(hc_bwrap *self, const hc_bwrap_config *config, bool forbid_nesting,
                       hc_bound bound, hc_bwrap_failure *why, hc_error **error)
{
    int fds[HC_BWRAP_FD_COUNT];
    const char **argv = hc_bwrap_command(config, forbid_nesting);
    hc_status status = hc_bwrap_open_inherited(fds)
                           ? hc_bwrap_start(self, argv, fds, HC_COUNT(fds), bound, why, error)
                           : hc_fail_errno(error, errno, "cannot prepare the bwrap sandbox");
    hc_bwrap_close(fds, HC_COUNT(fds));
    free((void *)argv);
    return status;
}

static const char *remedy_for(const hc_bwrap_failure *why)
{
    static const char allow_namespaces[] =
        "it needs unprivileged user namespaces: allow them (sysctl user.max_user_namespaces, "
        "kernel.unprivileged_userns_clone, AppArmor, or the enclosing container's profile)";
    static const char make_readable[] =
        "a share or an interpreter must be readable by the sandbox's user, which is 65534 when the "
        "host is root: move it or change its permissions";
    static const struct {
        const char *symptom;
        const char *remedy;
    } known[] = {
        {"source path", make_readable},
        {"open source", make_readable},
        {"Unknown option", "install bubblewrap 0.8 or later"},
        {"from root", "the guest would be the machine's root: run as an ordinary user, or give "
                      "the enclosing container user and group 65534, CAP_SETUID and CAP_SETGID"},
        {"namespace", allow_namespaces},
        {"uid map", allow_namespaces},
        {"not permitted", allow_namespaces},
    };
    if (why->keeps_user && strstr(why->message, "source"))
        return "your user must be able to reach that path without root's privileges";
    for (size_t i = 0; i < HC_COUNT(known); i++)
        if (strstr(why->message, known[i].symptom))
            return known[i].remedy;
    return "check that `bwrap --unshare-all --ro-bind / / true` works for an ordinary user";
}

hc_status hc_bwrap_explain(const hc_bwrap_failure *why, hc_error **error)
{
    const char *otherwise = why->keeps_user ? "" : ", or choose another sandbox";
    if (why->exit_code == HC_INIT_NO_BWRAP)
        return hc_fail(error, HC_ERR_UNSUPPORTED,
                       "this sandbox needs bubblewrap, and no usable bwrap is on PATH; install "
                       "it (apt install bubblewrap)%s",
                       otherwise);
    return hc_fail_provider(
        error, HC_ERR_UNSUPPORTED, "bubblewrap cannot make a sandbox (%s); %s%s",
        why->message[0] ? why->message : "it gave no reason", remedy_for(why), otherwise);
}

static hc_status start_strictest(hc_bwrap *self, const hc_bwrap_config *config, hc_bound bound,
                                 hc_error **error)
{
    hc_bwrap_failure why = {0};
    hc_status status = start(self, config, true, bound, &why, error);
    if (status == HC_ERR_SANDBOX_GONE &&
        strstr(why.message, "Unknown option " HC_BWRAP_NO_NESTING_OPTION)) {
        /* Before bubblewrap 0.8, the system-call filter alone forbids user namespaces. */
        status = start(self, config, false, bound, &why, error);
    }
    why.keeps_user = config->keeps_user;
    return status == HC_ERR_SANDBOX_GONE ? hc_bwrap_explain(&why, error) : status;
}

hc_status hc_bwrap_connect_gateway(const hc_bwrap *self, hc_gateway *gateway, hc_bound bound,
                                   hc_error **error)
{
    char port[sizeof "65535"];
    snprintf(port, sizeof port, "%d", HC_PROXY_GUEST_PORT);
    hc_bwrap_request request = {.operation = HC_INIT_LISTEN, .text = port};
    hc_init_answer answer = {0};
    int answers = -1;
    int listener = -1;
    hc_status status = hc_bwrap_ask(self->control, &request, bound, &answers, error);
    if (status == HC_OK)
        status = hc_bwrap_await(answers, bound, &answer, &listener, error);
    hc_descriptor_close(&answers);
    if (status != HC_OK)
        return status;
    /* The kernel drops a descriptor for which this process has no room. */
    if (listener < 0)
        return hc_fail_errno(error, answer.error ? answer.error : EMFILE,
                             "cannot open the proxy's port in the sandbox");
    return hc_gateway_listen(gateway, listener, error);
}

hc_status hc_bwrap_launch(hc_bwrap *self, const hc_bwrap_config *config, hc_bound bound,
                          hc_error **error)
{
    *self = (hc_bwrap){.control = -1};
    hc_status status = start_strictest(self, config, bound, error);
    if (status == HC_OK && config->gateway)
        status = hc_bwrap_connect_gateway(self, config->gateway, bound, error);
    return status;
}

static hc_status open_configured(const hc_bwrap_config *config, hc_bound bound,
                                 hc_sandbox **sandbox, hc_error **error)
{
    static const hc_sandbox_ops ops = {
        .size = sizeof ops,
        .flags = HC_EXEC_STDIN | HC_EXEC_BINARY | HC_KEEPS_BOUNDS,
        .exec = hc_bwrap_exec,
        .stat = hc_bwrap_stat,
        .read = hc_bwrap_read,
        .write = hc_bwrap_write,
        .open_stream = hc_bwrap_open_stream,
        .dispose = dispose,
        .release = release,
    };
    static const hc_tracking_ops tracking = {
        .exec = hc_bwrap_exec_tracked,
        .end = hc_bwrap_end_tracked,
        .watch_limits = hc_bwrap_watch_limits,
        .remove_tree = hc_bwrap_remove_tree,
    };
    hc_bwrap *self = malloc(sizeof *self);
    if (!self)
        return hc_fail_memory(error);
    hc_status status = hc_bwrap_launch(self, config, bound, error);
    if (status != HC_OK) {
        release(self);
        return status;
    }
    status = hc_sandbox_new(&ops, self, config->work_root.data, sandbox, error);
    if (status == HC_OK) {
        hc_sandbox_set_fifo_opener(*sandbox, hc_bwrap_open_fifo);
        hc_sandbox_set_tracking(*sandbox, &tracking,
                                (hc_sum_limits){config->memory_bytes, config->cpu_seconds});
    }
    return status;
}

hc_status hc_bwrap_open(const hc_backend_request *request, hc_bound bound, hc_sandbox **sandbox,
                        hc_error **error)
{
    hc_bwrap_config config;
    hc_status status = hc_bwrap_config_read(request, NULL, &config, error);
    if (status == HC_OK)
        status = open_configured(&config, bound, sandbox, error);
    hc_bwrap_config_clear(&config);
    return status;
}
