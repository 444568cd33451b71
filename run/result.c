#include "run/result.h"

#include <stdlib.h>
#include <string.h>

hc_result *hc_result_new(void)
{
    hc_result *result = malloc(sizeof *result);
    if (result)
        *result = (hc_result){.status = HC_RUN_ERROR, .exit_code = -1};
    return result;
}

hc_status hc_result_from_error(const hc_error *cause, hc_result **result, hc_error **error)
{
    *result = hc_result_new();
    if (!*result)
        return hc_fail_memory(error);
    hc_status status = hc_error_status(cause);
    hc_fail(&(*result)->error, status, "%s", hc_error_message(cause));
    (*result)->status = status == HC_ERR_CANCELLED ? HC_RUN_CANCELLED : HC_RUN_ERROR;
    (*result)->stop = (hc_stop_report){.signal = HC_SIGNAL_ABSENT, .confirmed = true};
    (*result)->reclaimed = true;
    return HC_OK;
}

void hc_result_free(hc_result *result)
{
    if (!result)
        return;
    hc_error_free(result->error);
    hc_buffer_free(&result->output[HC_STDOUT].kept);
    hc_buffer_free(&result->output[HC_STDERR].kept);
    hc_value_free(result->notes);
    hc_artifacts_free(result->artifacts);
    free(result);
}

void hc_result_add_note(hc_result *result, const char *format, ...)
{
    hc_buffer note = {0};
    va_list arguments;
    va_start(arguments, format);
    hc_buffer_vprintf(&note, format, arguments);
    va_end(arguments);
    hc_log(HC_LOG_DEBUG, "%s", hc_buffer_text(&note));
    if (!result->notes)
        result->notes = hc_value_new_array();
    size_t before = hc_value_count(result->notes);
    if (!note.failed)
        hc_value_append(result->notes, hc_value_new_string_lossy(note.data, note.size));
    result->note_lost |= hc_value_count(result->notes) == before;
    hc_buffer_free(&note);
}

hc_run_status hc_result_status(const hc_result *result)
{
    return result->status;
}

int hc_result_exit_code(const hc_result *result)
{
    return result->exit_code;
}

const hc_error *hc_result_error(const hc_result *result)
{
    return result->error;
}

const char *hc_result_output(const hc_result *result, hc_output_stream stream, size_t *size)
{
    const hc_buffer *kept = &result->output[stream == HC_STDERR].kept;
    if (size)
        *size = kept->size;
    return hc_buffer_text(kept);
}

uint64_t hc_result_output_dropped(const hc_result *result, hc_output_stream stream)
{
    return hc_output_dropped(&result->output[stream == HC_STDERR]);
}

uint64_t hc_result_calls(const hc_result *result, hc_call_count count)
{
    const hc_ledger_counts *calls = &result->calls;
    const uint64_t counts[] = {calls->total, calls->refused, calls->failed, calls->unfinished};
    return (size_t)count < HC_COUNT(counts) ? counts[count] : 0;
}

hc_channel hc_result_channel(const hc_result *result)
{
    return result->channel;
}

hc_stop_signal hc_result_stop_signal(const hc_result *result)
{
    return result->stop.signal;
}

hc_stop_reach hc_result_stop_reach(const hc_result *result)
{
    return result->stop.reach;
}

bool hc_result_stop_confirmed(const hc_result *result)
{
    return result->stop.confirmed;
}

bool hc_result_reclaimed(const hc_result *result)
{
    return result->reclaimed;
}

const char *hc_result_note(const hc_result *result, size_t index)
{
    if (result->note_lost && index == hc_value_count(result->notes))
        return "memory ran out for a note, so the output or the clean-up may be incomplete";
    return hc_value_string(hc_value_at(result->notes, index), NULL);
}
