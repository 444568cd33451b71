/* What the transport learns of one execution. The public result is built around it. */
#ifndef HC_TRANSPORT_OUTCOME_H
#define HC_TRANSPORT_OUTCOME_H

#include <hostcall/session.h>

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
    hc_failures failures;
    hc_notes notes;
    hc_value *value;
    hc_value *value_text;
    hc_value *images; /* an array of bytes; NULL until there is one */
    size_t image_bytes;
    bool image_left_out;
    hc_state state;
    hc_value *egress; /* an array of the proxy's decisions; NULL if there are none */
    uint64_t egress_omitted;

    /* These are about the guest that it ran in. */
    hc_channel channel;
    uint64_t backend_ops;
    hc_stop_report stop;
    bool reclaimed;
} hc_outcome;

/* That of an execution which has done nothing yet. */
#define HC_NO_OUTCOME ((hc_outcome){.status = HC_RUN_ERROR, .exit_code = -1})

const char *hc_run_status_name(hc_run_status status);
/* Reads a guest's report of the last expression. What is malformed or past a limit is left out. */
void hc_outcome_take_value(hc_outcome *outcome, const hc_value *report,
                           const hc_ledger_config *limits);
/* Keeps an image that the program shows. One that is none, or is past a limit, leaves a note. */
void hc_outcome_take_image(hc_outcome *outcome, const hc_value *report);
void hc_outcome_clear(hc_outcome *outcome);

#endif
