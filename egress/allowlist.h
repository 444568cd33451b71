/* Which hosts a guest may reach. Nothing here does I/O. An entry is one of these, and allows ports
 * 80 and 443 unless it ends in :PORT.
 *
 *     example.com      that name
 *     *.example.com    every name below it, at any depth, but not example.com itself
 *     192.0.2.1        that address; IPv6 needs brackets before a port, as in [2001:db8::1]:8080
 */
#ifndef HC_EGRESS_ALLOWLIST_H
#define HC_EGRESS_ALLOWLIST_H

#include "egress/host.h"

/* It never changes, so threads may share it. */
typedef struct hc_allowlist hc_allowlist;

/* One entry, parsed. */
typedef struct hc_host_rule {
    hc_host host;
    uint16_t port; /* 0: HTTP's and HTTPS's */
    bool is_wildcard;
} hc_host_rule;

typedef enum hc_host_listing {
    HC_NOT_LISTED,
    HC_LISTED_FOR_OTHER_PORTS,
    HC_LISTED
} hc_host_listing;

/* HC_ERR_INVALID for a bad entry, with a message that quotes it and says what to write. A list of
 * no entries allows nothing. */
hc_status hc_allowlist_new(const char *const *entries, size_t count, hc_allowlist **allowlist,
                           hc_error **error);
/* Allows every host, address and port, loopback included. */
hc_status hc_allowlist_new_unrestricted(hc_allowlist **allowlist, hc_error **error);
/* Blanks around an entry are ignored, as a split list or a file with CRLF leaves them. Moves *entry
 * past those at its start, and returns its size without those at its end. */
size_t hc_allowlist_trim(const char **entry);
/* Fails as hc_allowlist_new does. */
hc_status hc_allowlist_read_rule(const char *entry, hc_host_rule *parsed, hc_error **error);
/* The check of one entry, where a user gives it. */
hc_status hc_allowlist_check_entry(const char *entry, hc_error **error);
/* NULL for want of memory. */
hc_allowlist *hc_allowlist_copy(const hc_allowlist *allowlist);
void hc_allowlist_free(hc_allowlist *allowlist);

/* Ask this before resolving a name, since a lookup carries data out. */
hc_host_listing hc_allowlist_find(const hc_allowlist *allowlist, const hc_host *host,
                                  uint16_t port);
/* Whether a listed name may lead to `address`: it is public, or is itself listed for the port. */
bool hc_allowlist_permits_address(const hc_allowlist *allowlist, const hc_address *address,
                                  uint16_t port);

#endif
