#include "run/result.h"

#include <stdlib.h>

#include "base/media_type.h"

hc_result *hc_result_new(void)
{
    hc_result *result = malloc(sizeof *result);
    if (result)
        *result = (hc_result){.outcome = HC_NO_OUTCOME};
    return result;
}

hc_status hc_result_from_error(const hc_error *cause, hc_result **result, hc_error **error)
{
    *result = hc_result_new();
    if (!*result)
        return hc_fail_memory(error);
    hc_status status = hc_error_status(cause);
    hc_fail(&(*result)->outcome.error, status, "%s", hc_error_message(cause));
    (*result)->outcome.status = status == HC_ERR_CANCELLED ? HC_RUN_CANCELLED : HC_RUN_ERROR;
    (*result)->outcome.stop = (hc_stop_report){.signal = HC_SIGNAL_ABSENT, .confirmed = true};
    (*result)->outcome.reclaimed = true;
    return HC_OK;
}

void hc_result_free(hc_result *result)
{
    if (!result)
        return;
    hc_outcome_clear(&result->outcome);
    hc_artifacts_free(result->artifacts);
    free(result);
}

hc_run_status hc_result_status(const hc_result *result)
{
    return result->outcome.status;
}

int hc_result_exit_code(const hc_result *result)
{
    return result->outcome.exit_code;
}

const hc_error *hc_result_error(const hc_result *result)
{
    return result->outcome.error;
}

const char *hc_result_output(const hc_result *result, hc_output_stream stream, size_t *size)
{
    const hc_buffer *kept = &result->outcome.output[stream == HC_STDERR].kept;
    if (size)
        *size = kept->size;
    return hc_buffer_text(kept);
}

uint64_t hc_result_output_dropped(const hc_result *result, hc_output_stream stream)
{
    return hc_output_dropped(&result->outcome.output[stream == HC_STDERR]);
}

uint64_t hc_result_calls(const hc_result *result, hc_call_count count)
{
    const hc_ledger_counts *calls = &result->outcome.calls;
    const uint64_t counts[] = {calls->total, calls->refused, calls->failed, calls->unfinished};
    return (size_t)count < HC_COUNT(counts) ? counts[count] : 0;
}

hc_channel hc_result_channel(const hc_result *result)
{
    return result->outcome.channel;
}

hc_stop_signal hc_result_stop_signal(const hc_result *result)
{
    return result->outcome.stop.signal;
}

hc_stop_reach hc_result_stop_reach(const hc_result *result)
{
    return result->outcome.stop.reach;
}

bool hc_result_stop_confirmed(const hc_result *result)
{
    return result->outcome.stop.confirmed;
}

bool hc_result_reclaimed(const hc_result *result)
{
    return result->outcome.reclaimed;
}

const char *hc_result_note(const hc_result *result, size_t index)
{
    return hc_notes_at(&result->outcome.notes, index);
}

const hc_value *hc_result_value(const hc_result *result)
{
    return result->outcome.value;
}

const char *hc_result_value_text(const hc_result *result)
{
    return hc_value_string(result->outcome.value_text, NULL);
}

const void *hc_result_image(const hc_result *result, size_t index, size_t *size,
                            const char **media_type)
{
    const void *bytes = hc_value_bytes(hc_value_at(result->outcome.images, index), size);
    if (bytes && media_type)
        *media_type = hc_media_type_of_bytes(bytes, *size);
    return bytes;
}

const hc_value *hc_result_egress(const hc_result *result, uint64_t *omitted)
{
    if (omitted)
        *omitted = result->outcome.egress_omitted;
    return result->outcome.egress;
}

hc_state hc_result_state(const hc_result *result)
{
    return result->outcome.state;
}
