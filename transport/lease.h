/* Keeps the guest's lease ahead of a deadline that approvals move. Start from {0}. */
#ifndef HC_TRANSPORT_LEASE_H
#define HC_TRANSPORT_LEASE_H

#include <semaphore.h>

#include "launcher/launch.h"

typedef struct hc_lease {
    const hc_launch *launch;
    hc_cancel *halt; /* set from the first extension on */
    sem_t idle;      /* whoever takes it owns what follows */
    int64_t extra_ms;
} hc_lease;

/* Starts an extension on another thread if one is due and none is under way. */
void hc_lease_cover(hc_lease *lease, const hc_launch *launch, int64_t extra_ms);
/* Ends an extension that is under way. */
void hc_lease_close(hc_lease *lease);

#endif
