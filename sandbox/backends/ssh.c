/* The `ssh:HOST` sandbox. Its execs share one connection, which ssh makes again if it drops. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/process.h"
#include "sandbox/backends/builtin.h"
#include "sandbox/backends/client.h"

/* A socket's path holds 107 bytes, and ssh adds 17 to the name while it binds. */
enum { MAX_PARENT_BYTES = 60, WATCHDOG_SECONDS = 10 };

extern const char hc_embedded_ssh_watchdog_sh[];

typedef struct connection {
    char *directory; /* private, for the control socket */
    hc_process *watchdog;
    int lifeline; /* the watchdog's stdin, which closes even if this process is killed */
} connection;

static void release(void *state)
{
    connection *self = state;
    hc_descriptor_close(&self->lifeline);
    if (self->watchdog)
        hc_process_wait(self->watchdog, hc_within(WATCHDOG_SECONDS, NULL), NULL, NULL);
    else if (self->directory)
        rmdir(self->directory);
    hc_process_free(self->watchdog);
    free(self->directory);
    free(self);
}

static hc_status make_directory(connection *self, hc_error **error)
{
    const char *parent = getenv("TMPDIR");
    /* ssh expands % and $ in the path. */
    if (!parent || *parent != '/' || strlen(parent) > MAX_PARENT_BYTES || strpbrk(parent, "%$"))
        parent = "/tmp";
    char *path = hc_format("%s/hostcall-ssh-XXXXXX", parent);
    if (!path)
        return hc_fail_memory(error);
    if (mkdtemp(path)) {
        self->directory = path;
        return HC_OK;
    }
    int failure = errno;
    free(path);
    return hc_fail_errno(error, failure, "cannot make a directory for ssh in %s (set TMPDIR)",
                         parent);
}

static hc_status start_watchdog(connection *self, hc_error **error)
{
    hc_argv argv = {0};
    HC_ARGV_ADD(&argv, "/bin/sh", "-c", hc_embedded_ssh_watchdog_sh, "sh", self->directory);
    HC_ARGV_ADD(&argv, "ssh", "-F", "/dev/null", "-O", "exit", "-S");
    hc_argv_printf(&argv, "%s/socket", self->directory);
    hc_argv_add(&argv, "unused");
    int ends[2] = {-1, -1};
    hc_command command = {.argv = (const char *const *)argv.words};
    hc_status status = argv.failed ? hc_fail_memory(error) : hc_pipe_open(ends, error);
    if (status == HC_OK)
        status = hc_process_start(&command, ends, 1, &self->watchdog, error);
    hc_descriptor_close(&ends[0]);
    self->lifeline = ends[1];
    hc_argv_free(&argv);
    return status;
}

static hc_status add_setting(hc_argv *argv, const hc_backend_setting *setting, hc_error **error)
{
    static const hc_backend_setting flags[] = {
        {"config", "-F"}, {"port", "-p"}, {"identity", "-i"}, {"option", "-o"}};
    for (size_t i = 0; i < HC_COUNT(flags); i++) {
        if (strcmp(setting->key, flags[i].key) == 0) {
            HC_ARGV_ADD(argv, flags[i].value, setting->value);
            return HC_OK;
        }
    }
    return hc_fail(error, HC_ERR_INVALID,
                   "the ssh sandbox has no setting \"%s\"; use config, port, identity or option",
                   setting->key);
}

/* The first value of an option counts: ours, then the user's, then defaults, then the config. */
static hc_status build_prefix(hc_argv *argv, const connection *self,
                              const hc_backend_request *request, hc_error **error)
{
    HC_ARGV_ADD(argv, "ssh", "-T", "-oBatchMode=yes", "-oRemoteCommand=none",
                "-oControlMaster=auto", "-S");
    hc_argv_printf(argv, "%s/socket", self->directory);
    hc_status status = HC_OK;
    for (size_t i = 0; status == HC_OK && i < request->setting_count; i++)
        status = add_setting(argv, &request->settings[i], error);
    /* What a config file forwards for the user's own logins is not for a guest. */
    HC_ARGV_ADD(argv, "-oForwardAgent=no", "-oForwardX11=no", "-oClearAllForwardings=yes",
                "-oGSSAPIDelegateCredentials=no", "-oControlPersist=60", "-oConnectTimeout=30",
                "-oServerAliveInterval=15", "--", request->argument);
    return status;
}

/* Connects now, so that a wrong host or key is reported as such, and runs find a shared socket. */
static hc_status connect_to_host(const char *host, hc_bound bound, hc_sandbox **sandbox,
                                 hc_error **error)
{
    hc_exec_result *result = NULL;
    hc_status status = hc_sandbox_exec(*sandbox, ":", bound, &result, error);
    hc_exec_result_free(result);
    if (status == HC_OK)
        return HC_OK;
    hc_sandbox_free(*sandbox);
    *sandbox = NULL;
    return hc_error_context(error, status, "cannot reach %s", host);
}

static hc_status open_ssh(const hc_backend_request *request, hc_bound bound, hc_sandbox **sandbox,
                          hc_error **error)
{
    if (!request->argument || !*request->argument)
        return hc_fail(error, HC_ERR_INVALID, "the ssh sandbox needs a host, as in ssh:user@host");
    connection *self = calloc(1, sizeof *self);
    if (!self)
        return hc_fail_memory(error);
    self->lifeline = -1;
    hc_client client = {
        .work_root = request->work_root, .requotes = true, .state = self, .release = release};
    hc_status status = make_directory(self, error);
    if (status == HC_OK)
        status = build_prefix(&client.prefix, self, request, error);
    if (status == HC_OK)
        status = start_watchdog(self, error);
    if (status != HC_OK) {
        hc_argv_free(&client.prefix);
        release(self);
        return status;
    }
    status = hc_client_open(&client, bound, sandbox, error);
    return status == HC_OK ? connect_to_host(request->argument, bound, sandbox, error) : status;
}

const hc_builtin hc_ssh_builtin = {
    .name = "ssh", .declared = HC_DECLARED_ISOLATION | HC_DECLARED_EGRESS, .open = open_ssh};
