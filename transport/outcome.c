#include "transport/outcome.h"

const char *hc_run_status_name(hc_run_status status)
{
    static const char *const names[] = {"exited", "timeout", "cancelled", "limit", "error"};
    return names[status];
}

void hc_outcome_clear(hc_outcome *outcome)
{
    hc_error_free(outcome->error);
    hc_buffer_free(&outcome->output[HC_STDOUT].kept);
    hc_buffer_free(&outcome->output[HC_STDERR].kept);
    hc_notes_clear(&outcome->notes);
    *outcome = HC_NO_OUTCOME;
}
