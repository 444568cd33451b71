#include "egress/host.h"

#include <arpa/inet.h>
#include <string.h>

enum { IPV4_OFFSET = 12, IPV4_SIZE = 4, MAX_LABEL = 63, MAX_PORT_DIGITS = 5 };

typedef struct range {
    uint8_t prefix[16];
    unsigned bits;
    const char *kind;
} range;

static const range ipv4_mapped = {{[10] = 0xff, 0xff}, 96, NULL};
static const range nat64 = {{0, 0x64, 0xff, 0x9b}, 96, NULL};
static const range six_to_four = {{0x20, 0x02}, 16, NULL};

/* The ranges for documentation and for benchmarks count as public: no service of a local network
 * belongs there, and some VPN clients resolve every public name into 198.18.0.0/15. */
static const range ipv4_ranges[] = {
    {{0}, 8, "unspecified"},
    {{10}, 8, "private"},
    {{100, 64}, 10, "carrier-grade NAT"},
    {{127}, 8, "loopback"},
    {{168, 63, 129, 16}, 32, "private"}, /* Azure's platform services, on each of its machines */
    {{169, 254}, 16, "link-local"},
    {{172, 16}, 12, "private"},
    {{192, 0, 0}, 24, "reserved"},
    {{192, 168}, 16, "private"},
    {{224}, 4, "multicast"},
    {{240}, 4, "reserved"},
    {{0}, 0, NULL},
};

static const range ipv6_ranges[] = {
    {{0}, 128, "unspecified"},
    {{[15] = 1}, 128, "loopback"},
    {{0x20, 0x01, 0, 0}, 32, "reserved"}, /* Teredo, which hides an IPv4 address */
    {{0x20}, 3, NULL},
    {{0xfc}, 7, "private"},
    {{0xfe, 0x80}, 10, "link-local"},
    {{0xfe, 0xc0}, 10, "private"},
    {{0xff}, 8, "multicast"},
    {{0}, 0, "reserved"},
};

static bool is_in(const uint8_t *bytes, const range *within)
{
    unsigned whole = within->bits / 8;
    unsigned rest = within->bits % 8;
    return memcmp(bytes, within->prefix, whole) == 0 &&
           (rest == 0 || (bytes[whole] ^ within->prefix[whole]) >> (8 - rest) == 0);
}

/* The last range of a table holds every address. */
static const char *kind_in(const uint8_t *bytes, const range *ranges)
{
    while (!is_in(bytes, ranges))
        ranges++;
    return ranges->kind;
}

bool hc_address_is_ipv4(const hc_address *address)
{
    return is_in(address->bytes, &ipv4_mapped);
}

bool hc_address_is_in(const hc_address *address, const hc_address *network, uint64_t bits)
{
    unsigned skipped = hc_address_is_ipv4(network) ? ipv4_mapped.bits : 0;
    range within = {.bits = skipped + (unsigned)bits};
    memcpy(within.prefix, network, sizeof *network);
    return bits <= 8 * sizeof *network - skipped && is_in(address->bytes, &within);
}

const char *hc_address_special_kind(const hc_address *address)
{
    if (hc_address_is_ipv4(address) || is_in(address->bytes, &nat64))
        return kind_in(address->bytes + IPV4_OFFSET, ipv4_ranges);
    if (is_in(address->bytes, &six_to_four))
        return kind_in(address->bytes + 2, ipv4_ranges);
    return kind_in(address->bytes, ipv6_ranges);
}

static hc_address of_ipv4(const struct in_addr *ipv4)
{
    hc_address address;
    memcpy(address.bytes, ipv4_mapped.prefix, IPV4_OFFSET);
    memcpy(address.bytes + IPV4_OFFSET, ipv4, IPV4_SIZE);
    return address;
}

bool hc_address_from_socket(const struct sockaddr *socket_address, hc_address *address)
{
    if (socket_address->sa_family == AF_INET)
        *address = of_ipv4(&((const struct sockaddr_in *)socket_address)->sin_addr);
    else if (socket_address->sa_family == AF_INET6)
        memcpy(address, &((const struct sockaddr_in6 *)socket_address)->sin6_addr, sizeof *address);
    else
        return false;
    return true;
}

socklen_t hc_address_to_socket(const hc_address *address, uint16_t port,
                               struct sockaddr_storage *socket_address)
{
    if (hc_address_is_ipv4(address)) {
        struct sockaddr_in ipv4 = {.sin_family = AF_INET, .sin_port = htons(port)};
        memcpy(&ipv4.sin_addr, address->bytes + IPV4_OFFSET, IPV4_SIZE);
        memcpy(socket_address, &ipv4, sizeof ipv4);
        return sizeof ipv4;
    }
    struct sockaddr_in6 ipv6 = {.sin6_family = AF_INET6, .sin6_port = htons(port)};
    memcpy(&ipv6.sin6_addr, address, sizeof *address);
    memcpy(socket_address, &ipv6, sizeof ipv6);
    return sizeof ipv6;
}

