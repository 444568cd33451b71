#include "transport/outcome.h"

#include "base/json.h"

enum { MAX_TEXT_BYTES = 32 * 1024 };

const char *hc_run_status_name(hc_run_status status)
{
    static const char *const names[] = {"exited", "timeout", "cancelled", "limit", "error"};
    return names[status];
}

static hc_value *read_value(const hc_value *report, const hc_ledger_config *limits)
{
    size_t size = 0;
    size_t attached = 0;
    const char *json = hc_value_string(hc_value_get(report, "value"), &size);
    const void *attachment = hc_value_bytes(hc_value_get(report, "attachment"), &attached);
    hc_value *value = NULL;
    if (json && size + attached <= limits->message_bytes &&
        hc_json_read(json, size, limits->nesting, &value, NULL) == HC_OK &&
        (!attachment || hc_json_attach(value, attachment, attached, NULL) == HC_OK))
        return value;
    hc_value_free(value);
    return NULL;
}

void hc_outcome_take_value(hc_outcome *outcome, const hc_value *report,
                           const hc_ledger_config *limits)
{
    size_t size = 0;
    const char *text = hc_value_string(hc_value_get(report, "text"), &size);
    hc_value_free(outcome->value);
    hc_value_free(outcome->value_text);
    outcome->value = read_value(report, limits);
    outcome->value_text =
        text ? hc_value_new_string_lossy(text, size < MAX_TEXT_BYTES ? size : MAX_TEXT_BYTES)
             : NULL;
}

void hc_outcome_clear(hc_outcome *outcome)
{
    hc_error_free(outcome->error);
    hc_buffer_free(&outcome->output[HC_STDOUT].kept);
    hc_buffer_free(&outcome->output[HC_STDERR].kept);
    hc_value_free(outcome->value);
    hc_value_free(outcome->value_text);
    hc_notes_clear(&outcome->notes);
    *outcome = HC_NO_OUTCOME;
}
