#include "egress/target.h"

#include <string.h>
#include <strings.h>

static const char *skip_scheme(const char *url, const char *scheme)
{
    return strncasecmp(url, scheme, strlen(scheme)) == 0 ? url + strlen(scheme) : NULL;
}

const char *hc_target_parse(const hc_message *request, hc_target *target)
{
    const char *url = hc_buffer_text(&request->subject);
    *target = (hc_target){.is_tunnel = request->parser.method == HTTP_CONNECT};
    if (target->is_tunnel) {
        const char *fault = hc_authority_parse(url, strlen(url), &target->host, &target->port);
        target->states_port = true;
        return fault || target->port ? fault : "CONNECT needs HOST:PORT";
    }
    const char *authority = skip_scheme(url, "https://");
    target->wants_tls = authority != NULL;
    if (!authority)
        authority = skip_scheme(url, "http://");
    if (!authority)
        return "this is a proxy, which takes a whole http:// URL or CONNECT";
    if (strchr(url, '\t'))
        return "its URL has a tab";
    size_t size = strcspn(authority, "/?#");
    const char *fault = hc_authority_parse(authority, size, &target->host, &target->port);
    target->path = authority + size;
    target->states_port = target->port != 0;
    if (!target->port)
        target->port = target->wants_tls ? HC_HTTPS_PORT : HC_HTTP_PORT;
    return fault;
}

static void append_authority(const hc_target *target, hc_buffer *out)
{
    hc_authority_append(out, &target->host, target->states_port ? target->port : 0);
}

void hc_target_append_head(const hc_target *target, const hc_message *request,
                           const hc_upstream *upstream, hc_buffer *out)
{
    hc_buffer_printf(out, "%s ", http_method_str(request->parser.method));
    if (upstream) {
        hc_buffer_puts(out, target->is_tunnel ? "" : "http://");
        append_authority(target, out);
    }
    if (!target->is_tunnel) {
        hc_buffer_puts(out, target->path[0] == '/' ? "" : "/");
        hc_buffer_append(out, target->path, strcspn(target->path, "#"));
    }
    hc_buffer_printf(out, " HTTP/1.%d\r\nHost: ", request->parser.http_minor ? 1 : 0);
    append_authority(target, out);
    hc_buffer_puts(out, "\r\n");
    if (upstream && upstream->credentials)
        hc_buffer_printf(out, "Proxy-Authorization: Basic %s\r\n", upstream->credentials);
    if (!target->is_tunnel) {
        hc_message_append_fields(request, out);
        /* Each request gets a connection of its own, and so its own checks. */
        hc_buffer_puts(out, "Connection: close\r\n");
    }
    hc_buffer_puts(out, "\r\n");
}
