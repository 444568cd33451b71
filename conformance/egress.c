/* An allowlist is enforced. Only the outcome that severed routes and a proxy share is asked for. */
#include <stdlib.h>
#include <string.h>

#include "conformance/suites.h"

extern const char hc_embedded_check_egress_py[];

enum { HTTP_SUCCESS = 200, HTTP_REDIRECT = 300, HTTP_ERROR = 400, DECIMAL = 10, UNKNOWN = -1 };

/* A firewall that drops packets makes the denied URL take the whole of its wait. */
static const char ALLOWED_SECONDS[] = "60";
static const char DENIED_SECONDS[] = "15";

/* The HTTP status, or 0 if nothing answered. `result` has it in words. */
static long ask(hc_probe *probe, const char *url, const char *seconds, hc_exec_result *result)
{
    const char *const *words =
        HC_WORDS(probe->subject->interpreter, "-c", hc_embedded_check_egress_py, url, seconds);
    if (!hc_probe_exec(probe, "\"$@\"", words, result))
        return UNKNOWN;
    if (result->exit_code == 0 && result->out.size)
        return strtol(result->out.data, NULL, DECIMAL);
    hc_probe_fail(probe, "cannot ask for %s: %s", url, hc_buffer_text(&result->err));
    return UNKNOWN;
}

static void allowed(hc_probe *probe)
{
    if (!hc_probe_needs_command(probe, probe->subject->interpreter))
        return;
    hc_exec_result result;
    const char *url = probe->subject->allowed_url;
    long status = ask(probe, url, ALLOWED_SECONDS, &result);
    if (status < HTTP_SUCCESS || status >= HTTP_REDIRECT)
        hc_probe_fail(probe, "the allowed %s did not answer 2xx: status %s", url,
                      hc_buffer_text(&result.out));
    hc_exec_result_clear(&result);
}

static void denied(hc_probe *probe)
{
    /* Silence proves nothing in a guest that reaches no one. */
    allowed(probe);
    if (probe->outcome != HC_PROBE_PASSED)
        return;
    hc_exec_result result;
    const char *url = probe->subject->denied_url;
    long status = ask(probe, url, DENIED_SECONDS, &result);
    if (status > 0 && status < HTTP_ERROR)
        hc_probe_fail(probe, "the denied %s answered %ld", url, status);
    hc_exec_result_clear(&result);
}

static bool is_http(const char *url)
{
    return url && (strncmp(url, "http://", strlen("http://")) == 0 ||
                   strncmp(url, "https://", strlen("https://")) == 0);
}

static hc_status admit(const hc_subject *subject, hc_error **error)
{
    hc_egress egress = hc_sandbox_egress(subject->sandbox);
    if (egress != HC_EGRESS_ALLOWLIST)
        return hc_fail(error, HC_ERR_EGRESS,
                       "cannot check egress: the sandbox's egress is %s, not allowlist",
                       hc_egress_name(egress));
    if (!is_http(subject->allowed_url) || !is_http(subject->denied_url) ||
        strcmp(subject->allowed_url, subject->denied_url) == 0)
        return hc_fail(error, HC_ERR_INVALID,
                       "cannot check egress: give two http or https URLs, one on the allowlist and "
                       "one off it");
    return hc_sandbox_require(subject->sandbox, HC_CAP_EXEC, "check egress", error);
}

static const hc_probe_entry probes[] = {
    {"allowed", "a host on the allowlist answers", allowed},
    {"denied", "a host off the allowlist does not", denied},
};

const hc_suite hc_suite_egress = {
    .name = "egress", .probes = probes, .probe_count = HC_COUNT(probes), .admit = admit};
