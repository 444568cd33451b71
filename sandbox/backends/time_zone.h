/* The host's time zone, for the sandboxes that hostcall makes: "today" must be the user's day. */
#ifndef HC_SANDBOX_BACKENDS_TIME_ZONE_H
#define HC_SANDBOX_BACKENDS_TIME_ZONE_H

#include <limits.h>

enum { HC_TIME_ZONE_BYTES = 128 };

/* `name` and `rule` are values for TZ, and are never empty. */
typedef struct hc_time_zone {
    char name[HC_TIME_ZONE_BYTES]; /* such as Asia/Tokyo; the rule if the host knows no name */
    char rule[HC_TIME_ZONE_BYTES]; /* such as JST-9, which needs no tzdata but has no history */
    char file[PATH_MAX];           /* its data on the host, with links resolved; or empty */
} hc_time_zone;

/* From TZ, or else /etc/localtime. It is UTC if neither makes sense, as in the C library. */
void hc_host_time_zone(hc_time_zone *zone);

#endif
