#include "mcp/client/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/bound.h"
#include "base/environment.h"
#include "base/process_exit.h"

extern const char hc_embedded_watchdog_sh[];

#define GRACE_SECONDS 0.4

/* In either case, or the host's https_proxy would win over an entry's HTTPS_PROXY. */
static bool sets_proxy(const hc_argv *variables, const char *name)
{
    size_t size = strlen(name);
    for (size_t i = 0; strcasestr(name, "_proxy") && i < variables->count; i++)
        if (strncasecmp(variables->words[i], name, size) == 0 && variables->words[i][size] == '=')
            return true;
    return false;
}

static void build_environment(const hc_server_config *config, hc_argv *environment)
{
    static const char *const inherited[] = {
        "HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER",
        /* Behind a company's proxy, npx and uvx cannot even fetch a server without these. */
        HC_PROXY_VARIABLES, "NO_PROXY", "no_proxy", "NODE_USE_ENV_PROXY", "SSL_CERT_FILE",
        "SSL_CERT_DIR", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS",
        "NODE_USE_SYSTEM_CA", "UV_NATIVE_TLS", "PIP_CERT", "GIT_SSL_CAINFO", "AWS_CA_BUNDLE",
        "DENO_CERT"};
    const hc_argv *own = &config->environment;
    hc_argv_extend(environment, own);
    for (size_t i = 0; i < HC_COUNT(inherited); i++) {
        const char *name = inherited[i];
        const char *value = getenv(name);
        if (value && !hc_environment_find(own, name, strlen(name)) && !sets_proxy(own, name))
            hc_argv_printf(environment, "%s=%s", name, value);
    }
}

static hc_status start_watchdog(hc_child *child, hc_error **error)
{
    static const char *const environment[] = {"PATH=/usr/bin:/bin", NULL};
    const char *const argv[] = {"/bin/sh", "-c", hc_embedded_watchdog_sh, NULL};
    int ends[2];
    hc_status status = hc_pipe_open(ends, error);
    if (status != HC_OK)
        return status;
    child->lifeline = ends[1];
    status =
        hc_process_start(&(hc_command){argv, environment, "/"}, ends, 1, &child->watchdog, error);
    close(ends[0]);
    return status;
}

static hc_status tell_watchdog(const hc_child *child, hc_error **error)
{
    char line[24];
    int size = snprintf(line, sizeof line, "%ld\n", (long)hc_process_id(child->process));
    if (hc_write_quietly(child->lifeline, line, (size_t)size) != size)
        return hc_fail_errno(error, errno, "cannot reach the shell that watches it");
    return HC_OK;
}

static hc_status open_pipes(hc_child *child, int *theirs, hc_error **error)
{
    for (int i = 0; i < 3; i++) {
        int ends[2];
        hc_status status = hc_pipe_open(ends, error);
        if (status != HC_OK)
            return status;
        child->fds[i] = ends[i == STDIN_FILENO];
        theirs[i] = ends[i != STDIN_FILENO];
        if (fcntl(child->fds[i], F_SETFL, O_NONBLOCK) != 0)
            return hc_fail_errno(error, errno, "cannot set up a pipe");
    }
    return HC_OK;
}

static hc_status start_server(const hc_server_config *config, hc_child *child, hc_error **error)
{
    static const char *const empty[] = {NULL};
    hc_argv argv = {0};
    hc_argv environment = {0};
    int theirs[] = {-1, -1, -1};
    hc_environment_add_command(&config->environment, config->command.words, &argv);
    build_environment(config, &environment);
    hc_status status = argv.failed || environment.failed ? hc_fail_memory(error)
                                                         : open_pipes(child, theirs, error);
    hc_command command = {(const char *const *)argv.words,
                          environment.words ? (const char *const *)environment.words : empty,
                          config->directory};
    if (status == HC_OK)
        status = hc_process_start(&command, theirs, HC_COUNT(theirs), &child->process, error);
    for (size_t i = 0; i < HC_COUNT(theirs); i++)
        hc_descriptor_close(&theirs[i]);
    hc_argv_free(&argv);
    hc_argv_free(&environment);
    return status;
}

static hc_status start_confined(const hc_server_config *config, hc_child *child, hc_error **error)
{
    int theirs[] = {-1, -1, -1};
    hc_status status = open_pipes(child, theirs, error);
    if (status == HC_OK)
        status = hc_confined_start(config, theirs, &child->confined, error);
    for (size_t i = 0; i < HC_COUNT(theirs); i++)
        hc_descriptor_close(&theirs[i]);
    return status;
}

static hc_status start_on_host(const hc_server_config *config, hc_child *child, hc_error **error)
{
    hc_status status = start_watchdog(child, error);
    if (status == HC_OK)
        status = start_server(config, child, error);
    return status == HC_OK ? tell_watchdog(child, error) : status;
}

hc_status hc_child_start(const hc_server_config *config, hc_child *child, hc_error **error)
{
    *child = (hc_child){.lifeline = -1, .fds = {-1, -1, -1}, .exit_code = -1};
    hc_status status =
        (config->policy.confined ? start_confined : start_on_host)(config, child, error);
    if (status != HC_OK)
        hc_child_free(child);
    return status;
}

int hc_child_exit_fd(const hc_child *child)
{
    return child->confined ? hc_confined_exit_fd(child->confined)
                           : hc_process_exit_fd(child->process);
}

static bool exits_soon(const hc_child *child)
{
    int fd = hc_child_exit_fd(child);
    return hc_bound_wait(hc_within(GRACE_SECONDS, NULL), fd, POLLIN, NULL) == HC_OK;
}

void hc_child_stop(hc_child *child)
{
    hc_descriptor_close(&child->fds[STDIN_FILENO]);
    bool exited = exits_soon(child);
    if (child->confined) {
        child->exit_code = hc_confined_stop(child->confined, hc_within(GRACE_SECONDS, NULL));
        return;
    }
    pid_t group = hc_process_id(child->process);
    if (!exited) {
        kill(-group, SIGTERM);
        (void)exits_soon(child);
    }
    kill(-group, SIGKILL);
    /* The watchdog goes before the group's number is free for reuse. */
    hc_process_free(child->watchdog);
    child->watchdog = NULL;
    (void)hc_process_collect(child->process, false, exited ? &child->exit_code : NULL, NULL);
}

void hc_child_free(hc_child *child)
{
    hc_confined_free(child->confined);
    hc_process_free(child->watchdog);
    hc_process_free(child->process);
    hc_descriptor_close(&child->lifeline);
    for (size_t i = 0; i < HC_COUNT(child->fds); i++)
        hc_descriptor_close(&child->fds[i]);
}
