#include "mcp/client/confined.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "base/bound.h"
#include "base/environment.h"
#include "sandbox/backends/bwrap/backend.h"
#include "sandbox/backends/bwrap/mounts.h"
#include "sandbox/command_needs.h"
#include "sandbox/gateway.h"

/* Variables hold secrets, and any user can read a command line. So they travel in a file, in the
 * one writable folder that is never the host's. */
#define START_SCRIPT "/dev/shm/start"

enum { START_SECONDS = 60 };

struct hc_confined {
    const hc_server_config *config;
    hc_bwrap sandbox;
    int answers; /* on which its exit code comes */
    hc_gateway *gateway;
    hc_gateway_watcher watcher;
    hc_egress_log logged; /* so that each is logged once; only for the proxy's thread */
};

static bool log_setback(const hc_egress_entry *entry, void *user)
{
    hc_confined *self = user;
    const hc_proxy_decision *decision = &entry->decision;
    bool is_ipv6 = strchr(decision->host, ':') != NULL;
    if (!decision->reason || !hc_egress_log_is_new(&self->logged, entry))
        return true;
    hc_egress_log_add(&self->logged, entry);
    hc_log(HC_LOG_WARNING, "server \"%s\" %s %s%s%s:%u: %s%s", self->config->name,
           decision->allowed ? "did not reach" : "was refused", is_ipv6 ? "[" : "", decision->host,
           is_ipv6 ? "]" : "", (unsigned)decision->port, decision->reason,
           decision->allowed ? "" : "; see its \"allowHosts\"");
    return true;
}

/* A server without hosts gets a proxy too, so that the user learns which it asked for. */
static hc_status open_gateway(hc_confined *self, hc_error **error)
{
    const hc_argv *hosts = &self->config->confinement.hosts;
    hc_status status = hc_gateway_new(hosts->words, hosts->count, &self->gateway, error);
    self->watcher = (hc_gateway_watcher){.on_decision = log_setback, .user = self};
    hc_gateway_watch(self->gateway, &self->watcher);
    return status;
}

static bool runs(const hc_server_config *config, const char *program)
{
    const char *slash = strrchr(config->command.words[0], '/');
    return strcmp(slash ? slash + 1 : config->command.words[0], program) == 0;
}

static void add_default(hc_argv *variables, const char *name, const char *value)
{
    if (!hc_environment_find(variables, name, strlen(name)))
        hc_argv_printf(variables, "%s=%s", name, value);
}

/* Its `env`, but for a proxy that it could not reach, and where to find its programs and files. */
static void list_variables(const hc_server_config *config, hc_argv *variables)
{
    static const char *const proxies[] = {"HTTP_PROXY=", "HTTPS_PROXY=", "ALL_PROXY=", "NO_PROXY="};
    for (size_t i = 0; i < config->environment.count; i++) {
        bool is_proxy = false;
        for (size_t k = 0; k < HC_COUNT(proxies); k++)
            is_proxy |= !strncasecmp(config->environment.words[i], proxies[k], strlen(proxies[k]));
        if (!is_proxy)
            hc_argv_add(variables, config->environment.words[i]);
    }
    const char *path = getenv("PATH");
    const char *home = getenv("HOME");
    add_default(variables, "PATH", path ? path : "/usr/local/bin:/usr/bin:/bin");
    add_default(variables, "HOME", home && home[0] == '/' ? home : "/tmp");
    /* With an empty cache, it would ask the registry for a newer npm at every start. */
    if (runs(config, "npx"))
        add_default(variables, "npm_config_update_notifier", "false");
}

