#include "mcp/client/oauth/url.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mcp/client/libcurl.h"

/* The names that surely stay on this machine, and so need no TLS. */
static bool is_loopback(const char *host)
{
    return !strcasecmp(host, "localhost") || !strcmp(host, "127.0.0.1") || !strcmp(host, "[::1]");
}

/* Also the other spellings that lead here, or may. */
static bool may_be_local(const char *host)
{
    static const char name[] = ".localhost";
    char inside[INET6_ADDRSTRLEN];
    struct in_addr v4;
    struct in6_addr v6;
    if (sscanf(host, "[%45[^]]", inside) == 1 && inet_pton(AF_INET6, inside, &v6) == 1) {
        if (!IN6_IS_ADDR_V4MAPPED(&v6))
            return IN6_IS_ADDR_LOOPBACK(&v6) || IN6_IS_ADDR_UNSPECIFIED(&v6);
        memcpy(&v4, v6.s6_addr + sizeof v6 - sizeof v4, sizeof v4);
    } else if (!inet_aton(host, &v4)) {
        size_t size = strlen(host);
        size -= size > 0 && host[size - 1] == '.';
        size_t compared = size < strlen(name) ? strlen(name) - 1 : strlen(name);
        return size >= compared &&
               !strncasecmp(host + size - compared, name + strlen(name) - compared, compared);
    }
    return v4.s_addr == INADDR_ANY || ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

static CURLUcode assemble(const char *scheme, const char *host, const char *port, const char *path,
                          hc_url *url)
{
    url->is_https = strcmp(scheme, "https") == 0;
    if (!url->is_https && strcmp(scheme, "http") != 0)
        return CURLUE_UNSUPPORTED_SCHEME;
    url->is_loopback = is_loopback(host);
    url->may_be_local = may_be_local(host);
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
    else if (status == HC_OK && url.may_be_local && !server.may_be_local)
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
