/* What an execution records of the proxy's decisions: each in the journal as it is made, and all of
 * them in the outcome at the end. It does nothing in a sandbox without a gateway. */
#ifndef HC_TRANSPORT_EGRESS_RECORD_H
#define HC_TRANSPORT_EGRESS_RECORD_H

#include "sandbox/gateway.h"
#include "transport/outcome.h"

/* Between start and finish it belongs to the proxy's thread. */
typedef struct hc_egress_record {
    hc_gateway_watcher watcher;
    hc_ledger *ledger;
    hc_egress_log log;
    uint64_t journaled;
    uint64_t not_journaled;
} hc_egress_record;

/* After the journal's `start` record. `record` must be zero. */
void hc_egress_record_start(hc_egress_record *record, hc_sandbox *sandbox, hc_ledger *ledger);
/* Before the journal's `end` record. Adds a note for the first few refusals. */
void hc_egress_record_finish(hc_egress_record *record, hc_outcome *outcome);

#endif
