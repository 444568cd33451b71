/* The `local` sandbox: plain child processes, with all of the host user's authority. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/owner.h"
#include "base/token.h"
#include "sandbox/backends/builtin.h"
#include "sandbox/backends/host.h"

enum { ROOT_TOKEN_SIZE = 13 };

typedef struct local {
    char **environment;
    char *private_root; /* NULL if the user chose the work root */
} local;

static bool is_passed_on(const char *variable)
{
    static const char *const prefixes[] = {"PATH=", "HOME=", "LANG=", "LC_", "TZ=", "TMPDIR="};
    for (size_t i = 0; i < HC_COUNT(prefixes); i++)
        if (strncmp(variable, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

static hc_status copy_environment(local *box, hc_error **error)
{
    size_t count = 0;
    while (environ && environ[count])
        count++;
    box->environment = calloc(count + 1, sizeof *box->environment);
    if (!box->environment)
        return hc_fail_memory(error);
    for (size_t i = 0, kept = 0; i < count; i++) {
        if (!is_passed_on(environ[i]))
            continue;
        box->environment[kept] = strdup(environ[i]);
        if (!box->environment[kept++])
            return hc_fail_memory(error);
    }
    return HC_OK;
}

const char *hc_host_temporary_directory(void)
{
    const char *temporary = getenv("TMPDIR");
    return temporary && *temporary ? temporary : "/tmp";
}

static hc_status make_private_root(local *box, hc_error **error)
{
    char unique[ROOT_TOKEN_SIZE];
    char owner[HC_OWNER_SIZE];
    hc_token_make(unique, sizeof unique);
    hc_owner_token(owner);
    const char *temporary = hc_host_temporary_directory();
    char *parent = realpath(temporary, NULL);
    char *root =
        parent ? hc_format("%s/" HC_LOCAL_ROOT_PREFIX "%s.%s", parent, unique, owner) : NULL;
    hc_status status = HC_OK;
    if (root && mkdir(root, S_IRWXU) == 0) {
        box->private_root = root;
    } else {
        status = hc_fail_errno(error, parent && !root ? ENOMEM : errno,
                               "cannot make a work root in %s (set TMPDIR to a writable directory)",
                               temporary);
        free(root);
    }
    free(parent);
    return status;
}

static hc_status local_exec(void *self, hc_exec *exec, hc_bound bound, hc_error **error)
{
    const local *box = self;
    const char *argv[] = {"/bin/sh", "-c", exec->script, NULL};
    hc_command command = {argv, (const char *const *)box->environment, "/"};
    return hc_host_exec(&command, exec, bound, error);
}

static hc_status local_open_stream(void *self, const char *script, hc_bound bound,
                                   hc_stream *stream, hc_error **error)
{
    (void)bound;
    const local *box = self;
    const char *argv[] = {"/bin/sh", "-c", script, NULL};
    hc_command command = {argv, (const char *const *)box->environment, "/"};
    return hc_host_open_stream(&command, stream, error);
}

static void local_dispose(void *self)
{
    local *box = self;
    if (box->private_root)
        hc_host_remove_tree(box->private_root);
}

static void local_release(void *self)
{
    local *box = self;
    local_dispose(box);
    for (char **variable = box->environment; variable && *variable; variable++)
        free(*variable);
    free(box->environment);
    free(box->private_root);
    free(box);
}

hc_status hc_local_open(const hc_backend_request *request, hc_bound bound, hc_sandbox **sandbox,
                        hc_error **error)
{
    (void)bound;
    if (request->argument)
        return hc_fail(error, HC_ERR_INVALID, "the local sandbox takes nothing after its name");
    if (request->setting_count > 0)
        return hc_fail(error, HC_ERR_INVALID, "the local sandbox has no settings; remove \"%s\"",
                       request->settings[0].key);
    local *box = calloc(1, sizeof *box);
    if (!box)
        return hc_fail_memory(error);
    hc_status status = copy_environment(box, error);
    if (status == HC_OK && !request->work_root)
        status = make_private_root(box, error);
    if (status != HC_OK) {
        local_release(box);
        return status;
    }
    const hc_sandbox_ops ops = {.size = sizeof ops,
                                .flags = HC_EXEC_STDIN | HC_EXEC_BINARY | HC_KEEPS_BOUNDS,
                                .exec = local_exec,
                                .stat = hc_host_stat,
                                .read = hc_host_read,
                                .write = hc_host_write,
                                .open_stream = local_open_stream,
                                .dispose = request->work_root ? NULL : local_dispose,
                                .release = local_release};
    return hc_sandbox_new(&ops, box, request->work_root ? request->work_root : box->private_root,
                          sandbox, error);
}
