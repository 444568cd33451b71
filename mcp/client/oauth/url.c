#include "mcp/client/oauth/url.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "mcp/client/libcurl.h"

static bool is_loopback(const char *host)
{
    struct in_addr address;
    if (inet_pton(AF_INET, host, &address) == 1)
        return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return strcasecmp(host, "localhost") == 0 || strcmp(host, "[::1]") == 0;
}

static CURLUcode assemble(const char *scheme, const char *host, const char *port, const char *path,
                          hc_url *url)
{
    url->is_https = strcmp(scheme, "https") == 0;
    if (!url->is_https && strcmp(scheme, "http") != 0)
        return CURLUE_UNSUPPORTED_SCHEME;
    url->is_loopback = is_loopback(host);
    url->port = strtol(port, NULL, 10);
    url->origin = strcmp(port, url->is_https ? "443" : "80") == 0
                      ? hc_format("%s://%s", scheme, host)
                      : hc_format("%s://%s:%s", scheme, host, port);
    for (char *at = url->origin; at && *at; at++)
        if (*at >= 'A' && *at <= 'Z')
            *at += 'a' - 'A';
    size_t size = strlen(path);
    url->path = strndup(path, size - (size > 0 && path[size - 1] == '/'));
    return url->origin && url->path ? CURLUE_OK : CURLUE_OUT_OF_MEMORY;
}

hc_status hc_url_parse(const char *text, hc_url *url, hc_error **error)
{
    static const CURLUPart names[] = {CURLUPART_SCHEME, CURLUPART_HOST, CURLUPART_PORT,
                                      CURLUPART_PATH};
    char *parts[HC_COUNT(names)] = {0};
    const hc_libcurl *curl = NULL;
    *url = (hc_url){0};
    hc_status status = hc_libcurl_load(&curl, error);
    if (status != HC_OK)
        return status;
    CURLU *parsed = curl->url();
    CURLUcode code = parsed ? curl->url_set(parsed, CURLUPART_URL, text, 0) : CURLUE_OUT_OF_MEMORY;
    for (size_t i = 0; code == CURLUE_OK && i < HC_COUNT(names); i++)
        code = curl->url_get(parsed, names[i], &parts[i], CURLU_DEFAULT_PORT);
    if (code == CURLUE_OK)
        code = assemble(parts[0], parts[1], parts[2], parts[3], url);
    for (size_t i = 0; i < HC_COUNT(parts); i++)
        (curl->free)(parts[i]);
    curl->url_cleanup(parsed);
    if (code == CURLUE_OUT_OF_MEMORY)
        return hc_fail_memory(error);
    return code == CURLUE_OK ? HC_OK
                             : hc_fail(error, HC_ERR_INVALID, "it is not an http or https address");
}

void hc_url_free(hc_url *url)
{
    free(url->origin);
    free(url->path);
    *url = (hc_url){0};
}

/* A terminal shows it, and a browser must read it as libcurl does. */
static bool is_plain(const char *text)
{
    for (; *text; text++)
        if (*text <= ' ' || *text > '~' || *text == '\\' || *text == '#')
            return false;
    return true;
}

hc_status hc_url_check_secure(const char *text, const char *server_url, const char *what,
                              hc_error **error)
{
    hc_url url = {0};
    hc_url server = {0};
    hc_status status = hc_url_parse(server_url, &server, error);
    if (status == HC_OK)
        status = hc_url_parse(text, &url, error);
    if (status == HC_OK && text != server_url && !is_plain(text))
        status = hc_fail(error, HC_ERR_INVALID, "it holds a character that needs escaping");
    else if (status == HC_OK && url.is_loopback && !server.is_loopback)
        status = hc_fail(error, HC_ERR_INVALID, "it is on this machine, and the server is not");
    else if (status == HC_OK && !url.is_https && !url.is_loopback)
        status = hc_fail(error, HC_ERR_INVALID, "it does not use https, which a sign-in needs");
    hc_url_free(&url);
    hc_url_free(&server);
    return status == HC_OK ? HC_OK : hc_error_context(error, status, "%s", what);
}

void hc_url_append_escaped(hc_buffer *out, const char *text)
{
    static const char unreserved[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~";
    for (; *text; text++) {
        if (strchr(unreserved, *text))
            hc_buffer_putc(out, *text);
        else
            hc_buffer_printf(out, "%%%02X", (unsigned char)*text);
    }
}

void hc_url_append_field(hc_buffer *form, const char *name, const char *value)
{
    if (!value || !*value)
        return;
    hc_buffer_printf(form, "%s%s=", form->size > 0 ? "&" : "", name);
    hc_url_append_escaped(form, value);
}