hc_host hc_host_of_address(const hc_address *address)
{
    hc_host host = {.is_address = true, .address = *address};
    if (hc_address_is_ipv4(address))
        inet_ntop(AF_INET, address->bytes + IPV4_OFFSET, host.text, sizeof host.text);
    else
        inet_ntop(AF_INET6, address->bytes, host.text, sizeof host.text);
    return host;
}

static const char *fault_of_byte(unsigned char byte)
{
    if (byte >= 0x80)
        return "it is not ASCII; write the name in its xn-- form";
    if (byte == ' ' || byte == '\t')
        return "it has a space";
    if (byte < ' ' || byte == 0x7f)
        return "it has a control character";
    if (byte == '@')
        return "it has a user name";
    if (byte == '%')
        return "it has a zone id or a percent escape";
    if ((byte >= 'a' && byte <= 'z') || (byte >= '0' && byte <= '9') || strchr("-_.:", byte))
        return NULL;
    return "a host name has only letters, digits, dots, hyphens and underscores";
}

static const char *parse_ipv6(hc_host *host)
{
    hc_address address;
    if (inet_pton(AF_INET6, host->text, address.bytes) != 1)
        return "it is not a valid IPv6 address";
    *host = hc_host_of_address(&address);
    return NULL;
}

static const char *parse_name_or_ipv4(hc_host *host)
{
    const char *label = host->text;
    for (;; label++) {
        size_t size = strcspn(label, ".");
        if (size == 0)
            return "a part between its dots is empty";
        if (size > MAX_LABEL)
            return "a part between its dots is longer than 63 characters";
        if (!label[size])
            break;
        label += size;
    }
    struct in_addr ipv4;
    if (inet_aton(host->text, &ipv4)) {
        hc_address address = of_ipv4(&ipv4);
        *host = hc_host_of_address(&address);
        return NULL;
    }
    /* No name ends in a number, and another parser might find an address where ours found none. */
    bool is_hex = strncmp(label, "0x", 2) == 0;
    const char *digits = is_hex ? label + 2 : label;
    bool is_number = !digits[strspn(digits, is_hex ? "0123456789abcdef" : "0123456789")];
    return is_number ? "it is not a valid IPv4 address" : NULL;
}

const char *hc_host_parse(const char *text, size_t size, hc_host *host)
{
    *host = (hc_host){0};
    bool has_brackets = size >= 2 && text[0] == '[' && text[size - 1] == ']';
    if (has_brackets) {
        text++;
        size -= 2;
    } else if (size > 1 && text[size - 1] == '.') {
        size--;
    }
    if (size == 0)
        return "it has no host";
    if (size >= HC_HOST_SIZE)
        return "it is longer than 253 characters";
    for (size_t i = 0; i < size; i++) {
        host->text[i] = (char)(text[i] >= 'A' && text[i] <= 'Z' ? text[i] - 'A' + 'a' : text[i]);
        const char *fault = fault_of_byte((unsigned char)host->text[i]);
        if (fault)
            return fault;
    }
    return has_brackets || strchr(host->text, ':') ? parse_ipv6(host) : parse_name_or_ipv4(host);
}

static bool parse_port(const char *text, size_t size, uint16_t *port)
{
    unsigned number = 0;
    if (size > MAX_PORT_DIGITS)
        return false;
    for (size_t i = 0; i < size; i++) {
        if (text[i] < '0' || text[i] > '9')
            return false;
        number = number * 10 + (unsigned)(text[i] - '0');
    }
    *port = (uint16_t)number;
    return number >= 1 && number <= UINT16_MAX;
}

const char *hc_authority_parse(const char *text, size_t size, hc_host *host, uint16_t *port)
{
    *port = 0;
    if (memchr(text, '@', size))
        return fault_of_byte('@');
    /* Several colons are an IPv6 address, which needs brackets before it can have a port. */
    const char *colon = memrchr(text, ':', size);
    if (!colon || (memchr(text, ':', size) != colon && colon[-1] != ']'))
        return hc_host_parse(text, size, host);
    size_t host_size = (size_t)(colon - text);
    const char *fault = hc_host_parse(text, host_size, host);
    if (!fault && !parse_port(colon + 1, size - host_size - 1, port))
        return "its port is not a number from 1 to 65535";
    return fault;
}

void hc_authority_append(hc_buffer *out, const hc_host *host, uint16_t port)
{
    hc_buffer_printf(out, strchr(host->text, ':') ? "[%s]" : "%s", host->text);
    if (port)
        hc_buffer_printf(out, ":%u", port);
}

bool hc_host_is_below(const hc_host *host, const hc_host *domain)
{
    size_t size = strlen(host->text);
    size_t domain_size = strlen(domain->text);
    return !host->is_address && size > domain_size && host->text[size - domain_size - 1] == '.' &&
           strcmp(host->text + size - domain_size, domain->text) == 0;
}
