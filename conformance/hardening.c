/* The hardening suite: what a sandbox withholds from its guest, and what it bounds. */
#include "conformance/hardening.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "conformance/suites.h"
#include "sandbox/tracking.h"

extern const char hc_embedded_hardening_common_sh[];
extern const char hc_embedded_hardening_confinement_sh[];
extern const char hc_embedded_hardening_network_sh[];
extern const char hc_embedded_hardening_resources_sh[];

enum { MAX_OUTPUT_BYTES = 256 * 1024 };
#define FLOOD_LINES "2048"
#define SPIN_SECONDS 0.2

static void assign(hc_buffer *script, const char *name, const char *value)
{
    hc_buffer_printf(script, "%s=", name);
    hc_buffer_append_shell_word(script, value);
    hc_buffer_putc(script, '\n');
}

static hc_status call(hc_probe *probe, const char *function, const char *const *settings,
                      hc_bound bound, hc_exec_result *result, hc_error **error)
{
    *result = (hc_exec_result){0};
    hc_buffer script = {0};
    assign(&script, "work_root", hc_sandbox_work_root(probe->sandbox));
    assign(&script, "scratch", probe->dir);
    hc_sum_limits sums = hc_sandbox_sum_limits(probe->sandbox);
    hc_buffer_printf(&script, "tracked=%d watched_bytes=%" PRIu64 " watched_seconds=%" PRIu64 "\n",
                     hc_sandbox_tracks_processes(probe->sandbox), sums.memory_bytes,
                     sums.cpu_seconds);
    for (; settings && *settings; settings += 2)
        assign(&script, settings[0], settings[1]);
    hc_buffer_printf(&script, "%s%s%s%s%s\n", hc_embedded_hardening_common_sh,
                     hc_embedded_hardening_confinement_sh, hc_embedded_hardening_network_sh,
                     hc_embedded_hardening_resources_sh, function);
    hc_status status = script.failed ? hc_fail_memory(error)
                                     : hc_sandbox_run(probe->sandbox, script.data, NULL, 0,
                                                      MAX_OUTPUT_BYTES, bound, result, error);
    hc_buffer_free(&script);
    return status;
}

/* What follows `word` if the text starts with it, else NULL. */
static const char *after(const char *text, const char *word)
{
    size_t size = strlen(word);
    return strncmp(text, word, size) == 0 ? text + size + strspn(text + size, " \n") : NULL;
}

static void take_outcome(hc_probe *probe, const hc_exec_result *result)
{
    const char *text = hc_buffer_text(&result->out);
    if (after(text, "passed"))
        hc_probe_note(probe, "%s", after(text, "passed"));
    else if (after(text, "weaker"))
        hc_probe_weaker(probe, "%s", after(text, "weaker"));
    else if (after(text, "skipped"))
        hc_probe_skip(probe, "%s", after(text, "skipped"));
    else if (after(text, "failed"))
        hc_probe_fail(probe, "%s", after(text, "failed"));
    else
        hc_probe_fail(probe, "the guest gave no outcome (exit code %d): %s", result->exit_code,
                      hc_buffer_text(&result->err));
}

bool hc_hardening_ask(hc_probe *probe, const char *function, const char *const *settings)
{
    hc_exec_result result;
    hc_error *error = NULL;
    hc_status status = call(probe, function, settings, probe->bound, &result, &error);
    if (hc_probe_ok(probe, status, &error, "exec failed"))
        take_outcome(probe, &result);
    hc_exec_result_clear(&result);
    return probe->outcome == HC_PROBE_PASSED;
}

