/* What the transport learns of one execution. The public result is built around it. */
#ifndef HC_TRANSPORT_OUTCOME_H
#define HC_TRANSPORT_OUTCOME_H

#include "launcher/stop.h"
#include "registry/call/ledger.h"
#include "transport/notes.h"
#include "transport/output.h"

typedef struct hc_outcome {
    hc_run_status status;
    int exit_code;
    hc_error *error;
    hc_output output[2];
    bool output_lost; /* or perhaps lost, apart from what was dropped at the cap */
    hc_ledger_counts calls;
    hc_notes notes;

    /* These are about the guest that it ran in. */
    hc_channel channel;
    uint64_t backend_ops;
    hc_stop_report stop;
    bool reclaimed;
} hc_outcome;

/* That of an execution which has done nothing yet. */
#define HC_NO_OUTCOME ((hc_outcome){.status = HC_RUN_ERROR, .exit_code = -1})

const char *hc_run_status_name(hc_run_status status);
void hc_outcome_clear(hc_outcome *outcome);

#endif
