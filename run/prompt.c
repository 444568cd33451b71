#include "run/prompt.h"

#include <hostcall/stubs.h>
#include <inttypes.h>

#include "sandbox/gateway.h"
#include "shim/language.h"

static void write_size(uint64_t bytes, hc_buffer *out)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB"};
    size_t unit = 0;
    for (; bytes % 1024 == 0 && unit + 1 < HC_COUNT(units); unit++)
        bytes /= 1024;
    hc_buffer_printf(out, "%" PRIu64 " %s", bytes, units[unit]);
}

void hc_write_limits(const hc_run_options *options, hc_buffer *out)
{
    const uint64_t *limits = options->limits;
    hc_buffer_printf(out,
                     "Limits per program: %.10g s, %" PRIu64 " tool calls (%" PRIu64 " at once), ",
                     options->timeout, limits[HC_LIMIT_CALLS], limits[HC_LIMIT_PARALLEL]);
    write_size(limits[HC_LIMIT_MESSAGE_BYTES], out);
    hc_buffer_puts(out, " per request or response, ");
    write_size(limits[HC_LIMIT_RESPONSE_BYTES], out);
    hc_buffer_puts(out, " of responses in all. Output is cut beyond ");
    write_size(limits[HC_LIMIT_OUTPUT_KEPT], out);
    hc_buffer_puts(out, ".\n");
}

void hc_write_network(const hc_sandbox *sandbox, hc_language language, hc_buffer *out)
{
    const hc_gateway *gateway = hc_sandbox_gateway(sandbox);
    if (gateway && hc_sandbox_egress(sandbox) == HC_EGRESS_UNRESTRICTED)
        hc_buffer_puts(out, "The network is reachable only through the proxy in HTTP_PROXY and "
                            "HTTPS_PROXY (no direct sockets or DNS).\n");
    else if (gateway && *hc_gateway_hosts(gateway))
        hc_buffer_printf(out,
                         "Only these hosts are reachable, through the proxy in HTTP_PROXY and "
                         "HTTPS_PROXY (no direct sockets or DNS): %s.\n",
                         hc_gateway_hosts(gateway));
    else if (gateway)
        hc_buffer_puts(out, "No network host is reachable.\n");
    if (gateway && *hc_gateway_hosts(gateway) &&
        hc_languages_share_interpreter(language, HC_JAVASCRIPT))
        hc_buffer_puts(out, "Before Node 22.21, fetch ignores the proxy and fails; run curl.\n");
}

hc_status hc_compose_prompt(hc_registry *registry, const char *only, const hc_run_options *options,
                            const char *lasting, const hc_buffer *packages, char **text,
                            hc_error **error)
{
    char *tools = NULL;
    hc_status status =
        hc_registry_stubs(registry, options->language, HC_STUB_PROMPT, only, &tools, error);
    if (status != HC_OK)
        return status;
    hc_buffer out = {.failed = packages->failed};
    hc_buffer_printf(&out, "%s\n%s", tools, lasting);
    hc_write_limits(options, &out);
    hc_buffer_puts(&out, hc_buffer_text(packages));
    hc_free(tools);
    *text = hc_buffer_take(&out, NULL);
    return *text ? HC_OK : hc_fail_memory(error);
}

hc_status hc_run_prompt(hc_sandbox *sandbox, hc_registry *registry, const char *only,
                        const hc_run_options *options, hc_cancel *cancel, char **text,
                        hc_error **error)
{
    *text = NULL;
    hc_status status = hc_run_options_resolve(&options, error);
    if (status != HC_OK)
        return status;
    hc_buffer packages = {0};
    if (sandbox) {
        hc_write_packages(sandbox, options, cancel, &packages);
        hc_write_network(sandbox, options->language, &packages);
    }
    status =
        hc_cancel_requested(cancel)
            ? hc_fail(error, HC_ERR_CANCELLED, "cancelled")
            : hc_compose_prompt(registry, only, options,
                                "Each program starts afresh: no variable or working file lasts.\n",
                                &packages, text, error);
    hc_buffer_free(&packages);
    return status;
}
