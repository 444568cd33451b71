/* How a run ended. */
#ifndef HC_RUN_RESULT_H
#define HC_RUN_RESULT_H

#include <hostcall/outputs.h>

#include "launcher/stop.h"
#include "registry/call/ledger.h"
#include "transport/output.h"

struct hc_result {
    hc_run_status status;
    int exit_code;
    hc_error *error;
    hc_output output[2];
    hc_ledger_counts calls;
    hc_channel channel;
    uint64_t backend_ops;
    hc_stop_report stop;
    bool reclaimed;
    hc_value *notes;
    bool note_lost;
    hc_artifacts *artifacts;
};

/* That of a run which has done nothing yet. NULL means no memory. */
hc_result *hc_result_new(void);
const char *hc_result_status_name(const hc_result *result);
/* Also goes to the log. */
void hc_result_add_note(hc_result *result, const char *format, ...) HC_PRINTF(2);

#endif
