/* What a session shares with its forks: the sandbox, one directory, and a monitor for each
 * language.
 *
 * The directory belongs to a launcher whose program never starts. It is there for its lease, so the
 * files go if the host dies, and stay if only a monitor does. */
#ifndef HC_SESSION_FAMILY_H
#define HC_SESSION_FAMILY_H

#include "run/options.h"
#include "session/monitor.h"
#include "shim/language.h"

typedef struct hc_family {
    hc_sandbox *sandbox; /* NULL once it has ended */
    hc_registry *registry;
    const hc_run_options *options;
    hc_layout *home;
    hc_buffer network; /* the prompt's line on it, which needs no sandbox to be read */
    hc_launch leaseholder;
    int64_t launched_ms;
    size_t message_bytes; /* the most that any execution may allow */
    unsigned nesting;     /* likewise */

    pthread_mutex_t starting; /* held to start or stop a monitor, and taken before the next */
    pthread_mutex_t lock;
    hc_monitor *monitors[HC_LANGUAGE_COUNT]; /* changed under both */
} hc_family;

/* Retains `registry`, and borrows `options`. Clear the family whatever the status. */
hc_status hc_family_init(hc_family *family, hc_sandbox *sandbox, hc_registry *registry,
                         const hc_run_options *options, hc_cancel *cancel, hc_error **error);
/* Stops all its processes and removes its files, unless that has been done. Nothing else may be
 * using the family. */
hc_status hc_family_end(hc_family *family, hc_error **error);
void hc_family_clear(hc_family *family);

/* A reference to the language's monitor, which is started if there is none or it has ended. */
hc_status hc_family_monitor(hc_family *family, hc_language language, hc_bound bound,
                            hc_monitor **monitor, hc_error **error);

/* How often to call hc_family_renew_leases, or 0 if the sandbox dies with its host anyway. */
int64_t hc_family_renewal_ms(const hc_family *family);
void hc_family_renew_leases(hc_family *family, hc_cancel *cancel);

#endif
