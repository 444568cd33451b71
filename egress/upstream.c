#include "egress/upstream.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/size.h"

#define BLANKS " \t\r\n"

typedef struct variable {
    const char *name;
    const char *value; /* NULL if it is unset or blank */
} variable;

static variable find(const char *const *environment, const char *name)
{
    size_t size = strlen(name);
    for (; environment && *environment; environment++) {
        if (strncmp(*environment, name, size) != 0 || (*environment)[size] != '=')
            continue;
        const char *value = *environment + size + 1;
        value += strspn(value, BLANKS);
        return (variable){name, *value ? value : NULL};
    }
    return (variable){name, NULL};
}

static variable either(variable first, variable second)
{
    return first.value ? first : second;
}

static char *encode_credentials(const char *text, size_t size)
{
    hc_buffer plain = {0};
    for (size_t i = 0; i < size; i++) {
        unsigned char byte;
        if (text[i] == '%' && size - i > 2 &&
            sodium_hex2bin(&byte, 1, text + i + 1, 2, NULL, NULL, NULL) == 0)
            i += 2;
        else
            byte = (unsigned char)text[i];
        hc_buffer_putc(&plain, (char)byte);
    }
    if (!memchr(text, ':', size))
        hc_buffer_putc(&plain, ':');
    size_t room = sodium_base64_encoded_len(plain.size, sodium_base64_VARIANT_ORIGINAL);
    char *encoded = plain.failed ? NULL : malloc(room);
    if (encoded)
        sodium_bin2base64(encoded, room, (const unsigned char *)plain.data, plain.size,
                          sodium_base64_VARIANT_ORIGINAL);
    hc_buffer_free(&plain);
    return encoded;
}

static hc_status refuse(variable setting, const char *fault, hc_error **error)
{
    return hc_fail(error, HC_ERR_INVALID,
                   "allowlist egress cannot use the proxy in the host's %s: %s; set it to "
                   "http://[USER:PASSWORD@]HOST:PORT, or unset it",
                   setting.name, fault);
}

static hc_status read_upstream(variable setting, hc_upstream *upstream, hc_error **error)
{
    const char *rest = setting.value;
    if (!rest)
        return HC_OK;
    if (strncasecmp(rest, "http://", strlen("http://")) == 0)
        rest += strlen("http://");
    else if (strstr(rest, "://"))
        return refuse(setting, "only http:// proxies are supported, not SOCKS or https://", error);
    /* The last one, since people leave the @ of a password unescaped. */
    const char *at = strrchr(rest, '@');
    const char *authority = at ? at + 1 : rest;
    const char *fault = hc_authority_parse(authority, strcspn(authority, "/" BLANKS),
                                           &upstream->host, &upstream->port);
    if (fault)
        return refuse(setting, fault, error);
    if (!upstream->port)
        upstream->port = HC_HTTP_PORT;
    if (at && !(upstream->credentials = encode_credentials(rest, (size_t)(at - rest))))
        return hc_fail_memory(error);
    return HC_OK;
}

hc_status hc_upstreams_read(const char *const *environment, hc_upstreams *upstreams,
                            hc_error **error)
{
    *upstreams = (hc_upstreams){0};
    variable all = either(find(environment, "all_proxy"), find(environment, "ALL_PROXY"));
    variable https = either(find(environment, "https_proxy"), find(environment, "HTTPS_PROXY"));
    variable none = either(find(environment, "no_proxy"), find(environment, "NO_PROXY"));
    variable http = find(environment, "http_proxy");
    /* In a CGI program, HTTP_PROXY is a header from whoever sent the request. */
    if (!find(environment, "REQUEST_METHOD").value)
        http = either(http, find(environment, "HTTP_PROXY"));
    if (none.value && !(upstreams->exceptions = strdup(none.value)))
        return hc_fail_memory(error);
    hc_status status = read_upstream(either(http, all), &upstreams->http, error);
    return status != HC_OK ? status : read_upstream(either(https, all), &upstreams->https, error);
}

void hc_upstreams_free(hc_upstreams *upstreams)
{
    free(upstreams->http.credentials);
    free(upstreams->https.credentials);
    free(upstreams->exceptions);
}

static bool is_in_network(const char *entry, const char *slash, const hc_host *host)
{
    hc_host network;
    uint64_t bits;
    return host->is_address && !hc_host_parse(entry, (size_t)(slash - entry), &network) &&
           network.is_address && hc_parse_count(slash + 1, &bits) &&
           hc_address_is_in(&host->address, &network.address, bits);
}

/* As in curl, a name also stands for those below it, and an entry that makes no sense is skipped.
 */
static bool is_exception(const char *entry, const hc_host *host, uint16_t port)
{
    if (strcmp(entry, "*") == 0)
        return true;
    const char *slash = strchr(entry, '/');
    if (slash)
        return is_in_network(entry, slash, host);
    entry += strspn(entry, "*.");
    hc_host named;
    uint16_t named_port;
    return !hc_authority_parse(entry, strlen(entry), &named, &named_port) &&
           (!named_port || named_port == port) &&
           (strcmp(host->text, named.text) == 0 || hc_host_is_below(host, &named));
}

const hc_upstream *hc_upstreams_choose(const hc_upstreams *upstreams, const hc_host *host,
                                       uint16_t port, bool is_tunnel)
{
    /* Some clients, such as Node's fetch, use a tunnel for http:// too. */
    const hc_upstream *upstream =
        is_tunnel && port != HC_HTTP_PORT ? &upstreams->https : &upstreams->http;
    const char *list = upstreams->exceptions;
    while (list && *(list += strspn(list, "," BLANKS))) {
        char entry[HC_HOST_SIZE + sizeof "*.:65535"] = "";
        size_t size = strcspn(list, "," BLANKS);
        if (size < sizeof entry && is_exception(memcpy(entry, list, size), host, port))
            return NULL;
        list += size;
    }
    return upstream->port ? upstream : NULL;
}