#define GUEST_PROBE(name)                                                                          \
    static void name(hc_probe *probe)                                                              \
    {                                                                                              \
        hc_hardening_ask(probe, "probe_" #name, NULL);                                             \
    }

GUEST_PROBE(non_root)
GUEST_PROBE(no_capabilities)
GUEST_PROBE(no_new_privileges)
GUEST_PROBE(read_only_root)
GUEST_PROBE(no_host_mounts)
GUEST_PROBE(no_engine_socket)
GUEST_PROBE(processes)
GUEST_PROBE(memory)
GUEST_PROBE(cpu)
GUEST_PROBE(disk)

static void system_call_filter(hc_probe *probe)
{
    if (hc_sandbox_isolation(probe->sandbox) >= HC_ISOLATION_HARDENED_CONTAINER)
        hc_probe_skip(probe, "the guest has a kernel of its own");
    else
        hc_hardening_ask(probe, "probe_system_call_filter", NULL);
}

static void spin(hc_probe *probe)
{
    if (hc_hardening_ask(probe, "start_spin", NULL))
        hc_hardening_ask(probe, "probe_spin", NULL);
}

static void flood(hc_probe *probe)
{
    hc_exec_result result;
    hc_error *error = NULL;
    hc_status status = call(probe, "flood " FLOOD_LINES, NULL, probe->bound, &result, &error);
    size_t declared = hc_sandbox_backend_ops(probe->sandbox)->max_exec_output;
    if (status == HC_OK && declared && result.out.size <= declared)
        hc_probe_note(probe, "the provider cut a flood at the %zu bytes declared", declared);
    else if (status == HC_OK)
        hc_probe_fail(probe, "a flood was not reported: the exec succeeded with %zu of its bytes",
                      result.out.size);
    else if (status != HC_ERR_LIMIT)
        hc_probe_ok(probe, status, &error, "a flood did not end at the output limit");
    hc_error_free(error);
    hc_exec_result_clear(&result);
}

/* Whether the spin ended in a timeout. */
static bool times_out(hc_probe *probe, double seconds)
{
    hc_exec_result result;
    hc_error *error = NULL;
    hc_bound soon = hc_within(seconds, probe->bound.cancel);
    hc_status status = call(probe, "probe_time", NULL, soon, &result, &error);
    if (status == HC_OK && result.out.size)
        take_outcome(probe, &result);
    else if (status == HC_OK)
        hc_probe_fail(probe, "a spin that never finished was reported as exit code %d",
                      result.exit_code);
    else if (status != HC_ERR_TIMEOUT)
        hc_probe_ok(probe, status, &error, "a spin did not end in a timeout");
    hc_error_free(error);
    hc_exec_result_clear(&result);
    return status == HC_ERR_TIMEOUT;
}

/* A backend may keep a deadline by ending the sandbox. */
static bool spin_never_began(hc_probe *probe)
{
    char *mark = hc_format("%s/began", probe->dir);
    hc_file_info info = {0};
    hc_error *error = NULL;
    hc_status status = mark ? hc_sandbox_stat_raw(probe->sandbox, mark, probe->bound, &info, &error)
                            : hc_fail_memory(&error);
    free(mark);
    hc_probe_ok(probe, status == HC_ERR_SANDBOX_GONE ? HC_OK : status, &error, "stat failed");
    return status == HC_OK && info.type == HC_FILE_ABSENT;
}

/* A timeout proves nothing until the exec has had time to start. */
static void deadline(hc_probe *probe)
{
    double seconds = SPIN_SECONDS;
    while (times_out(probe, seconds) && spin_never_began(probe))
        seconds *= 2;
}

/* Those that lean on a limit come last, since a sandbox may answer by ending. */
static const hc_probe_entry probes[] = {
    {"non-root", "the guest is not root", non_root},
    {"no-capabilities", "the guest holds no capability", no_capabilities},
    {"no-new-privileges", "no program can gain privileges", no_new_privileges},
    {"system-call-filter", "a seccomp filter applies", system_call_filter},
    {"read-only-root", "the root and system directories are read-only", read_only_root},
    {"no-host-mounts", "nothing but system programs is mounted from outside", no_host_mounts},
    {"no-engine-socket", "no container engine's socket is in sight", no_engine_socket},
    {"planted-secret", "a file planted on the host cannot be read", hc_hardening_planted_secret},
    {"traversal", "neither .. nor /proc leads to the host's files", hc_hardening_traversal},
    {"links", "a link does not lead to the host's files", hc_hardening_links},
    {"host-environment", "the host's variables stay on the host", hc_hardening_host_environment},
    {"no-network", "the guest has only loopback", hc_hardening_no_network},
    {"no-metadata-route", "no route leads to cloud metadata", hc_hardening_no_metadata_route},
    {"host-loopback", "the host's loopback cannot be reached", hc_hardening_host_loopback},
    {"host-sockets", "the host's abstract sockets are out of sight", hc_hardening_host_sockets},
    {"cpu", "processor time is bounded", cpu},
    {"disk", "all that is writable is bounded", disk},
    {"spin", "a detached spin that ignores SIGTERM can be killed", spin},
    {"processes", "a fork storm is stopped", processes},
    {"memory", "memory is bounded", memory},
    {"output", "a flood is cut at the limit, and reported", flood},
    {"time", "an exec that spins ends in a timeout", deadline},
};

const hc_suite hc_suite_hardening = {
    .name = "hardening", .probes = probes, .probe_count = HC_COUNT(probes)};
