#include "egress/allowlist.h"

#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"

enum { MAX_QUOTED = 300 };

struct hc_allowlist {
    bool allows_all;
    size_t count;
    hc_host_rule rules[];
};

/* What people write in place of one host. */
static const char *fault_of_form(const char *entry)
{
    if (strchr(entry, ','))
        return "it is a list; give each host by itself";
    if (strstr(entry, "://"))
        return "it is a URL; give only its HOST or HOST:PORT";
    const char *slash = strchr(entry, '/');
    hc_host host;
    if (slash && !hc_host_parse(entry, (size_t)(slash - entry), &host) && host.is_address)
        return "ranges of addresses and paths are not supported; give each address by itself";
    if (slash)
        return "it has a path, and only whole hosts can be allowed; give HOST or HOST:PORT";
    if (strcmp(entry, "*") == 0 || strncmp(entry, "*:", 2) == 0)
        return "to allow every host, use unrestricted egress";
    if (entry[0] == '.')
        return "it starts with a dot; for the names below a domain, write *.example.com";
    const char *star = strrchr(entry, '*');
    if (star && star != entry && star[-1] == ':')
        return "its port is not a number from 1 to 65535; give each port by itself";
    if (star && (star != entry || star[1] != '.'))
        return "a * can only be the whole first part of a name, as in *.example.com";
    return NULL;
}

size_t hc_allowlist_trim(const char **entry)
{
    static const char blanks[] = " \t\r\n";
    *entry += strspn(*entry, blanks);
    size_t size = strlen(*entry);
    while (size > 0 && strchr(blanks, (*entry)[size - 1]))
        size--;
    return size;
}

static const char *parse_rule(const char *entry, hc_host_rule *parsed)
{
    size_t size = hc_allowlist_trim(&entry);
    const char *fault = fault_of_form(entry);
    if (fault)
        return fault;
    parsed->is_wildcard = entry[0] == '*';
    size_t skipped = parsed->is_wildcard ? strlen("*.") : 0;
    fault = hc_authority_parse(entry + skipped, size - skipped, &parsed->host, &parsed->port);
    if (!fault && parsed->is_wildcard && parsed->host.is_address)
        return "a * goes with a name, not with an address";
    return fault;
}

hc_status hc_allowlist_read_rule(const char *entry, hc_host_rule *parsed, hc_error **error)
{
    const char *fault = parse_rule(entry, parsed);
    if (!fault)
        return HC_OK;
    hc_buffer quoted = {0};
    hc_buffer_append_printable(&quoted, entry, strlen(entry), MAX_QUOTED);
    hc_status status = quoted.failed
                           ? hc_fail_memory(error)
                           : hc_fail(error, HC_ERR_INVALID, "cannot allow the host \"%s\": %s",
                                     hc_buffer_text(&quoted), fault);
    hc_buffer_free(&quoted);
    return status;
}

hc_status hc_allowlist_check_entry(const char *entry, hc_error **error)
{
    hc_host_rule unused;
    return hc_allowlist_read_rule(entry, &unused, error);
}

static size_t size_for(size_t count)
{
    return sizeof(hc_allowlist) + count * sizeof(hc_host_rule);
}

hc_status hc_allowlist_new(const char *const *entries, size_t count, hc_allowlist **allowlist,
                           hc_error **error)
{
    *allowlist = NULL;
    hc_allowlist *made = calloc(1, size_for(count));
    if (!made)
        return hc_fail_memory(error);
    made->count = count;
    for (size_t i = 0; i < count; i++) {
        hc_status status = hc_allowlist_read_rule(entries[i], &made->rules[i], error);
        if (status != HC_OK) {
            free(made);
            return status;
        }
    }
    *allowlist = made;
    return HC_OK;
}

hc_status hc_allowlist_new_unrestricted(hc_allowlist **allowlist, hc_error **error)
{
    hc_status status = hc_allowlist_new(NULL, 0, allowlist, error);
    if (*allowlist)
        (*allowlist)->allows_all = true;
    return status;
}

hc_allowlist *hc_allowlist_copy(const hc_allowlist *allowlist)
{
    hc_allowlist *copy = malloc(size_for(allowlist->count));
    return copy ? memcpy(copy, allowlist, size_for(allowlist->count)) : NULL;
}

void hc_allowlist_free(hc_allowlist *allowlist)
{
    free(allowlist);
}

static bool names_host(const hc_host_rule *listed, const hc_host *host)
{
    if (listed->is_wildcard)
        return hc_host_is_below(host, &listed->host);
    return strcmp(listed->host.text, host->text) == 0;
}

hc_host_listing hc_allowlist_find(const hc_allowlist *allowlist, const hc_host *host, uint16_t port)
{
    hc_host_listing listing = HC_NOT_LISTED;
    if (allowlist->allows_all)
        return HC_LISTED;
    for (size_t i = 0; i < allowlist->count; i++) {
        const hc_host_rule *listed = &allowlist->rules[i];
        if (!names_host(listed, host))
            continue;
        if (listed->port ? port == listed->port : port == HC_HTTP_PORT || port == HC_HTTPS_PORT)
            return HC_LISTED;
        listing = HC_LISTED_FOR_OTHER_PORTS;
    }
    return listing;
}

bool hc_allowlist_permits_address(const hc_allowlist *allowlist, const hc_address *address,
                                  uint16_t port)
{
    if (!hc_address_special_kind(address))
        return true;
    hc_host host = hc_host_of_address(address);
    return hc_allowlist_find(allowlist, &host, port) == HC_LISTED;
}
