/* The proxy's decisions, with repeats counted. A guest can cause any number of them, so the log is
 * bounded. Allowed and refused ones have separate room: a flood of one kind hides none of the
 * other.
 */
#ifndef HC_SANDBOX_EGRESS_LOG_H
#define HC_SANDBOX_EGRESS_LOG_H

#include "egress/proxy.h"

enum { HC_EGRESS_LOG_ROOM = 256 };

typedef struct hc_egress_entry {
    hc_proxy_decision decision; /* its strings are in `text` */
    bool shared;                /* the watcher was not alone at the time, or not yet there */
    bool is_past;               /* made before the watcher came, so too late to refuse */
    uint64_t count;
    char *text;
} hc_egress_entry;

/* Zero it to start. */
typedef struct hc_egress_log {
    hc_egress_entry *entries;
    size_t count;
    size_t allowed_count;
    uint64_t omitted; /* decisions for which there was no room */
} hc_egress_log;

/* Whether it would be the first of its kind, and has room. */
bool hc_egress_log_is_new(const hc_egress_log *log, const hc_egress_entry *entry);
/* Borrows `entry`. */
void hc_egress_log_add(hc_egress_log *log, const hc_egress_entry *entry);
void hc_egress_log_clear(hc_egress_log *log);

#endif
