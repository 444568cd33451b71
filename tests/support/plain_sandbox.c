#include "tests/support/plain_sandbox.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sandbox/backends/host.h"
#include "sandbox/call.h"
#include "tests/support/check.h"

const char *const plain_shells[] = {"dash", "bash", "busybox", "mksh", "yash", NULL};

typedef struct plain {
    plain_config config;
    char *folder;
    char *shell;
    char *path_variable;
    const char *environment[3];
} plain;

static hc_status notify(const plain *box, plain_event event, hc_error **error)
{
    return box->config.hook ? box->config.hook(box->config.user, &event, error) : HC_OK;
}

static hc_status notify_after(const plain *box, hc_status status, plain_event event,
                              hc_error **error)
{
    event.after = true;
    return status == HC_OK ? notify(box, event, error) : status;
}

static void degrade_output(const plain_config *config, hc_buffer *out)
{
    if (config->max_exec_output && out->size > config->max_exec_output)
        hc_buffer_truncate(out, config->max_exec_output);
    for (size_t i = 0; !(config->flags & HC_EXEC_BINARY) && i < out->size; i++)
        if ((signed char)out->data[i] <= 0)
            out->data[i] = '?';
}

static hc_status plain_exec(void *self, hc_exec *exec, hc_bound bound, hc_error **error)
{
    const plain *box = self;
    plain_event event = {PLAIN_EXEC, false, exec->script, bound};
    hc_command command = {(const char *[]){box->shell, "-c", exec->script, NULL}, box->environment,
                          "/"};
    hc_status status = notify(box, event, error);
    if (status == HC_OK)
        status = hc_host_exec(&command, exec, bound, error);
    degrade_output(&box->config, &exec->out->bytes);
    hc_status outcome = notify_after(box, status, event, error);
    if (outcome != status)
        hc_buffer_free(&exec->out->bytes);
    return outcome;
}

static hc_status plain_stat(void *self, const char *path, hc_bound bound, hc_file_info *info,
                            hc_error **error)
{
    plain_event event = {PLAIN_STAT, false, path, bound};
    hc_status status = notify(self, event, error);
    if (status == HC_OK)
        status = hc_host_stat(NULL, path, bound, info, error);
    return notify_after(self, status, event, error);
}

static hc_status plain_read(void *self, const char *path, uint64_t offset, size_t size,
                            hc_bound bound, hc_reply *bytes, hc_error **error)
{
    plain_event event = {PLAIN_READ, false, path, bound};
    hc_status status = notify(self, event, error);
    if (status == HC_OK)
        status = hc_host_read(NULL, path, offset, size, bound, bytes, error);
    return notify_after(self, status, event, error);
}

static hc_status plain_write(void *self, const char *path, const void *bytes, size_t size,
                             hc_bound bound, hc_error **error)
{
    plain_event event = {PLAIN_WRITE, false, path, bound};
    hc_status status = notify(self, event, error);
    if (status == HC_OK)
        status = hc_host_write(NULL, path, bytes, size, bound, error);
    return notify_after(self, status, event, error);
}

static hc_status plain_open_stream(void *self, const char *script, hc_bound bound,
                                   hc_stream *stream, hc_error **error)
{
    const plain *box = self;
    plain_event event = {PLAIN_STREAM, false, script, bound};
    hc_command command = {(const char *[]){box->shell, "-c", script, NULL}, box->environment, "/"};
    hc_status status = notify(box, event, error);
    if (status == HC_OK)
        status = hc_host_open_stream(&command, stream, error);
    hc_status outcome = notify_after(box, status, event, error);
    if (outcome != status)
        hc_stream_close(stream);
    return outcome;
}

static void plain_release(void *self)
{
    plain *box = self;
    hc_host_remove_tree(box->folder);
    free(box->folder);
    free(box->shell);
    free(box->path_variable);
    free(box);
}

static void link_program(const char *bin, const char *program, const char *name)
{
    static const char *const folders[] = {"/usr/bin", "/bin", "/usr/local/bin"};
    char *link = hc_format("%s/%s", bin, name);
    bool linked = access(link, X_OK) == 0;
    for (size_t i = 0; i < HC_COUNT(folders) && !linked; i++) {
        char *target = hc_format("%s/%s", folders[i], program);
        linked = access(target, X_OK) == 0 && symlink(target, link) == 0;
        free(target);
    }
    free(link);
    if (!linked)
        fail_msg("%s is not installed", program);
}

static void make_guest(plain *box)
{
    const plain_config *config = &box->config;
    char *bin = hc_format("%s/bin", box->folder);
    assert_int_equal(mkdir(bin, S_IRWXU), 0);
    link_program(bin, config->shell ? config->shell : "dash", "sh");
    char *names = strdup(config->programs ? config->programs : "");
    char *rest = NULL;
    for (char *name = strtok_r(names, " ", &rest); name; name = strtok_r(NULL, " ", &rest))
        link_program(bin, name, name);
    free(names);
    box->shell = hc_format("%s/sh", bin);
    box->path_variable = hc_format("PATH=%s%s", bin, config->programs ? "" : ":/usr/bin:/bin");
    box->environment[0] = box->path_variable;
    box->environment[1] = "LANG=C.UTF-8";
    free(bin);
}

hc_sandbox *plain_sandbox_new(plain_config config)
{
    plain *box = calloc(1, sizeof *box);
    assert_non_null(box);
    box->config = config;
    box->folder = strdup("/tmp/hostcall-plain-XXXXXX");
    assert_non_null(mkdtemp(box->folder));
    make_guest(box);
    const hc_sandbox_ops ops = {.size = sizeof ops,
                                .flags = config.flags,
                                .max_exec_output = config.max_exec_output,
                                .exec = plain_exec,
                                .stat = config.exec_only ? NULL : plain_stat,
                                .read = config.exec_only ? NULL : plain_read,
                                .write = config.exec_only ? NULL : plain_write,
                                .open_stream = config.streams ? plain_open_stream : NULL,
                                .dispose = config.dispose,
                                .release = plain_release};
    char *work_root = hc_format("%s/runs", box->folder);
    assert_int_equal(mkdir(work_root, S_IRWXU), 0);
    hc_sandbox *sandbox = NULL;
    assert_ok(hc_sandbox_new(&ops, box, work_root, &sandbox, &test_error));
    free(work_root);
    return sandbox;
}