static bool is_shell_variable(const char *assignment)
{
    static const char name[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
    return assignment[strspn(assignment, name)] == '=' && !strchr("0123456789", assignment[0]);
}

static void append_word(hc_buffer *script, const char *word)
{
    hc_buffer_putc(script, ' ');
    hc_buffer_append_shell_word(script, word);
}

static void write_script(const hc_server_config *config, const hc_argv *variables,
                         hc_buffer *script)
{
    hc_buffer_puts(script, "rm " START_SCRIPT "\ncd");
    append_word(script, config->directory);
    hc_buffer_puts(script, " || exit\nunset OLDPWD\nexport");
    size_t others = 0;
    for (size_t i = 0; i < variables->count; i++)
        if (is_shell_variable(variables->words[i]))
            append_word(script, variables->words[i]);
    hc_buffer_puts(script, "\nexec");
    for (size_t i = 0; i < variables->count; i++) {
        if (is_shell_variable(variables->words[i]))
            continue;
        hc_buffer_puts(script, others++ ? "" : " /usr/bin/env --");
        append_word(script, variables->words[i]);
    }
    for (size_t i = 0; i < config->command.count; i++)
        append_word(script, config->command.words[i]);
}

static hc_status open_sandbox(hc_confined *self, const hc_argv *variables, hc_bound bound,
                              hc_error **error)
{
    const hc_server_config *config = self->config;
    const char *home = hc_environment_find(variables, "HOME", strlen("HOME"));
    hc_needs needs = {0};
    hc_bwrap_config sandbox = {.gateway = self->gateway,
                               .workspace_bytes = HC_BWRAP_SCRATCH_BYTES,
                               .memory_bytes = UINT64_MAX,
                               .keeps_user = true};
    hc_buffer_puts(&sandbox.work_root, "/tmp");
    hc_status status = sandbox.work_root.failed
                           ? hc_fail_memory(error)
                           : hc_needs_add_command(&needs, config->command.words, variables,
                                                  config->directory, error);
    if (status == HC_OK)
        status = hc_bwrap_mounts(&config->confinement, &needs, config->directory,
                                 home[0] == '/' ? home : "/tmp", &sandbox.mounts, error);
    if (status == HC_OK)
        status = hc_bwrap_launch(&self->sandbox, &sandbox, bound, error);
    hc_bwrap_config_clear(&sandbox);
    hc_needs_clear(&needs);
    return status;
}

static hc_status start(hc_confined *self, const int stdio[3], hc_error **error)
{
    hc_bound bound = hc_within(START_SECONDS, NULL);
    hc_argv variables = {0};
    hc_buffer script = {0};
    list_variables(self->config, &variables);
    write_script(self->config, &variables, &script);
    hc_status status =
        variables.failed || script.failed ? hc_fail_memory(error) : open_gateway(self, error);
    if (status == HC_OK)
        status = open_sandbox(self, &variables, bound, error);
    if (status == HC_OK)
        status =
            hc_bwrap_write(&self->sandbox, START_SCRIPT, script.data, script.size, bound, error);
    const hc_bwrap_request request = {.operation = HC_INIT_EXEC,
                                      .text = ". " START_SCRIPT,
                                      .stdio = {stdio[0], stdio[1], stdio[2]},
                                      .stdio_count = 3};
    if (status == HC_OK)
        status = hc_bwrap_ask(self->sandbox.control, &request, bound, &self->answers, error);
    hc_argv_free(&variables);
    hc_buffer_free(&script);
    return status;
}

hc_status hc_confined_start(const hc_server_config *config, const int stdio[3],
                            hc_confined **confined, hc_error **error)
{
    hc_confined *self = malloc(sizeof *self);
    if (!self)
        return hc_fail_memory(error);
    *self = (hc_confined){.config = config, .sandbox.control = -1, .answers = -1};
    hc_status status = start(self, stdio, error);
    if (status != HC_OK) {
        hc_confined_free(self);
        return hc_error_context(error, status, "it must run in a sandbox");
    }
    *confined = self;
    return HC_OK;
}

int hc_confined_exit_fd(const hc_confined *confined)
{
    return confined->answers;
}

int hc_confined_stop(hc_confined *confined, hc_bound grace)
{
    hc_init_answer answer = {0};
    bool exited =
        hc_bwrap_await(confined->answers, hc_within(0, NULL), &answer, NULL, NULL) == HC_OK;
    /* In the sandbox, -1 is every process but the first. */
    const hc_bwrap_request terminate = {.operation = HC_INIT_EXEC, .text = "kill -TERM -1"};
    int terminating = -1;
    if (!exited &&
        hc_bwrap_ask(confined->sandbox.control, &terminate, grace, &terminating, NULL) == HC_OK)
        (void)hc_bound_wait(grace, confined->answers, POLLIN, NULL);
    hc_descriptor_close(&terminating);
    hc_bwrap_end(&confined->sandbox);
    return exited && !answer.error ? answer.exit_code : -1;
}

void hc_confined_free(hc_confined *confined)
{
    if (!confined)
        return;
    hc_bwrap_end(&confined->sandbox);
    hc_descriptor_close(&confined->sandbox.control);
    hc_descriptor_close(&confined->answers);
    hc_gateway_unwatch(&confined->watcher);
    hc_gateway_free(confined->gateway);
    hc_egress_log_clear(&confined->logged);
    free(confined);
}

const char *hc_confined_hint(const hc_server_config *config)
{
    if (!config->policy.confined)
        return "";
    if (runs(config, "npx") || runs(config, "uvx"))
        return " in its sandbox (install its package first, or list the registry's hosts in "
               "\"allowHosts\"; list its files in \"read\" or \"write\")";
    return " in its sandbox (list the files that it needs in \"read\" or \"write\")";
}
