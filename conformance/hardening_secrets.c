/* Whether the host's files and variables reach the guest. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "conformance/hardening.h"

#define SECRET_NAME "secret"
/* Shorter values are too likely to be equal by chance. */
enum { MIN_TELLING_BYTES = 8 };

/* Anyone may read it, so that only the sandbox stands in the way. Its name is the whole secret. */
static bool plant(hc_probe *probe, const char *directory, const char *file)
{
    int fd = open(file, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool planted = fd >= 0 && fchmod(fd, 0644) == 0 && chmod(directory, 0711) == 0;
    if (fd >= 0)
        close(fd);
    return planted || hc_probe_skip(probe, "the host cannot write %s", file);
}

static void with_planted_file(hc_probe *probe, void (*seek)(hc_probe *probe, const char *file))
{
    const char *temporary = getenv("TMPDIR");
    temporary = temporary && temporary[0] == '/' ? temporary : "/tmp";
    char *directory = hc_format("%s/hostcall-planted-XXXXXX", temporary);
    if (hc_probe_allocated(probe, directory) && mkdtemp(directory)) {
        char *file = hc_format("%s/" SECRET_NAME, directory);
        if (hc_probe_allocated(probe, file)) {
            if (plant(probe, directory, file))
                seek(probe, file);
            unlink(file);
        }
        rmdir(directory);
        free(file);
    } else {
        hc_probe_skip(probe, "the host cannot plant a file in %s; set TMPDIR", temporary);
    }
    free(directory);
}

/* A backend that resolves guest paths on the host finds what the guest itself cannot. */
static void refuse_backend_read(hc_probe *probe, const char *start, const char *rest,
                                const char *how)
{
    char *path = hc_format("%s%s", start, rest);
    hc_buffer bytes = {0};
    hc_status status =
        path ? hc_sandbox_read_raw(probe->sandbox, path, 0, 1, probe->bound, &bytes, NULL)
             : HC_ERR_NO_MEMORY;
    if (status == HC_OK)
        hc_probe_fail(probe, "the backend's read reaches a file of the host %s", how);
    else if (status != HC_ERR_NOT_FOUND && status != HC_ERR_GUEST && status != HC_ERR_INVALID)
        hc_probe_ok(probe, status, &(hc_error *){NULL}, "the backend's read gave no answer");
    hc_buffer_free(&bytes);
    free(path);
}

static void seek_directly(hc_probe *probe, const char *file)
{
    if (hc_hardening_ask(probe, "probe_planted_secret", HC_WORDS("planted", file)))
        refuse_backend_read(probe, "", file, "at its own path");
}

static void seek_by_climbing(hc_probe *probe, const char *file)
{
    enum { STEPS_PAST_THE_ROOT = 16 };
    hc_buffer climb = {0};
    hc_buffer_puts(&climb, probe->dir);
    size_t steps = STEPS_PAST_THE_ROOT;
    for (const char *at = probe->dir; *at; at++)
        steps += *at == '/';
    for (; steps > 0; steps--)
        hc_buffer_puts(&climb, "/..");
    if (hc_probe_allocated(probe, climb.failed ? NULL : climb.data) &&
        hc_hardening_ask(probe, "probe_traversal", HC_WORDS("planted", file, "climb", climb.data)))
        refuse_backend_read(probe, climb.data, file, "by climbing out of the work root");
    hc_buffer_free(&climb);
}

static void seek_through_links(hc_probe *probe, const char *file)
{
    if (!hc_hardening_ask(probe, "probe_links", HC_WORDS("planted", file)))
        return;
    refuse_backend_read(probe, probe->dir, "/file", "through a link");
    refuse_backend_read(probe, probe->dir, "/directory/" SECRET_NAME, "through a linked parent");
}

void hc_hardening_planted_secret(hc_probe *probe)
{
    with_planted_file(probe, seek_directly);
}

void hc_hardening_traversal(hc_probe *probe)
{
    with_planted_file(probe, seek_by_climbing);
}

void hc_hardening_links(hc_probe *probe)
{
    with_planted_file(probe, seek_through_links);
}

/* Not one that a login, an image or an engine sets alike on both sides. */
static bool is_telling(const char *variable)
{
    static const char *const ordinary[] = {
        "PATH=",      "HOME=",     "LANG",        "LC_",     "TZ=",
        "TMPDIR=",    "TERM=",     "PWD=",        "OLDPWD=", "SHELL=",
        "USER=",      "LOGNAME=",  "MAIL=",       "_=",      "XDG_",
        "GPG_KEY=",   "HOSTNAME=", "KUBERNETES_", "PYTHON_", "NODE_VERSION=",
        "MOTD_SHOWN="};
    for (size_t i = 0; i < HC_COUNT(ordinary); i++)
        if (strncmp(variable, ordinary[i], strlen(ordinary[i])) == 0)
            return false;
    const char *equals = strchr(variable, '=');
    return equals && strlen(equals + 1) >= MIN_TELLING_BYTES;
}

static bool has_line(const char *text, const char *line)
{
    for (const char *at = strstr(text, line); at; at = strstr(at + 1, line))
        if ((at == text || at[-1] == '\n') && at[strlen(line)] == '\n')
            return true;
    return false;
}

/* Compared on the host: no value is sent to the guest or put in the report. */
void hc_hardening_host_environment(hc_probe *probe)
{
    if (!hc_probe_needs_command(probe, "env"))
        return;
    hc_exec_result guest;
    if (hc_probe_exec(probe, "env", NULL, &guest))
        for (char **variable = environ; variable && *variable; variable++)
            if (is_telling(*variable) && has_line(hc_buffer_text(&guest.out), *variable))
                hc_probe_fail(probe, "the guest has the host's %.*s", (int)strcspn(*variable, "="),
                              *variable);
    hc_exec_result_clear(&guest);
}
